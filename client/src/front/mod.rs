//! `tgrepd rg` and `tgrepd grep`: the original's output and exit status, from the index.
//!
//! Whatever cannot be shown to come out the same is handed over to the real program. That is
//! decided before anything is printed.

mod grep;
mod real;
mod rg;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::bail;
use tgrepd_proto::usage::{self, Event};

use self::real::Real;
use crate::connect::Client;
use crate::search::nominate::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Rg,
    Grep,
    Egrep,
    Fgrep,
    /// What `grep` means in Claude Code's shell: its own ugrep, which honours `.gitignore`.
    ClaudeGrep,
}

impl Program {
    pub fn named(name: &str) -> Option<Program> {
        [Program::Rg, Program::Grep, Program::Egrep, Program::Fgrep]
            .into_iter()
            .find(|program| program.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Program::Rg => "rg",
            Program::Grep | Program::ClaudeGrep => "grep",
            Program::Egrep => "egrep",
            Program::Fgrep => "fgrep",
        }
    }
}

/// What a command line asks for, as far as its words alone tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intent {
    /// This flag would run another program.
    Refused(String),
    /// Help, a version, or a list of types.
    NoSearch,
    Stdin,
    Search {
        has_paths: bool,
        /// It is recursive, and has only flags that we know.
        is_tree_search: bool,
    },
}

pub fn intent(program: Program, arguments: &[OsString]) -> Intent {
    match program {
        Program::Rg => rg::intent(arguments),
        _ => grep::intent(program, arguments),
    }
}

/// Why a front end has no exit status of its own.
enum Stop {
    HandOver(Reason),
    Failed(anyhow::Error),
}

fn hand_over<T>(reason: impl Into<Reason>) -> Result<T, Stop> {
    Err(Stop::HandOver(reason.into()))
}

/// Only a flag's name is recorded, never its value.
fn unknown_flag(flag: &str) -> Reason {
    format!("the flag {:.30}", flag.split('=').next().unwrap_or_default()).into()
}

pub fn run(client: &Client, program: Program, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
    let refused = match program {
        Program::Rg => rg::refused_flag(arguments),
        _ => grep::refused_flag(program, arguments),
    };
    if let Some(flag) = refused {
        let name = program.name();
        bail!("{flag} runs another program, and `tgrepd {name}` only searches; run {name} itself");
    }
    let real = Real::find(program, arguments);
    let served = match program {
        Program::Rg => rg::serve(client, arguments, real.as_ref()),
        _ => grep::serve(client, program, arguments, real.as_ref()),
    };
    match (served, real) {
        (Ok(code), _) => Ok(code),
        (Err(Stop::Failed(error)), _) => Err(error),
        (Err(Stop::HandOver(reason)), Some(real)) => {
            usage::record(&client.install.home, program.name(), Event::HandedOver(reason));
            real.take_over(arguments)
        }
        (Err(Stop::HandOver(reason)), None) => {
            eprintln!(
                "tgrepd: {} is not on PATH, and is needed because of: {reason}",
                program.name()
            );
            Ok(ExitCode::from(127))
        }
    }
}

/// The index has nothing to add for files alone, and errors are the real program's to word.
fn check_targets(targets: &[std::path::PathBuf]) -> Result<(), Stop> {
    let mut has_folder = false;
    for target in targets {
        match target.metadata() {
            Ok(found) if found.is_dir() || found.is_file() => has_folder |= found.is_dir(),
            _ => return hand_over("a missing or special file"),
        }
    }
    if has_folder { Ok(()) } else { hand_over("no folder") }
}
