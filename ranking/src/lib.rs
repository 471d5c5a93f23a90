//! Ranked search: which pieces of code answer a question in words.
//!
//! The index has one document for each file, in which a word's position is the number of its chunk.
//! So a query first ranks files, which are few, and then the chunks of only the best of them.

mod centrality;
mod chunks;
mod files;
mod hits;
mod index;
mod keeper;
mod query;
mod ranker;
mod report;
mod role;
mod score;
mod semantic;
mod tokens;
mod words;

pub use ranker::{Options, Ranker};
pub use report::{Hit, Intent, MAX_RESULTS, Ranked, Request};
