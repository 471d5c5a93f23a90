//! One root, with its catalog and index kept up to date.

mod background;
mod borrow;
mod gate;
mod list;
mod manifest;
mod nominate;
mod upkeep;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Condvar, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

pub use self::background::{lower_priority, return_free_memory};
pub use self::manifest::{Manifest, ManifestQuery};
use self::nominate::Snapshot;
pub use self::nominate::{Census, IndexFacts, Nomination, ScanReason};
use crate::catalog::{Catalog, Generation, Watcher};
use crate::filter::Filter;
use crate::index::{BuildProgress, Index, Plan, SavedFile, saved_index_bytes};
use crate::path::RelPath;
use crate::query::{IgnoreFiles, Query, QueryError};
use crate::search::Cancel;

/// Catching up with a saved index is quicker than a scan, so a search waits this long for it.
const CATCH_UP_WAIT: Duration = Duration::from_secs(5);

pub struct Tree(Arc<Shared>);

#[derive(Clone, Debug)]
pub struct TreeOptions {
    /// The file that the index is saved in.
    pub store: PathBuf,
    /// The stores of the repository's other work trees, to start from if `store` has no index.
    pub sibling_stores: Vec<PathBuf>,
    /// A file that large builds take turns to lock.
    pub build_queue: PathBuf,
    /// Folders beyond this many are not watched, but listed again for each search.
    pub max_watches: usize,
}

struct Shared {
    root: PathBuf,
    options: TreeOptions,
    watcher: Arc<Watcher>,
    state: Mutex<State>,
    changed: Condvar,
    progress: BuildProgress,
    closing: Cancel,
}

struct State {
    phase: Phase,
    catalog: Option<Catalog>,
    /// Always level with `catalog`.
    index: Option<Index>,
    saved: Option<SavedFile>,
    built: Option<SystemTime>,
    builds_asked: u64,
    builds_done: u64,
    build_error: Option<String>,
    save_error: Option<String>,
    /// A search after this starts a check for writes that raise no event.
    next_audit: Instant,
    is_audit_due: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Listing the files, with a saved index to check against them.
    CatchingUp,
    Listing,
    Building,
    Ready,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TreeStatus {
    /// Bytes done and bytes in all, while the index is not ready.
    pub building: Option<(u64, u64)>,
    pub files: u64,
    pub text_bytes: u64,
    /// Without a base that is shared with the root that built it.
    pub index_bytes: u64,
    /// Changed files that are read for every search until they are indexed.
    pub pending_files: u64,
    pub built: Option<SystemTime>,
    pub watched_folders: u64,
    /// Why there is no index.
    pub build_error: Option<String>,
    /// Why searches are slower than they could be, or the index will not outlast the process.
    pub trouble: Vec<String>,
}

impl Tree {
    /// Returns at once. Searches scan until the index has been loaded, or built.
    pub fn open(root: PathBuf, options: TreeOptions) -> Tree {
        let is_saved = options.store.exists();
        let state = State {
            phase: if is_saved { Phase::CatchingUp } else { Phase::Listing },
            catalog: None,
            index: None,
            saved: None,
            built: None,
            builds_asked: 0,
            builds_done: 0,
            build_error: None,
            save_error: None,
            next_audit: Instant::now() + upkeep::MIN_AUDIT_INTERVAL,
            is_audit_due: false,
        };
        let shared = Arc::new(Shared {
            watcher: Arc::new(Watcher::new(&root, options.max_watches)),
            root,
            options,
            state: Mutex::new(state),
            changed: Condvar::new(),
            progress: BuildProgress::default(),
            closing: Cancel::default(),
        });
        let background = Arc::clone(&shared);
        thread::spawn(move || background.run_upkeep());
        Tree(shared)
    }

    /// Where the query must look, given every write that finished before this call.
    /// `folder` is the query's target, relative to the root. The whole root is listed again
    /// first if that was last done more than `max_age` ago.
    pub fn nominate(
        &self,
        query: &Query,
        folder: &RelPath,
        max_age: Duration,
    ) -> Result<Nomination, QueryError> {
        let (plan, filter) = (Arc::new(Plan::new(query)?), Filter::new(query)?);
        let needs_other_files = query.files.follow_links
            || !(query.files.ignore == IgnoreFiles::default() || query.files.ignore.are_all_off());
        let snapshot = if needs_other_files {
            Err(ScanReason::UnindexedFiles)
        } else {
            self.snapshot(folder, max_age)
        };
        Ok(snapshot.map_or_else(Nomination::scan, |snapshot| {
            snapshot.nominate(query, &plan, filter, folder)
        }))
    }

    fn snapshot(&self, folder: &RelPath, max_age: Duration) -> Result<Snapshot, ScanReason> {
        let shared = &self.0;
        let mut state = shared.state.lock();
        shared.changed.wait_while_for(
            &mut state,
            |state| state.phase == Phase::CatchingUp,
            CATCH_UP_WAIT,
        );
        state.index.as_ref().ok_or(ScanReason::NoIndex)?;
        if state.catalog().age() > max_age {
            shared.update(&mut state, Catalog::rescan);
        }
        shared.update(&mut state, Catalog::sync);
        if !state.is_audit_due && Instant::now() > state.next_audit {
            state.is_audit_due = true;
            shared.changed.notify_all();
        }
        let catalog = Some(state.catalog())
            .filter(|catalog| catalog.has_folder(folder))
            .ok_or(ScanReason::UnindexedFiles)?;
        Ok(Snapshot {
            index: state.index.clone().ok_or(ScanReason::NoIndex)?,
            fringe: catalog.fringe().clone(),
            global_ignore: Arc::clone(catalog.global_ignore()),
        })
    }

    /// The catalog's generation now, and the files written, made or removed after `since`.
    /// There is no list if that is too long ago to tell.
    pub fn changes_since(&self, since: Generation) -> (Generation, Option<BTreeSet<RelPath>>) {
        let state = self.synced();
        (state.catalog().generation(), state.catalog().changes_since(since))
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// The catalog's generation now, and in path order the files of at most `max_size` that have
    /// not changed after `since` and are plain: UTF-8, with no mark, NUL or very long line.
    /// `None` until there is an index to tell.
    pub fn plain_files(
        &self,
        since: Generation,
        max_size: u64,
    ) -> Option<(Generation, Vec<RelPath>)> {
        let mut state = self.0.state.lock();
        self.0.update(&mut state, Catalog::sync);
        let (index, catalog) = (state.index.as_ref()?, state.catalog());
        let is_unchanged =
            |path: &RelPath| catalog.file(path).is_some_and(|file| file.changed <= since);
        let files =
            index.plain_files().filter(|(path, size)| *size <= max_size && is_unchanged(path));
        Some((catalog.generation(), files.map(|(path, _)| path).collect()))
    }

    /// Lists and reads every file again. The old index answers in the meantime.
    pub fn rebuild(&self) {
        let mut state = self.0.state.lock();
        // A first build that is yet to end already does all that a rebuild would.
        let is_starting =
            |state: &mut State| matches!(state.phase, Phase::CatchingUp | Phase::Listing);
        self.0.changed.wait_while(&mut state, is_starting);
        if state.index.is_some() || state.phase == Phase::Ready {
            state.builds_asked += 1;
            state.phase = Phase::Building;
            self.0.changed.notify_all();
        }
    }

    /// The status once the index is ready, or after `timeout`.
    pub fn wait_until_ready(&self, timeout: Duration) -> TreeStatus {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while_for(&mut state, |state| state.phase != Phase::Ready, timeout);
        self.describe(state)
    }

    pub fn status(&self) -> TreeStatus {
        self.describe(self.0.state.lock())
    }

    fn describe(&self, mut state: MutexGuard<State>) -> TreeStatus {
        self.0.update(&mut state, Catalog::keep_up);
        let (watched, unwatched) = state.catalog.as_ref().map_or((0, None), Catalog::watches);
        let unwatched =
            unwatched.map(|why| format!("each search checks the disk first, because {why}"));
        let unsaved =
            state.save_error.as_ref().map(|why| format!("the index could not be saved: {why}"));
        let index = state.index.as_ref();
        let base_bytes = |index: &Index| match state.saved {
            Some(_) => saved_index_bytes(&self.0.options.store, &self.0.root),
            None => index.base().size(),
        };
        TreeStatus {
            building: (state.phase != Phase::Ready).then(|| self.0.progress.get()),
            files: state.catalog.as_ref().map_or(0, |catalog| catalog.files().len() as u64),
            text_bytes: index.map_or(0, Index::text_bytes),
            index_bytes: index.map_or(0, |index| base_bytes(index) + index.overlay_size()),
            pending_files: index.map_or(0, |index| index.pending_files().len() as u64),
            built: state.built,
            watched_folders: watched as u64,
            build_error: state.build_error.clone(),
            trouble: unwatched.into_iter().chain(unsaved).collect(),
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let _state = self.0.state.lock();
        self.0.closing.cancel();
        self.0.changed.notify_all();
    }
}

impl Shared {
    /// Changes the catalog, if there is one yet, and brings the index level with it.
    fn update(&self, state: &mut State, change: impl FnOnce(&mut Catalog)) {
        let Some(catalog) = &mut state.catalog else { return };
        let before = catalog.generation();
        change(catalog);
        if state.saved.take_if(|saved| !saved.is_untouched()).is_some() {
            tracing::warn!("the saved index was changed from outside; rebuilding it");
            (state.index, state.phase) = (None, Phase::Building);
            self.changed.notify_all();
        }
        let has_index_moved = state.index.as_mut().is_some_and(|index| index.follow(catalog));
        if has_index_moved || catalog.generation() != before {
            self.changed.notify_all();
        }
    }
}

impl State {
    fn catalog(&self) -> &Catalog {
        self.catalog.as_ref().expect("the catalog is listed before anything uses it")
    }
}
