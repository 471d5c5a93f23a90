//! Keeps the whole graphs of a few scopes, for as long as no file changes.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tgrepd_engine::{Cancel, Excludes};

use super::whole::{Source, WholeGraph};

const MAX_SCOPES: usize = 4;
/// Nodes and edges, over all scopes. The latest graph is kept whatever its size.
const MAX_ELEMENTS: usize = 3_000_000;
const CANCEL_CHECK: Duration = Duration::from_millis(50);

/// A value that one thread builds while the others wait. If that one gives up, the next takes over.
pub(super) struct BuiltOnce<T> {
    value: OnceLock<Arc<T>>,
    building: Mutex<()>,
}

impl<T> Default for BuiltOnce<T> {
    fn default() -> Self {
        BuiltOnce { value: OnceLock::new(), building: Mutex::new(()) }
    }
}

impl<T> BuiltOnce<T> {
    pub(super) fn get_or_build(
        &self,
        cancel: &Cancel,
        build: impl FnOnce() -> Option<T>,
    ) -> Option<Arc<T>> {
        while !cancel.is_cancelled() {
            let Some(_turn) = self.building.try_lock_for(CANCEL_CHECK) else { continue };
            if self.value.get().is_none() {
                let _ = self.value.set(Arc::new(build()?));
            }
            return self.value.get().cloned();
        }
        None
    }
}

struct Entry {
    version: u64,
    folder: String,
    file: Option<String>,
    excludes: Excludes,
    whole: BuiltOnce<WholeGraph>,
}

impl Entry {
    fn is_of(&self, source: &Source, version: u64) -> bool {
        self.version >= version
            && self.folder == source.scope.folder
            && self.file == source.scope.file
            && self.excludes == source.scope.excludes
    }

    fn elements(&self) -> usize {
        self.whole.value.get().map_or(0, |it| it.graph.node_count() + it.graph.edge_count())
    }
}

/// The most recently used comes first.
#[derive(Default)]
pub(crate) struct GraphCache(Mutex<Vec<Arc<Entry>>>);

impl GraphCache {
    /// It neither builds nor waits.
    pub(crate) fn ready(&self, source: &Source, version: u64) -> Option<Arc<WholeGraph>> {
        let entries = self.0.lock();
        entries.iter().find(|entry| entry.is_of(source, version))?.whole.value.get().cloned()
    }

    /// `None` if it is cancelled. The caller must not hold the project.
    pub(crate) fn get_or_build(&self, source: &Source) -> Option<Arc<WholeGraph>> {
        let whole =
            self.entry(source).whole.get_or_build(source.cancel, || WholeGraph::build(source));
        let (mut entries, mut elements) = (self.0.lock(), 0);
        let fitting = entries.iter().take_while(|entry| {
            elements += entry.elements();
            elements <= MAX_ELEMENTS
        });
        let kept = fitting.count().max(1);
        entries.truncate(kept);
        whole
    }

    fn entry(&self, source: &Source) -> Arc<Entry> {
        let version = source.project.read().version;
        let mut entries = self.0.lock();
        entries.retain(|entry| entry.version >= version);
        let entry = match entries.iter().position(|entry| entry.is_of(source, version)) {
            Some(at) => entries.remove(at),
            None => Arc::new(Entry {
                version,
                folder: source.scope.folder.clone(),
                file: source.scope.file.clone(),
                excludes: source.scope.excludes.clone(),
                whole: BuiltOnce::default(),
            }),
        };
        entries.insert(0, Arc::clone(&entry));
        entries.truncate(MAX_SCOPES);
        entry
    }
}
