//! The daemon's child processes.

mod analyzer;
#[cfg(unix)]
mod guard;
mod process;
mod supervisor;
mod tgrep;
mod tgrep_binary;
mod worker;

pub(crate) use analyzer::Analyzer;
pub(crate) use process::output_of;
pub(crate) use supervisor::{Condition, Program, Starting, Supervised, doubled};
pub(crate) use tgrep::Tgrep;
pub(crate) use tgrep_binary::{TgrepBinary, TgrepFinder};
pub(crate) use worker::Worker;
