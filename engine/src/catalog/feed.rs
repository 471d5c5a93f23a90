//! The recent changes to a catalog, for whatever follows it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use crate::path::RelPath;

/// How many changed paths are remembered.
const CAPACITY: usize = 50_000;

/// Rises with each change to a catalog's files. It follows the clock, in microseconds, so one from
/// an earlier process is simply too old.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Generation(pub u64);

impl Generation {
    pub fn now() -> Generation {
        Generation(UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64)
    }
}

/// Keeps only the last change of each path, so editing the same files takes no more memory.
pub(super) struct Feed {
    by_generation: BTreeMap<Generation, RelPath>,
    by_path: HashMap<RelPath, Generation>,
    current: Generation,
    /// The latest change that is no longer remembered.
    forgotten: Generation,
}

impl Default for Feed {
    fn default() -> Feed {
        let start = Generation::now();
        Feed {
            by_generation: BTreeMap::new(),
            by_path: HashMap::new(),
            current: start,
            forgotten: start,
        }
    }
}

impl Feed {
    pub(super) fn current(&self) -> Generation {
        self.current
    }

    pub(super) fn record(&mut self, path: RelPath) -> Generation {
        self.current = Generation(self.current.0 + 1).max(Generation::now());
        if let Some(earlier) = self.by_path.insert(path.clone(), self.current) {
            self.by_generation.remove(&earlier);
        }
        self.by_generation.insert(self.current, path);
        if self.by_generation.len() > CAPACITY
            && let Some((generation, oldest)) = self.by_generation.pop_first()
        {
            self.by_path.remove(&oldest);
            self.forgotten = generation;
        }
        self.current
    }

    pub(super) fn since(&self, generation: Generation) -> Option<BTreeSet<RelPath>> {
        let later = self.by_generation.range((Bound::Excluded(generation), Bound::Unbounded));
        let is_known = (self.forgotten..=self.current.max(Generation::now())).contains(&generation);
        is_known.then(|| later.map(|(_, path)| path.clone()).collect())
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
        for _ in 0..2 * CAPACITY {
            feed.record(RelPath::new(b"b"));
        }
        assert_eq!(feed.since(start).map(|paths| paths.len()), Some(2));
        assert_eq!(feed.since(first), Some([RelPath::new(b"b")].into()));
        for number in 1..CAPACITY {
            feed.record(RelPath::new(number.to_string().as_bytes()));
        }
        assert_eq!(feed.since(first).map(|paths| paths.len()), Some(CAPACITY));
        assert_eq!(feed.since(start), None);
    }
}
