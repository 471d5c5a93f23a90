//! Memory, watches, the cache, the log, and clients that misbehave.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mcp::{assert_mentions, places};
use crate::support::{Sandbox, is_running, signal, wait_until};

fn with_roots(config: &str, names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(config);
    for name in names {
        sandbox.write(format!("../{name}/a"), "hit\n");
        sandbox.ok(&["index", &format!("../{name}")]);
    }
    sandbox
}

fn states(sandbox: &Sandbox) -> Value {
    sandbox.status()["roots"].as_array().unwrap().iter().map(|root| root["state"].clone()).collect()
}

/// The names of the roots that have an index.
fn cached(sandbox: &Sandbox) -> Vec<String> {
    let folders =
        sandbox.state.join("index").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> =
        folders.map(|name| name.to_str().unwrap().split('-').next().unwrap().into()).collect();
    names.sort();
    names
}

#[test]
fn the_least_recently_used_roots_leave_when_over_budget_and_status_says_why() {
    for (key, value, expected) in [
        ("max_roots", "2", ["ready", "idle", "ready"]),
        ("max_memory_mb", "1", ["ready", "idle", "idle"]),
    ] {
        let sandbox = with_roots("", &["a", "b", "c"]);
        sandbox.ok(&["config", "set", key, value]);
        sandbox.ok(&["search", "hit", "../a"]);
        wait_until("the eviction", || states(&sandbox) == json!(expected));
        assert_mentions(&sandbox.status()["roots"][1]["idleBecause"], key);
    }
}

#[test]
fn an_idle_worker_stops_and_comes_back_with_its_index() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let (mut mcp, worker) = (sandbox.mcp(), sandbox.worker_pid());
    sandbox.ok(&["config", "set", "idle_timeout_ms", "1"]);
    mcp.find("hit");
    wait_until("the worker to stop", || !is_running(worker));
    assert_eq!(states(&sandbox), json!(["idle"]));
    sandbox.write("b", "hit\n");
    let result = mcp.search(json!({"pattern": "hit"}));
    assert_eq!(
        (places(&result), &result["engine"]),
        (vec!["a:1".into(), "b:1".into()], &json!("index"))
    );
}

#[test]
fn a_deleted_root_loses_its_worker_and_index_and_nothing_else_is_deleted() {
    let sandbox = with_roots("", &["gone", "kept"]);
    let worker = sandbox.worker_pid();
    sandbox.write("../state/index/mine-0123456789abcdef/root", "/no/such/root");
    fs::remove_dir_all(sandbox.top.join("gone")).unwrap();
    wait_until("the collection", || cached(&sandbox) == ["kept", "mine"]);
    assert!(!is_running(worker));
    assert_eq!(states(&sandbox), json!(["ready"]));
}

#[test]
fn the_cache_is_cut_to_its_size_from_the_least_recently_used() {
    let names: Vec<String> = ('a'..='t').map(String::from).collect();
    let sandbox = with_roots("", &names.iter().map(String::as_str).collect::<Vec<_>>());
    sandbox.ok(&["config", "set", "max_cache_mb", "1"]);
    sandbox.ok(&["restart"]);
    // An index takes 100 KB at the least.
    wait_until("the collection", || cached(&sandbox) == names[11..]);
}

#[test]
fn a_large_build_waits_its_turn_while_small_ones_and_searches_go_on() {
    let sandbox = with_roots("", &["small"]);
    sandbox.write("0", "filler\n".repeat(1_000_000) + "needle\n");
    (1..6).for_each(|copy| {
        fs::hard_link(sandbox.repo.join("0"), sandbox.repo.join(copy.to_string())).unwrap()
    });
    let turn = File::create(sandbox.state.join("run/build.lock")).unwrap();
    turn.lock().unwrap();
    let mut mcp = sandbox.mcp();
    assert_eq!(mcp.find("needle").len(), 6);
    wait_until("the listing", || sandbox.status()["roots"][0]["files"] == 6);
    sandbox.ok(&["index", "--rebuild", "../small"]);
    assert_eq!(mcp.search(json!({"pattern": "needle"}))["engine"], "scan");
    assert_eq!(sandbox.status()["roots"][0]["progress"], 0.0);
    turn.unlock().unwrap();
    sandbox.ok(&["index"]);
    assert_eq!(mcp.search(json!({"pattern": "needle"}))["engine"], "index");
}

#[cfg(target_os = "linux")]
#[test]
fn watches_cover_only_the_folders_that_are_searched() {
    let sandbox =
        Sandbox::with(&[(".gitignore", "ignored/\n"), ("src/deep/a", "hit\n"), ("b", "")]);
    (0..5000).for_each(|number| {
        fs::create_dir_all(sandbox.repo.join(format!("ignored/{number}"))).unwrap()
    });
    let sandbox = sandbox.indexed();
    let watches = || {
        let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", sandbox.worker_pid())).unwrap();
        let text = |entry: std::io::Result<fs::DirEntry>| {
            fs::read_to_string(entry.unwrap().path()).unwrap_or_default()
        };
        descriptors.map(text).collect::<String>().matches("inotify wd").count()
    };
    assert_eq!(watches(), 3);
    sandbox.write(".gitignore", "ignored/\ndeep/\n");
    assert_eq!(sandbox.run(&["search", "hit"]).code, 1);
    assert_eq!(watches(), 2);
}

#[test]
fn without_watches_answers_stay_right_and_status_says_why_they_are_slower() {
    for budget in [0, 2] {
        let sandbox = Sandbox::with(&[("a/b/c/file", "word0x\n")]);
        sandbox.configure(format!("max_watches = {budget}"));
        let sandbox = sandbox.indexed();
        let mut mcp = sandbox.mcp();
        for round in 1..200 {
            let path =
                if round % 2 == 0 { "a/b/c/file".into() } else { format!("a/b/new{round}/file") };
            sandbox.write(&path, format!("word{round}x\n"));
            assert_eq!(mcp.find(&format!("word{round}x")), [format!("{path}:1")]);
        }
        let status = sandbox.status();
        assert_eq!(
            json!([status["status"], status["roots"][0]["watchedFolders"]]),
            json!(["degraded", budget])
        );
        assert_mentions(&status["roots"][0]["problems"], "max_watches");
    }
}

#[test]
fn a_write_that_raises_no_event_is_found_by_the_next_audit() {
    let sandbox = Sandbox::with(&[("a", "old\n")]);
    sandbox.configure("max_calls_per_minute = 0");
    let sandbox = sandbox.indexed();
    let mut mcp = sandbox.mcp();
    fs::hard_link(sandbox.repo.join("a"), sandbox.top.join("outside")).unwrap();
    sandbox.write("../outside", "written through another name\n");
    wait_until("the audit", || mcp.find("another name") == ["a:1"]);
}

#[test]
fn a_root_that_holds_its_own_index_does_not_index_that() {
    let mut sandbox = Sandbox::with(&[("a", "hit\n")]);
    sandbox.state = sandbox.repo.join("state");
    let sandbox = sandbox.indexed();
    sandbox.ok(&["index", "--rebuild"]);
    assert!(sandbox.ok(&["search", "--files"]).contains("base.idx"));
    assert!(sandbox.status()["roots"][0]["textBytes"].as_u64() < Some(50_000));
}

#[test]
fn the_log_is_capped_by_size() {
    let sandbox = Sandbox::new();
    sandbox.write("../state/logs/daemon.log", "old\n".repeat((2 << 20) - 100));
    let mut mcp = sandbox.mcp();
    (0..20).for_each(|_| drop(mcp.find("absent")));
    let sizes = ["daemon.log", "daemon.log.1"]
        .map(|name| sandbox.state.join("logs").join(name).metadata().unwrap().len());
    assert!(sizes[0] < 10_000 && sizes[1] < (8 << 20) + 1000, "{sizes:?}");
}

#[test]
fn pipes_link_loops_and_huge_files_hang_nothing() {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("was-a-file", "hit\n")]);
    File::create(sandbox.repo.join("huge")).unwrap().set_len(200 << 30).unwrap();
    std::os::unix::fs::symlink("loop", sandbox.repo.join("loop")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", sandbox.repo.join("device")).unwrap();
    let sandbox = sandbox.indexed();
    fs::remove_file(sandbox.repo.join("was-a-file")).unwrap();
    fs::create_dir(sandbox.repo.join("sub")).unwrap();
    let pipes = ["was-a-file", "sub/.gitignore"];
    assert!(sandbox.program("mkfifo").args(pipes).status().unwrap().success());
    sandbox.write("sub/b", "hit\n");
    for direct in ["auto", "off"] {
        let mut mcp = sandbox.mcp_with(&[("TGREP_DIRECT", direct)]);
        let result = mcp.search(json!({"pattern": "hit"}));
        assert_eq!(places(&result), ["a:1"]);
        assert_mentions(
            &result["warnings"],
            "sub could not be read: its .gitignore is a pipe or a device",
        );
        assert_mentions(
            &mcp.refused("VALIDATION_ERROR", json!({"pattern": "hit", "path": "was-a-file"})),
            "pipe",
        );
        mcp.refused("NOT_FOUND", json!({"pattern": "hit", "path": "loop"}));
    }
}

#[test]
fn a_client_with_too_many_calls_under_way_is_refused_at_once() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let (mut mcp, worker) = (sandbox.mcp(), sandbox.worker_pid());
    signal(worker, Signal::STOP);
    (0..257).for_each(|_| _ = mcp.send_search(json!({"pattern": "hit"})));
    assert_mentions(&mcp.receive(), "256 calls under way");
    signal(worker, Signal::CONT);
}

#[test]
fn a_client_that_stalls_stops_reading_or_sends_garbage_costs_only_itself() {
    let sandbox = Sandbox::with(&[("a", &"hit\n".repeat(200))]);
    sandbox.configure("max_calls_per_minute = 0");
    let sandbox = sandbox.indexed();
    let connect = |dialect: &str| {
        let mut socket = UnixStream::connect(sandbox.state.join("run/daemon.sock")).unwrap();
        let build = json!({"version": "0.0.0", "builtAt": 0});
        writeln!(
            socket,
            "{}",
            json!({"protocol": 1, "build": build, "dialect": dialect, "cwd": sandbox.repo})
        )
        .unwrap();
        socket
    };
    let _stalled = UnixStream::connect(sandbox.state.join("run/daemon.sock")).unwrap();
    let mut garbage = connect("cli");
    garbage.write_all(&[0xFF; 64]).unwrap();
    assert_eq!(BufReader::new(garbage).lines().map_while(Result::ok).count(), 1);

    let mut deaf = connect("mcp");
    deaf.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let params = json!({"name": "tgrep_search", "arguments": {"pattern": "hit"}, "_meta": meta});
    let request = |id| {
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
        )
    };
    let taken =
        (0..100_000).take_while(|id| deaf.write_all(request(*id).as_bytes()).is_ok()).count();
    assert!(taken < 10_000, "the daemon took {taken} requests from a client that reads nothing");
    assert_eq!(sandbox.mcp().find("hit").len(), 200);
}
