//! One daemon, its workers, and their lives.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Stdio;
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mcp::{assert_mentions, places};
use crate::support::{Mcp, Sandbox, is_running, run, signal, wait_until};

fn sample() -> Sandbox {
    Sandbox::with(&[("a", "hit\n")]).indexed()
}

#[test]
fn all_clients_share_one_daemon_one_worker_and_one_set_of_counters() {
    let sandbox = sample();
    let mut clients = [sandbox.mcp(), sandbox.mcp()];
    clients.iter_mut().for_each(|mcp| assert_eq!(mcp.find("hit"), ["a:1"]));
    clients[1].refused("VALIDATION_ERROR", json!({"pattern": "("}));
    assert_eq!(sandbox.ok(&["search", "hit"]), "a:hit\n");

    let status = clients[0].succeed("tgrep_status", json!({}));
    assert_eq!(
        json!([status["status"], status["counters"]["calls"], status["counters"]["errors"]]),
        json!(["healthy", 5, 1])
    );
    assert_eq!(status["daemon"]["pid"], sandbox.daemon_pid());
    assert_eq!(status["roots"][0]["children"][0]["pid"], sandbox.worker_pid());
    assert!(
        status["checks"].as_array().unwrap().iter().all(|check| check["durationMs"].is_number())
    );
    let calls: Vec<Value> = sandbox.status()["clients"]
        .as_array()
        .unwrap()
        .iter()
        .map(|client| client["calls"].clone())
        .collect();
    assert_eq!(calls, [2, 2]);
    assert_eq!(sandbox.log().matches(" audit ").count(), 6);
}

#[test]
fn many_clients_starting_at_once_among_leftovers_make_one_daemon() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    fs::create_dir(sandbox.state.join("run")).unwrap();
    drop(UnixListener::bind(sandbox.state.join("run/daemon.sock")).unwrap());
    let mut bystander = sandbox.program("sleep").arg("600").spawn().unwrap();
    fs::write(sandbox.state.join("run/daemon.lock"), bystander.id().to_string()).unwrap();
    thread::scope(|scope| {
        for _ in 0..64 {
            scope.spawn(|| assert_eq!(sandbox.ok(&["search", "hit"]), "a:hit\n"));
        }
    });
    let is_untouched = bystander.try_wait().unwrap().is_none();
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert!(is_untouched);
    assert_eq!(sandbox.status()["counters"]["calls"], 64);
    let log = sandbox.log();
    assert_eq!((log.matches("listening").count(), log.matches("started a child").count()), (1, 1));
}

#[test]
fn start_stop_and_restart_do_what_they_say() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    assert!(sandbox.ok(&["stop"]).contains("not running"));
    assert!(sandbox.ok(&["start"]).contains("started"));
    assert!(sandbox.ok(&["start"]).contains("already running"));
    assert!(sandbox.run(&["run"]).stderr.contains("already running"));
    sandbox.ok(&["index"]);
    let (daemon, worker) = (sandbox.daemon_pid(), sandbox.worker_pid());
    sandbox.ok(&["restart"]);
    assert!(!is_running(worker) && sandbox.daemon_pid() != daemon);
    sandbox.ok(&["stop"]);
    assert!(!sandbox.state.join("run/daemon.sock").exists());
    wait_until("the daemon to end", || !is_running(daemon));
}

#[test]
fn run_serves_in_the_foreground_until_a_signal() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let daemon = sandbox.command(&["run"]).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the daemon", || sandbox.status()["daemon"]["pid"] == daemon.id());
    sandbox.ok(&["index"]);
    let worker = sandbox.worker_pid();
    signal(daemon.id().into(), Signal::TERM);
    let output = daemon.wait_with_output().unwrap();
    assert!(output.status.success() && !is_running(worker));
    assert!(String::from_utf8_lossy(&output.stderr).contains("stopping on a signal"));
}

#[test]
fn a_killed_worker_is_restarted_with_growing_pauses_while_searches_scan() {
    let sandbox = sample();
    let (mut mcp, mut pauses) = (sandbox.mcp(), Vec::new());
    for restarts in 0..5 {
        let worker = sandbox.worker_pid();
        assert_eq!(sandbox.status()["roots"][0]["children"][0]["restarts"], restarts);
        signal(worker, Signal::KILL);
        wait_until("the failure", || {
            sandbox.log().matches("restarting a child").count() > restarts
        });
        pauses.push(
            sandbox.log().rsplit("pause=").next().unwrap().lines().next().unwrap().to_owned(),
        );
        assert_eq!(mcp.find("hit"), ["a:1"]);
    }
    assert_eq!(pauses, ["50ms", "100ms", "200ms", "400ms", "800ms"]);
    wait_until("the index", || mcp.search(json!({"pattern": "hit"}))["engine"] == "index");
}

#[test]
fn a_frozen_worker_is_replaced_and_the_call_in_flight_is_answered() {
    let sandbox = sample();
    let worker = sandbox.worker_pid();
    signal(worker, Signal::STOP);
    assert_eq!(sandbox.mcp().find("hit"), ["a:1"]);
    assert_ne!(sandbox.worker_pid(), worker);
    assert_eq!(sandbox.status()["counters"]["fallbackReasons"], json!({"worker down": 1}));
}

#[test]
fn a_killed_daemon_takes_its_workers_along_and_open_shims_carry_on() {
    let sandbox = sample();
    let (mut mcp, daemon, worker) = (sandbox.mcp(), sandbox.daemon_pid(), sandbox.worker_pid());
    signal(worker, Signal::STOP);
    let read = mcp.send_search(json!({"pattern": "hit"}));
    let write = mcp.send("tools/call", json!({"name": "tgrep_index"}));
    mcp.request("ping", json!({}));
    signal(daemon, Signal::KILL);
    let mut answers = [mcp.receive(), mcp.receive()];
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(json!([answers[0]["id"], answers[1]["id"]]), json!([read, write]));
    assert_eq!(places(&answers[0]["result"]["structuredContent"]), ["a:1"]);
    assert_eq!(answers[1]["result"]["structuredContent"]["error"]["code"], "BACKEND_UNAVAILABLE");
    wait_until("the old worker to end", || !is_running(worker));

    sandbox.ok(&["stop"]);
    assert_eq!(mcp.find("hit"), ["a:1"]);
}

#[test]
fn a_daemon_keeps_none_of_its_starters_pipes() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let (mut reader, writer) = std::io::pipe().unwrap();
    let script = format!("exec 7>&1; {} search hit", crate::support::TGREPD);
    let mut starter = sandbox.program("sh").args(["-c", &script]).stdout(writer).spawn().unwrap();
    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    assert!(starter.wait().unwrap().success() && is_running(sandbox.daemon_pid()));
    assert_eq!(output, "a:hit\n");
}

fn greet(sandbox: &Sandbox, hello: &str) -> Value {
    let mut socket = UnixStream::connect(sandbox.state.join("run/daemon.sock")).unwrap();
    writeln!(socket, "{hello}").unwrap();
    serde_json::from_str(&BufReader::new(socket).lines().next().unwrap().unwrap()).unwrap()
}

#[test]
fn the_hello_decides_who_is_served_and_only_a_newer_build_replaces_the_daemon() {
    let sandbox = sample();
    let (mut mcp, daemon) = (sandbox.mcp(), sandbox.daemon_pid());
    let hello = |version: &str, protocol: u32, dialect: &str| {
        let build = json!({"version": version, "builtAt": 1});
        let hello = json!({"protocol": protocol, "build": build, "dialect": dialect, "mayReplace": true, "cwd": "/"});
        greet(&sandbox, &hello.to_string())["welcome"].take()
    };
    assert_mentions(&greet(&sandbox, "GET / HTTP/1.1")["welcome"]["refused"], "must be a hello");
    assert_mentions(&hello("0.0.1", 0, "cli")["refused"], "speaks protocol");
    assert_eq!(hello("0.0.1", 0, "mcp"), "ready");
    assert_eq!(sandbox.daemon_pid(), daemon);
    assert_eq!(hello("999.0.0", 1, "mcp"), "retiring");
    wait_until("the daemon to give way", || !is_running(daemon));
    assert_eq!(mcp.find("hit"), ["a:1"]);
}

#[test]
fn with_no_daemon_to_be_had_clients_scan_and_say_so() {
    let sandbox =
        Sandbox::with(&[("a", "hit\n"), ("../state/run", "a file where a folder must be")]);
    let ran = sandbox.run(&["search", "hit"]);
    assert!(
        ran.code == 0
            && ran.stdout == "a:hit\n"
            && ran.stderr.contains("scanning without the daemon"),
        "{ran:?}"
    );
    let mut mcp = sandbox.mcp();
    let result = mcp.search(json!({"pattern": "hit"}));
    assert_eq!(places(&result), ["a:1"]);
    assert_mentions(&result["warnings"], "scanned without the daemon");
    assert_mentions(&mcp.call("tgrep_index", json!({})), "BACKEND_UNAVAILABLE");
    assert_eq!(mcp.succeed("tgrep_status", json!({}))["status"], "degraded");
}

#[test]
fn a_home_too_long_for_a_socket_path_works() {
    let mut sandbox = Sandbox::with(&[("a", "hit\n")]);
    sandbox.state = sandbox.top.join("long".repeat(40));
    let sandbox = sandbox.indexed();
    assert_eq!(sandbox.mcp().search(json!({"pattern": "hit"}))["engine"], "index");
}

#[test]
fn without_tgrepd_home_everything_derives_from_home_whatever_xdg_says() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let plain = |arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        command.env_remove("TGREPD_HOME");
        command
    };
    let mut mcp = Mcp::start(&mut plain(&["mcp"]));
    let seen = mcp.succeed("tgrep_status", json!({}))["daemon"]["pid"].take();
    let stopped = run(plain(&["stop"])
        .envs(["XDG_RUNTIME_DIR", "XDG_STATE_HOME", "TMPDIR"].map(|name| (name, &sandbox.state))));
    assert_eq!(stopped.stdout, format!("The daemon stopped (pid {seen}).\n"));
    assert!(sandbox.top.join("home/.local/state/tgrepd/logs/daemon.log").exists());
}
