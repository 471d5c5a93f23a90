//! Starts an entry as its agent would, and searches through it.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::{env, fs, thread};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tgrepd_client::Client;
use tgrepd_daemon::config_edit;
use tgrepd_proto::{Home, expand_home};

use super::{PATIENCE, any_search, report, text_of};
use crate::entry::Entry;
use crate::place::Place;

const SAMPLE: &str = "sample.txt";
/// Some agents pass on little more than these.
const INHERITED: &[&str] = if cfg!(windows) {
    &["APPDATA", "LOCALAPPDATA", "PATH", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

pub(super) fn search(client: &Client, place: &Place, entry: &Entry) -> anyhow::Result<()> {
    // The current folder might be home, which is never searched, or take long to index.
    let scratch = tempfile::Builder::new().prefix("tgrepd-check-").tempdir()?;
    fs::write(scratch.path().join(SAMPLE), "found\n")?;
    let mut workspace = Workspace { place, folder: scratch.path().to_owned() };
    if let Some(allowed) = first_allowed_root(entry, &workspace, &client.install.home) {
        workspace.folder = allowed;
    }

    let reply = Server::start(workspace.command(entry)?)?.search();
    // Otherwise status would show it until the daemon noticed that it is gone.
    let _ = scratch.path().to_str().map(|root| client.close_root(root));
    let reply = reply?;
    // An entry that names its own folder finds whatever is there.
    let scratch_name = scratch.path().file_name().unwrap_or_default().to_string_lossy();
    ensure!(!reply.contains(&*scratch_name) || reply.contains(SAMPLE), "{reply}");
    report(&reply);
    Ok(())
}

/// Where the allowed roots are listed, the scratch folder would be refused.
fn first_allowed_root(entry: &Entry, workspace: &Workspace, home: &Home) -> Option<PathBuf> {
    let roots: Vec<String> = match entry.variable("TGREP_ALLOWED_ROOTS") {
        Some(text) => {
            let is_separator = |c| c == ';' || c == ',' || (cfg!(unix) && c == ':');
            workspace.expand(&text).split(is_separator).map(|root| root.trim().into()).collect()
        }
        None => serde_json::from_value(config_edit::get(home, "allowed_roots").ok()?).ok()?,
    };
    if roots.iter().any(|root| root == "*") {
        return None;
    }
    // Home and `/` may be allowed, but only the folders in them are searched.
    let is_searched = |folder: &PathBuf| {
        folder.is_dir() && folder.parent().is_some() && Some(folder) != env::home_dir().as_ref()
    };
    let roots = || roots.iter().map(|root| expand_home(root)).filter(|root| root.is_absolute());
    if roots().any(|root| workspace.folder.starts_with(root)) {
        return None;
    }
    let inside = roots().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    roots().chain(inside).find(is_searched)
}

/// The folder that the agent is imagined to have open.
struct Workspace<'a> {
    place: &'a Place,
    folder: PathBuf,
}

impl Workspace<'_> {
    fn command(&self, entry: &Entry) -> anyhow::Result<Command> {
        let line: Vec<String> = entry.command_line().iter().map(|word| self.expand(word)).collect();
        let (program, arguments) = line.split_first().context("it has no command")?;
        let cwd = expand_home(&self.expand(entry.value["cwd"].as_str().unwrap_or(".")));
        // A relative one is below the workspace, which a scratch folder cannot imitate.
        let folder = if cwd.is_absolute() { cwd } else { self.folder.clone() };
        ensure!(folder.is_dir(), "its `cwd`, {}, is not a folder", folder.display());
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.envs(entry.variables().map(|(name, value)| (name, self.expand(&value))));
        Ok(command)
    }

    /// Fills in the agent's placeholders.
    fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some(opening) = self.place.agent.placeholder
            && let Some((before, rest)) = text.split_once(opening)
            && let Some((name, after)) = rest.split_once('}')
        {
            let (name, default) = name.split_once(":-").unwrap_or((name, ""));
            let value = match name {
                "workspaceFolder" | "CLAUDE_PROJECT_DIR" => Some(self.folder.clone()),
                "userHome" => env::home_dir(),
                name => env::var_os(name.trim_start_matches("env:")).map(PathBuf::from),
            };
            expanded += before;
            expanded += &value.unwrap_or(default.into()).to_string_lossy();
            text = after;
        }
        expanded + text
    }
}

struct Server {
    child: Child,
    input: ChildStdin,
    lines: Receiver<String>,
}

impl Server {
    fn start(mut command: Command) -> anyhow::Result<Server> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child =
            child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });
        Ok(Server { child, input, lines })
    }

    fn search(&mut self) -> anyhow::Result<String> {
        let client = json!({"name": "tgrepd setup", "version": env!("CARGO_PKG_VERSION")});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        self.request(1, "initialize", hello)?;
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        text_of(&self.request(2, "tools/call", any_search())?)
    }

    /// A server that has ended is noticed when its answer is missing.
    fn send(&mut self, message: Value) {
        let _ = self.input.write_all(format!("{message}\n").as_bytes());
    }

    fn request(&mut self, id: u32, method: &str, params: Value) -> anyhow::Result<Value> {
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        loop {
            let line = match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => bail!("{method} had no answer in {PATIENCE:?}"),
                Err(RecvTimeoutError::Disconnected) => bail!("the server ended during {method}"),
            };
            let mut message: Value = serde_json::from_str(&line).context("the reply is not MCP")?;
            if message["id"] == id && message["method"].is_null() {
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]["message"]);
                return Ok(message["result"].take());
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
