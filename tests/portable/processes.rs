use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Sandbox, is_running, run, wait_until};
use crate::{find, project};

#[test]
fn a_worktree_can_be_renamed_and_removed_while_it_is_served() {
    let sandbox = project();
    let index = sandbox.index_file();
    let (repo, moved) = (&sandbox.repo, sandbox.top.join("moved"));
    // Windows refuses while the indexer has a file in the folder open.
    wait_until("the rename", || fs::rename(repo, &moved).is_ok());
    fs::rename(&moved, repo).unwrap();
    assert_eq!(sandbox.ok(&["search", "-c", "hay"]), "top.txt:1\n");
    let worker = sandbox.worker_pid();
    fs::remove_dir_all(repo).unwrap();
    wait_until("the worker and its index to go", || !is_running(worker) && !index.exists());
    fs::create_dir_all(repo.join(".git")).unwrap();
    sandbox.write("again.txt", "hay\n");
    assert_eq!(sandbox.ok(&["search", "-c", "hay"]), "again.txt:1\n");
}

#[test]
fn a_shim_carries_on_after_a_restart() {
    let sandbox = project();
    let (daemon, mut mcp) = (sandbox.daemon_pid(), sandbox.mcp());
    assert_eq!(find(&mut mcp, "needle"), ["src/deep/a.rs:2"]);
    assert_eq!(sandbox.run(&["restart"]).code, 0);
    assert_ne!(sandbox.daemon_pid(), daemon);
    sandbox.write("top.txt", "needle\n");
    assert_eq!(mcp.places(json!({"pattern": "needle"})), ["src/deep/a.rs:2", "top.txt:1"]);
}

#[test]
fn nothing_is_left_after_stop() {
    let sandbox = project();
    let processes = [sandbox.daemon_pid(), sandbox.worker_pid()];
    assert!(processes.into_iter().all(is_running));
    assert_eq!(sandbox.run(&["stop"]).code, 0);
    wait_until("both to end", || !processes.into_iter().any(is_running));
}

#[test]
fn a_worker_ends_with_its_killed_daemon_even_while_it_builds() {
    let sandbox = Sandbox::with(&[("a.txt", "needle\n")]);
    fs::File::create(sandbox.repo.join("large")).unwrap().set_len(64 << 20).unwrap();
    let mut daemon =
        sandbox.command(&["run"]).current_dir(&sandbox.top).stderr(Stdio::null()).spawn().unwrap();
    let is_up = || run(&mut sandbox.command(&["status", "--json"])).stdout.contains("\"pid\"");
    wait_until("the daemon", is_up);
    // A large build waits for this lock, so it cannot end first.
    let queue = fs::File::create(sandbox.state.join("run/build.lock")).unwrap();
    queue.lock().unwrap();
    sandbox.ok(&["search", "needle"]);
    let worker = sandbox.worker_pid();
    wait_until("the listing", || sandbox.status()["roots"][0]["files"] == 2);
    assert_eq!(sandbox.status()["roots"][0]["state"], "indexing");
    daemon.kill().unwrap();
    daemon.wait().unwrap();
    wait_until("the worker to end", || !is_running(worker));
}
