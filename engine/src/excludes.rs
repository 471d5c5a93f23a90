//! Paths that a user has taken out of a repository's results.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

/// Each part hides the paths that hold it. A path is written from the repository's root, with a
/// slash first, and for a folder last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excludes {
    /// The target's own path, written that way.
    prefix: Vec<u8>,
    parts: Vec<String>,
}

impl Excludes {
    /// For a search of `folder`. Whoever names an excluded folder wants it searched.
    pub fn below(folder: &[u8], parts: &[String]) -> Excludes {
        let prefix = [&b"/"[..], folder, if folder.is_empty() { b"" } else { b"/" }].concat();
        let parts = parts.iter().filter(|part| !prefix.contains_str(part)).cloned().collect();
        Excludes { prefix, parts }
    }

    pub fn parts(&self) -> &[String] {
        &self.parts
    }

    /// `path` is relative to the target.
    #[inline]
    pub fn hide(&self, path: &[u8], is_folder: bool) -> bool {
        if self.parts.is_empty() {
            return false;
        }
        let whole = [&self.prefix[..], path, if is_folder { b"/" } else { b"" }].concat();
        self.parts.iter().any(|part| whole.contains_str(part))
    }
}
