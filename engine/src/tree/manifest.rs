//! A root's files, and which of them changed, for whoever follows it from outside.

use std::time::Duration;

use itertools::Either;
use serde::{Deserialize, Serialize};

use super::Tree;
use crate::catalog::{Catalog, Generation};
use crate::excludes::Excludes;
use crate::path::{RelPath, below};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ManifestQuery {
    /// Relative to the root. Paths in the manifest are relative to this.
    pub folder: Vec<u8>,
    pub excludes: Excludes,
    pub since: Option<Generation>,
    /// Starts after this path.
    pub after: Vec<u8>,
    pub max_entries: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub generation: Generation,
    /// Whether it lists every file, and not just the changes.
    pub is_full: bool,
    /// Each with its size, unless it is gone.
    pub entries: Vec<(Vec<u8>, Option<u64>)>,
    pub has_more: bool,
}

impl Manifest {
    /// Those that are UTF-8.
    pub fn into_paths(self) -> impl Iterator<Item = String> {
        self.entries.into_iter().filter_map(|(path, _)| String::from_utf8(path).ok())
    }
}

impl Tree {
    /// It lists every file if `since` is too long ago to tell, or from another process.
    pub fn manifest(&self, query: &ManifestQuery) -> Manifest {
        let state = self.synced();
        let (catalog, folder) = (state.catalog(), RelPath::new(&query.folder));
        let start = folder.join(&query.after);
        let changes = query.since.and_then(|since| catalog.changes_since(since));
        let paths = match &changes {
            Some(changes) => Either::Left(changes.range(&start..)),
            None => Either::Right(catalog.files_from(&start).map(|(path, _)| path)),
        };
        let within = paths.filter(|path| **path != start);
        let within = within.map_while(|path| Some((below(path.as_bytes(), &query.folder)?, path)));
        let mut entries = within
            .filter(|(relative, _)| !query.excludes.hide(relative, false))
            .map(|(relative, path)| (relative.to_vec(), catalog.file(path).map(|file| file.size)));
        Manifest {
            generation: catalog.generation(),
            is_full: changes.is_none(),
            entries: entries.by_ref().take(query.max_entries).collect(),
            has_more: entries.next().is_some(),
        }
    }

    /// The generation, once it is not `known`, or after `timeout`.
    pub fn wait_for_change(&self, known: Generation, timeout: Duration) -> Generation {
        let mut state = self.synced();
        let is_known = |state: &mut super::State| state.catalog().generation() == known;
        self.0.changed.wait_while_for(&mut state, is_known, timeout);
        state.catalog().generation()
    }

    /// Once there is a catalog, and it shows every write that has finished.
    pub(super) fn synced(&self) -> parking_lot::MutexGuard<'_, super::State> {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while(&mut state, |state| state.catalog.is_none());
        self.0.update(&mut state, Catalog::sync);
        state
    }
}
