//! The processes of one root, the worker and the analyzer, and what the daemon says to them.

mod analyze;
mod excerpt;
mod jobs;
pub mod page;
pub mod protocol;
mod serve;
mod tgrep;

pub use analyze::{ANALYZER_PREFIX, AnalyzerOptions, analyze};
pub use serve::run;
