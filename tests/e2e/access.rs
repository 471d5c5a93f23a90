//! Allowed roots, and which root serves a path.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox};

/// The records that `git worktree add` makes.
fn add_worktree(sandbox: &Sandbox, name: &str, path: &str) {
    let record = sandbox.repo.join(".git/worktrees").join(name);
    sandbox.write(format!("{path}/.git"), format!("gitdir: {}\n", record.display()));
    sandbox.write(record.join("commondir"), "../..\n");
    sandbox.write(
        record.join("gitdir"),
        format!("{}\n", sandbox.repo.join(path).join(".git").display()),
    );
}

#[test]
fn nothing_leads_out_of_the_allowed_roots() {
    let sandbox = Sandbox::with(&[("a", "secret\n"), ("../repo2/b", "secret\n")]);
    symlink("../repo2", sandbox.repo.join("folder-link")).unwrap();
    symlink("../repo2/b", sandbox.repo.join("file-link")).unwrap();
    let mut mcp = sandbox.mcp();
    for path in
        ["..", "../repo2", "folder-link", "file-link", "folder-link/missing", "../missing", "/etc"]
    {
        assert_mentions(
            &mcp.refused("PATH_NOT_ALLOWED", json!({"pattern": "secret", "path": path})),
            "TGREP_ALLOWED_ROOTS",
        );
    }
    assert_eq!(mcp.find("secret"), ["a:1"]);
    for tool in ["tgrep_index", "tgrep_status"] {
        assert_mentions(&mcp.call(tool, json!({"path": "../repo2"})), "PATH_NOT_ALLOWED");
    }
}

#[test]
fn each_client_has_its_own_roots_and_sees_no_others() {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("../hush/b", "hit\n")]);
    let hush = sandbox.top.join("hush");
    let both = format!("{}; {}", sandbox.repo.display(), hush.display());
    let mut wide =
        Mcp::start(sandbox.command(&["mcp"]).current_dir(&hush).env("TGREP_ALLOWED_ROOTS", both));
    assert_eq!(wide.find("hit"), ["b:1"]);
    assert_eq!(wide.places(json!({"pattern": "hit", "path": "../repo"})), ["a:1"]);
    let mut anywhere =
        sandbox.mcp_with(&[("TGREP_ALLOWED_ROOTS", "*"), ("TGREP_DEFAULT_ROOT", "../hush")]);
    assert_eq!(anywhere.find("hit"), ["b:1"]);

    let mut narrow = sandbox.mcp();
    narrow.refused("PATH_NOT_ALLOWED", json!({"pattern": "hit", "path": hush}));
    assert!(!narrow.call("tgrep_status", json!({})).to_string().contains("hush"));
    assert_mentions(&sandbox.status(), "hush");
}

#[test]
fn a_client_in_a_subfolder_shares_the_repositorys_index_and_sees_only_its_part() {
    let sandbox =
        Sandbox::with(&[("a", "hit\n"), ("sub/b", "hit\n"), ("sub2/c", "hit\n")]).indexed();
    let mut mcp = Mcp::start(sandbox.command(&["mcp"]).current_dir(sandbox.repo.join("sub")));
    let result = mcp.search(json!({"pattern": "hit"}));
    assert_eq!(
        json!([result["engine"], result["totalMatches"], result["matches"][0]["path"]]),
        json!(["index", 1, "b"])
    );
    let root = &mcp.succeed("tgrep_status", json!({}))["roots"][0];
    assert_eq!(
        json!([root["path"], root["state"], root["files"]]),
        json!([sandbox.repo.join("sub"), "ready", 0])
    );
    assert_eq!(sandbox.status()["roots"].as_array().unwrap().len(), 1);
}

#[test]
fn every_spelling_of_a_root_has_the_one_worker() {
    let sandbox = Sandbox::with(&[("sub/a", "hit\n")]);
    symlink("repo", sandbox.top.join("alias")).unwrap();
    symlink(".", sandbox.repo.join("loop")).unwrap();
    let mut mcp = sandbox.mcp();
    for path in [".", "../repo/", "../alias", "loop/loop", "sub/.."] {
        assert_eq!(mcp.places(json!({"pattern": "hit", "path": path})), ["sub/a:1"], "{path}");
    }
    assert_eq!(sandbox.status()["roots"].as_array().unwrap().len(), 1);
}

#[test]
fn a_linked_worktree_is_allowed_and_is_a_root_of_its_own() {
    let sandbox = Sandbox::with(&[
        ("a", "v1\n"),
        ("wt/a", "v2\n"),
        ("../beside/a", "v3\n"),
        ("../forged/a", "v4\n"),
    ]);
    add_worktree(&sandbox, "wt", "wt");
    add_worktree(&sandbox, "beside", "../beside");
    fs::copy(sandbox.top.join("beside/.git"), sandbox.top.join("forged/.git")).unwrap();
    let mut mcp = sandbox.mcp();
    for (path, version) in [(sandbox.repo.join("wt"), "v2"), (sandbox.top.join("beside"), "v3")] {
        let result = mcp.search(json!({"pattern": "v.", "path": path}));
        assert_eq!(
            json!([result["root"], result["returned"], result["matches"][0]["text"]]),
            json!([path, 1, version])
        );
    }
    mcp.refused("PATH_NOT_ALLOWED", json!({"pattern": "v.", "path": "../forged"}));
    let mut inside = Mcp::start(sandbox.command(&["mcp"]).current_dir(sandbox.repo.join("wt")));
    assert_eq!(inside.search(json!({"pattern": "v."}))["matches"][0]["text"], "v2");
}

#[test]
fn home_is_refused_with_advice_and_a_project_inside_it_works() {
    let sandbox = Sandbox::with(&[
        ("../home/.git/HEAD", ""),
        ("../home/proj/.git/HEAD", ""),
        ("../home/proj/a", "hit\n"),
    ]);
    let home = sandbox.top.join("home");
    let mut mcp = Mcp::start(sandbox.command(&["mcp"]).current_dir(&home));
    assert_mentions(
        &mcp.refused("PATH_NOT_ALLOWED", json!({"pattern": "hit"})),
        "project's folder",
    );
    assert_eq!(sandbox.ok(&["search", "-l", "hit", "../home"]), "../home/proj/a\n");
    assert_eq!(sandbox.status()["roots"], json!([]));
    assert_eq!(mcp.places(json!({"pattern": "hit", "path": "proj"})), ["proj/a:1"]);
    assert_eq!(sandbox.status()["roots"][0]["path"], json!(home.join("proj")));
}

#[test]
fn the_socket_indexes_and_logs_are_the_owners_alone() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let files = [
        sandbox.state.join("run/daemon.sock"),
        sandbox.state.join("logs/daemon.log"),
        sandbox.index_file(),
    ];
    for path in files.iter().flat_map(|file| [file, file.parent().unwrap()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn nothing_is_written_in_a_searched_tree() {
    let sandbox = Sandbox::with(&[("sub/a", "hit\n")]);
    let times = || {
        ["", ".git", "sub", "sub/a"]
            .map(|path| sandbox.repo.join(path).metadata().unwrap().modified().unwrap())
    };
    let before = times();
    let mut mcp = sandbox.mcp();
    mcp.succeed("tgrep_index", json!({}));
    assert_eq!(mcp.find("hit"), ["sub/a:1"]);
    sandbox.ok(&["stop"]);
    assert_eq!(times(), before);
}
