use std::fs;

use serde_json::json;

use crate::support::{Sandbox, wait_until};
use crate::{find, native, project};

fn reads_its_writes(sandbox: &Sandbox) {
    let mut mcp = sandbox.mcp();
    let path = |path| sandbox.repo.join(path);
    for round in 0..10 {
        // Always of one size, and in a folder that is older than the watch.
        sandbox.write("src/deep/a.rs", format!("edit{round}\n"));
        assert_eq!(find(&mut mcp, &format!("edit{round}")), ["src/deep/a.rs:1"]);
    }
    sandbox.write("src/new/b.rs", "made\n");
    assert_eq!(find(&mut mcp, "made"), ["src/new/b.rs:1"]);
    fs::rename(path("src/new/b.rs"), path("src/deep/c.rs")).unwrap();
    assert_eq!(find(&mut mcp, "made"), ["src/deep/c.rs:1"]);
    // In two steps, since Wine ignores a rename that changes only the case.
    fs::rename(path("src/deep/c.rs"), path("src/deep/between")).unwrap();
    fs::rename(path("src/deep/between"), path("src/deep/C.rs")).unwrap();
    assert_eq!(find(&mut mcp, "made"), ["src/deep/C.rs:1"]);
    // Windows refuses while the indexer has a file in the folder open.
    wait_until("the rename", || fs::rename(path("src/deep"), path("src/moved")).is_ok());
    assert_eq!(find(&mut mcp, "made"), ["src/moved/C.rs:1"]);
    fs::remove_file(path("src/moved/C.rs")).unwrap();
    assert_eq!(sandbox.ok(&["search", "--files"]), native("src/moved/a.rs\ntop.txt\n"));
    sandbox.write("src/.gitignore", "moved\n");
    assert!(find(&mut mcp, "edit").is_empty());
}

#[test]
fn a_work_tree_reads_its_writes_and_keeps_no_marker() {
    let sandbox = project();
    reads_its_writes(&sandbox);
    assert_eq!(fs::read_dir(sandbox.repo.join(".git")).unwrap().count(), 0);
}

#[test]
fn a_linked_worktree_reads_its_writes() {
    let sandbox = Sandbox::with(&[("src/deep/a.rs", "one\n"), ("top.txt", "hay\n")]);
    let record = sandbox.top.join("record");
    fs::rename(sandbox.repo.join(".git"), &record).unwrap();
    sandbox.write(".git", format!("gitdir: {}\n", record.display()));
    reads_its_writes(&sandbox.indexed());
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let sandbox = project();
    let (mut mcp, path) = (sandbox.mcp(), sandbox.repo.join("src/deep/a.rs"));
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, "one\nthread\n").unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(find(&mut mcp, "thread"), ["src/deep/a.rs:2"]);
}

#[test]
fn an_index_that_is_mapped_is_replaced() {
    let sandbox = project();
    let (mut mcp, index) = (sandbox.mcp(), sandbox.index_file());
    for round in 0..3 {
        let before = fs::read(&index).unwrap();
        sandbox.write(format!("new{round}.txt"), "fresh\n");
        sandbox.ok(&["index", "--rebuild"]);
        assert_ne!(fs::read(&index).unwrap(), before);
        assert_eq!(mcp.search(json!({"pattern": "fresh"}))["returned"], round + 1);
    }
    let files = || fs::read_dir(index.parent().unwrap()).unwrap().count();
    wait_until("only the index and the root's name to be left", || files() == 2);
}
