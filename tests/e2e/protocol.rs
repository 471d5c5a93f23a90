//! MCP through the shim, in both eras.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mcp::{assert_mentions, places};
use crate::support::{Mcp, Sandbox, signal, wait_until};

fn stateless(mut params: Value, capabilities: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "0"},
    });
    params
}

fn search(arguments: Value) -> Value {
    json!({"name": "tgrep_search", "arguments": arguments})
}

#[test]
fn the_handshake_gives_instructions_and_tools_and_indexes_nothing() {
    let sandbox = Sandbox::with(&[("a", "text")]);
    let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
    let hello = mcp.initialize("2025-06-18", json!({}));
    assert_eq!(
        (&hello["protocolVersion"], &hello["serverInfo"]["name"]),
        (&json!("2025-06-18"), &json!("tgrepd"))
    );
    assert_mentions(&hello["instructions"], "tgrep_search");

    let tools = mcp.request("tools/list", json!({}))["result"]["tools"].take();
    let names: Vec<&Value> = tools.as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    let search_set = [
        "tgrep_search",
        "tgrep_index",
        "tgrep_status",
        "list_files",
        "get_source",
        "search_code",
        "batch",
    ];
    assert_eq!(json!(names[..7]), json!(search_set));
    let schema = &tools[0]["inputSchema"];
    assert_eq!(
        (&schema["required"], &schema["additionalProperties"]),
        (&json!(["pattern"]), &json!(false))
    );
    assert_eq!(schema["properties"]["ignoreCase"], json!({"type": "boolean"}));

    assert_eq!(mcp.succeed("tgrep_status", json!({}))["roots"][0]["state"], "idle");
    assert_eq!(sandbox.status()["roots"], json!([]));
}

#[test]
fn invalid_arguments_are_reported_as_each_revision_says() {
    let sandbox = Sandbox::new();
    let reply = |revision| {
        let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
        mcp.initialize(revision, json!({}));
        assert_eq!(mcp.request("tools/call", json!({"name": "nothing"}))["error"]["code"], -32602);
        mcp.request("tools/call", search(json!({"pattern": 1})))
    };
    let old = reply("2025-06-18");
    assert_eq!(
        (&old["error"]["code"], &old["error"]["data"]["code"]),
        (&json!(-32602), &json!("VALIDATION_ERROR"))
    );
    assert_eq!(
        reply("2025-11-25")["result"]["structuredContent"]["error"]["code"],
        "VALIDATION_ERROR"
    );
}

#[test]
fn the_2026_revision_needs_no_handshake_and_is_asked_for_its_roots() {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("../other/b", "hit\n")]);
    let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
    assert_mentions(&mcp.request("server/discover", stateless(json!({}), json!({}))), "2026-07-28");
    let call = search(json!({"pattern": "hit"}));
    let plain = mcp.request("tools/call", stateless(call.clone(), json!({})));
    assert_eq!(places(&plain["result"]["structuredContent"]), ["a:1"]);

    let mut call = stateless(call, json!({"roots": {}}));
    let asked = mcp.request("tools/call", call.clone())["result"].take();
    assert_eq!(
        (&asked["resultType"], &asked["inputRequests"]["roots"]["method"]),
        (&json!("input_required"), &json!("roots/list"))
    );
    call["inputResponses"] =
        json!({"roots": {"roots": [{"uri": format!("file://{}/other", sandbox.top.display())}]}});
    assert_eq!(places(&mcp.request("tools/call", call)["result"]["structuredContent"]), ["b:1"]);
}

#[test]
fn declared_roots_set_the_default_and_the_reach_and_can_change() {
    let sandbox =
        Sandbox::with(&[("a", "hit\n"), ("../my repo & co/b", "hit\n"), ("../third/c", "hit\n")]);
    let uri = |name: &str| format!("file://{}/{name}", sandbox.top.display());
    let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
    mcp.roots = vec![uri("my%20repo%20&%20co"), uri("third")];
    mcp.initialize("2025-11-25", json!({"roots": {"listChanged": true}}));
    assert_eq!(mcp.find("hit"), ["b:1"]);
    assert_eq!(mcp.places(json!({"pattern": "hit", "path": sandbox.top.join("third")})), ["c:1"]);
    mcp.refused("PATH_NOT_ALLOWED", json!({"pattern": "hit", "path": sandbox.repo}));

    mcp.roots = vec![uri("repo")];
    mcp.notify("notifications/roots/list_changed", json!({}));
    assert_eq!(mcp.find("hit"), ["a:1"]);
}

#[test]
fn a_late_list_of_roots_counts_for_later_calls_unless_the_roots_changed_since() {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("../late/b", "hit\n"), ("../new/c", "hit\n")]);
    let roots = |name: &str| vec![format!("file://{}/{name}", sandbox.top.display())];
    let mut clients = [(); 2].map(|()| {
        let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
        mcp.is_slow_with_roots = true;
        mcp.initialize("2025-11-25", json!({"roots": {"listChanged": true}}));
        mcp.send_search(json!({"pattern": "hit"}));
        mcp
    });
    let questions = clients.each_mut().map(|mcp| {
        assert_eq!(places(&mcp.receive()["result"]["structuredContent"]), ["a:1"]);
        mcp.notification("roots/list")
    });
    let changed = &mut clients[1];
    (changed.roots, changed.is_slow_with_roots) = (roots("new"), false);
    changed.notify("notifications/roots/list_changed", json!({}));
    assert_eq!(changed.find("hit"), ["c:1"]);
    for ((mcp, question), found) in clients.iter_mut().zip(&questions).zip(["b:1", "c:1"]) {
        mcp.roots = roots("late");
        mcp.answer_roots(question);
        mcp.request("ping", json!({}));
        assert_eq!(mcp.find("hit"), [found]);
    }
}

#[test]
fn in_2026_a_read_is_asked_for_roots_and_a_listener_gets_what_can_be_served() {
    let sandbox = Sandbox::with(&[("../other/b", "")]);
    let other = format!("{}/other", sandbox.top.display());
    let uri = format!("tgrepd://repo/{}/manifest", other.replace('/', "%2F"));
    let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
    let listen = |mcp: &mut Mcp| {
        let uris = json!({"resourceSubscriptions": ["file:///foreign", uri]});
        mcp.send(
            "subscriptions/listen",
            stateless(json!({"notifications": uris}), json!({"roots": {}})),
        );
        let mut acknowledged = mcp.notification("notifications/subscriptions/acknowledged");
        acknowledged["params"]["notifications"]["resourceSubscriptions"].take()
    };
    assert!(listen(&mut mcp).get(0).is_none());

    let mut read = stateless(json!({"uri": uri}), json!({"roots": {}}));
    assert_eq!(
        mcp.request("resources/read", read.clone())["result"]["resultType"],
        "input_required"
    );
    read["inputResponses"] = json!({"roots": {"roots": [{"uri": format!("file://{other}")}]}});
    assert_mentions(
        &mcp.request("resources/read", read)["result"]["contents"],
        r#"\"path\":\"b\""#,
    );
    assert_eq!(listen(&mut mcp), json!([uri]));
    sandbox.write("../other/b", "changed");
    assert_eq!(mcp.notification("notifications/resources/updated")["params"]["uri"], uri);
}

#[test]
fn a_batch_is_answered_as_one_in_the_revision_that_has_batches() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let request = |id: u32, method: &str| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": search(json!({"pattern": "hit"}))});
    let cancel = |id: u32| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    let exchange = |mcp: &mut Mcp, batch: Value| {
        mcp.send_line(&batch.to_string());
        mcp.receive()
    };
    assert_eq!(exchange(&mut sandbox.mcp(), json!([request(1, "ping")]))["error"]["code"], -32600);

    let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
    mcp.initialize("2025-03-26", json!({}));
    mcp.send_line(&json!([cancel(99)]).to_string());
    assert_eq!(exchange(&mut mcp, json!([]))["error"]["code"], -32600);
    let batch = json!([
        request(11, "tools/call"),
        cancel(99),
        7,
        request(12, "ping"),
        request(13, "initialize")
    ]);
    let mut answers = exchange(&mut mcp, batch).as_array().unwrap().clone();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    let outline: Vec<_> = answers.iter().map(|it| [&it["id"], &it["error"]["code"]]).collect();
    assert_eq!(json!(outline), json!([[null, -32600], [11, null], [12, null], [13, -32600]]));
    assert_eq!(places(&answers[1]["result"]["structuredContent"]), ["a:1"]);

    let worker = sandbox.worker_pid();
    signal(worker, Signal::STOP);
    let answers =
        exchange(&mut mcp, json!([request(14, "tools/call"), request(15, "ping"), cancel(14)]));
    signal(worker, Signal::CONT);
    assert_eq!(answers, json!([{"jsonrpc": "2.0", "id": 15, "result": {}}]));
}

#[test]
fn text_mode_has_no_structured_content_and_root_sets_the_folder() {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("sub/b", "hit\n")]);
    let mut mcp =
        Mcp::start(&mut sandbox.command(&["mcp", "--text", "--root", "sub", "--tools", "all"]));
    assert!(
        mcp.request("tools/list", json!({}))["result"]["tools"][0].get("outputSchema").is_none()
    );
    let result = mcp.call("tgrep_search", json!({"pattern": "hit"}));
    assert!(result.get("structuredContent").is_none());
    assert_eq!(
        result["content"][0]["text"],
        format!("1 match in {}/sub\nb\n1:hit", sandbox.repo.display())
    );
}

#[test]
fn a_cancelled_call_gets_no_answer_and_frees_its_slot() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    sandbox.configure("max_concurrency = 1");
    let sandbox = sandbox.indexed();
    let (mut mcp, worker) = (sandbox.mcp(), sandbox.worker_pid());
    signal(worker, Signal::STOP);
    let id = mcp.send_search(json!({"pattern": "hit"}));
    mcp.notify("notifications/cancelled", json!({"requestId": id}));
    wait_until("the audit record", || sandbox.log().contains("outcome=CANCELLED"));
    signal(worker, Signal::CONT);
    assert_eq!(mcp.find("hit"), ["a:1"]);
}

#[test]
fn a_long_build_reports_rising_progress() {
    let sandbox = Sandbox::new();
    sandbox.write("0", (0..400_000).map(|number| format!("line {number}\n")).collect::<String>());
    let mut mcp = sandbox.mcp();
    // Links add text without using the disk, until a build is long enough to be seen.
    let mut copies = 0;
    wait_until("two reports of progress", || {
        for _ in 0..40 {
            copies += 1;
            fs::hard_link(sandbox.repo.join("0"), sandbox.repo.join(copies.to_string())).unwrap();
        }
        mcp.notifications.clear();
        let reply = mcp
            .request("tools/call", json!({"name": "tgrep_index", "_meta": {"progressToken": "p"}}));
        assert_eq!(reply["result"]["structuredContent"]["files"], copies + 1);
        mcp.notifications.len() >= 2
    });
    assert!(mcp.notifications.iter().all(|note| note["params"]["progressToken"] == "p"));
    assert!(
        mcp.notifications.is_sorted_by(
            |a, b| a["params"]["progress"].as_f64() < b["params"]["progress"].as_f64()
        )
    );
}

#[test]
fn garbage_gets_an_error_and_costs_nothing_else() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let mut mcp = sandbox.mcp();
    mcp.send_line("\r\nnot json");
    assert_eq!(mcp.receive()["error"]["code"], -32700);
    mcp.send_line(&format!(
        r#"{{"jsonrpc":"2.0","id":"big","method":"ping","params":"{}"}}"#,
        "x".repeat(5 << 20)
    ));
    let refusal = mcp.receive();
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!("big"), &json!(-32600)));
    // The first is what JavaScript makes of an emoji that was cut in two.
    for (params, code) in [(r#"{"a":"\ud83d"}"#, -32700), ("[]", -32600)] {
        mcp.send_line(&format!(
            r#"{{"jsonrpc":"2.0","id":"odd","method":"ping","params":{params}}}"#
        ));
        let refusal = mcp.receive();
        assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!("odd"), &json!(code)));
    }
    for (line, id) in [
        ("7", json!(null)),
        ("{}", json!(null)),
        (r#"{"jsonrpc":"2.0","method":1}"#, json!(null)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, json!(null)),
        (r#"{"jsonrpc":"2.0","id":5,"method":1}"#, json!(5)),
        (r#"{"jsonrpc":"2.0","id":5}"#, json!(5)),
        (r#"{"id":5,"method":"ping"}"#, json!(5)),
    ] {
        mcp.send_line(line);
        let refusal = mcp.receive();
        assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&id, &json!(-32600)), "{line}");
    }
    assert_eq!(mcp.request("no/such/method", json!({}))["error"]["code"], -32601);
    assert_eq!(mcp.find("hit"), ["a:1"]);
}

#[test]
fn the_shim_answers_what_it_was_asked_and_ends_with_its_input() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let mut mcp = sandbox.mcp();
    mcp.send_search(json!({"pattern": "hit"}));
    assert!(mcp.close().success());
    assert_eq!(places(&mcp.receive()["result"]["structuredContent"]), ["a:1"]);
    wait_until("the daemon to forget the client", || sandbox.status()["clients"] == json!([]));
}
