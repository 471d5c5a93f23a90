//! Damaged indexes, deleted folders, and frozen or replaced daemons.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use rustix::process::Signal;
use serde_json::json;

use crate::builds::install_newer_build;
use crate::support::mcp::{assert_mentions, places};
use crate::support::{Mcp, Sandbox, TGREPD, is_running, run, signal, wait_until};

fn sample() -> Sandbox {
    let sandbox = Sandbox::with(&[("a", "needle\n"), ("b", "hay\n")]);
    sandbox.configure("max_calls_per_minute = 0");
    sandbox.indexed()
}

/// Every answer on the way must be right.
#[track_caller]
fn wait_for_index(mcp: &mut Mcp) {
    wait_until("an answer from the index", || {
        let result = mcp.search(json!({"pattern": "needle"}));
        assert_eq!(places(&result), ["a:1"]);
        result["engine"] == "index"
    });
}

const DAMAGE: [fn(&File, u64); 4] = [
    |file, len| file.set_len(len / 2).unwrap(),
    |file, _| file.set_len(0).unwrap(),
    |file, len| file.write_all_at(&vec![0; len as usize / 2], 0).unwrap(),
    |file, len| {
        let mut byte = [0];
        file.read_exact_at(&mut byte, len / 3).unwrap();
        file.write_all_at(&[byte[0] ^ 1], len / 3).unwrap();
    },
];

#[test]
fn a_damaged_index_is_rebuilt_once_whether_or_not_it_is_in_use() {
    for (damage, is_stopped) in
        DAMAGE.into_iter().flat_map(|damage| [(damage, true), (damage, false)])
    {
        let sandbox = sample();
        if is_stopped {
            sandbox.ok(&["stop"]);
        }
        let file = File::options().read(true).write(true).open(sandbox.index_file()).unwrap();
        damage(&file, file.metadata().unwrap().len());
        wait_for_index(&mut sandbox.mcp());
        let log = sandbox.log();
        assert_eq!(
            (log.matches("rebuilding it").count(), log.contains("a child failed")),
            (1, false),
            "{log}"
        );
    }
}

#[test]
fn a_worker_killed_while_it_saves_costs_only_a_new_build() {
    let sandbox = Sandbox::with(&[("a", "needle\n"), ("0", &"some filler text\n".repeat(200_000))]);
    sandbox.configure("max_calls_per_minute = 0");
    (1..30).for_each(|copy| {
        fs::hard_link(sandbox.repo.join("0"), sandbox.repo.join(copy.to_string())).unwrap()
    });
    let sandbox = sandbox.indexed();
    let (mut mcp, worker, partial) =
        (sandbox.mcp(), sandbox.worker_pid(), sandbox.index_file().with_extension("partial"));
    fs::remove_file(sandbox.index_file()).unwrap();
    mcp.send("tools/call", json!({"name": "tgrep_index"}));
    wait_until("the build", || partial.exists());
    signal(worker, Signal::KILL);
    assert_mentions(&mcp.receive(), "INDEX_FAILED");
    wait_for_index(&mut mcp);
    assert!(!partial.exists());
}

#[test]
fn a_file_that_shrinks_while_it_is_read_harms_nothing() {
    let sandbox = sample();
    let (mut mcp, worker) = (sandbox.mcp(), sandbox.worker_pid());
    let text = "more hay\n".repeat(300_000);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..100).for_each(|_| sandbox.write("b", &text)));
        while !writer.is_finished() {
            assert_eq!(mcp.find("needle"), ["a:1"]);
        }
    });
    assert_eq!(sandbox.worker_pid(), worker);
}

#[test]
fn a_deleted_socket_state_folder_or_cache_is_made_again() {
    let sandbox = sample();
    let (mut mcp, daemon) = (sandbox.mcp(), sandbox.daemon_pid());
    fs::remove_file(sandbox.state.join("run/daemon.sock")).unwrap();
    assert_eq!(sandbox.ok(&["search", "needle"]), "a:needle\n");
    assert_eq!(sandbox.daemon_pid(), daemon);

    fs::remove_dir_all(sandbox.state.join("index")).unwrap();
    assert_eq!(mcp.succeed("tgrep_index", json!({}))["warnings"], json!([]));
    assert!(sandbox.index_file().exists());

    let worker = sandbox.worker_pid();
    fs::remove_dir_all(sandbox.state.join("run")).unwrap();
    assert_eq!(sandbox.ok(&["search", "needle"]), "a:needle\n");
    wait_until("the old daemon to leave", || !is_running(daemon) && !is_running(worker));
    wait_for_index(&mut mcp);
    assert_eq!(sandbox.ok(&["config", "get", "max_calls_per_minute"]), "0\n");
}

#[test]
fn a_root_that_is_deleted_and_made_again_is_answered_from_what_is_there() {
    let sandbox = sample();
    let mut mcp = sandbox.mcp();
    fs::remove_dir_all(&sandbox.repo).unwrap();
    mcp.refused("NOT_FOUND", json!({"pattern": "needle"}));
    sandbox.write("new/c", "needle\n");
    assert_eq!(mcp.find("needle"), ["new/c:1"]);
    fs::rename(&sandbox.repo, sandbox.top.join("moved")).unwrap();
    sandbox.write("a", "needle\n");
    wait_for_index(&mut mcp);
    sandbox.write("d", "needle\n");
    assert_eq!(mcp.find("needle"), ["a:1", "d:1"]);
}

#[test]
fn an_index_that_cannot_be_saved_is_kept_in_memory() {
    let sandbox = Sandbox::with(&[("a", "needle\n"), ("../state/index", "not a folder")]);
    let mut mcp = sandbox.mcp();
    assert_mentions(&mcp.succeed("tgrep_index", json!({}))["warnings"], "could not be saved");
    wait_for_index(&mut mcp);
    assert_eq!(sandbox.status()["roots"][0]["state"], "degraded");
}

#[test]
fn clients_of_a_frozen_daemon_scan_and_restart_replaces_it() {
    let sandbox = sample();
    let (mut mcp, daemon) = (sandbox.mcp(), sandbox.daemon_pid());
    signal(daemon, Signal::STOP);
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(sandbox.run(&["search", "needle"]).stdout, "a:needle\n"));
        scope.spawn(|| assert!(sandbox.run(&["doctor"]).stdout.contains("Run `tgrepd restart`")));
        let result = mcp.search(json!({"pattern": "needle"}));
        assert_eq!(places(&result), ["a:1"]);
        assert_mentions(&result["warnings"], "the daemon does not answer");
    });
    assert!(sandbox.ok(&["restart"]).contains("was killed"));
    assert!(!is_running(daemon) && sandbox.daemon_pid() != daemon);
}

#[test]
fn an_upgrade_replaces_the_daemon_once_and_old_shims_carry_on() {
    let sandbox = Sandbox::with(&[("a", "needle\n"), ("../other/a", "needle\n")]);
    let installed = sandbox.top.join("tgrepd");
    assert_eq!(run(sandbox.program("install").arg(TGREPD).arg(&installed)).code, 0);
    let shim =
        || Mcp::start(sandbox.program(&installed).arg("mcp").env("TGREP_ALLOWED_ROOTS", "*"));
    let (mut old, first) = (shim(), sandbox.daemon_pid());
    wait_for_index(&mut old);

    install_newer_build(&sandbox, &installed);
    // The old daemon can still start workers of its own build.
    old.succeed("tgrep_index", json!({"path": "../other"}));
    let (mut new, second) = (shim(), sandbox.daemon_pid());
    assert_ne!(first, second);
    wait_for_index(&mut old);
    wait_for_index(&mut new);
    assert_eq!(sandbox.ok(&["search", "needle"]), "a:needle\n");
    assert_eq!(sandbox.daemon_pid(), second);
}
