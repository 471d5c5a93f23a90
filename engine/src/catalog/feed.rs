//! The recent changes to a catalog, for whatever follows it.

use std::collections::{BTreeSet, VecDeque};

use crate::path::RelPath;

/// How many changes are remembered.
const CAPACITY: usize = 50_000;

/// Counts the changes to a catalog's files. It means nothing to another process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Generation(u64);

#[derive(Default)]
pub(super) struct Feed {
    /// The last of these made `current`.
    recent: VecDeque<RelPath>,
    current: Generation,
}

impl Feed {
    pub(super) fn current(&self) -> Generation {
        self.current
    }

    pub(super) fn record(&mut self, path: RelPath) -> Generation {
        if self.recent.len() == CAPACITY {
            self.recent.pop_front();
        }
        self.recent.push_back(path);
        self.current.0 += 1;
        self.current
    }

    pub(super) fn since(&self, generation: Generation) -> Option<BTreeSet<RelPath>> {
        let count = self.current.0.checked_sub(generation.0)?;
        let start = self.recent.len().checked_sub(count as usize)?;
        Some(self.recent.range(start..).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_changes_until_they_are_forgotten() {
        let mut feed = Feed::default();
        let start = feed.current();
        let first = feed.record(RelPath::new(b"a"));
        feed.record(RelPath::new(b"b"));
        assert_eq!(feed.since(first), Some([RelPath::new(b"b")].into()));
        for _ in 1..CAPACITY {
            feed.record(RelPath::new(b"c"));
        }
        assert_eq!(feed.since(first).map(|paths| paths.len()), Some(2));
        assert_eq!(feed.since(start), None);
    }
}
