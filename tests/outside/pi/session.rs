//! The real pi, headless, in a sandbox's home.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::model::{Call, Model};
use crate::support::{PATIENCE, Sandbox, TGREPD, wait_for};

const PI: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/plugins/node_modules/.bin/pi");
pub const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/plugins/pi");

/// pi with no extension, and no tgrepd on its PATH.
pub fn plain_pi(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.program(PI);
    command.env("PI_OFFLINE", "1").env("PATH", std::env::join_paths(other_programs()).unwrap());
    command
}

pub fn pi_with_plugin(sandbox: &Sandbox) -> Command {
    let folders = Path::new(TGREPD).parent().map(PathBuf::from).into_iter().chain(other_programs());
    let mut command = plain_pi(sandbox);
    command.args(["-e", PLUGIN]).env("PATH", std::env::join_paths(folders).unwrap());
    command
}

fn other_programs() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).filter(|folder| !folder.join("tgrepd").exists()).collect()
}

#[derive(Debug)]
pub struct Outcome {
    /// As the model received it.
    pub text: String,
    pub details: Value,
    pub is_error: bool,
}

/// pi in its RPC mode, which shows the details of results, notices and the footer.
pub struct Session {
    child: Child,
    incoming: Receiver<Value>,
    records: Vec<Value>,
    model: Option<Model>,
}

impl Session {
    pub fn start(sandbox: &Sandbox, pi: &mut Command, calls: &[Call]) -> Session {
        Session::with_model(script(sandbox, pi, Model::making(calls, usize::MAX)), pi)
    }

    pub fn start_one_by_one(sandbox: &Sandbox, pi: &mut Command, calls: &[Call]) -> Session {
        Session::with_model(script(sandbox, pi, Model::making(calls, 1)), pi)
    }

    fn with_model(model: Model, pi: &mut Command) -> Session {
        pi.args(["--mode", "rpc"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = pi.spawn().expect("pi, from `npm --prefix plugins ci`");
        let (output, (sender, incoming)) = (child.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Session { child, incoming, records: Vec::new(), model: Some(model) }
    }

    /// Also keeps the warm-up from starting a daemon after the sandbox is gone.
    pub fn warmed(mut self) -> Session {
        self.until("the footer to count files", |record| {
            record["statusText"].as_str().is_some_and(|text| text.ends_with(" files"))
        });
        self
    }

    /// Has the model make its calls.
    pub fn outcomes(&mut self) -> Vec<Outcome> {
        self.prompt("go");
        self.until("the turn to end", |record| record["type"] == "agent_end");
        let last = &self.records.last().unwrap()["messages"].as_array().unwrap().last().unwrap();
        assert_eq!(last["stopReason"], "stop", "{last}");
        let texts = self.model.take().unwrap().tool_messages().into_iter().enumerate();
        let outcome = |(index, text)| {
            let is_end = |record: &&Value| {
                record["type"] == "tool_execution_end"
                    && record["toolCallId"] == format!("call{index}")
            };
            let end = self.records.iter().find(is_end).unwrap();
            let details = end["result"]["details"].clone();
            Outcome { text, details, is_error: end["isError"] == true }
        };
        texts.map(outcome).collect()
    }

    /// Runs a slash command, and returns the notice that it ends with.
    pub fn command(&mut self, command: &str) -> String {
        self.prompt(command);
        self.until(command, |record| record["type"] == "response");
        self.notices().pop().unwrap()
    }

    pub fn notices(&self) -> Vec<String> {
        self.shown("notify", "message")
    }

    pub fn footers(&self) -> Vec<String> {
        self.shown("setStatus", "statusText")
    }

    fn shown(&self, method: &str, field: &str) -> Vec<String> {
        let requests = self.records.iter().filter(|record| record["method"] == method);
        requests.filter_map(|record| record[field].as_str().map(String::from)).collect()
    }

    fn prompt(&mut self, message: &str) {
        let input = self.child.stdin.as_mut().unwrap();
        writeln!(input, "{}", json!({"type": "prompt", "message": message})).unwrap();
    }

    fn until(&mut self, what: &str, is_awaited: impl Fn(&Value) -> bool) {
        loop {
            let record = self.incoming.recv_timeout(PATIENCE).unwrap_or_else(|error| {
                panic!("waiting for {what}: {error}, after {:?}", self.records.last())
            });
            self.records.push(record);
            if self.records.last().is_some_and(&is_awaited) {
                return;
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        if std::thread::panicking() {
            let _ = self.child.kill();
        }
        wait_for("pi to exit", || self.child.try_wait().unwrap());
    }
}

/// Points pi at the model.
pub fn script(sandbox: &Sandbox, pi: &mut Command, model: Model) -> Model {
    let folder = sandbox.top.join("home/.pi/agent");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("models.json"), model.definition().to_string()).unwrap();
    pi.args(["--offline", "--no-session", "--provider", "scripted", "--model", "scripted"]);
    model
}
