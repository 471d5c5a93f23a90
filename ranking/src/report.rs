//! A search and its results, as plain data.

use serde::{Deserialize, Serialize};
use tgrepd_providers::EmbeddingSource;
use tgrepd_symbols::{Kind, Progress, Scope};

/// Over all pages.
pub const MAX_RESULTS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    SymbolLookup,
    FileOverview,
    FeatureFlow,
    ProjectOverview,
    Comparison,
    ConfigLookup,
    DependencyMap,
    BlastRadius,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub query: String,
    pub intent: Option<Intent>,
    /// What the code might look like. Its words count for less than the query's.
    pub sketch: String,
    pub scope: Scope,
    /// The [`Hit::identity`] of those to leave out.
    pub seen: Vec<u32>,
    pub limit: usize,
    pub embeddings: Option<EmbeddingSource>,
    /// Whether the best hits are followed by their neighbours in the graph, and not by the next best.
    pub widens: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    /// As the client spells it.
    pub path: String,
    /// Or the heading of a document's section, which has no kind.
    pub symbol: Option<String>,
    pub kind: Option<Kind>,
    pub start_line: u32,
    pub end_line: u32,
    /// About 0.5 for a good match of every word, and more for a symbol's own name.
    pub score: f32,
    /// A part of the chunk, and its first line.
    pub body: String,
    pub body_line: u32,
    /// Of 24 bits. It outlasts edits to the chunk and to the rest of its file.
    pub identity: u32,
    /// How the graph leads to it, such as `called by run`.
    pub tie: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ranked {
    pub hits: Vec<Hit>,
    /// How many there are that were not seen, with these.
    pub total: usize,
    pub building: Option<Progress>,
    pub embedding: Option<Progress>,
    /// Whether embeddings had a part in it.
    pub is_hybrid: bool,
    pub notes: Vec<String>,
}
