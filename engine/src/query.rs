//! What to search for and where: plain data, with ripgrep's defaults.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Query {
    pub pattern: PatternSpec,
    pub files: FileRules,
    /// The file or folder to search, spelled as globs should see it. Results are relative to it.
    pub target: PathBuf,
    /// Leaves out the files that sort before this path.
    pub from: Vec<u8>,
    pub invert: bool,
    pub before: usize,
    pub after: usize,
    pub max_per_file: Option<u64>,
    /// Reports files that have no match too.
    pub every_file: bool,
    pub counting: Counting,
}

/// What to find out about the files that the query covers, whether they match or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Counting {
    #[default]
    None,
    /// Whether there is one.
    Any,
    All,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PatternSpec {
    /// A line matches if any of these does.
    pub alternatives: Vec<String>,
    pub literal: bool,
    pub case: Case,
    pub boundary: Option<Boundary>,
    pub multiline: bool,
    pub dot_matches_newline: bool,
    pub crlf: bool,
    pub binary: Binary,
    /// Also nominates, whole, the text that a grep may read otherwise than ripgrep does. And
    /// [`Binary::Skip`] then skips only a file whose NUL comes early.
    pub is_for_grep: bool,
    /// Takes a byte-order mark for text, and decodes nothing.
    pub keeps_byte_order_mark: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Case {
    #[default]
    Sensitive,
    Insensitive,
    /// Insensitive unless the pattern has a capital.
    Smart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Boundary {
    Word,
    Line,
}

/// What a NUL byte does to the search of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binary {
    /// It ends the search. A file named as the target is treated as in `Report`.
    #[default]
    Skip,
    /// The search goes on, but only says whether the rest matches.
    Report,
    AsText,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileRules {
    /// The folder that globs and Git's global ignore file are anchored at.
    pub base: PathBuf,
    pub globs: Vec<Glob>,
    /// Keeps globs from bringing back ignored and hidden files, which they do in ripgrep.
    pub globs_only_narrow: bool,
    pub types: Vec<String>,
    pub types_not: Vec<String>,
    pub hidden: bool,
    pub skip_git_folder: bool,
    pub ignore: IgnoreFiles,
    pub follow_links: bool,
    /// Names the links that are not followed, as [`crate::Extent::Link`].
    pub lists_links: bool,
    pub max_depth: Option<usize>,
    pub max_size: Option<u64>,
    pub excludes: crate::Excludes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Glob {
    pub text: String,
    pub ignore_case: bool,
}

/// Which ignore files count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoreFiles {
    /// `.ignore` and `.rgignore`.
    pub dot: bool,
    /// `.gitignore`, `.git/info/exclude` and Git's global file.
    pub git: bool,
    /// Those in folders above the target.
    pub parents: bool,
    /// Git's files count only inside a repository.
    pub require_git: bool,
}

impl IgnoreFiles {
    pub const NONE: IgnoreFiles =
        IgnoreFiles { dot: false, git: false, parents: false, require_git: true };

    pub(crate) fn are_all_off(self) -> bool {
        !self.dot && !self.git
    }
}

impl Default for IgnoreFiles {
    fn default() -> IgnoreFiles {
        IgnoreFiles { dot: true, git: true, parents: true, require_git: true }
    }
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum QueryError {
    #[error("{0}")]
    Pattern(String),
    #[error("the literal \"\\n\" is not allowed in a regex")]
    Newline,
    #[error("pattern contains \"\\0\" but it is impossible to match")]
    Nul,
    #[error("{0}")]
    Glob(String),
    #[error("{0}")]
    FileType(String),
}
