//! The HTTP endpoint, from a bare client that shows exactly what crosses the wire.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mcp::{assert_mentions, places};
use crate::support::{PATIENCE, Sandbox, signal, wait_until};

const SEARCH: &str = "POST /api/tools/tgrep_search";
const HIT: &str = r#"{"pattern": "hit"}"#;

#[derive(Clone, Debug, PartialEq)]
pub struct Http {
    host: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Http {
    pub fn on(sandbox: &Sandbox, flags: &[&str]) -> Http {
        let said: Value = sandbox.ok(&[&["http", "--json"], flags].concat()).parse().unwrap();
        let host = said["url"].as_str().unwrap().strip_prefix("http://").unwrap();
        Http { host: host.into(), token: said["token"].as_str().unwrap().into() }
    }

    /// `changes` replace the usual headers, and an empty value leaves one out.
    fn start(&self, line: &str, changes: &[(&str, &str)], body: &str) -> TcpStream {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let usual = [
            ("Host", &*self.host),
            ("Authorization", &bearer),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let kept = usual.iter().filter(|(name, _)| changes.iter().all(|(other, _)| other != name));
        let headers = kept.chain(changes).filter(|(_, value)| !value.is_empty());
        let headers: String = headers.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        // HTTP/1.0 has no chunks to decode.
        stream.write_all(format!("{line} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        stream
    }

    pub fn send(&self, line: &str, changes: &[(&str, &str)], body: &str) -> Response {
        let mut text = String::new();
        self.start(line, changes, body).read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn call(&self, tool: &str, arguments: Value) -> Response {
        self.send(&format!("POST /api/tools/{tool}"), &[], &arguments.to_string())
    }

    fn search(&self) -> Response {
        self.send(SEARCH, &[], HIT)
    }

    fn mcp(&self, query: &str, session: &str, method: &str, params: Value) -> Response {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send(
            &format!("POST /mcp{query}"),
            &[("Mcp-Session-Id", session)],
            &message.to_string(),
        )
    }

    fn initialize(&self, query: &str) -> String {
        let client = json!({"name": "test", "version": "0"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        self.mcp(query, "", "initialize", hello).header("mcp-session-id").into()
    }

    /// An event stream whose head has arrived.
    fn open_stream(&self) -> impl Read + use<> {
        let session = self.initialize("");
        let mut stream =
            BufReader::new(self.start("GET /mcp", &[("Mcp-Session-Id", &session)], ""));
        assert_eq!(stream.by_ref().lines().next().unwrap().unwrap(), "HTTP/1.0 200 OK");
        stream
    }

    fn is_closed(&self) -> bool {
        TcpStream::connect(&self.host).is_err()
    }
}

impl Response {
    #[track_caller]
    fn json(&self) -> Value {
        let event = self.body.lines().find_map(|line| line.strip_prefix("data: "));
        event.unwrap_or(&self.body).parse().unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn header(&self, name: &str) -> &str {
        let value = self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("{self:?}"))
    }

    #[track_caller]
    fn assert_fails(&self, status: u16, code: &str) {
        assert_eq!(
            (self.status, self.json()["error"]["code"].as_str()),
            (status, Some(code)),
            "{self:?}"
        );
    }
}

fn registered() -> Sandbox {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("../other/b", "hit\n")]);
    sandbox.ok(&["open", "--alias", "app"]);
    sandbox
}

fn served() -> (Sandbox, Http) {
    let sandbox = registered();
    let http = Http::on(&sandbox, &[]);
    (sandbox, http)
}

fn http_check(sandbox: &Sandbox) -> Value {
    let checks = sandbox.status()["checks"].take();
    let mut checks = checks.as_array().unwrap().iter();
    checks.find(|check| check["name"] == "http").cloned().unwrap_or_default()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn it_is_off_until_turned_on_outlasts_a_restart_and_closes_at_once() {
    let sandbox = registered();
    assert_eq!(http_check(&sandbox), Value::Null);
    let http = Http::on(&sandbox, &[]);
    assert!(http.host.starts_with("127.0.0.1:"));
    assert_eq!(mode(&sandbox.state.join("http.state")), 0o600);
    sandbox.ok(&["restart"]);
    assert_eq!(places(&http.search().json()), ["a:1"]);
    assert_eq!(Http::on(&sandbox, &[]), http);
    assert!(!format!("{}{}", sandbox.log(), sandbox.status()).contains(&http.token));

    let mut stream = http.open_stream();
    sandbox.ok(&["http", "--off"]);
    assert!(http.is_closed());
    stream.read_to_end(&mut Vec::new()).unwrap();
    wait_until("the clients to leave", || sandbox.status()["clients"] == json!([]));
    sandbox.ok(&["restart"]);
    assert_eq!(http_check(&sandbox), Value::Null);
}

#[test]
fn rotating_ends_what_the_old_token_had_opened() {
    let (sandbox, old) = served();
    let mut stream = old.open_stream();
    let new = Http::on(&sandbox, &["--rotate"]);
    stream.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!((&new.host, old.search().status, new.search().status), (&old.host, 401, 200));
}

#[test]
fn a_taken_port_changes_nothing_and_is_never_reported_as_served() {
    let (sandbox, http) = served();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let ran = sandbox.run(&["http", "--port", &taken.local_addr().unwrap().port().to_string()]);
    assert!(
        ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains("cannot listen"),
        "{ran:?}"
    );
    assert_eq!((http.search().status, &Http::on(&sandbox, &[])), (200, &http));

    sandbox.ok(&["stop"]);
    let squatter = TcpListener::bind(&http.host).unwrap();
    let ran = sandbox.run(&["http", "--json"]);
    assert_eq!((ran.code, &*ran.stdout), (2, ""));
    assert_eq!(http_check(&sandbox)["status"], "degraded");
    let moved = Http::on(&sandbox, &["--port", "0"]);
    assert!(moved.token != http.token && moved.search().status == 200);
    assert_eq!(http_check(&sandbox)["status"], "healthy");
    drop(squatter);
}

#[test]
fn a_file_that_is_exposed_or_damaged_opens_no_port() {
    let (sandbox, http) = served();
    let file = sandbox.state.join("http.state");
    let text = fs::read_to_string(&file).unwrap();
    for (text, mode, why) in [
        (text.clone(), 0o644, "other users"),
        (text.replace(&http.token, ""), 0o600, "damaged"),
        (text.replace(r#""version":1"#, r#""version":2"#), 0o600, "another version"),
    ] {
        fs::write(&file, text).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        sandbox.ok(&["restart"]);
        assert!(http.is_closed());
        assert_mentions(&http_check(&sandbox)["message"], why);
        assert!(sandbox.run(&["http"]).stderr.contains(why));
    }
}

#[test]
fn no_tool_reads_the_token() {
    let (sandbox, http) = served();
    let file = sandbox.state.join("http.state");
    symlink(&file, sandbox.top.join("link")).unwrap();
    let search = |path: &Path| json!({"pattern": "token", "path": path, "includeGitIgnored": true});
    for (tool, arguments, answer) in [
        ("get_source", json!({"filePath": file}), "PATH_NOT_ALLOWED"),
        ("tgrep_search", search(&sandbox.top.join("link")), "PATH_NOT_ALLOWED"),
        ("tgrep_search", search(&sandbox.state), r#""matches":[]"#),
    ] {
        let ran = sandbox.run(&["call", tool, &arguments.to_string(), "--json"]);
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains(answer) && !said.contains(&http.token), "{said}");
    }
}

#[test]
fn every_route_checks_host_and_origin_and_all_but_health_the_token() {
    let (_sandbox, http) = served();
    let (short, own) = (format!("Bearer {}", &http.token[..20]), format!("http://{}", http.host));
    for line in [SEARCH, "POST /mcp", "GET /metrics", "GET /health", "GET /nowhere"] {
        for change in [
            ("Host", "evil.invalid"),
            ("Host", "127.0.0.1:1"),
            ("Host", ""),
            ("Origin", "http://evil.invalid"),
            ("Origin", "http://localhost:1"),
            ("Origin", "null"),
        ] {
            http.send(line, &[change], "").assert_fails(403, "PATH_NOT_ALLOWED");
        }
    }
    for line in [SEARCH, "POST /mcp", "GET /mcp", "GET /metrics"] {
        for value in ["", "Bearer", &short, &http.token] {
            let response = http.send(line, &[("Authorization", value)], "");
            assert_eq!((response.status, response.header("www-authenticate")), (401, "Bearer"));
        }
    }
    assert_eq!(http.send("GET /health", &[("Authorization", "")], "").body, r#"{"status":"ok"}"#);
    let by_name = http.host.replace("127.0.0.1", "localhost");
    assert_eq!(http.send(SEARCH, &[("Host", &by_name), ("Origin", &own)], HIT).status, 200);
}

#[test]
fn the_token_reaches_registered_roots_and_failures_have_fitting_statuses() {
    let (sandbox, http) = served();
    let other = sandbox.top.join("other");
    assert_eq!(
        http.call("get_source", json!({"filePath": "a", "path": "app"})).json()["content"],
        "hit"
    );
    assert!(http.send(&format!("{SEARCH}?text"), &[], HIT).body.ends_with("a\n1:hit"));
    assert_eq!(http.send("POST /api/tools/list_repositories", &[], "").status, 200);
    for (tool, arguments, status, code) in [
        ("tgrep_search", json!({"pattern": "hit", "path": other}), 403, "PATH_NOT_ALLOWED"),
        ("open_repository", json!({"path": other}), 403, "PATH_NOT_ALLOWED"),
        ("tgrep_search", json!({"pattern": "("}), 400, "VALIDATION_ERROR"),
        ("tgrep_search", json!([]), 400, "VALIDATION_ERROR"),
        ("tgrep_search?tools=none", json!({}), 400, "VALIDATION_ERROR"),
        ("tgrep_search", json!({"pattern": "hit", "path": "missing"}), 404, "NOT_FOUND"),
        ("no_such_tool", json!({}), 404, "VALIDATION_ERROR"),
    ] {
        http.call(tool, arguments).assert_fails(status, code);
    }
    http.send(SEARCH, &[], &" ".repeat((4 << 20) + 1)).assert_fails(413, "VALIDATION_ERROR");
}

#[test]
fn calls_share_the_daemons_limit_and_count_as_one_client() {
    let (sandbox, http) = served();
    sandbox.configure("max_calls_per_minute = 4");
    let granted = (0..10).take_while(|_| http.search().status == 200).count();
    assert!((1..=4).contains(&granted), "{granted}");
    let refused = http.search();
    refused.assert_fails(429, "RATE_LIMITED");
    assert_eq!(
        refused.header("retry-after"),
        refused.json()["error"]["retryAfterSeconds"].to_string()
    );
    let status = sandbox.status();
    let [client] = &status["clients"].as_array().unwrap()[..] else { panic!("{status}") };
    assert_eq!((&client["name"], &client["calls"]), (&json!("http"), &json!(granted + 2)));
    assert_eq!(status["counters"]["rateLimited"], 2);
}

#[test]
fn hanging_up_cancels_the_call() {
    let (sandbox, http) = served();
    let worker = sandbox.worker_pid();
    sandbox.ok(&["index"]);
    signal(worker, Signal::STOP);
    let request = http.start(SEARCH, &[], HIT);
    wait_until("the call", || sandbox.status()["clients"][0]["name"] == "http");
    drop(request);
    wait_until("the audit record", || sandbox.log().contains("outcome=CANCELLED"));
    signal(worker, Signal::CONT);
    assert_eq!(places(&http.search().json()), ["a:1"]);
}

#[test]
fn metrics_escape_labels_and_show_only_registered_roots() {
    let (sandbox, http) = served();
    sandbox.write("../q\"b\\n\nl/c", "hit\n");
    sandbox.ok(&["open", "../q\"b\\n\nl", "--alias", "odd"]);
    sandbox.ok(&["index", "../other"]);
    http.call("tgrep_search", json!({"pattern": "hit", "path": "app"}));
    let metrics = http.send("GET /metrics", &[], "");
    assert!(metrics.header("content-type").starts_with("text/plain; version=0.0.4"));
    let odd = format!(r#"tgrepd_root_files{{root="{}/q\"b\\n\nl"}} 1"#, sandbox.top.display());
    for line in [
        "# TYPE tgrepd_calls_total counter",
        r#"tgrepd_tool_calls_total{tool="tgrep_search"} 1"#,
        &odd,
    ] {
        assert!(metrics.body.lines().any(|it| it == line), "{line} in {}", metrics.body);
    }
    assert!(!metrics.body.contains("/other"), "{}", metrics.body);
}

#[test]
fn the_query_chooses_tools_and_text() {
    let (_sandbox, http) = served();
    let tools = |query| http.mcp(query, &http.initialize(query), "tools/list", json!({})).body;
    let (usual, chosen) = (tools(""), tools("?tools=search%2Crepos&text"));
    assert!(usual.contains("outputSchema") && !usual.contains("list_repositories"));
    assert!(!chosen.contains("outputSchema") && chosen.contains("list_repositories"));
}

#[test]
fn a_batch_is_answered_on_one_stream_in_the_revision_that_has_batches() {
    let (_sandbox, http) = served();
    let client = json!({"name": "test", "version": "0"});
    let hello = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client});
    let welcome = http.mcp("", "", "initialize", hello);
    let post = |revision: &str, batch: Value| {
        let session = welcome.header("mcp-session-id");
        let headers = [("Mcp-Session-Id", session), ("MCP-Protocol-Version", revision)];
        http.send("POST /mcp", &headers, &batch.to_string())
    };
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    assert_eq!(post("", json!([ready])).status, 202);
    let search = json!({"name": "tgrep_search", "arguments": {"pattern": "hit"}});
    let batch = json!([
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": search},
        {"jsonrpc": "2.0", "id": 3, "method": "ping"},
    ]);
    let body = post("", batch.clone()).body;
    let events = body.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok());
    let mut answers: Vec<Value> = events.collect();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers[1..], [json!({"jsonrpc": "2.0", "id": 3, "result": {}})], "{body}");
    assert_eq!(places(&answers[0]["result"]["structuredContent"]), ["a:1"]);
    assert!((400..500).contains(&post("2025-06-18", batch).status));
}

#[test]
fn a_new_session_displaces_the_one_used_longest_ago() {
    let (sandbox, http) = served();
    let ping = |session| http.mcp("", session, "ping", json!({})).status;
    let sessions: Vec<_> = (0..256).map(|_| http.initialize("")).collect();
    assert_eq!(ping(&sessions[0]), 200);
    http.initialize("");
    assert_eq!([0, 1, 2].map(|index| ping(&sessions[index])), [200, 404, 200]);
    assert_eq!(sandbox.status()["clients"].as_array().unwrap().len(), 1);
}

#[test]
fn setup_writes_each_clients_form_and_searches_through_it() {
    let sandbox = registered();
    let home = sandbox.top.join("home");
    for client in ["claude", "codex", "cursor", "vscode", "gemini", "opencode", "pi"] {
        let said = sandbox.ok(&["setup", client, "--http"]);
        assert!(
            said.contains("A search through the entry works") && said.contains("service install"),
            "{said}"
        );
    }
    let Http { host, token } = Http::on(&sandbox, &[]);
    let (url, bearer) = (|query| format!("http://{host}/mcp?{query}"), format!("Bearer {token}"));
    let headers = json!({"Authorization": bearer});
    let settings =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    for (file, key, entry) in [
        (
            ".claude.json",
            "mcpServers",
            json!({"type": "http", "alwaysLoad": true, "url": url("text&maxOutputBytes=40000"), "headers": headers}),
        ),
        (
            ".cursor/mcp.json",
            "mcpServers",
            json!({"url": url("text&maxOutputBytes=16000"), "headers": headers}),
        ),
        (
            &format!("{settings}/Code/User/mcp.json"),
            "servers",
            json!({"type": "http", "url": url("text&maxOutputBytes=7000"), "headers": headers}),
        ),
        (
            ".gemini/settings.json",
            "mcpServers",
            json!({"httpUrl": url("maxOutputBytes=32000"), "headers": headers}),
        ),
        (
            ".config/opencode/opencode.json",
            "mcp",
            json!({"type": "remote", "oauth": false, "url": url("maxOutputBytes=24000"), "headers": headers}),
        ),
        (
            ".pi/agent/mcp.json",
            "mcpServers",
            json!({"exposure": "direct", "url": url("maxOutputBytes=16000"), "headers": headers}),
        ),
    ] {
        let config: Value = fs::read_to_string(home.join(file)).unwrap().parse().unwrap();
        assert_eq!((&config[key]["tgrepd"], mode(&home.join(file))), (&entry, 0o600));
    }
    let codex = fs::read_to_string(home.join(".codex/config.toml")).unwrap();
    assert!(
        codex.contains(&format!("[mcp_servers.tgrepd.http_headers]\nAuthorization = \"{bearer}\"")),
        "{codex}"
    );

    let registry = sandbox.state.join("registry.json");
    sandbox.ok(&["uninstall"]);
    assert_eq!(fs::read_dir(&home).unwrap().count(), 0);
    assert!(!sandbox.state.join("http.state").exists() && registry.exists());
    sandbox.ok(&["uninstall", "--purge"]);
    assert_eq!(fs::read_dir(&sandbox.state).unwrap().count(), 0);
}

#[test]
fn setup_switches_transports_and_keeps_the_token_private() {
    let sandbox = Sandbox::with(&[("../home/.claude.json", "{}\n")]);
    let config = sandbox.top.join("home/.claude.json");
    let entry = || {
        fs::read_to_string(&config).unwrap().parse::<Value>().unwrap()["mcpServers"]["tgrepd"]
            .take()
    };
    fs::set_permissions(&config, fs::Permissions::from_mode(0o644)).unwrap();
    sandbox.ok(&["setup", "claude"]);
    let over_stdio = entry();

    assert!(sandbox.ok(&["setup", "claude", "--http", "--print"]).contains("Bearer TOKEN"));
    assert_eq!(sandbox.run(&["setup", "claude", "--http", "--project"]).code, 2);
    symlink(&sandbox.repo, sandbox.top.join("home/.cursor")).unwrap();
    assert!(sandbox.run(&["setup", "cursor", "--http"]).stderr.contains("Git work tree"));
    sandbox.write("../home/.gemini/settings.json", "{");
    assert_eq!(sandbox.run(&["setup", "gemini", "--http"]).code, 2);
    assert_eq!((http_check(&sandbox), mode(&config)), (Value::Null, 0o644));

    assert!(sandbox.ok(&["setup", "claude", "--http"]).contains("Run `tgrepd open`"));
    assert_eq!((mode(&config), &entry()["command"]), (0o600, &Value::Null));
    let http = Http::on(&sandbox, &["--rotate"]);
    for flags in [&["--http", "--print"][..], &["--http"]] {
        let said = sandbox.ok(&[&["setup", "claude"], flags].concat());
        assert!(said.contains("up tgrepd in") && !said.contains("tgrepd_"), "{said}");
    }
    assert_mentions(&entry(), &http.token);
    sandbox.ok(&["setup", "claude"]);
    assert_eq!(entry(), over_stdio);
}
