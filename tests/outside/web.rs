//! The dashboard, search and atlas, in headless Chromium.

use std::process::Command;

use crate::support::{TGREPD, run};

fn passes(file: &str) {
    let mut node = Command::new("node");
    node.args(["--test", "--test-reporter=tap", file]).env("TGREPD", TGREPD);
    let ran = run(node.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/web")));
    let is_whole = ran.stdout.contains("# skipped 0") && !ran.stdout.contains("# pass 0");
    assert!(ran.code == 0 && is_whole, "{}\n{}", ran.stdout, ran.stderr);
}

#[test]
fn the_page() {
    passes("page.test.mjs");
}

#[test]
fn the_atlas() {
    passes("atlas.test.mjs");
}
