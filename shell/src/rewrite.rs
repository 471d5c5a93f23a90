//! What becomes of a whole command.

use std::env;

use tgrepd_client::front::Program;
use tgrepd_proto::usage::{self, Event};
use tgrepd_proto::{Home, Install};

use crate::policy::{DISABLED, Policy, disables};
use crate::prefix::Prefix;
use crate::script::{Script, Word};
use crate::search::{self, Search, Shell};

pub(crate) enum Verdict {
    /// It names no search program.
    NoSearch,
    Keep(&'static str),
    Rewrite(Rewritten),
    Warn(String),
    Block(String),
}

pub(crate) struct Rewritten {
    pub(crate) command: String,
    pub(crate) original: Script,
}

impl Verdict {
    pub(crate) fn record(&self, home: &Home, source: &str) {
        let event = match self {
            Verdict::NoSearch => return,
            Verdict::Keep(reason) => Event::LeftAlone((*reason).into()),
            Verdict::Rewrite(_) => Event::Rewritten,
            Verdict::Warn(_) => Event::Warned,
            Verdict::Block(_) => Event::Blocked,
        };
        usage::record(home, source, event);
    }
}

pub(crate) struct Rewriter<'a> {
    install: &'a Install,
    shell: Shell,
    /// Outranks the settings.
    policy: Option<Policy>,
}

impl<'a> Rewriter<'a> {
    pub(crate) fn new(install: &'a Install, shell: Shell, policy: Option<Policy>) -> Rewriter<'a> {
        Rewriter { install, shell, policy }
    }

    pub(crate) fn judge(&self, command: &str) -> Verdict {
        if !search::is_mentioned_in(command) {
            return Verdict::NoSearch;
        }
        self.judge_searches(command).unwrap_or_else(Verdict::Keep)
    }

    fn judge_searches(&self, command: &str) -> Result<Verdict, &'static str> {
        let policy = self.policy.unwrap_or_else(|| Policy::find(&self.install.home));
        if policy == Policy::Off || env::var(DISABLED).is_ok_and(|value| disables(&value)) {
            return Err("switched off");
        }
        let script = Script::parse(command)?;
        let mut words =
            script.calls.iter().flat_map(|call| call.assignments.iter().chain(&call.words));
        if words.any(opts_out) {
            return Err("switched off");
        }

        let prefix = Prefix::of(self.install).ok_or("path is not Unicode")?.to_string();
        let (mut routes, mut reason) = (Vec::new(), "not the command");
        for call in &script.calls {
            let Search { name, route } = match Search::of(call, &script, self.shell) {
                Some(Ok(search)) => search,
                Some(Err(why)) => {
                    reason = why;
                    continue;
                }
                None => continue,
            };
            match (policy, route) {
                (Policy::Warn, _) => return Ok(Verdict::Warn(advice(name))),
                (Policy::Block, _) => return Ok(Verdict::Block(advice(name))),
                (_, Ok(_)) if call.is_in_backticks && prefix.contains(['\\', '`']) => {
                    reason = "backticks";
                }
                (_, Ok(route)) => routes.push(route),
                (_, Err(why)) => reason = why,
            }
        }
        if routes.is_empty() {
            return Err(reason);
        }

        routes.sort_by_key(|(at, _)| *at);
        let mut command = command.to_owned();
        for (at, program) in routes.into_iter().rev() {
            let flavour = if matches!(program, Program::ClaudeGrep) { "--claude " } else { "" };
            command.insert_str(at, &format!("{prefix} {flavour}"));
        }
        Ok(Verdict::Rewrite(Rewritten { command, original: script }))
    }
}

fn opts_out(word: &Word) -> bool {
    word.value.split_once('=').is_some_and(|(name, value)| name == DISABLED && disables(value))
}

fn advice(name: &str) -> String {
    format!(
        "`{name}` bypasses the tgrep index. Use the search tool, or `tgrepd search`, which takes \
         ripgrep's flags."
    )
}
