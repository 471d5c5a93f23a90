//! A bare MCP client, which shows exactly what crosses the wire.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::PATIENCE;

pub struct Mcp {
    pub child: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    last_id: u64,
    /// The answer to `roots/list`.
    pub roots: Vec<String>,
    /// Leaves `roots/list` among the notifications, for the test to answer.
    pub is_slow_with_roots: bool,
    pub notifications: Vec<Value>,
}

impl Mcp {
    /// Starts the shim and says nothing to it.
    pub fn spawn(command: &mut Command) -> Mcp {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) =
            (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Mcp {
            input: child.stdin.take(),
            child,
            lines,
            last_id: 0,
            roots: Vec::new(),
            is_slow_with_roots: false,
            notifications: Vec::new(),
        }
    }

    pub fn start(command: &mut Command) -> Mcp {
        let mut mcp = Mcp::spawn(command);
        mcp.initialize("2025-11-25", json!({}));
        mcp
    }

    pub fn initialize(&mut self, revision: &str, capabilities: Value) -> Value {
        let client = json!({"name": "test", "version": "0"});
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client});
        let mut reply = self.request("initialize", params);
        self.notify("notifications/initialized", json!({}));
        reply["result"].take()
    }

    pub fn send_line(&mut self, line: &str) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_line(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Returns the request's id without waiting for its answer.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send_line(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        );
        self.last_id
    }

    pub fn send_search(&mut self, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": "tgrep_search", "arguments": arguments}))
    }

    /// The next answer, or batch of them. Every line on the way must be JSON-RPC.
    #[track_caller]
    pub fn receive(&mut self) -> Value {
        loop {
            let line = self.lines.recv_timeout(PATIENCE).expect("an answer from the shim");
            let message: Value = serde_json::from_str(&line).unwrap();
            assert_eq!(message.get(0).unwrap_or(&message)["jsonrpc"], "2.0", "{line}");
            match message["method"].as_str() {
                None => return message,
                Some("roots/list") if !self.is_slow_with_roots => self.answer_roots(&message),
                Some(_) => self.notifications.push(message),
            }
        }
    }

    pub fn answer_roots(&mut self, question: &Value) {
        let roots: Vec<_> = self.roots.iter().map(|uri| json!({"uri": uri})).collect();
        let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"roots": roots}});
        self.send_line(&answer.to_string());
    }

    /// Takes the next notification of this kind. No request may be waiting for its answer.
    #[track_caller]
    pub fn notification(&mut self, method: &str) -> Value {
        loop {
            if let Some(at) = self.notifications.iter().position(|it| it["method"] == method) {
                return self.notifications.remove(at);
            }
            let line = self.lines.recv_timeout(PATIENCE).expect("a notification from the shim");
            let message: Value = serde_json::from_str(&line).unwrap();
            assert!(message["method"].is_string(), "{message}");
            self.notifications.push(message);
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let reply = self.receive();
        assert_eq!(reply["id"], id, "{reply}");
        reply
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    /// The structured content of a call that must succeed.
    #[track_caller]
    pub fn succeed(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    pub fn search(&mut self, arguments: Value) -> Value {
        self.succeed("tgrep_search", arguments)
    }

    /// Each match as `path:line`.
    #[track_caller]
    pub fn places(&mut self, arguments: Value) -> Vec<String> {
        places(&self.search(arguments))
    }

    #[track_caller]
    pub fn find(&mut self, pattern: &str) -> Vec<String> {
        self.places(json!({"pattern": pattern}))
    }

    /// The error of a search that must fail with `code`.
    #[track_caller]
    pub fn refused(&mut self, code: &str, arguments: Value) -> Value {
        let mut result = self.call("tgrep_search", arguments);
        assert_eq!(result["isError"], true, "{result}");
        assert_eq!(result["structuredContent"]["error"]["code"], code, "{result}");
        result["structuredContent"]["error"].take()
    }

    /// Follows the cursors to the end.
    #[track_caller]
    pub fn pages(&mut self, mut arguments: Value) -> Vec<Value> {
        let mut pages = Vec::new();
        while pages.is_empty() || !arguments["cursor"].is_null() {
            let page = self.search(arguments.clone());
            arguments["cursor"] = page["nextCursor"].clone();
            pages.push(page);
        }
        pages
    }

    /// Closes the shim's input, and waits for it to end.
    pub fn close(&mut self) -> ExitStatus {
        self.input = None;
        self.child.wait().unwrap()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn places(result: &Value) -> Vec<String> {
    let place = |found: &Value| format!("{}:{}", found["path"].as_str().unwrap(), found["line"]);
    result["matches"].as_array().unwrap_or_else(|| panic!("{result}")).iter().map(place).collect()
}

#[track_caller]
pub fn assert_mentions(text: &Value, part: &str) {
    assert!(text.to_string().contains(part), "{text} does not mention {part}");
}
