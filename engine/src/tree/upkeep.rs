//! The background work on a root: loading, building and merging the index.
//!
//! None of it is needed for right answers, only for fast ones, so it holds the lock only to take
//! a list of files and to put a result in place.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::{Phase, Shared, State, background};
use crate::catalog::{Catalog, Generation};
use crate::index::{Build, BuildProgress, Index, Layer, SavedFile, Segment, Upkeep};
use crate::path::{RelPath, under};
use crate::real_path::real_path;
use crate::stamp::{Stamp, Stat};

/// Lets a burst of changes finish before it is indexed.
const SETTLE: Duration = Duration::from_millis(60);
/// Upkeep rests this many times as long as it worked, so a tree that never stops changing takes
/// only a small share of the machine.
const REST_FACTOR: u32 = 8;
/// Audits take no more than one part in this many of the time during which a root is searched.
const AUDIT_FACTOR: u32 = 100;
pub(super) const MIN_AUDIT_INTERVAL: Duration = Duration::from_secs(1);
/// A restart reads fewer files again sooner than all stamps are saved.
const MIN_SAVED_REVIVALS: usize = 100;
const RETRY: Duration = Duration::from_secs(5);
/// How long events are left to gather between searches.
const EVENT_PAUSE: Duration = Duration::from_millis(10);
const EVENT_WAIT: Duration = Duration::from_secs(30);

impl Shared {
    pub(super) fn run_upkeep(self: Arc<Self>) {
        let unverified = self.start();
        let shared = Arc::clone(&self);
        thread::spawn(move || shared.follow_events());
        if self.state.lock().index.is_none() {
            self.borrow_base(unverified);
        }
        background::return_free_memory();
        let mut rest = SETTLE;
        while let Some(task) = self.next_task(rest) {
            let started = Instant::now();
            let result = match task {
                Task::Rebuild => self.build_base(),
                Task::Tidy => self.tidy(),
                Task::Audit => {
                    self.audit();
                    let mut state = self.state.lock();
                    state.next_audit =
                        Instant::now() + MIN_AUDIT_INTERVAL.max(started.elapsed() * AUDIT_FACTOR);
                    state.is_audit_due = false;
                    continue;
                }
            };
            background::return_free_memory();
            rest = match result {
                Ok(()) => SETTLE.max(started.elapsed() * REST_FACTOR),
                Err(error) => {
                    tracing::warn!(%error, "indexing failed");
                    RETRY
                }
            };
        }
    }

    /// Catches up with what changed while no process was watching. Returns a saved base for
    /// which this root has no stamps.
    fn start(&self) -> Option<(Segment, SavedFile)> {
        let (saved, catalog) = thread::scope(|scope| {
            let saved = scope.spawn(|| SavedFile::load(&self.options.store));
            let own_folder = self.options.store.parent().and_then(|folder| real_path(folder).ok());
            let own_folder = own_folder
                .and_then(|own| Some(RelPath::from_path(own.strip_prefix(&self.root).ok()?)));
            let catalog = Catalog::new(&self.root, own_folder, Arc::clone(&self.watcher));
            (saved.join().ok(), catalog)
        });
        let (mut state, mut unverified) = (self.state.lock(), None);
        match saved {
            Some(Ok((segment, file))) => {
                match Layer::restore(segment, &self.options.store, &self.root) {
                    Ok(base) => {
                        state.index = Some(Index::new(base, &catalog, None));
                        state.built = Some(file.written);
                        state.saved = Some(file);
                    }
                    Err(segment) => unverified = Some((*segment, file)),
                }
            }
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!(%error, "the saved index is unusable; rebuilding it");
            }
            _ => {}
        }
        state.catalog = Some(catalog);
        state.phase = if state.index.is_some() { Phase::Ready } else { Phase::Building };
        self.changed.notify_all();
        unverified
    }

    fn follow_events(&self) {
        while !self.closing.is_cancelled() {
            self.watcher.wait(EVENT_WAIT);
            self.update(&mut self.state.lock(), Catalog::keep_up);
            thread::sleep(EVENT_PAUSE);
        }
    }

    /// Waits until there is work. Work that nobody is waiting for waits for `rest` as well.
    fn next_task(&self, rest: Duration) -> Option<Task> {
        let mut state = self.state.lock();
        let rested = Instant::now() + rest;
        loop {
            if self.closing.is_cancelled() {
                return None;
            }
            if state.phase == Phase::Building {
                return Some(Task::Rebuild);
            }
            let task = match &state.index {
                None => Some(Task::Rebuild),
                Some(index) if index.upkeep().is_some() => Some(Task::Tidy),
                Some(_) => state.is_audit_due.then_some(Task::Audit),
            };
            if task.is_none() {
                self.changed.wait(&mut state);
                continue;
            }
            let due = rested.max(Instant::now() + SETTLE);
            let is_unhurried =
                |state: &mut State| state.phase != Phase::Building && !self.closing.is_cancelled();
            if self.changed.wait_while_until(&mut state, is_unhurried, due).timed_out() {
                return task;
            }
        }
    }

    fn build_base(&self) -> io::Result<()> {
        let (files, read_after, ticket) = {
            let mut state = self.state.lock();
            if state.builds_asked > state.builds_done {
                self.update(&mut state, Catalog::rescan);
            }
            let catalog = state.catalog();
            let files: Vec<_> =
                catalog.files().map(|(path, file)| (path.clone(), file.size)).collect();
            (files, catalog.generation(), state.builds_asked)
        };
        let started = Instant::now();
        let build = Build {
            root: &self.root,
            files: &files,
            progress: &self.progress,
            cancel: &self.closing,
        };
        let text_bytes = files.iter().map(|(_, size)| size).sum();
        self.progress.start(text_bytes);
        let (built, save_error) = background::run(
            Some(&self.options.build_queue),
            text_bytes,
            || match SavedFile::build(&self.options.store, &build) {
                Ok((segment, file)) => (Ok((segment, Some(file))), None),
                Err(error) => (build.in_memory().map(|segment| (segment, None)), Some(error)),
            },
        );
        tracing::info!(
            files = files.len(),
            ms = started.elapsed().as_millis(),
            ok = built.is_ok(),
            "built the index"
        );

        let mut state = self.state.lock();
        state.save_error = save_error.map(|error| error.to_string());
        state.build_error = built.as_ref().err().map(io::Error::to_string);
        state.builds_done = ticket;
        state.phase = if state.builds_asked > ticket { Phase::Building } else { Phase::Ready };
        self.changed.notify_all();
        let (segment, file) = built?;
        state.index = Some(Index::new(Layer::as_built(segment), state.catalog(), Some(read_after)));
        (state.saved, state.built) = (file, Some(SystemTime::now()));
        drop(state);
        SavedFile::remove_retired(&self.options.store);
        Ok(())
    }

    /// Indexes the pending files.
    pub(super) fn tidy(&self) -> io::Result<()> {
        self.revive_unchanged()?;
        let Some((index, read_after)) = self.snapshot() else { return Ok(()) };
        match index.upkeep() {
            None => Ok(()),
            Some(Upkeep::Overlay) if !index.has_outgrown_base() => {
                let files: Vec<_> = index.unbased_files().collect();
                let progress = &BuildProgress::default();
                let build =
                    Build { root: &self.root, files: &files, progress, cancel: &self.closing };
                self.install_overlay(background::run(None, 0, || build.in_memory())?, read_after);
                Ok(())
            }
            Some(_) => self.build_base(),
        }
    }

    fn install_overlay(&self, segment: Segment, read_after: Generation) {
        if let State { index: Some(index), catalog: Some(catalog), .. } = &mut *self.state.lock() {
            index.set_overlay(segment, catalog, read_after);
        }
    }

    /// A file that was only touched, or that a branch switch put back, needs no indexing.
    fn revive_unchanged(&self) -> io::Result<()> {
        let Some((index, read_after)) = self.snapshot() else { return Ok(()) };
        let recognize = || index.unchanged_pending_files(&self.root, &self.closing);
        let unchanged = background::run(None, 0, recognize)?;
        let is_worth_saving = unchanged.len() >= MIN_SAVED_REVIVALS;
        drop(index);
        if let State { index: Some(index), catalog: Some(catalog), .. } = &mut *self.state.lock() {
            for (stamp, path) in unchanged {
                if catalog.file(&path).is_some_and(|file| file.changed <= read_after) {
                    index.revive(&path, stamp);
                }
            }
        }
        if is_worth_saving {
            self.save_stamps();
        }
        Ok(())
    }

    pub(super) fn save_stamps(&self) {
        let base = {
            let state = self.state.lock();
            state.saved.as_ref().and(state.index.as_ref()).map(|index| index.base().clone())
        };
        if let Some(Err(error)) = base.map(|base| base.save_stamps(&self.options.store, &self.root))
        {
            tracing::warn!(%error, "the stamps could not be saved, so a restart will read the files");
        }
    }

    fn snapshot(&self) -> Option<(Index, Generation)> {
        let state = self.state.lock();
        Some((state.index.clone()?, state.catalog().generation()))
    }

    /// Finds writes that raise no event: through a mapping, or through a hard link elsewhere.
    fn audit(&self) {
        const SLICE: usize = 2000;
        let mut start = RelPath::default();
        while !self.closing.is_cancelled() {
            let known: Vec<(RelPath, Stamp)> = {
                let state = self.state.lock();
                let files = state.catalog().files_from(&start).take(SLICE);
                files.map(|(path, file)| (path.clone(), file.stamp)).collect()
            };
            let has_changed = |(path, stamp): &&(RelPath, Stamp)| {
                let now = Stat::of_path(&under(&self.root, path.as_bytes()));
                !now.is_ok_and(|metadata| stamp.vouches_for(Stamp::of(&metadata)))
            };
            let changed: BTreeSet<_> =
                known.iter().filter(has_changed).map(|(path, _)| path.clone()).collect();
            self.update(&mut self.state.lock(), |catalog| catalog.recheck(changed));
            match known.get(SLICE - 1) {
                Some((last, _)) => start = last.clone(),
                None => return,
            }
        }
    }
}

enum Task {
    Rebuild,
    Tidy,
    Audit,
}
