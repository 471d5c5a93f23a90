//! Questions and their answers, as plain data.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_engine::Excludes;

use crate::evidence::{Evidence, Needs};
use crate::kinds::{EdgeKind, How, Kind};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inquiry {
    pub question: Question,
    pub scope: Scope,
    /// The rows wanted.
    pub offset: usize,
    pub limit: usize,
    /// Present if a compiler can be asked.
    pub evidence: Option<Evidence>,
}

/// What the client may see. Nothing outside it is counted, ranked or named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// From the root: empty, or ending in a slash.
    pub folder: String,
    /// How the client spells that folder, in the same form.
    pub shown: String,
    pub excludes: Excludes,
    /// Only this file of the folder, given from the root.
    pub file: Option<String>,
}

impl Scope {
    pub fn holds(&self, path: &str) -> bool {
        path.strip_prefix(&self.folder)
            .is_some_and(|rest| !self.excludes.hide(rest.as_bytes(), false))
            && self.file.as_ref().is_none_or(|file| file == path)
    }

    pub fn show(&self, path: &str) -> String {
        format!("{}{}", self.shown, path.strip_prefix(&self.folder).unwrap_or(path))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Overview {
        include_generated: bool,
    },
    Search {
        query: String,
        kind: Option<Kind>,
        path_contains: Option<String>,
    },
    /// The path is from the root.
    Outline {
        file: String,
    },
    /// Its source, and the edges that touch it.
    Describe {
        symbol: String,
    },
    Edges {
        symbol: String,
        direction: Direction,
        kinds: Vec<EdgeKind>,
        depth: u32,
    },
    BlastRadius {
        symbol: String,
        depth: u32,
    },
    Communities(CommunityQuestion),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Incoming,
    Outgoing,
    Both,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Refusal {
    NoSuchSymbol {
        name: String,
        /// Those whose names come closest.
        close: Vec<Symbol>,
        /// Which files may have hidden it from the parser.
        doubt: Option<String>,
    },
    UnknownLanguage,
    /// The scope is too large for a whole graph, which takes at most so many of each.
    TooLarge {
        files: usize,
        symbols: usize,
    },
}

/// Files parsed, and files in all.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

/// A question fills the parts that it is about.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// What `symbol` may mean, and how many those are if not all are listed.
    pub subjects: Vec<Symbol>,
    pub subject_count: usize,
    /// If not, they are too many, and are only listed.
    pub is_about_all: bool,
    pub symbols: Vec<Symbol>,
    pub edges: Vec<Edge>,
    pub impacts: Vec<Impact>,
    /// Of the rows, over all pages.
    pub total: usize,
    /// Whether the counting stopped early, past this page, so that there may be more.
    pub is_total_cut: bool,
    /// Some of the sites that may or may not belong to the answer, and how many there are.
    pub ambiguous: Vec<Edge>,
    pub ambiguous_count: usize,
    /// The number of its first line, and the text.
    pub source: Option<(u32, String)>,
    pub overview: Option<Overview>,
    pub knowledge_graph: Option<KnowledgeGraph>,
    pub notes: Vec<String>,
    pub building: Option<Progress>,
    pub needs: Needs,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Symbol {
    pub id: String,
    pub name: String,
    pub qualified_name: String,
    #[schemars(with = "String")]
    pub kind: Kind,
    pub language: String,
    pub path: String,
    /// Of its name.
    pub line: u32,
    pub start_line: u32,
    pub end_line: u32,
    pub signature: String,
    /// How many declarations enclose it.
    pub depth: u32,
}

/// All the sites of one kind from one symbol to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    pub source: Symbol,
    pub target: Symbol,
    pub kind: EdgeKind,
    pub how: How,
    /// Where the sites are, and the first few of their lines.
    pub path: String,
    pub lines: Vec<u32>,
    pub count: usize,
    /// Steps from the subject.
    pub depth: u32,
    /// If it is ambiguous, some of what else it may lead to.
    pub rivals: Vec<Symbol>,
}

/// A file that a change to a symbol may affect.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Impact {
    pub path: String,
    #[schemars(with = "Vec<String>")]
    pub kinds: Vec<EdgeKind>,
    /// The first few that use it.
    pub symbols: Vec<String>,
    pub line: u32,
    pub count: usize,
    pub depth: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub files: usize,
    pub symbols: usize,
    pub generated_files_left_out: usize,
    /// Files by language and by top folder; symbols and edges by kind.
    pub languages: BTreeMap<String, usize>,
    pub folders: BTreeMap<String, usize>,
    pub kinds: BTreeMap<String, usize>,
    pub edge_kinds: BTreeMap<String, usize>,
    /// Whether edges and degrees are worked out from a sample of the files.
    pub is_estimated: bool,
    pub top_files: Vec<TopFile>,
    pub hubs: Vec<Hub>,
    /// Some of the files that were not parsed in full, and how many there are.
    pub problems: Vec<FileProblem>,
    pub problem_count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TopFile {
    pub path: String,
    pub symbols: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hub {
    pub symbol: Symbol,
    /// How many symbols call, construct or derive from it.
    pub degree: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileProblem {
    pub path: String,
    pub problem: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommunityQuestion {
    /// Which communities to list: those of at least this size, and at most so many.
    pub min_size: usize,
    pub most: usize,
    /// Ids, whose communities are wanted.
    pub symbols: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnowledgeGraph {
    pub node_count: usize,
    pub edge_count: usize,
    /// Listed or not, singletons too.
    pub community_count: usize,
    pub singleton_count: usize,
    pub communities: Vec<Community>,
    pub hubs: Vec<RankedHub>,
    /// For each id that was asked about. Null if no symbol here has it.
    pub membership: BTreeMap<String, Option<CommunityLabel>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Community {
    /// From 1, by size.
    pub id: u32,
    pub name: String,
    pub size: usize,
    /// It is nearly all tests, examples or generated code.
    pub is_auxiliary: bool,
    pub file_count: usize,
    pub main_files: Vec<String>,
    pub top_symbols: Vec<Symbol>,
    pub words: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CommunityLabel {
    pub id: u32,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RankedHub {
    pub symbol: Symbol,
    /// The edges into it, containment aside.
    pub degree: u32,
    /// PageRank, where the mean is 1.
    pub rank: f64,
    pub community: u32,
}
