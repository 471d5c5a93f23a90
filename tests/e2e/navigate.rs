//! Symbols and the call graph, through the shim and the commands. Each language's own rules are
//! tested in the symbols crate.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox, is_running, signal, wait_until};

const STORE: &str = "\
class Store:
    # Writes it down.
    def save(self):
        pass


class Cache:
    def save(self):
        pass


def open_store() -> Store:
    return Store()
";
const APP: &str = "\
from store import open_store, Cache


def run():
    store = open_store()
    store.save()
    store.save()
    Cache().save()


def main():
    run()


def guess(thing):
    thing.save()
";

fn sample() -> Sandbox {
    let sandbox = Sandbox::with(&[("store.py", STORE), ("app/main.py", APP)]);
    // Where it is installed, a first answer would mention `tgrepd trust`.
    sandbox.configure("[language_servers.pyright]\nenabled = false\n");
    sandbox
}

fn navigator(sandbox: &Sandbox) -> Mcp {
    Mcp::start(&mut sandbox.command(&["mcp", "--tools", "all"]))
}

#[track_caller]
fn text(mcp: &mut Mcp, tool: &str, arguments: Value) -> String {
    mcp.call(tool, arguments)["content"][0]["text"].as_str().unwrap().to_owned()
}

fn column(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn callers(mcp: &mut Mcp, symbol: &str) -> Vec<String> {
    column(&mcp.succeed("find_callers", json!({"symbol": symbol}))["edges"], "sourceId")
}

fn analyzer_pid(sandbox: &Sandbox) -> Option<u64> {
    let children = sandbox.status()["roots"][0]["children"].take();
    children.as_array()?.iter().find(|child| child["kind"] == "analyzer")?["pid"].as_u64()
}

#[test]
fn callers_come_in_one_call_with_evidence_and_doubts_apart() {
    let sandbox = sample();
    let mut mcp = navigator(&sandbox);
    let expected = "1 caller of method Store.save store.py:3, in ROOT\napp/main.py\n6,7: run [type]\n\
        Could not be resolved, and may belong here (1):\napp/main.py\n16: guess, or Cache.save store.py:8 [ambiguous]";
    let expected = expected.replace("ROOT", sandbox.repo.to_str().unwrap());
    for symbol in [
        "Store.save",
        "Store::save",
        "store.py:3",
        "store.py:4",
        "store.py#Store.save",
        "store.Store.save()",
    ] {
        assert_eq!(text(&mut mcp, "find_callers", json!({"symbol": symbol})), expected, "{symbol}");
    }
    let from_below = crate::support::run(
        sandbox.command(&["callers", "Store.save"]).current_dir(sandbox.repo.join("app")),
    );
    assert_eq!(from_below.stdout.trim_end(), expected);

    let both = mcp.succeed("find_callers", json!({"symbol": "save"}));
    assert!(both["symbol"].is_null() && both["total"] == 2);
    assert_eq!(column(&both["candidates"], "qualifiedName"), ["Store.save", "Cache.save"]);
    assert_mentions(
        &mcp.call("find_callers", json!({"symbol": "open_stor"})),
        "Close names: open_store store.py:12",
    );
    assert_mentions(
        &mcp.call("get_symbol", json!({"symbol": "Store.load"})),
        "`Store.load` is not",
    );
    let deep = mcp.succeed("find_callers", json!({"symbol": "open_store", "depth": 2}));
    assert_eq!(column(&deep["edges"], "sourceId"), ["app/main.py#run", "app/main.py#main"]);
}

#[test]
fn each_tool_answers_for_the_sample() {
    let sandbox = sample();
    sandbox.write("api_pb2.py", "def made():\n    pass\n");
    let mut mcp = navigator(&sandbox);
    assert!(
        text(&mut mcp, "file_outline", json!({"filePath": "store.py", "compact": true}))
            .contains("\n1-4: class Store\n3-4:   method save\n")
    );
    assert_eq!(
        column(&mcp.succeed("search_symbols", json!({"query": "STORE"}))["symbols"], "name"),
        ["Store", "open_store"]
    );
    assert_eq!(
        mcp.succeed("search_symbols", json!({"query": "cache.sav", "kind": "method"}))["total"],
        1
    );
    assert_eq!(
        mcp.succeed("get_symbol", json!({"symbol": "Store.save"}))["source"],
        "    # Writes it down.\n    def save(self):\n        pass"
    );
    let kinds = |mcp: &mut Mcp, tool, symbol| {
        column(&mcp.succeed(tool, json!({"symbol": symbol, "depth": 1}))["edges"], "kind")
    };
    assert_eq!(kinds(&mut mcp, "find_callees", "run"), ["calls", "calls", "calls", "constructs"]);
    assert_eq!(kinds(&mut mcp, "find_references", "Cache"), ["constructs", "imports"]);
    assert_eq!(kinds(&mut mcp, "get_graph", "Store.save"), ["calls", "contains"]);
    assert_eq!(
        column(&mcp.succeed("blast_radius", json!({"symbol": "Store"}))["files"], "path"),
        ["store.py", "app/main.py"]
    );
    let overview = mcp.succeed("repo_overview", json!({}));
    assert_eq!(
        json!([overview["files"], overview["generatedFilesLeftOut"], overview["kinds"]["class"]]),
        json!([2, 1, 2])
    );
    assert_eq!(mcp.succeed("repo_overview", json!({"includeGenerated": true}))["files"], 3);

    let uri = format!(
        "tgrepd://repo/{}/symbols/Store.save",
        sandbox.repo.to_str().unwrap().replace('/', "%2F")
    );
    assert_mentions(
        &mcp.request("resources/read", json!({"uri": uri}))["result"],
        "Writes it down",
    );
    assert_eq!(
        column(&mcp.request("prompts/list", json!({}))["result"]["prompts"], "name"),
        ["search", "explain", "blast-radius"]
    );
    assert_mentions(
        &mcp.request("prompts/get", json!({"name": "explain", "arguments": {"symbol": "run"}})),
        "get_symbol",
    );
    assert_eq!(mcp.request("prompts/get", json!({"name": "explain"}))["error"]["code"], -32602);
    for command in [
        &["overview"][..],
        &["outline", "store.py"],
        &["symbols", "run"],
        &["symbol", "run"],
        &["callees", "run"],
        &["references", "run"],
        &["graph", "run"],
        &["blast-radius", "run"],
    ] {
        assert!(sandbox.ok(command).contains("store") || command[1] == "run", "{command:?}");
    }
}

#[test]
fn a_symbols_text_does_not_repeat_what_its_source_shows() {
    let sandbox = sample();
    let reply = navigator(&sandbox).call("get_symbol", json!({"symbol": "Store"}));
    let (text, result) =
        (reply["content"][0]["text"].as_str().unwrap(), &reply["structuredContent"]);
    assert!(text.contains("open_store constructs") && !text.contains("Store.save"), "{text}");
    assert!(text.ends_with("The source shows 1 more."), "{text}");
    assert!(column(&result["edges"], "targetId").contains(&"store.py#Store.save".into()));
    assert_eq!(json!([result["totalIsExact"], result["nextCursor"]]), json!([true, null]));
}

#[test]
fn every_question_sees_the_last_edit_and_ids_outlast_it() {
    let sandbox = sample();
    let (mut mcp, mut random) = (navigator(&sandbox), fastrand::Rng::with_seed(1));
    let id = mcp.succeed("get_symbol", json!({"symbol": "open_store"}))["symbol"]["id"].take();
    let mut expected = std::collections::BTreeSet::from(["app/main.py#run".to_owned()]);
    for round in 0..60 {
        let file = format!("user{}.py", random.u8(..5));
        expected.retain(|id| !id.starts_with(&file));
        match random.u8(..4) {
            0 => drop(fs::remove_file(sandbox.repo.join(&file))),
            1 => sandbox.write(&file, "def open_store():\n    pass\nopen_store()\n"),
            _ => {
                sandbox.write(
                    &file,
                    format!("import store\ndef f{round}():\n    store.open_store()\n"),
                );
                expected.insert(format!("{file}#f{round}"));
            }
        }
        sandbox.write(
            "store.py",
            format!("{}{STORE}", "def above():\n    pass\n".repeat(random.usize(..3))),
        );
        assert_eq!(
            callers(&mut mcp, id.as_str().unwrap()),
            Vec::from_iter(expected.clone()),
            "round {round}"
        );
    }
}

#[test]
fn pages_give_each_row_once_within_the_byte_limit() {
    let sandbox = sample();
    let users: String =
        (0..300).map(|number| format!("def user_{number}():\n    open_store()\n")).collect();
    sandbox.write("users.py", format!("from store import *\n{users}"));
    let mut mcp = sandbox.mcp_with(&[("TGREP_MAX_OUTPUT_BYTES", "1500")]);
    let (mut seen, mut cursor) = (Vec::new(), Value::Null);
    while seen.is_empty() || !cursor.is_null() {
        let mut reply = mcp.call("find_callers", json!({"symbol": "open_store", "cursor": cursor}));
        assert!(reply["content"][0]["text"].as_str().unwrap().len() <= 1500);
        seen.extend(column(&reply["structuredContent"]["edges"], "sourceId"));
        cursor = reply["structuredContent"]["nextCursor"].take();
    }
    assert!(seen.len() == 301 && seen[300] == "users.py#user_299");
    assert_mentions(
        &mcp.call("find_callers", json!({"symbol": "run", "limit": 401})),
        "from 1 to 400",
    );
}

#[test]
fn a_total_that_was_not_counted_to_its_end_says_so() {
    let sandbox = sample();
    for number in 0..700 {
        sandbox.write(format!("user{number}.py"), "import store\nstore.open_store()\n");
    }
    let mut mcp = navigator(&sandbox);
    wait_until("the build", || mcp.succeed("repo_overview", json!({}))["building"].is_null());
    let mut arguments =
        json!({"symbol": "open_store", "edgeKinds": ["calls"], "depth": 1, "limit": 400});
    let first = text(&mut mcp, "get_graph", arguments.clone());
    assert!(first.starts_with("At least ") && first.contains("\nMore remain."), "{first}");
    let mut first = mcp.succeed("get_graph", arguments.clone());
    arguments["cursor"] = first["nextCursor"].take();
    let last = mcp.succeed("get_graph", arguments);
    assert_eq!(
        json!([first["totalIsExact"], last["totalIsExact"], last["total"], last["nextCursor"]]),
        json!([false, true, 701, null])
    );
}

#[test]
fn nothing_beyond_the_allowed_roots_or_excluded_is_named_or_counted() {
    let sandbox = sample();
    let mut narrow = Mcp::start(
        sandbox.command(&["mcp", "--tools", "all"]).current_dir(sandbox.repo.join("app")),
    );
    assert_eq!(callers(&mut narrow, "run"), ["main.py#main"]);
    let questions = [
        ("find_callees", json!({"symbol": "run"})),
        ("get_graph", json!({"symbol": "guess"})),
        ("repo_overview", json!({})),
        ("search_symbols", json!({"query": "s"})),
        ("get_symbol", json!({"symbol": "Store"})),
        ("get_symbol", json!({"symbol": "../store.py:1"})),
    ];
    for (tool, arguments) in questions {
        let echo =
            format!("`{}` is not declared", arguments["symbol"].as_str().unwrap_or_default());
        let reply = narrow.call(tool, arguments).to_string().replace(&echo, "");
        assert!(!reply.contains("store.py") && !reply.contains("Store"), "{reply}");
    }
    sandbox.ok(&["exclude", "/app/"]);
    let reply = navigator(&sandbox).succeed("find_callers", json!({"symbol": "open_store"}));
    assert_eq!(reply["total"], 0);
    assert_mentions(&reply["warnings"], "excludes are in force");
}

#[test]
fn odd_files_cost_only_themselves_and_are_reported() {
    let sandbox = sample();
    sandbox.write("broken.py", "def fine():\n    pass\ndef (:\n");
    sandbox.write("bundle.js", "function a(){return 1};".repeat(2000));
    sandbox.write("deep.js", format!("x = {}1{};", "(\n".repeat(100_000), ")\n".repeat(100_000)));
    sandbox.write("typed.ts", "export function typed() {}\n");
    sandbox.write("huge.c", "int x;\n".repeat(200_000));
    sandbox.write(
        "wide.py",
        "\u{FEFF}def wide():\r\n    pass\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    let mut mcp = navigator(&sandbox);
    wait_until("the build", || mcp.succeed("repo_overview", json!({}))["building"].is_null());
    assert_eq!(
        column(&mcp.succeed("repo_overview", json!({}))["problems"], "path"),
        ["broken.py", "bundle.js", "deep.js", "huge.c"]
    );
    assert_eq!(callers(&mut mcp, "run"), ["app/main.py#main"]);
    let mut warnings = |tool, arguments| mcp.succeed(tool, arguments)["warnings"].to_string();
    let minified = "bundle.js was not parsed (it is minified)";
    for name in ["fine", "wide"] {
        assert!(warnings("search_symbols", json!({"query": name})).contains(minified));
        assert!(!warnings("find_callers", json!({"symbol": name})).contains("not parsed"));
    }
    assert!(warnings("find_callers", json!({"symbol": "typed"})).contains(minified));
    let mut missing = |name| mcp.call("get_symbol", json!({"symbol": name}))["content"].to_string();
    let broken = "broken.py was not parsed in full (it has a syntax error at line 3)";
    assert!(missing("broken.py#lost").contains(&format!("{broken}.")));
    assert!(missing("lost").contains(&format!("{broken}, nor were 3 more files.")));
    assert!(!missing("wide.py#lost").contains("not parsed"));
    assert_mentions(&mcp.call("file_outline", json!({"filePath": ".git"})), "is a folder");
}

#[test]
fn a_broken_configuration_is_named_until_it_is_mended() {
    let sandbox = Sandbox::with(&[
        ("tsconfig.json", "{\n\"compilerOptions\": {\"paths\": ]"),
        ("main.ts", "import { go } from 'away';\nfunction main() { go() }\n"),
        ("far.ts", "export function go() {}\n"),
    ]);
    let mut mcp = navigator(&sandbox);
    let reply = mcp.succeed("find_callers", json!({"symbol": "go"}));
    let cause = "tsconfig.json was not parsed (it has a syntax error at line 2)";
    assert_mentions(&reply["warnings"], cause);
    sandbox.write("tsconfig.json", r#"{"compilerOptions": {"paths": {"away": ["./far"]}}}"#);
    assert_eq!(callers(&mut mcp, "go"), ["main.ts#main"]);
    let reply = mcp.succeed("find_callers", json!({"symbol": "go"}));
    assert!(!reply["warnings"].to_string().contains("not parsed"), "{reply}");
}

#[test]
fn the_analyzer_starts_on_first_use_and_its_death_or_damage_costs_no_answer() {
    let sandbox = sample().indexed();
    let mut mcp = navigator(&sandbox);
    assert!(mcp.find("def main").len() == 1 && analyzer_pid(&sandbox).is_none());
    callers(&mut mcp, "run");
    let (first, pack) =
        (analyzer_pid(&sandbox).unwrap(), sandbox.index_file().with_file_name("symbols.pack"));
    signal(first, Signal::STOP);
    assert_eq!(mcp.find("def main").len(), 1);
    let saved = fs::read(&pack).unwrap();
    signal(first, Signal::KILL);
    assert_eq!(callers(&mut mcp, "run"), ["app/main.py#main"]);
    assert_eq!(fs::read(&pack).unwrap(), saved, "nothing is parsed again");

    for damaged in [
        saved[..saved.len() / 2].to_vec(),
        saved.iter().map(|byte| byte ^ 1).collect(),
        vec![0; saved.len()],
    ] {
        sandbox.ok(&["close"]);
        fs::write(&pack, damaged).unwrap();
        assert_eq!(callers(&mut mcp, "open_store"), ["app/main.py#run"]);
    }
    let last = analyzer_pid(&sandbox).unwrap();
    sandbox.ok(&["remove", ".", "--delete-data"]);
    assert!(!is_running(last) && !pack.parent().unwrap().exists());
}

#[test]
fn the_default_tool_list_stays_small() {
    let sandbox = sample();
    let tools =
        Mcp::start(&mut sandbox.command(&["mcp", "--text"])).request("tools/list", json!({}));
    let listed = tools["result"].to_string();
    assert!(listed.len() < 10_000 && listed.contains("find_callers"), "{} bytes", listed.len());
}
