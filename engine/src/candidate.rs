//! What a nominator hands to the matcher.

use serde::{Deserialize, Serialize};

use crate::stamp::Stamp;

/// A file or folder that may hold a match.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    /// Relative to the query's target, and empty for the target itself.
    #[serde(with = "serde_bytes")]
    pub path: Vec<u8>,
    pub extent: Extent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Extent {
    /// Whatever a walk from here finds.
    Walk,
    /// Whatever a walk of the target finds, from here on.
    Rest,
    /// A symbolic link, which is not read.
    Link,
    /// A file that is known to hold no match.
    Nothing,
    /// The whole file. Its size is a hint for sharing out the work.
    File { size: u64 },
    /// Only these parts, provided that the file still has this stamp.
    Parts { stamp: Stamp, parts: Vec<Part> },
}

/// A run of whole lines.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    pub(crate) offset: u32,
    pub(crate) len: u32,
    pub(crate) lines_before: u32,
}

impl Candidate {
    /// Nominates the whole target, which makes the search a scan.
    pub fn everything() -> Candidate {
        Candidate { path: Vec::new(), extent: Extent::Walk }
    }

    /// Roughly how many bytes the matcher will read.
    pub(crate) fn size(&self) -> u64 {
        match &self.extent {
            Extent::Walk | Extent::Rest | Extent::Link | Extent::Nothing => 0,
            Extent::File { size } => *size,
            Extent::Parts { parts, .. } => parts.iter().map(|part| u64::from(part.len)).sum(),
        }
    }
}
