//! `tgrepd hook HARNESS`: a harness sends a tool call on standard input, and may get a new command.
//!
//! A harness judges the new command, not the old one. So a command is rewritten only where that
//! changes nothing about what is asked, allowed or denied.

mod claude;
mod gemini;
mod launch;
mod opencode;
mod reach;
mod rule;
mod settings;

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Deserialize;
use serde_json::{Value, json};
use tgrepd_proto::Install;

pub use self::gemini::gemini_policy;
use crate::prefix::Prefix;
use crate::rewrite::{Rewriter, Rewritten, Verdict};
use crate::search::Shell;

const MAX_PAYLOAD_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Harness {
    Claude,
    Gemini,
    Opencode,
}

/// What one harness does its own way.
trait Dialect {
    fn name(&self) -> &'static str;
    /// The event and the tool that we answer. Other harnesses read these hook settings too.
    fn trigger(&self) -> (&'static str, &'static str);
    fn shell(&self) -> Shell {
        Shell::Plain
    }
    /// The reply that runs the new command, or why the old one must stay.
    fn rewrite(&self, call: &ToolCall, rewritten: &Rewritten) -> Result<Value, &'static str>;
    fn warn(&self, reason: &str) -> Value;
    fn block(&self, reason: &str) -> Value;
    /// A reply that outranks any other.
    fn guard(&self, _: &ToolCall) -> Option<Value> {
        None
    }
}

#[derive(Deserialize)]
struct Payload {
    hook_event_name: Option<String>,
    tool_name: String,
    tool_input: Value,
    #[serde(default)]
    cwd: PathBuf,
    #[serde(default)]
    permission_mode: String,
    /// OpenCode's rules, from our plugin.
    #[serde(default)]
    permissions: Value,
}

struct ToolCall<'a> {
    install: &'a Install,
    payload: &'a Payload,
    command: &'a str,
    /// Where the harness runs.
    folder: &'a Path,
}

impl Harness {
    fn dialect(self) -> &'static dyn Dialect {
        match self {
            Harness::Claude => &claude::Claude,
            Harness::Gemini => &gemini::Gemini,
            Harness::Opencode => &opencode::Opencode,
        }
    }
}

/// Whatever goes wrong, it prints nothing: an error could block the agent's command.
pub fn hook(install: &Install, harness: Harness) {
    panic::set_hook(Box::new(|_| {}));
    let answer = AssertUnwindSafe(|| answer(install, harness.dialect()));
    if let Ok(Some(reply)) = panic::catch_unwind(answer) {
        let _ = writeln!(io::stdout(), "{reply}");
    }
}

fn answer(install: &Install, dialect: &dyn Dialect) -> Option<Value> {
    let text = io::read_to_string(io::stdin().take(MAX_PAYLOAD_BYTES)).ok()?;
    let payload: Payload = serde_json::from_str(text.trim_start_matches('\u{FEFF}')).ok()?;
    let (event, tool) = dialect.trigger();
    if payload.tool_name != tool || payload.hook_event_name.as_ref().is_some_and(|it| it != event) {
        return None;
    }
    let (command, folder) =
        (payload.tool_input["command"].as_str()?, Path::new(".").join(&payload.cwd));
    let call = ToolCall { install, payload: &payload, command, folder: &folder };
    let (verdict, reply) = decide(dialect, &call);
    verdict.record(&install.home, dialect.name());
    if let Verdict::Block(_) = verdict { reply } else { dialect.guard(&call).or(reply) }
}

fn decide(dialect: &dyn Dialect, call: &ToolCall) -> (Verdict, Option<Value>) {
    let verdict = Rewriter::new(call.install, dialect.shell(), None).judge(call.command);
    let reply = match &verdict {
        Verdict::NoSearch | Verdict::Keep(_) => None,
        Verdict::Warn(reason) => Some(dialect.warn(reason)),
        Verdict::Block(reason) => Some(dialect.block(reason)),
        // The others run PowerShell there.
        Verdict::Rewrite(_) if cfg!(windows) && dialect.shell() != Shell::Claude => {
            return (Verdict::Keep("not a POSIX shell"), None);
        }
        Verdict::Rewrite(rewritten) => match dialect.rewrite(call, rewritten) {
            Ok(reply) => Some(reply),
            Err(reason) => return (Verdict::Keep(reason), None),
        },
    };
    (verdict, reply)
}

/// Why the hook would not rewrite a plain search of the current folder, if it would not.
pub fn obstacle(install: &Install, harness: Harness) -> Option<&'static str> {
    let (dialect, command) = (harness.dialect(), "grep -rn needle .");
    let payload = json!({"tool_name": dialect.trigger().1, "tool_input": {"command": command}});
    let payload = &serde_json::from_value(payload).ok()?;
    match decide(dialect, &ToolCall { install, payload, command, folder: Path::new(".") }).0 {
        Verdict::Keep(reason) => Some(reason),
        Verdict::Warn(_) => Some("the policy is warn"),
        Verdict::Block(_) => Some("the policy is block"),
        Verdict::NoSearch | Verdict::Rewrite(_) => None,
    }
}

impl ToolCall<'_> {
    fn prefix(&self) -> Option<Prefix> {
        Prefix::of(self.install)
    }
}
