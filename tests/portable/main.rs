//! The real binary end to end, with nothing that only one system has.

mod freshness;
mod paths;
mod processes;
#[path = "../support/mod.rs"]
mod support;

use serde_json::json;

use crate::support::mcp::places;
use crate::support::{Mcp, Sandbox};

fn project() -> Sandbox {
    Sandbox::with(&[("src/deep/a.rs", "one\nneedle\n"), ("top.txt", "hay\n")]).indexed()
}

/// Each match as `path:line`, from a search that must have used the index.
#[track_caller]
fn find(mcp: &mut Mcp, pattern: &str) -> Vec<String> {
    let result = mcp.search(json!({"pattern": pattern}));
    assert_eq!(result["engine"], "index", "{result}");
    places(&result)
}

/// With the separator that ripgrep prints.
fn native(text: &str) -> String {
    text.replace('/', std::path::MAIN_SEPARATOR_STR)
}

#[test]
fn the_command_line_searches_through_the_index() {
    let sandbox = project();
    assert_eq!(sandbox.ok(&["search", "-n", "needle"]), native("src/deep/a.rs:2:needle\n"));
    assert_eq!(sandbox.ok(&["search", "-l", "needle", "src"]), native("src/deep/a.rs\n"));
    let status = sandbox.status();
    assert_eq!(status["counters"]["fallbacks"], 0, "{status}");
    assert_eq!(status["roots"][0]["files"], 2, "{status}");
}

#[test]
fn the_shim_searches_through_the_index() {
    let sandbox = project();
    let mut mcp = sandbox.mcp();
    assert_eq!(find(&mut mcp, "needle"), ["src/deep/a.rs:2"]);
    assert!(mcp.close().success());
}
