//! The process that runs the engine for one root, and what the daemon says to it.

mod excerpt;
pub mod page;
pub mod protocol;
mod serve;
mod tgrep;

pub use serve::run;
