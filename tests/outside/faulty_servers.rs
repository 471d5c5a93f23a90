//! Trust and supervision of language servers. A stand-in plays each fault.

use std::fs;
use std::io::{self, Write};
use std::net::TcpStream;
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::language_servers::servers;
use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox, is_running, run, signal, wait_for, wait_until};

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/stand_in_server.py");
const STORE: &str = "\
class Store:
    def save(self):
        pass


class Cache:
    def save(self):
        pass
";
const APP: &str = "\
from store import Store


def run():
    Store().save()


def guess(thing):
    thing.save()
";
const BY_SYNTAX: [&str; 1] = ["app/main.py#run type"];
const BY_COMPILER: [&str; 2] = ["app/main.py#guess compiler", "app/main.py#run compiler"];
const SHORT_TIMEOUT: &str = "language_server_timeout_ms = 3000";

struct Rig {
    sandbox: Sandbox,
}

impl Rig {
    fn untrusted(fault: &str) -> Rig {
        let rig = Rig { sandbox: Sandbox::with(&[("store.py", STORE), ("app/main.py", APP)]) };
        rig.play(fault);
        rig.configure("");
        rig
    }

    fn new(fault: &str) -> Rig {
        let rig = Rig::untrusted(fault);
        rig.sandbox.ok(&["trust", "."]);
        rig
    }

    fn configure(&self, settings: &str) {
        self.sandbox.configure(format!(
            "max_calls_per_minute = 0\n{settings}\n[language_servers.stand-in]\n\
            command = ['python3', {STAND_IN:?}, {:?}]\nlanguages = ['python']\n\
            options = {{ flavour = 'plain' }}\n",
            self.sandbox.top.join("server")
        ));
    }

    fn play(&self, fault: &str) {
        let folder = self.sandbox.top.join("server");
        self.sandbox.write("../server/next", fault);
        fs::rename(folder.join("next"), folder.join("fault")).unwrap();
    }

    fn records(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.sandbox.top.join("server").join(name));
        text.unwrap_or_default().lines().filter_map(|line| line.parse().ok()).collect()
    }

    fn received(&self, method: &str) -> Vec<Value> {
        self.records("received").into_iter().filter(|it| it["method"] == method).collect()
    }

    fn starts(&self) -> usize {
        self.records("started").len()
    }

    /// A client that has had the compiler's answer.
    #[track_caller]
    fn ready(&self) -> Mcp {
        let mut mcp = self.sandbox.mcp();
        assert_precise(&mut mcp);
        mcp
    }

    fn server(&self) -> Value {
        servers(&self.sandbox).pop().expect("a language server in status")
    }

    /// Waits for the first server and its own child.
    #[track_caller]
    fn wait_for_its_end(&self) {
        wait_until_ended(&self.records("started")[0]);
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.sandbox.run(&["stop"]);
        if !thread::panicking() {
            self.records("started").iter().for_each(wait_until_ended);
        }
    }
}

#[track_caller]
fn wait_until_ended(pids: &Value) {
    wait_until("the server to end", || !is_running(pids[0].as_u64().unwrap()));
    wait_until("the server's child to end", || !is_running(pids[1].as_u64().unwrap()));
}

fn question(precision: &str) -> Value {
    json!({"symbol": "Store.save", "precision": precision})
}

#[track_caller]
fn ask(mcp: &mut Mcp, precision: &str) -> Value {
    mcp.succeed("find_callers", question(precision))
}

fn callers(reply: &Value) -> Vec<String> {
    let describe =
        |edge: &Value| ["sourceId", "resolution"].map(|key| edge[key].as_str().unwrap()).join(" ");
    let mut callers: Vec<_> = reply["edges"].as_array().unwrap().iter().map(describe).collect();
    callers.sort();
    callers
}

#[track_caller]
fn assert_precise(mcp: &mut Mcp) {
    let reply = ask(mcp, "compiler");
    assert!(reply["precision"] == "compiler" && callers(&reply) == BY_COMPILER, "{reply}");
}

#[track_caller]
fn assert_falls_back(mcp: &mut Mcp) -> Value {
    let reply = ask(mcp, "auto");
    assert!(reply["precision"] != "compiler" && callers(&reply) == BY_SYNTAX, "{reply}");
    reply
}

#[track_caller]
fn assert_unavailable(mcp: &mut Mcp, cause: &str) {
    let reply = mcp.call("find_callers", question("compiler"));
    assert_eq!(reply["structuredContent"]["error"]["code"], "BACKEND_UNAVAILABLE", "{reply}");
    assert_mentions(&reply["content"], cause);
}

#[test]
fn each_tool_and_command_takes_a_precision() {
    let rig = Rig::new("");
    let mut mcp = rig.sandbox.mcp();
    let by_syntax = ask(&mut mcp, "syntax");
    assert!(by_syntax["precision"] == "syntax" && callers(&by_syntax) == BY_SYNTAX);
    assert_eq!(rig.starts(), 0);
    assert_eq!(mcp.call("find_callers", question("exact"))["isError"], true);

    let questions = [
        ("find_callers", "callers", "Store.save"),
        ("find_callees", "callees", "guess"),
        ("find_references", "references", "Store.save"),
        ("get_symbol", "symbol", "Store.save"),
    ];
    for (tool, command, symbol) in questions {
        for (precision, is_precise) in [("compiler", true), ("auto", true), ("syntax", false)] {
            let expected = if is_precise { "compiler" } else { "syntax" };
            let arguments = json!({"symbol": symbol, "precision": precision});
            wait_until(tool, || mcp.succeed(tool, arguments.clone())["precision"] == expected);
            let text = rig.sandbox.ok(&[command, symbol, "--precision", precision]);
            assert_eq!(text.contains("[compiler]"), is_precise, "{command} {precision}: {text}");
        }
    }
    let by_default = mcp.succeed("find_callers", json!({"symbol": "Store.save"}));
    assert_eq!(callers(&by_default), BY_COMPILER);
    assert!(!by_default.to_string().contains("Cache.save"), "a doubt is left: {by_default}");
    let options = &rig.received("initialize")[0]["params"]["initializationOptions"];
    assert_eq!(options, &json!({"flavour": "plain"}));
}

#[test]
fn an_untrusted_root_starts_no_server_and_tells_each_client_once() {
    let rig = Rig::untrusted("");
    for mut mcp in [rig.sandbox.mcp(), rig.sandbox.mcp()] {
        assert_mentions(&assert_falls_back(&mut mcp), "tgrepd trust");
        let second = assert_falls_back(&mut mcp);
        assert!(second["precision"] == "syntax" && !second.to_string().contains("tgrepd trust"));
        assert_unavailable(&mut mcp, "tgrepd trust");
    }
    assert_eq!(rig.starts(), 0);
}

#[test]
fn trust_applies_at_once_and_revoking_it_stops_the_server() {
    let rig = Rig::untrusted("");
    let mut mcp = rig.sandbox.mcp();
    assert_unavailable(&mut mcp, "tgrepd trust");
    rig.sandbox.ok(&["trust", "app"]);
    assert_precise(&mut mcp);
    rig.sandbox.ok(&["trust", "--revoke", "."]);
    rig.wait_for_its_end();
    assert_falls_back(&mut mcp);
    assert_unavailable(&mut mcp, "tgrepd trust");
    assert_eq!(rig.starts(), 1);
}

#[test]
fn a_damaged_trust_file_trusts_nothing() {
    let rig = Rig::new("");
    let file = rig.sandbox.state.join("trust.json");
    let whole = fs::read_to_string(&file).unwrap();
    fs::write(&file, whole.trim_end().trim_end_matches('}')).unwrap();
    assert_unavailable(&mut rig.sandbox.mcp(), "trust");
    assert_eq!(rig.starts(), 0);
}

#[test]
fn trust_covers_linked_worktrees_and_no_other_repository() {
    let rig = Rig::untrusted("");
    let sandbox = &rig.sandbox;
    sandbox.git(&["init", "--quiet"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "--quiet", "--message", "Start"]);
    sandbox.git(&["worktree", "add", "--quiet", "../linked"]);
    for clone in ["nested", "../repo-2"] {
        sandbox.git(&["clone", "--quiet", ".", clone]);
    }
    // Git does not list this one, though it claims to be the linked worktree.
    sandbox.write("../copied/.git", fs::read(sandbox.top.join("linked/.git")).unwrap());
    sandbox.write("../copied/store.py", STORE);
    sandbox.ok(&["trust", "."]);

    let client =
        |folder| Mcp::start(sandbox.command(&["mcp"]).current_dir(sandbox.repo.join(folder)));
    for folder in ["nested", "../repo-2", "../copied"] {
        assert_unavailable(&mut client(folder), "tgrepd trust");
    }
    assert_eq!(rig.starts(), 0);
    assert_precise(&mut client("../linked"));
    sandbox.ok(&["trust", "--revoke", "."]);
    rig.wait_for_its_end();
}

#[test]
fn replies_of_a_server_that_is_loading_are_never_passed_as_complete() {
    for fault in ["loading", "loading once asked"] {
        let rig = Rig::new(fault);
        let mut mcp = rig.sandbox.mcp();
        wait_until("the load to begin", || {
            assert_falls_back(&mut mcp);
            rig.records("received").iter().any(|message| message["id"] == "c")
        });
        let reply = assert_falls_back(&mut mcp);
        assert_eq!(reply["precision"], "loading", "{fault}");
        assert_mentions(&reply["warnings"], "loading");
        let mut hasty = rig.sandbox.mcp_with(&[("TGREP_TIMEOUT_MS", "500")]);
        assert_eq!(hasty.call("find_callers", question("compiler"))["isError"], true, "{fault}");

        let call = json!({"name": "find_callers", "arguments": question("compiler")});
        mcp.send("tools/call", call);
        assert_falls_back(&mut rig.sandbox.mcp());
        rig.play("");
        assert_eq!(callers(&mcp.receive()["result"]["structuredContent"]), BY_COMPILER, "{fault}");
        assert_eq!(rig.starts(), 1);
    }
}

#[test]
fn a_server_that_cannot_see_the_symbol_removes_no_edge() {
    let rig = Rig::new("blind");
    let mut mcp = rig.sandbox.mcp();
    mcp.call("find_callers", question("compiler"));
    assert!(!rig.received("textDocument/references").is_empty());
    assert_falls_back(&mut mcp);
}

#[test]
fn a_definition_elsewhere_removes_the_edge() {
    let rig = Rig::new("");
    rig.sandbox.write("shelf.py", "def tidy():\n    pass\n");
    rig.sandbox.write("work.py", "def tidy():\n    pass\n\n\ndef work():\n    tidy()\n");
    let mut mcp = rig.sandbox.mcp();
    for (precision, expected) in [("syntax", "work.py#tidy"), ("compiler", "shelf.py#tidy")] {
        let reply = mcp.succeed("find_callees", json!({"symbol": "work", "precision": precision}));
        assert!(reply["total"] == 1 && reply["edges"][0]["targetId"] == expected, "{reply}");
    }
}

#[test]
fn with_no_server_installed_trust_is_not_mentioned_and_doctor_is() {
    let sandbox = Sandbox::with(&[("store.py", STORE), ("app/main.py", APP)]);
    assert_eq!(run(sandbox.command(&["start"]).env("PATH", &sandbox.top)).code, 0);
    let mut mcp = sandbox.mcp();
    let reply = assert_falls_back(&mut mcp);
    assert!(reply["precision"] == "syntax" && !reply.to_string().contains("tgrepd trust"));
    sandbox.ok(&["trust", "."]);
    assert_unavailable(&mut mcp, "tgrepd doctor");

    sandbox.configure("[language_servers.gone]\ncommand = ['./gone']\nlanguages = ['python']");
    assert_unavailable(&mut mcp, "tgrepd doctor");
    assert_falls_back(&mut mcp);
}

#[test]
fn a_built_in_server_is_found_on_path_and_the_config_replaces_or_disables_it() {
    let rig = Rig::new("");
    let (sandbox, bin) = (&rig.sandbox, rig.sandbox.top.join("server"));
    sandbox.write("../script", format!("#!/bin/sh\nexec python3 {STAND_IN:?} {bin:?}\n"));
    // Copied by another process: a file that this one has open for writing cannot be run.
    let program = bin.join("pyright-langserver");
    assert_eq!(run(sandbox.program("install").arg("../script").arg(&program)).code, 0);
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let restart = || {
        sandbox.ok(&["stop"]);
        assert_eq!(run(sandbox.command(&["start"]).env("PATH", &path)).code, 0);
    };

    restart();
    rig.ready();
    assert_eq!(rig.server()["name"], "stand-in");
    sandbox.configure("");
    restart();
    rig.ready();
    assert_eq!(rig.server()["name"], "pyright");
    let report = run(sandbox.command(&["doctor"]).env("PATH", &path)).stdout;
    assert!(report.contains(program.to_str().unwrap()), "{report}");

    sandbox.configure("[language_servers.pyright]\nenabled = false");
    assert_unavailable(&mut sandbox.mcp(), "tgrepd doctor");
}

#[test]
fn doctor_says_how_to_install_each_missing_server_and_starts_none() {
    let rig = Rig::new("");
    assert!(rig.sandbox.ok(&["doctor"]).contains("stand-in") && rig.starts() == 0);
    rig.sandbox.configure("");
    let ran = run(rig.sandbox.command(&["doctor"]).env("PATH", &rig.sandbox.top));
    assert!(ran.code == 0 && ran.stdout.lines().all(|line| line.starts_with("ok ")), "{ran:?}");
    for advice in ["-g typescript", "-g pyright", "go install", "rustup", "clangd package", ".NET"]
    {
        assert!(ran.stdout.contains(advice), "{advice}: {}", ran.stdout);
    }
}

fn costs_only_precision(faults: &[&str]) {
    for fault in faults {
        println!("{fault}");
        let rig = Rig::new(fault);
        rig.configure(SHORT_TIMEOUT);
        let mut mcp = rig.sandbox.mcp();
        let daemon = rig.sandbox.daemon_pid();
        assert_falls_back(&mut mcp);
        assert_unavailable(&mut mcp, "stand-in");
        assert_falls_back(&mut mcp);
        assert_eq!(mcp.find("def guess"), ["app/main.py:8"]);
        assert_eq!(rig.sandbox.daemon_pid(), daemon);
    }
}

#[test]
fn a_crashing_server_costs_only_precision() {
    costs_only_precision(&["exit at once", "exit"]);
}

#[test]
fn a_hanging_server_costs_only_precision() {
    costs_only_precision(&["hang at once", "hang", "no reply"]);
}

#[test]
fn a_server_that_breaks_the_framing_costs_only_precision() {
    costs_only_precision(&["garbage", "not json", "huge length", "endless header"]);
}

#[test]
fn a_server_with_wrong_replies_costs_only_precision() {
    costs_only_precision(&["wrong type", "wrong items"]);
}

#[test]
fn an_internal_error_fails_only_that_question() {
    for (fault, known, origin) in [
        ("error", BY_SYNTAX[0], "from the syntax"),
        ("error for definitions", BY_COMPILER[1], "confirmed only part"),
    ] {
        let rig = Rig::new(fault);
        let mut mcp = rig.sandbox.mcp();
        assert_unavailable(&mut mcp, "stand-in failed: it had an internal error");
        let reply = wait_for("the server's part", || {
            Some(ask(&mut mcp, "auto")).filter(|reply| reply["precision"] != "loading")
        });
        assert!(reply["precision"] == "syntax" && callers(&reply) == [known], "{reply}");
        assert_eq!(reply["ambiguousCount"], 1, "{reply}");
        assert_mentions(&reply["warnings"], "internal error");
        assert_mentions(&reply["warnings"], origin);
        rig.play("");
        assert_precise(&mut mcp);
        assert_eq!(rig.starts(), 1);
    }
}

#[test]
fn floods_and_unknown_messages_cost_nothing() {
    let rig = Rig::new("chatty");
    rig.ready();
    assert!(rig.starts() == 1 && rig.sandbox.log().len() < 1 << 20);
}

#[test]
fn a_killed_or_frozen_server_is_replaced() {
    for blow in [Signal::KILL, Signal::STOP] {
        let rig = Rig::new("");
        rig.configure(SHORT_TIMEOUT);
        let mut mcp = rig.ready();
        signal(rig.server()["pid"].as_u64().unwrap(), blow);
        // So that the last answer cannot be given again.
        rig.sandbox.write("app/main.py", format!("\n{APP}"));
        wait_until("a new server", || ask(&mut mcp, "auto")["precision"] == "compiler");
        assert_precise(&mut mcp);
        rig.wait_for_its_end();
        assert_eq!(rig.server()["restarts"], 1);
    }
}

#[test]
fn locations_outside_the_root_or_the_allowed_roots_are_dropped() {
    let rig = Rig::new("strays");
    rig.sandbox.write("../secret.py", "def hidden(thing):\n    thing.save()\n");
    let reply = ask(&mut rig.ready(), "compiler").to_string();
    assert!(!reply.contains("secret") && !reply.contains("hidden"), "{reply}");

    rig.sandbox.write("store.py", format!("{STORE}\n\ndef outer(thing):\n    thing.run()\n"));
    let mut narrow =
        Mcp::start(rig.sandbox.command(&["mcp"]).current_dir(rig.sandbox.repo.join("app")));
    for tool in ["find_callers", "find_callees", "find_references", "get_symbol"] {
        let reply = narrow.succeed(tool, json!({"symbol": "run", "precision": "compiler"}));
        let text = reply.to_string();
        assert!(!text.contains("store.py") && !text.contains("outer"), "{tool}: {reply}");
    }
}

#[test]
fn eight_clients_share_one_server_which_status_shows() {
    let rig = Rig::new("");
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| rig.ready()))));
    let [started] = &rig.records("started")[..] else { panic!("there must be one server") };
    let server = wait_for("its memory", || Some(rig.server()).filter(|it| it["rssBytes"] != 0));
    assert_eq!(
        json!([server["name"], server["pid"], server["health"], server["restarts"]]),
        json!(["stand-in", started[0], "healthy", 0])
    );
    assert!(server["rssBytes"].as_u64() > Some(1 << 20), "{server}");
    assert!(rig.sandbox.ok(&["status"]).contains("stand-in"));
}

#[test]
fn metrics_tell_the_servers_of_a_root_apart() {
    let rig = Rig::new("");
    rig.sandbox.ok(&["open"]);
    rig.ready();
    let http: Value = rig.sandbox.ok(&["http", "--json"]).parse().unwrap();
    let [url, token] = ["url", "token"].map(|key| http[key].as_str().unwrap());
    let host = url.trim_start_matches("http://");
    let mut stream = TcpStream::connect(host).unwrap();
    write!(
        stream,
        "GET /metrics HTTP/1.0\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\r\n"
    )
    .unwrap();
    let page = io::read_to_string(stream).unwrap();
    assert!(page.contains(r#"kind="language-server",name="stand-in"} 0"#), "{page}");
}

#[test]
fn an_idle_server_stops_and_the_next_question_starts_another() {
    let rig = Rig::new("");
    let mut mcp = rig.ready();
    rig.configure("idle_timeout_ms = 2000");
    // Searches keep the root in use, but not its language server.
    let pid = rig.server()["pid"].as_u64().unwrap();
    wait_until("the idle stop", || mcp.find("def guess").len() == 1 && !is_running(pid));
    rig.wait_for_its_end();
    rig.configure("");
    assert_precise(&mut mcp);
    assert_eq!(rig.server()["restarts"], 0);
}

#[test]
fn a_server_over_the_memory_budget_is_ended() {
    let rig = Rig::new("greedy");
    let mut mcp = rig.ready();
    rig.configure("max_memory_mb = 300");
    rig.sandbox.status();
    rig.wait_for_its_end();
    assert!(!callers(&ask(&mut mcp, "auto")).is_empty());
}

#[test]
fn the_children_of_a_server_count_towards_its_memory_while_it_starts() {
    let rig = Rig::new("hang with a greedy child");
    assert_falls_back(&mut rig.sandbox.mcp());
    wait_until("the child's memory", || rig.server()["rssBytes"].as_u64() > Some(200 << 20));
    assert_eq!(rig.server()["health"], "starting");
}

#[test]
fn a_stubborn_server_and_its_child_end_with_the_root_or_the_daemon() {
    let causes: [fn(&Sandbox); 3] = [
        |sandbox| drop(sandbox.ok(&["close"])),
        |sandbox| drop(sandbox.ok(&["stop"])),
        |sandbox| signal(sandbox.daemon_pid(), Signal::KILL),
    ];
    for cause in causes {
        let rig = Rig::new("stubborn");
        rig.ready();
        cause(&rig.sandbox);
        rig.wait_for_its_end();
    }
}
