//! Sends the searches in an agent's shell commands through tgrepd.
//!
//! A rewrite only puts our program before a command word. The front ends give the original's output
//! or run the original, so nothing here knows what a flag means.

mod hook;
mod policy;
mod prefix;
mod rewrite;
mod script;
mod search;

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;
use tgrepd_proto::Install;

pub use crate::hook::{Harness, gemini_policy, hook, obstacle};
use crate::policy::Policy;
pub use crate::prefix::Prefix;
use crate::rewrite::{Rewriter, Verdict};
use crate::search::Shell;

#[derive(clap::Args)]
pub struct Rewrite {
    /// Print the action, the command to run and the reason, as JSON
    #[arg(long)]
    json: bool,
    /// What to do with a search [default: TGREPD_POLICY, or the setting shell_policy]
    #[arg(long, ignore_case = true)]
    policy: Option<Policy>,
    /// The name under which `status --usage` counts it
    #[arg(long, value_name = "NAME", default_value = "rewrite")]
    source: String,
    /// The whole shell command, as one argument
    command: String,
}

/// `tgrepd rewrite`. Without `--json`, a block exits with 1.
pub fn rewrite(install: &Install, options: &Rewrite) -> io::Result<ExitCode> {
    let Rewrite { json, policy, source, command } = options;
    let verdict = Rewriter::new(install, Shell::Plain, *policy).judge(command);
    verdict.record(&install.home, source);
    let (action, command, reason) = match &verdict {
        Verdict::NoSearch => ("keep", command, None),
        Verdict::Keep(reason) => ("keep", command, Some(*reason)),
        Verdict::Rewrite(rewritten) => ("rewrite", &rewritten.command, None),
        Verdict::Warn(reason) => ("warn", command, Some(reason.as_str())),
        Verdict::Block(reason) => ("block", command, Some(reason.as_str())),
    };
    if *json {
        let reply = json!({"action": action, "command": command, "reason": reason});
        writeln!(io::stdout(), "{reply}")?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Verdict::Warn(reason) | Verdict::Block(reason) = &verdict {
        writeln!(io::stderr(), "tgrepd: {reason}")?;
    }
    if let Verdict::Block(_) = verdict {
        return Ok(ExitCode::FAILURE);
    }
    writeln!(io::stdout(), "{command}")?;
    Ok(ExitCode::SUCCESS)
}
