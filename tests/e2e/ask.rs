//! `ask`, against a scripted model.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::provider::{Provider, Response};
use crate::support::{Mcp, PATIENCE, Sandbox, run, wait_until};

const ROUTER: &str = "fn add_route() {\n    insert();\n}\n\nfn insert() {}\n";
const READ_ROUTER: (&str, &str) = ("get_source", r#"{"filePath": "src/router.rs", "endLine": 3}"#);
const KEY: &str = "sk-test-0123456789";

fn start(script: impl IntoIterator<Item = Response>) -> (Sandbox, Provider) {
    let sandbox = Sandbox::with(&[("src/router.rs", ROUTER), ("notes/todo.txt", "one\ntwo\n")]);
    let provider = Provider::scripted(script);
    sandbox.configure(provider.settings("chat"));
    (sandbox, provider)
}

/// The structured result, or the error.
fn call(sandbox: &Sandbox, tool: &str, arguments: Value) -> Value {
    let ran = sandbox.run(&["call", tool, &arguments.to_string(), "--json"]);
    ran.stdout.parse().unwrap_or_else(|_| panic!("{ran:?}"))
}

/// The question matches no file, so the model has seen only what it asks for.
fn ask(sandbox: &Sandbox) -> Value {
    call(sandbox, "ask_agent", json!({"query": "zzz?"}))
}

fn verdicts(answer: &Value) -> Vec<&str> {
    let rows = answer["citations"].as_array().unwrap_or_else(|| panic!("{answer}"));
    rows.iter().map(|row| row["problem"].as_str().unwrap_or("verified")).collect()
}

fn file_of(sandbox: &Sandbox, answer: &Value) -> PathBuf {
    sandbox.state.join(format!("conversations/{}.json", answer["sessionId"].as_str().unwrap()))
}

fn with_key(sandbox: &Sandbox, settings: &str, mode: u32) {
    let file = sandbox.top.join("key");
    fs::write(&file, format!("\u{FEFF}{KEY}\r\n")).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
    sandbox.configure(format!("{settings}chat_key_file = '{}'\n", file.display()));
}

fn half_an_answer() -> Response {
    Response::deltas([json!({"content": "Routes\u{1b}[2J are\n"})])
}

#[test]
fn with_no_model_the_error_says_how_to_set_one_and_a_client_cannot() {
    let (sandbox, provider) = start([Response::says("Hello.")]);
    sandbox.configure("");
    let ran = run(sandbox.command(&["ask", "why"]).env("TGREP_CHAT_URL", &provider.origin));
    assert!(ran.code == 1 && ran.stderr.contains("tgrepd config set chat_url"), "{ran:?}");
    assert!(provider.requests().is_empty());

    let ran = sandbox.run(&["config", "set", "chat_key_file", KEY]);
    assert!(ran.code == 2 && !ran.stderr.contains(KEY), "{ran:?}");
    sandbox.ok(&["config", "set", "chat_url", &provider.origin]);
    assert_eq!(sandbox.run(&["ask", "why"]).stdout, "Hello.\n");
    assert_eq!(provider.requests()[0].path, "/v1/chat/completions");
}

#[test]
fn citations_are_checked_against_the_files_and_what_was_shown() {
    let text = "See `src/router.rs:1-3`, router.rs:2, notes/todo.txt:2, notes/todo.txt:1, \
        src/router.rs:2-5, `src/router.rs:99`, src/gone.rs:1 and ../outside.txt:1 at 12:30.";
    let calls = Response::calls(&[READ_ROUTER, ("tgrep_search", r#"{"pattern": "two"}"#)]);
    let (sandbox, provider) = start([calls, Response::says(text)]);
    sandbox.write("../outside.txt", "here\n");
    let answer = ask(&sandbox);
    let (unseen, absent) = ("the model was not shown those lines", "there is no such file here");
    let (good, short) = ("verified", "the file ends at line 5");
    assert_eq!(verdicts(&answer), [good, good, good, unseen, unseen, short, absent, absent]);
    assert_eq!(answer["citations"][1]["path"], "src/router.rs");
    assert_mentions(&answer["answer"], "`src/router.rs:99` [unverified], src/gone.rs:1 [unv");
    assert_eq!(answer["answer"].to_string().matches("[unverified]").count(), 5);
    assert!(provider.requests()[1].said_by("tool")[0].contains("2:    insert();"));
}

#[test]
fn symbols_vouch_for_their_source_and_outlines_only_for_their_extent() {
    let text = Response::says("src/router.rs:1-3 src/router.rs:2");
    let outline = Response::calls(&[("file_outline", r#"{"filePath": "src/router.rs"}"#)]);
    let symbol = Response::calls(&[("get_symbol", r#"{"symbol": "add_route"}"#)]);
    let (sandbox, _provider) = start([outline, text.clone(), symbol, text]);
    assert_eq!(verdicts(&ask(&sandbox)), ["verified", "the model was not shown those lines"]);
    assert_eq!(verdicts(&ask(&sandbox)), ["verified", "verified"]);
}

#[test]
fn bad_calls_are_explained_to_the_model() {
    let calls =
        [("get_source", "{oops"), ("nope", "{}"), ("tgrep_index", "{}"), ("ask_agent", "{}")];
    let calls = [&calls[..], &[("tgrep_search", "{}"), READ_ROUTER, READ_ROUTER]].concat();
    let (sandbox, provider) = start([Response::calls(&calls), Response::says("Sorry.")]);
    assert_mentions(&ask(&sandbox)["warnings"], "no verified citation");
    let request = &provider.requests()[1];
    let reasons = ["not a JSON", "no tool", "no tool", "no tool", "pattern", "insert", "already"];
    assert_eq!(request.said_by("tool").len(), reasons.len());
    for (result, reason) in request.said_by("tool").into_iter().zip(reasons) {
        assert!(result.contains(reason), "{result}");
    }
    assert_eq!(request.body["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[test]
fn the_model_reads_only_the_folder_that_was_asked_about() {
    let (sandbox, provider) = start([]);
    sandbox.write("notes/todo.txt", "hidden treasure\n");
    sandbox.write("notes/caller.rs", "fn treasure() { add_route(); }\n");
    symlink("../notes/todo.txt", sandbox.repo.join("src/link")).unwrap();
    sandbox.ok(&["open"]);
    let whole = json!({"pattern": "hidden", "path": sandbox.repo}).to_string();
    provider.queue([
        Response::calls(&[
            ("get_source", r#"{"filePath": "../notes/todo.txt"}"#),
            ("get_source", r#"{"filePath": "link"}"#),
            ("tgrep_search", &whole),
            ("tgrep_search", r#"{"pattern": "hidden", "path": "repo"}"#),
            ("tgrep_search", r#"{"pattern": "hidden", "repos": ["*"]}"#),
            ("find_callers", r#"{"symbol": "add_route"}"#),
            ("get_source", r#"{"filePath": "router.rs"}"#),
        ]),
        Response::says("router.rs:2"),
    ]);
    let answer = call(&sandbox, "ask_agent", json!({"query": "hidden", "path": "src"}));
    assert_eq!(verdicts(&answer), ["verified"]);
    let sent = provider.requests()[1].body.to_string();
    assert!(!sent.contains("treasure"), "{sent}");

    let mut mcp = Mcp::start(&mut sandbox.command(&["mcp", "--root", "src", "--tools", "ask"]));
    assert_mentions(
        &mcp.call("ask_agent", json!({"query": "a", "path": sandbox.repo})),
        "NOT_ALLOWED",
    );
}

#[test]
fn the_model_cannot_read_an_ignored_file_by_its_name() {
    let calls = [
        ("get_source", r#"{"filePath": ".env"}"#),
        ("tgrep_search", r#"{"pattern": ".", "path": "keys"}"#),
        ("get_source", r#"{"path": "keys", "filePath": "a.py"}"#),
        ("get_source", r#"{"filePath": ".gitignore"}"#),
    ];
    let (sandbox, provider) = start([Response::calls(&calls), Response::says("No.")]);
    sandbox.write(".gitignore", ".env\nkeys/\n");
    [".env", "keys/a.py"].iter().for_each(|path| sandbox.write(path, "hunter2\n"));
    ask(&sandbox);
    let last = provider.requests().pop().unwrap();
    let refused: Vec<_> = last.said_by("tool").iter().map(|it| it.contains("is ignored")).collect();
    assert_eq!(refused, [true, true, true, false]);
    assert!(!last.body.to_string().contains("hunter2"));
}

#[test]
fn a_model_that_never_stops_calling_is_made_to_answer() {
    let (sandbox, _) = start([]);
    let provider = Provider::start(|request| match request.body["tools"] {
        Value::Null => Response::says("src/router.rs:2"),
        _ => Response::calls(&[READ_ROUTER]),
    });
    sandbox.configure(provider.settings("chat"));
    let answer = ask(&sandbox);
    assert_eq!(verdicts(&answer), ["verified"]);
    assert_mentions(&answer["warnings"], "8 rounds");
    assert_eq!(provider.requests().len(), 9);
    assert!(provider.requests()[8].said_by("user")[0].contains("2:    insert();"));
}

#[test]
fn a_model_that_cannot_use_tools_is_asked_without_them() {
    let (sandbox, provider) = start([]);
    let whole = json!({"choices": [{"message": {"content": "Plain."}, "finish_reason": "length"}]});
    for first in [
        Response::error(400, "", "tiny does not support tools"),
        Response::error(400, "context_length_exceeded", ""),
        Response::says(r#"{"name": "get_source", "arguments": {}}"#),
        Response::says(""),
    ] {
        provider.queue([first, Response::json(200, whole.clone())]);
        let answer = ask(&sandbox);
        assert_eq!(answer["answer"], "Plain.", "{answer}");
        assert_mentions(&answer["warnings"], "cut off");
        assert_eq!(provider.requests().last().unwrap().body["tools"], Value::Null);
    }
}

#[test]
fn each_kind_of_failure_is_named_and_only_passing_ones_are_retried() {
    let (sandbox, provider) = start([]);
    with_key(&sandbox, &format!("{}timeout_ms = 3000\n", provider.settings("chat")), 0o600);
    let elsewhere = Provider::scripted([]);
    let soon = |response: Response| response.header("retry-after-ms", "1");
    for (response, attempts, expected) in [
        (soon(Response::error(503, "", KEY)), 3, "is down: HTTP 503"),
        (soon(Response::error(429, "", "")), 3, "RATE_LIMITED"),
        (Response::error(429, "", "").header("Retry-After", "90"), 1, r#"AfterSeconds":90"#),
        (soon(Response::error(429, "insufficient_quota", "")), 1, "quota"),
        (Response::error(401, "invalid_api_key", KEY), 1, "refused the key"),
        (Response::error(404, "model_not_found", KEY), 1, "model_not_found"),
        (Response::error(307, "", "").header("Location", &elsewhere.origin), 1, "redirects"),
        (Response::raw(200, "text/html", KEY), 1, "wrong shape"),
        (Response::raw(200, "text/event-stream", "data: {\"error\": {}}\n\n"), 1, "is down"),
        (half_an_answer(), 1, "broke off"),
        (half_an_answer().stalling(), 1, "is slow"),
    ] {
        let before = provider.requests().len();
        provider.queue(vec![response; attempts]);
        let error = ask(&sandbox);
        assert_mentions(&error["error"], expected);
        assert_eq!(provider.requests().len() - before, attempts, "{error}");
        assert!(!error.to_string().contains(KEY), "{error}");
    }
    provider.queue([Response::error(500, "", ""), Response::says("Back.")]);
    assert_eq!(ask(&sandbox)["answer"], "Back.");
    assert!(elsewhere.requests().is_empty());
    assert!(!format!("{}{}", sandbox.log(), sandbox.status()).contains(KEY));
}

#[test]
fn the_key_comes_from_a_private_file() {
    let (sandbox, provider) = start([Response::says("A"), Response::says("B")]);
    with_key(&sandbox, &provider.settings("chat"), 0o644);
    assert_mentions(&ask(&sandbox)["error"], "chmod 600");
    with_key(&sandbox, &provider.settings("chat"), 0o600);
    ask(&sandbox);
    with_key(&sandbox, &format!("chat_url = '{}/d?api-version=1'\n", provider.origin), 0o600);
    ask(&sandbox);
    let [usual, azure] = &provider.requests()[..] else { panic!("two requests") };
    assert_eq!(usual.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(usual.body["model"], "test-model");
    assert_eq!(
        (&*azure.path, &*azure.headers["api-key"]),
        ("/d/chat/completions?api-version=1", KEY)
    );
    assert!(!azure.headers.contains_key("authorization"));
}

#[test]
fn the_command_streams_and_ending_it_stops_the_request() {
    let (sandbox, provider) = start([half_an_answer().stalling()]);
    let mut child = sandbox.command(&["ask", "zzz?"]).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(line.unwrap().unwrap(), r"Routes\u{1b}[2J are");
    wait_until("the request to end", || provider.hang_ups() == 1);
    assert_eq!(call(&sandbox, "agent_list_sessions", json!({}))["total"], 0);
}

#[test]
fn cancelling_over_mcp_stops_the_request() {
    let (sandbox, provider) = start([half_an_answer().stalling()]);
    let mut mcp = Mcp::start(&mut sandbox.command(&["mcp", "--tools", "ask"]));
    let id = mcp.send("tools/call", json!({"name": "ask_agent", "arguments": {"query": "zzz?"}}));
    wait_until("the request", || provider.requests().len() == 1);
    mcp.notify("notifications/cancelled", json!({"requestId": id}));
    wait_until("the request to end", || provider.hang_ups() == 1);
}

#[test]
fn http_streams_events_behind_the_token() {
    let (sandbox, provider) = start([
        Response::calls(&[READ_ROUTER]),
        Response::says("src/router.rs:2"),
        half_an_answer(),
        half_an_answer().stalling(),
    ]);
    sandbox.ok(&["open"]);
    let http: Value = sandbox.ok(&["http", "--json", "--port", "0"]).parse().unwrap();
    let host = http["url"].as_str().unwrap().trim_start_matches("http://");
    let (token, question) = (http["token"].as_str().unwrap(), r#"{"query": "zzz?"}"#);
    let post = |token: &str, body: &str| {
        let mut stream = TcpStream::connect(host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let head = format!("POST /ask HTTP/1.0\r\nHost: {host}\r\nAuthorization: Bearer {token}");
        write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream
    };
    let whole = |mut stream: TcpStream| {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        text
    };
    assert!(whole(post("wrong", question)).starts_with("HTTP/1.0 401"));
    assert!(whole(post(token, "{}")).starts_with("HTTP/1.0 400"));

    let text = whole(post(token, question));
    let mut events: Vec<_> = text.lines().filter_map(|it| it.strip_prefix("event: ")).collect();
    events.dedup();
    assert_eq!(events, ["tool", "text", "answer"], "{text}");
    assert_eq!(verdicts(&text.rsplit_once("data: ").unwrap().1.parse().unwrap()), ["verified"]);
    assert!(whole(post(token, question)).contains("event: error\ndata: {\"error\""));

    assert!(BufReader::new(post(token, question)).lines().any(|it| it.unwrap() == "event: text"));
    wait_until("the request to end", || provider.hang_ups() == 1);
}

#[test]
fn a_follow_up_survives_a_restart_and_notices_edits() {
    let cites = Response::says("It is src/router.rs:2.");
    let (sandbox, provider) =
        start([Response::calls(&[READ_ROUTER]), cites.clone(), cites.clone(), cites]);
    let first = ask(&sandbox);
    assert_eq!(fs::metadata(file_of(&sandbox, &first)).unwrap().permissions().mode() & 0o77, 0);
    sandbox.ok(&["stop"]);
    let id = first["sessionId"].as_str().unwrap();
    let second = sandbox.run(&["ask", "yyy?", "--session", id]);
    assert_eq!(second.stdout, "It is src/router.rs:2.\n");
    assert_eq!(second.stderr, format!("Follow up with --session {id}\n"));
    assert_eq!(provider.requests()[2].said_by("assistant"), ["It is src/router.rs:2."]);

    // A file's clock can be a tick behind.
    std::thread::sleep(std::time::Duration::from_millis(30));
    sandbox.write("src/router.rs", format!("\n{ROUTER}"));
    let third = call(&sandbox, "ask_agent", json!({"query": "xxx?", "sessionId": id}));
    assert_eq!(verdicts(&third), ["the file has changed since the model saw it"]);
    let row = &call(&sandbox, "agent_list_sessions", json!({}))["sessions"][0];
    assert_eq!((&row["query"], &row["turnCount"]), (&json!("zzz?"), &json!(3)));
}

#[test]
fn conversations_are_only_for_clients_that_may_search_their_folder() {
    let (sandbox, _provider) = start([Response::says("A")]);
    let id = ask(&sandbox)["sessionId"].take();
    let mut narrow = Mcp::start(&mut sandbox.command(&["mcp", "--root", "src", "--tools", "ask"]));
    assert_eq!(narrow.succeed("agent_list_sessions", json!({}))["total"], 0);
    assert_mentions(&narrow.call("ask_agent", json!({"query": "a", "sessionId": id})), "NOT_FOUND");
    assert_mentions(&narrow.call("agent_clear_session", json!({"sessionId": id})), "NOT_FOUND");

    let mut wide = Mcp::start(&mut sandbox.command(&["mcp", "--tools", "ask"]));
    assert_mentions(&wide.call("agent_clear_session", json!({"sessionId": "../x"})), "NOT_FOUND");
    assert_eq!(wide.succeed("agent_clear_session", json!({"sessionId": id}))["cleared"], true);
    assert_eq!(wide.succeed("agent_list_sessions", json!({}))["total"], 0);
}

#[test]
fn idle_conversations_expire_and_damaged_ones_stay_until_a_purge() {
    let (sandbox, _provider) = start(vec![Response::says("A"); 3]);
    let answers = [(); 3].map(|()| ask(&sandbox));
    let [idle, damaged, newer] = answers.each_ref().map(|answer| file_of(&sandbox, answer));
    let mut stored: Value = fs::read_to_string(&idle).unwrap().parse().unwrap();
    stored["lastActiveAt"] = (stored["lastActiveAt"].as_u64().unwrap() - 8 * 86_400).into();
    fs::write(&idle, stored.to_string()).unwrap();
    fs::write(&damaged, "{").unwrap();
    fs::write(&newer, r#"{"version": 2}"#).unwrap();

    let listed = call(&sandbox, "agent_list_sessions", json!({}));
    assert_eq!((&listed["total"], idle.exists()), (&json!(0), false));
    assert_mentions(&listed["warnings"], "version 2");
    let follow_up = json!({"query": "a", "sessionId": answers[1]["sessionId"]});
    assert_mentions(&call(&sandbox, "ask_agent", follow_up), "It is left as it is");

    let models = sandbox.state.join("downloaded-models");
    fs::create_dir_all(models.join("owner+name")).unwrap();
    assert!(sandbox.ok(&["uninstall"]).contains("Your conversations stay"));
    assert!(damaged.exists() && !models.exists());
    sandbox.ok(&["uninstall", "--purge"]);
    assert!(!sandbox.state.join("conversations").exists());
}
