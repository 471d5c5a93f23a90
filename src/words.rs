//! What is taken from the command line before clap sees it.

use std::ffi::OsString;

use clap::ValueEnum;
use tgrepd_client::front::Program;
use tgrepd_shell::Harness;

pub enum Shortcut<'a> {
    /// clap would swallow a `--` among the arguments.
    FrontEnd(Program, &'a [OsString]),
    /// clap would exit with 2 on a mistake, and a harness takes that to block the command.
    Hook(Option<Harness>),
}

/// Splits off a leading `--home DIR`.
pub fn split_home(words: &[OsString]) -> (Option<OsString>, &[OsString]) {
    let glued = words.first().and_then(|word| word.to_str()?.strip_prefix("--home="));
    match (words, glued) {
        ([flag, folder, rest @ ..], _) if flag == "--home" => (Some(folder.clone()), rest),
        ([_, rest @ ..], Some(folder)) => (Some(folder.into()), rest),
        _ => (None, words),
    }
}

pub fn shortcut(words: &[OsString]) -> Option<Shortcut<'_>> {
    match words {
        [flag, name, rest @ ..] if flag == "--claude" && name == "grep" => {
            Some(Shortcut::FrontEnd(Program::ClaudeGrep, rest))
        }
        [name, rest @ ..] if name == "hook" => match rest {
            [flag] if flag == "--help" || flag == "-h" => None,
            [harness] => {
                Some(Shortcut::Hook(Harness::from_str(&harness.to_string_lossy(), true).ok()))
            }
            _ => Some(Shortcut::Hook(None)),
        },
        [name, rest @ ..] => Some(Shortcut::FrontEnd(Program::named(name.to_str()?)?, rest)),
        [] => None,
    }
}
