//! Declarations, and the edges between them.
//!
//! Each file is parsed by itself into facts that depend on its content alone. No edge is stored:
//! a question resolves the sites that it is about, against the facts as they are then. So an edit
//! costs one parse, and no edge can go stale.

mod analyzer;
mod ask;
mod auxiliary;
mod declarations;
mod evidence;
mod extract;
mod facts;
mod graph;
mod kinds;
mod language;
mod project;
mod report;
mod resolve;
mod source;
mod store;
mod summary;
mod trigrams;
mod words;

pub use analyzer::{Analyzer, Options};
pub use ask::Neighbour;
pub use auxiliary::Auxiliary;
pub use declarations::Declaration;
pub use evidence::{Evidence, Location, Lookup, Needs, Position, Query};
pub use kinds::{EdgeKind, How, Kind};
pub use language::{is_comment, language_names, language_of};
pub use report::{Community, CommunityLabel, CommunityQuestion, KnowledgeGraph, RankedHub};
pub use report::{
    Direction, Edge, Impact, Inquiry, Overview, Progress, Question, Refusal, Report, Scope, Symbol,
};
pub use source::{read_source, says_it_is_generated};
pub use words::{is_among, words_of};
