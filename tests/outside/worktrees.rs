//! Worktrees as Git itself makes and removes them.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::mcp::places;
use crate::support::{Sandbox, wait_until};

#[test]
fn a_worktree_on_another_branch_shares_the_index_and_can_be_removed() {
    let sandbox = Sandbox::with(&[("branch", "on one\n")]);
    (0..200).for_each(|number| sandbox.write(format!("src/{number}"), "alike\n".repeat(50)));
    sandbox.git(&["init", "--quiet", "--initial-branch=one"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "--quiet", "--message", "one"]);
    sandbox.git(&["switch", "--quiet", "--create", "two"]);
    sandbox.write("branch", "on two\n");
    sandbox.git(&["commit", "--quiet", "--all", "--message", "two"]);
    let sandbox = sandbox.indexed();
    let (base, mut mcp) = (sandbox.index_file(), sandbox.mcp());
    let links = || base.metadata().unwrap().nlink();

    sandbox.git(&["worktree", "add", "--quiet", "../linked", "one"]);
    sandbox.ok(&["index", "../linked"]);
    assert_eq!(links(), 2);
    for (pattern, expected) in [("on one", vec!["branch:1"]), ("on two", vec![])] {
        let result = mcp.search(json!({"pattern": pattern, "path": "../linked"}));
        assert_eq!(json!([result["engine"], places(&result)]), json!(["index", expected]));
    }

    sandbox.git(&["worktree", "remove", "../linked"]);
    wait_until("its index to be deleted", || {
        assert_eq!(mcp.find("on two"), ["branch:1"]);
        links() == 1
    });
    assert_eq!(sandbox.log().matches("built the index").count(), 1);
}
