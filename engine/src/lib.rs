//! Finds text in a tree of files, with ripgrep's answers.
//!
//! [`Search::run`] is the only code that matches. It reads the files that it is handed as
//! [`Candidate`]s, and an index merely makes that list shorter: a scan is the same call with
//! [`Candidate::everything`]. [`Tree`] keeps the catalog and the index of one root up to date.

mod candidate;
mod catalog;
mod excludes;
mod filter;
mod folder;
mod glob;
mod helpers;
mod index;
mod listing;
mod ordered;
mod path;
mod pattern;
mod query;
mod real_path;
mod rules;
mod search;
mod source;
mod stamp;
mod tree;

pub use candidate::{Candidate, Extent};
pub use catalog::Generation;
pub use excludes::Excludes;
pub use folder::{open_below, read_at};
pub use index::{remove_saved_index, saved_index_bytes};
pub use listing::{ListRequest, ListRow, Listing};
pub use path::{RelPath, path_order};
pub use pattern::Literals;
pub use query::{
    Binary, Boundary, Case, Counting, FileRules, Glob, IgnoreFiles, PatternSpec, Query, QueryError,
};
pub use real_path::real_path;
pub use rules::GlobalIgnore;
pub use search::{
    Cancel, Detail, EARLY_BYTES, FileSummary, Flow, Line, Problem, Search, Sink, Spans,
};
pub use source::{SourceLines, decoded, read_lines};
pub use stamp::{FileId, link_count};
pub use tree::{
    Census, IndexFacts, Manifest, ManifestQuery, Nomination, ScanReason, Tree, TreeOptions,
    TreeStatus, lower_priority, return_free_memory,
};
