use std::fs;

use serde_json::json;

use crate::support::mcp::places;
use crate::support::{Mcp, Sandbox};
use crate::{find, project};

/// The ways in which this system lets the repository be named.
fn spellings(sandbox: &Sandbox) -> Vec<String> {
    let root = sandbox.repo.to_str().unwrap();
    let mut all = vec![format!("{root}/"), format!("{root}/src/.."), root.replace('\\', "/")];
    if cfg!(windows) {
        all.extend([format!(r"\\?\{root}"), root.to_lowercase(), root.to_uppercase()]);
    }
    if cfg!(target_os = "macos") {
        all.push(format!("/System/Volumes/Data{root}"));
        let capitals = sandbox.top.join("REPO");
        all.extend(capitals.exists().then(|| capitals.display().to_string()));
    }
    all
}

#[test]
fn every_spelling_of_a_root_has_the_same_worker() {
    let sandbox = project();
    let (worker, mut mcp) = (sandbox.worker_pid(), sandbox.mcp());
    for root in spellings(&sandbox) {
        let result = mcp.search(json!({"pattern": "needle", "path": root}));
        assert_eq!(places(&result), ["src/deep/a.rs:2"], "{root}");
        assert_eq!(result["root"], sandbox.repo.to_str().unwrap());
        assert_eq!(sandbox.ok(&["search", "--no-filename", "needle", &root]), "needle\n");
        let mut confined = sandbox.mcp_with(&[("TGREP_ALLOWED_ROOTS", &root)]);
        assert_eq!(find(&mut confined, "needle"), ["src/deep/a.rs:2"], "{root}");
    }
    assert_eq!(sandbox.status()["roots"].as_array().unwrap().len(), 1);
    assert_eq!(sandbox.worker_pid(), worker);
}

#[test]
fn no_spelling_leads_out_of_the_allowed_root() {
    let sandbox = project();
    sandbox.write("../repo2/secret.txt", "needle\n");
    let mut mcp = sandbox.mcp();
    let beside = sandbox.top.join("repo2");
    for path in ["../repo2".into(), beside.canonicalize().unwrap(), beside] {
        mcp.refused("PATH_NOT_ALLOWED", json!({"pattern": "needle", "path": path}));
    }
}

#[test]
fn a_file_with_a_long_path_is_found() {
    let folder = format!("{0}/{0}", "long".repeat(35));
    let sandbox = Sandbox::with(&[(&format!("{folder}/é.txt"), "needle\n")]).indexed();
    assert_eq!(find(&mut sandbox.mcp(), "needle"), [format!("{folder}/é.txt:1")]);
}

#[test]
fn a_workspace_is_named_by_a_file_uri() {
    let sandbox = project();
    let elsewhere = sandbox.top.join("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    let mut mcp = Mcp::spawn(sandbox.command(&["mcp"]).current_dir(elsewhere));
    let path = sandbox.repo.to_str().unwrap().replace('\\', "/").replace(':', "%3A");
    mcp.roots = vec![format!("file:///{}", path.trim_start_matches('/'))];
    mcp.initialize("2025-11-25", json!({"roots": {}}));
    assert_eq!(find(&mut mcp, "needle"), ["src/deep/a.rs:2"]);
}
