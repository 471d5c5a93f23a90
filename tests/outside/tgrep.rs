//! The tgrep engine. A stand-in plays each dialect and each fault. The tests of behaviour also run
//! against the real program if `TGREP_BIN` names it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mcp::{assert_mentions, places};
use crate::support::random::{Random, seeds};
use crate::support::{Mcp, Sandbox, TGREPD, is_running, run, signal, wait_for, wait_until};

struct Rig {
    sandbox: Sandbox,
    binary: PathBuf,
}

impl Rig {
    fn stand_in(script: Value) -> Rig {
        let sandbox = Sandbox::with(&[("a.txt", "a needle here\n"), ("b.txt", "only some hay\n")]);
        sandbox.configure("max_calls_per_minute = 0");
        let binary = sandbox.top.join("bin/tgrep");
        fs::create_dir(binary.parent().unwrap()).unwrap();
        // Copied by another process: a file that this one has open for writing cannot be run.
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/stand_in_tgrep.py");
        assert_eq!(run(sandbox.program("cp").arg(source).arg(&binary)).code, 0);
        let rig = Rig { sandbox, binary };
        rig.script(script);
        rig
    }

    /// Each dialect, and the real program if there is one.
    fn every_kind() -> impl Iterator<Item = Rig> {
        let real = std::env::var_os("TGREP_BIN")
            .map(|path| Rig { binary: path.into(), ..Rig::stand_in(json!({})) });
        ["0.1", "early", "late"]
            .into_iter()
            .map(|dialect| Rig::stand_in(json!({"dialect": dialect})))
            .chain(real)
    }

    fn script(&self, mut script: Value) {
        script.as_object_mut().unwrap().entry("dialect").or_insert("0.1".into());
        self.sandbox.write("../bin/next.json", script.to_string());
        fs::rename(
            self.sandbox.top.join("bin/next.json"),
            self.sandbox.top.join("bin/script.json"),
        )
        .unwrap();
    }

    fn mcp(&self) -> Mcp {
        Mcp::start(
            self.sandbox
                .command(&["mcp"])
                .env("TGREP_BIN", &self.binary)
                .env("TGREP_TIMEOUT_MS", "6000"),
        )
    }

    fn ready(&self) -> Mcp {
        let mut mcp = self.mcp();
        assert_eq!(mcp.succeed("tgrep_index", json!({"rebuild": false}))["engine"], "tgrep");
        mcp
    }

    fn child(&self) -> Value {
        self.sandbox.status()["roots"][0]["children"][1].take()
    }

    fn pid(&self) -> u64 {
        wait_for("tgrep", || {
            Some(self.child()).filter(|child| child["health"] == "healthy")?["pid"].as_u64()
        })
    }

    fn server_folders(&self) -> Vec<PathBuf> {
        let entries = self.sandbox.index_file().parent().unwrap().read_dir().unwrap();
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
    }
}

#[track_caller]
fn assert_found(mcp: &mut Mcp, engine: &str, expected: &[&str]) {
    let result = mcp.search(json!({"pattern": "needle"}));
    assert_eq!(places(&result), expected);
    assert_eq!(result["engine"], engine);
}

#[test]
fn one_server_is_shared_shown_in_status_and_kept_outside_the_tree() {
    for rig in Rig::every_kind() {
        let (mut first, mut second) = (rig.ready(), rig.ready());
        assert_found(&mut first, "tgrep", &["a.txt:1"]);
        assert_found(&mut second, "tgrep", &["a.txt:1"]);
        assert_found(&mut rig.sandbox.mcp(), "index", &["a.txt:1"]);
        let ran = run(rig.sandbox.command(&["search", "needle"]).env("TGREP_BIN", &rig.binary));
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("a.txt:a needle here\n", ""));

        let [folder] = &rig.server_folders()[..] else { panic!("there must be one server") };
        let announced: Value =
            serde_json::from_slice(&fs::read(folder.join("index/serve.json")).unwrap()).unwrap();
        let status = first.succeed("tgrep_status", json!({}));
        let (root, child) = (&status["roots"][0], &status["roots"][0]["children"][1]);
        assert_eq!(
            json!([status["status"], root["engine"], root["state"]]),
            json!(["healthy", "tgrep", "ready"])
        );
        assert_eq!(
            json!([child["kind"], child["pid"], child["port"]]),
            json!(["tgrep", announced["pid"], announced["port"]])
        );
        assert!(rig.sandbox.ok(&["status"]).contains(&announced["port"].to_string()));
        assert_eq!(rig.sandbox.repo.read_dir().unwrap().count(), 3);
        assert!(!rig.sandbox.log().contains("needle"));

        let pid = rig.pid();
        rig.sandbox.ok(&["stop"]);
        assert!(!is_running(pid) && rig.server_folders().is_empty());
    }
}

#[test]
fn files_that_tgrep_skips_or_has_not_seen_are_found() {
    for rig in Rig::every_kind() {
        let sandbox = &rig.sandbox;
        sandbox.configure("tgrep_args = ['--exclude', 'vendor']");
        sandbox.write(".hidden", "needle\n");
        sandbox.write("big", "hay\n".repeat(300_000) + "needle\n");
        sandbox.write("image.svg", "needle\n");
        sandbox.write("latin1", b"needle \xE9\n");
        sandbox.write("vendor/v", "needle\n");
        let mut mcp = rig.ready();
        sandbox.write("b.txt", "only a needle\n");
        sandbox.write("new/n", "needle\n");
        fs::remove_file(sandbox.repo.join("a.txt")).unwrap();
        let expected = [
            ".hidden:1",
            "b.txt:1",
            "big:300001",
            "image.svg:1",
            "latin1:1",
            "new/n:1",
            "vendor/v:1",
        ];
        assert_found(&mut mcp, "tgrep", &expected);
    }
}

#[test]
fn a_large_root_is_indexed_before_its_server_starts_or_else_by_the_server() {
    for rig in Rig::every_kind().skip(2) {
        (0..2100).for_each(|number| rig.sandbox.write(format!("many/{number}"), "some hay\n"));
        assert_found(&mut rig.ready(), "tgrep", &["a.txt:1"]);
    }
}

#[test]
fn the_answers_equal_the_built_in_engines() {
    for (seed, rig) in seeds(0..1).flat_map(|seed| Rig::every_kind().map(move |rig| (seed, rig))) {
        let mut random = Random::new(seed, &rig.sandbox.repo);
        random.fill(60);
        let (mut ours, mut built_in, mut asked) = (rig.ready(), rig.sandbox.mcp(), 0);
        for round in 0..300 {
            if round % 15 == 14 {
                random.edit();
            }
            let multiline = random.one_in(6);
            let (pattern, path) =
                (random.pattern(multiline), random.one_in(4).then(|| random.folder()));
            let arguments = json!({"pattern": pattern, "ignoreCase": random.one_in(3), "multiline": multiline, "path": path});
            let [ours, built_in] =
                [&mut ours, &mut built_in].map(|mcp| mcp.call("tgrep_search", arguments.clone()));
            assert!(
                ours["content"] == built_in["content"],
                "{:?}, seed {seed}, round {round}: {arguments}",
                rig.binary
            );
            asked += u32::from(ours["structuredContent"]["engine"] == "tgrep");
        }
        assert!(asked > 100, "tgrep was asked {asked} times: {}", rig.child());
    }
}

#[test]
fn the_server_is_replaced_after_a_kill_a_rebuild_many_changes_or_a_new_worker() {
    for rig in Rig::every_kind() {
        let mut mcp = rig.ready();
        let causes: [&dyn Fn(&mut Mcp); 4] = [
            &|_| signal(rig.pid(), Signal::KILL),
            &|mcp| drop(mcp.succeed("tgrep_index", json!({}))),
            &|_| signal(rig.sandbox.worker_pid(), Signal::KILL),
            &|_| (0..300).for_each(|number| rig.sandbox.write(format!("many/{number}"), "hay\n")),
        ];
        for cause in causes {
            let old = rig.pid();
            cause(&mut mcp);
            wait_until("a new server", || {
                let result = mcp.search(json!({"pattern": "needle"}));
                assert_eq!(places(&result), ["a.txt:1"]);
                result["engine"] == "tgrep" && rig.pid() != old
            });
            assert!(!is_running(old) && rig.server_folders().len() == 1);
        }
        assert_eq!(rig.child()["restarts"], 1);
    }
}

#[test]
fn a_crash_of_the_daemon_leaves_no_server_and_no_trusted_announcement() {
    for rig in Rig::every_kind() {
        let (mut mcp, old) = (rig.ready(), rig.pid());
        signal(rig.sandbox.daemon_pid(), Signal::KILL);
        wait_until("the server to end", || !is_running(old));

        let trap = TcpListener::bind("127.0.0.1:0").unwrap();
        trap.set_nonblocking(true).unwrap();
        let planted = json!({"pid": std::process::id(), "port": trap.local_addr().unwrap().port()})
            .to_string();
        rig.sandbox.write(rig.server_folders()[0].join("index/serve.json"), &planted);
        rig.sandbox.write(".tgrep/serve.json", &planted);
        // The shim may not have seen the daemon go yet, and it sends only reads again.
        assert_eq!(mcp.find("needle"), ["a.txt:1"]);
        mcp.succeed("tgrep_index", json!({"rebuild": false}));
        assert_found(&mut mcp, "tgrep", &["a.txt:1"]);
        assert!(trap.accept().is_err() && rig.server_folders().len() == 1);
    }
}

#[test]
fn tgrep_is_asked_only_for_files_and_only_about_literals() {
    let rig = Rig::stand_in(json!({}));
    let mut mcp = rig.ready();
    assert_eq!(mcp.find(r"^\w needle\s+here$"), ["a.txt:1"]);
    assert_eq!(mcp.search(json!({"pattern": "e"}))["returned"], 2);
    let requests = fs::read_to_string(rig.sandbox.top.join("bin/requests.jsonl")).unwrap();
    let last: Value = serde_json::from_str(requests.lines().last().unwrap()).unwrap();
    assert_eq!(json!([last["pattern"], last["files_only"]]), json!([" needle.*here", true]));
}

#[test]
fn searches_scan_during_the_first_build() {
    for dialect in ["0.1", "early", "late"] {
        let rig = Rig::stand_in(json!({"dialect": dialect, "fault": "slow build"}));
        let mut mcp = rig.mcp();
        assert_found(&mut mcp, "scan", &["a.txt:1"]);
        wait_until("the port", || rig.child()["port"].is_number());
        assert_mentions(&rig.mcp().request("tools/list", json!({})), "tgrep_search");
        assert_eq!(rig.sandbox.status()["roots"][0]["state"], "indexing");
        rig.script(json!({"dialect": dialect}));
        assert_found(&mut rig.ready(), "tgrep", &["a.txt:1"]);
    }
}

#[test]
fn a_cold_start_with_a_chatty_child_leaks_nothing_into_the_shims_streams() {
    let rig = Rig::stand_in(json!({}));
    let (mut extra, writer) = std::io::pipe().unwrap();
    let mut command = rig.sandbox.program("sh");
    command.args(["-c", r#"exec "$0" mcp 7>&2"#, TGREPD]).stderr(writer);
    let mut mcp = Mcp::start(command.env("TGREP_BIN", &rig.binary).env("TGREP_LOG_LEVEL", "debug"));
    drop(command);
    mcp.succeed("tgrep_index", json!({}));
    // Enough trace lines to fill a pipe that nobody reads.
    for _ in 0..100 {
        assert_eq!(mcp.search(json!({"pattern": "x".repeat(2000)}))["engine"], "tgrep");
    }
    assert!(mcp.close().success());
    assert_eq!(std::io::copy(&mut extra, &mut std::io::sink()).unwrap(), 0);
    assert!(is_running(rig.pid()));
}

#[test]
fn a_bad_reply_costs_a_scan_and_a_counted_failure() {
    let rig = Rig::stand_in(json!({}));
    let faults =
        ["garbage", "cut off", "short", "error", "endless", "silent", "damaged index", "exit"];
    for (earlier, fault) in faults.into_iter().enumerate() {
        let mut mcp = rig.ready();
        rig.script(json!({"fault": fault}));
        assert_found(&mut mcp, "scan", &["a.txt:1"]);
        assert_eq!(
            rig.sandbox.status()["counters"]["fallbackReasons"]["tgrep failed"],
            earlier + 1,
            "{fault}"
        );
        assert!(rig.child()["failures"].as_u64() >= Some(1), "{fault}");
        rig.script(json!({}));
        wait_until("tgrep", || mcp.search(json!({"pattern": "needle"}))["engine"] == "tgrep");
        assert_eq!(rig.child()["failures"], 0);
    }
}

#[test]
fn three_failures_in_a_row_pause_it_until_the_index_is_rebuilt() {
    let rig = Rig::stand_in(json!({"fault": "garbage"}));
    let (mut mcp, pid) = (rig.ready(), rig.pid());
    (0..4).for_each(|_| assert_found(&mut mcp, "scan", &["a.txt:1"]));
    wait_until("the pause", || rig.child()["health"] == "backoff");
    assert_eq!(json!([rig.child()["backoffMs"], rig.child()["failures"]]), json!([30_000, 3]));
    assert!(!is_running(pid));
    assert_mentions(&rig.sandbox.status()["roots"][0]["problems"], "tgrep is paused");
    rig.script(json!({}));
    mcp.succeed("tgrep_index", json!({}));
    assert_found(&mut mcp, "tgrep", &["a.txt:1"]);
}

#[test]
fn an_announcement_with_another_pid_is_not_believed() {
    let rig = Rig::stand_in(json!({"fault": "foreign pid"}));
    rig.sandbox.configure("daemon_wait_ms = 1500");
    let mut mcp = rig.mcp();
    assert_mentions(
        &mcp.call("tgrep_index", json!({"rebuild": false})),
        "no serve.json with its own PID",
    );
    assert_found(&mut mcp, "scan", &["a.txt:1"]);
}

#[test]
fn a_missing_or_wrong_binary_is_named_and_an_unknown_release_degrades() {
    let rig = Rig::stand_in(json!({"version": "1.6.15", "fault": "unrelated"}));
    let needle = json!({"pattern": "needle"});
    assert_mentions(&rig.mcp().refused("BINARY_MISSING", needle.clone()), "is not microsoft/tgrep");
    let mut missing = rig.sandbox.mcp_with(&[("TGREP_BIN", "nowhere/tgrep")]);
    assert_mentions(
        &missing.refused("BINARY_MISSING", needle),
        "github.com/microsoft/tgrep/releases",
    );
    assert_eq!(missing.succeed("tgrep_status", json!({}))["status"], "unhealthy");
    assert_found(
        &mut rig.sandbox.mcp_with(&[("TGREP_BIN", "nowhere"), ("TGREP_DIRECT", "off")]),
        "scan",
        &["a.txt:1"],
    );

    let rig = Rig::stand_in(json!({"dialect": "late", "version": "2.0.0"}));
    let mut mcp = rig.ready();
    assert_found(&mut mcp, "tgrep", &["a.txt:1"]);
    let status = rig.sandbox.status();
    assert_eq!(status["status"], "degraded");
    assert_mentions(&status["checks"], "tgrep 2.0.0 is not one of the known releases");
}

#[test]
fn the_config_chooses_the_engine_for_all_roots_or_one_and_path_finds_the_binary() {
    let rig = Rig::stand_in(json!({}));
    let sandbox = &rig.sandbox;
    sandbox.write("../other/a.txt", "needle\n");
    let path = format!("{}/bin:{}", sandbox.top.display(), std::env::var("PATH").unwrap());
    assert_eq!(run(sandbox.command(&["start"]).env("PATH", path)).code, 0);
    let engines = || {
        let mut mcp = sandbox.mcp_with(&[("TGREP_ALLOWED_ROOTS", "*")]);
        [".", "../other"]
            .map(|path| mcp.succeed("tgrep_index", json!({"path": path}))["engine"].take())
    };
    sandbox.configure(format!("[roots.{:?}]\nengine = 'tgrep'\n", sandbox.repo));
    assert_eq!(engines(), ["tgrep", "index"]);
    sandbox.configure("engine = 'tgrep'\n");
    assert_eq!(engines(), ["tgrep", "tgrep"]);
}

#[test]
fn reaching_the_socket_is_not_enough_to_run_a_program() {
    let rig = Rig::stand_in(json!({}));
    rig.sandbox.ok(&["start"]);
    let mut socket = UnixStream::connect(rig.sandbox.state.join("run/daemon.sock")).unwrap();
    let build = json!({"version": "0.0.0", "builtAt": 0});
    let hello = json!({"protocol": 1, "build": build, "dialect": "mcp", "cwd": rig.sandbox.repo, "settings": {"TGREP_BIN": rig.binary}});
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let params = json!({"name": "tgrep_search", "arguments": {"pattern": "needle"}, "_meta": meta});
    writeln!(
        socket,
        "{hello}\n{}",
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    )
    .unwrap();
    let reply = BufReader::new(socket).lines().nth(1).unwrap().unwrap();
    assert!(reply.contains("BINARY_MISSING") && reply.contains("is not run"), "{reply}");
}
