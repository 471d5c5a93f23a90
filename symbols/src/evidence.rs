//! What a compiler is asked, and what it said.
//!
//! This crate talks to no compiler. A report lists the queries that would settle it, and the same
//! question is then put again with their answers, until a report has no more.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// As LSP counts: lines from 0, and columns in UTF-16 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Lookup {
    /// With the declaration itself.
    References,
    Definition,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Query {
    /// From the root.
    pub path: String,
    pub lookup: Lookup,
    pub position: Position,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    /// From the root, unless it is outside that.
    pub path: Option<String>,
    pub start: Position,
    pub end: Position,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// [`Needs::version`] when the first of the answers was asked for.
    pub version: u64,
    /// A compiler that cannot see a place gives no location for it.
    pub answers: BTreeMap<Query, Vec<Location>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    /// Of the sources. Answers about another version are not used.
    pub version: u64,
    pub queries: BTreeSet<Query>,
    /// Files that may hold references, for a compiler that loads only what it is shown.
    pub files: BTreeSet<String>,
    /// Whether the compiler cannot see the symbol in question at all.
    pub is_blind: bool,
}
