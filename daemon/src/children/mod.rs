//! The daemon's child processes.

mod analyzer;
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
mod guard;
mod process;
mod supervisor;
mod tgrep;
mod tgrep_binary;
mod worker;

pub(crate) use analyzer::Analyzer;
pub(crate) use supervisor::Supervised;
pub(crate) use tgrep::Tgrep;
pub(crate) use tgrep_binary::{TgrepBinary, TgrepFinder};
pub(crate) use worker::Worker;
