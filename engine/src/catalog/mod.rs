//! Which files a root has, as ripgrep would find them with `--hidden`, kept equal to the disk.

mod crawl;
mod feed;
mod spelling;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use ignore::IncrementalIgnore;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;

pub(crate) use self::crawl::Outside;
use self::crawl::{Crawler, Entry, Findings, Stamped, Watch, rule_stamp};
use self::feed::Feed;
pub use self::feed::Generation;
use self::watch::Event;
pub(crate) use self::watch::Watcher;
use crate::path::{RelPath, entries_within, under};
use crate::query::IgnoreFiles;
use crate::rules::{self, GlobalIgnore, RULE_NAMES};
use crate::stamp::{FileId, Stamp, Stat};

/// Fewer are done sooner than another thread wakes.
const STATS_PER_JOB: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(crate) struct FileState {
    pub(crate) stamp: Stamp,
    pub(crate) size: u64,
    /// When it was last seen to change.
    pub(crate) changed: Generation,
}

/// What lies at the edge of the catalog. Cheap to clone, as a snapshot.
#[derive(Clone, Default)]
pub(crate) struct Fringe {
    pub(crate) outside: Arc<BTreeMap<RelPath, Outside>>,
    /// The folders among `outside` that are not ignored.
    pub(crate) unlisted: Arc<BTreeMap<RelPath, Outside>>,
    /// Hidden entries that a `!` rule shows.
    pub(crate) kept: Arc<BTreeMap<RelPath, ()>>,
}

pub(crate) struct Catalog {
    root: PathBuf,
    root_id: Option<FileId>,
    /// Where the index is saved, if that is inside the root. Indexing it would never end.
    own_folder: Option<RelPath>,
    watcher: Arc<Watcher>,
    files: BTreeMap<RelPath, FileState>,
    folders: BTreeMap<RelPath, Watch>,
    /// The folders that raise no events, and so are listed again for each search.
    unwatched: BTreeMap<RelPath, String>,
    fringe: Fringe,
    /// Has loaded the root's rules only. Clones load those of folders as they need them.
    root_rules: Option<IncrementalIgnore>,
    /// A clone that lasts until a folder's rules may have changed.
    cached_rules: Option<IncrementalIgnore>,
    global: Arc<GlobalIgnore>,
    /// Rule files in and above the root, which each search checks by their stamps.
    rules_above: Stamped,
    distant_rules: BTreeMap<RelPath, Stamped>,
    feed: Feed,
    /// When the whole root was last listed.
    listed: Instant,
}

/// The paths to look at again.
#[derive(Default)]
struct Suspects {
    entries: BTreeSet<RelPath>,
    /// Folders whose rules may have changed, or whose events may have been lost.
    subtrees: BTreeSet<RelPath>,
}

impl Suspects {
    fn add(&mut self, path: RelPath) {
        self.note_rules(&path);
        self.entries.insert(path);
    }

    fn note_rules(&mut self, changed: &RelPath) {
        if crawl::is_rule_name(changed.name()) {
            self.subtrees.insert(changed.parent());
        }
    }
}

impl Catalog {
    pub(crate) fn new(root: &Path, own_folder: Option<RelPath>, watcher: Arc<Watcher>) -> Catalog {
        let mut catalog = Catalog {
            root: root.to_owned(),
            root_id: None,
            own_folder,
            watcher,
            files: BTreeMap::new(),
            folders: BTreeMap::new(),
            unwatched: BTreeMap::new(),
            fringe: Fringe::default(),
            root_rules: None,
            cached_rules: None,
            global: Arc::default(),
            rules_above: Vec::new(),
            distant_rules: BTreeMap::new(),
            feed: Feed::default(),
            listed: Instant::now(),
        };
        catalog.rescan();
        catalog
    }

    pub(crate) fn age(&self) -> Duration {
        self.listed.elapsed()
    }

    pub(crate) fn generation(&self) -> Generation {
        self.feed.current()
    }

    /// The files written, made or removed after `generation`, unless that is too long ago.
    pub(crate) fn changes_since(&self, generation: Generation) -> Option<BTreeSet<RelPath>> {
        self.feed.since(generation)
    }

    pub(crate) fn files(&self) -> impl ExactSizeIterator<Item = (&RelPath, &FileState)> {
        self.files.iter()
    }

    pub(crate) fn files_from(
        &self,
        start: &RelPath,
    ) -> impl Iterator<Item = (&RelPath, &FileState)> {
        self.files.range(start..)
    }

    pub(crate) fn file(&self, path: &RelPath) -> Option<&FileState> {
        self.files.get(path)
    }

    pub(crate) fn has_folder(&self, path: &RelPath) -> bool {
        self.folders.contains_key(path)
    }

    pub(crate) fn fringe(&self) -> &Fringe {
        &self.fringe
    }

    pub(crate) fn global_ignore(&self) -> &Arc<GlobalIgnore> {
        &self.global
    }

    /// How many folders are watched, and why the first one that is not cannot be.
    pub(crate) fn watches(&self) -> (usize, Option<&str>) {
        let reason = self.unwatched.values().next().map(String::as_str);
        (self.folders.len() - self.unwatched.len(), reason)
    }

    /// The barrier: afterwards the catalog shows every write that finished before the call.
    pub(crate) fn sync(&mut self) {
        let (mut suspects, now) = (Suspects::default(), SystemTime::now());
        let is_stale = |files: &Stamped| {
            files
                .iter()
                .any(|(path, old)| *old == Some(Stamp::UNSURE) || *old != rule_stamp(path, now))
        };
        let root_id = Stat::following(&self.root).ok().map(|stat| stat.id());
        if !self.watcher.catch_up() || root_id != self.root_id || is_stale(&self.rules_above) {
            suspects.subtrees.insert(RelPath::default());
        }
        let with_stale_rules = self.distant_rules.iter().filter(|(_, files)| is_stale(files));
        suspects.subtrees.extend(with_stale_rules.map(|(folder, _)| folder.clone()));
        suspects.subtrees.extend(self.unwatched.keys().cloned());
        self.take_events(suspects);
    }

    /// Applies the events so far, so that the queue does not overflow between searches.
    pub(crate) fn keep_up(&mut self) {
        self.take_events(Suspects::default());
    }

    /// Looks again at files that may have changed with no event.
    pub(crate) fn recheck(&mut self, files: BTreeSet<RelPath>) {
        self.take_events(Suspects { entries: files, subtrees: BTreeSet::new() });
    }

    /// Lists the whole root again.
    pub(crate) fn rescan(&mut self) {
        self.relist(&RelPath::default());
    }

    fn take_events(&mut self, mut suspects: Suspects) {
        let mut inexact = Vec::new();
        self.watcher.drain(|event| match event {
            Event::Changed(path) if Watcher::SPELLS_EXACTLY => suspects.add(path),
            Event::Changed(path) => inexact.push(path),
            Event::Overflow => {
                tracing::warn!("events were lost; listing the root again");
                suspects.subtrees.insert(RelPath::default());
            }
        });
        self.respell(inexact, &mut suspects);
        let now = SystemTime::now();
        for (path, rewritten) in self.stat_known_files(suspects.entries, now) {
            if let Some(state) = self.files.get_mut(&path) {
                // If the rules that admitted it have changed, its folder is listed again anyway.
                if let Some((stamp, size)) = rewritten {
                    *state = FileState { stamp, size, changed: self.feed.record(path) };
                    continue;
                }
                // An event outranks an unchanged stamp.
                state.stamp = Stamp::UNSURE;
            }
            let is_covered = path.ancestors().any(|folder| suspects.subtrees.contains(&folder));
            if path.is_root() || (!is_covered && self.update_entry(&path, now)) {
                suspects.subtrees.insert(path);
            }
        }
        let mut done: Option<RelPath> = None;
        for folder in suspects.subtrees {
            if done.as_ref().is_none_or(|done| !folder.is_within(done)) {
                self.relist(&folder);
                done = Some(folder);
            }
        }
    }

    /// Each path, with its stamp and size if it was a file and still is one.
    fn stat_known_files(
        &self,
        paths: BTreeSet<RelPath>,
        now: SystemTime,
    ) -> Vec<(RelPath, Option<(Stamp, u64)>)> {
        let (root, files) = (&self.root, &self.files);
        let stat = |path: RelPath| {
            let stat =
                files.get(&path).and_then(|_| Stat::of_path(&under(root, path.as_bytes())).ok());
            let file = stat.filter(|stat| stat.is_file());
            (path, file.map(|stat| (Stamp::settled(&stat, now), stat.len())))
        };
        Vec::from_iter(paths).into_par_iter().with_min_len(STATS_PER_JOB).map(stat).collect()
    }

    /// Looks at one entry of a listed folder. Returns true if it is a folder that needs listing.
    fn update_entry(&mut self, path: &RelPath, now: SystemTime) -> bool {
        if !self.folders.contains_key(&path.parent()) {
            return false;
        }
        let (entry, is_kept) = self.classify(path, now);
        let mut found = Findings::default();
        found.kept.extend(is_kept.then(|| (path.clone(), ())));
        match entry {
            Entry::Folder { .. } => return true,
            Entry::File { stamp, size } => found.files.push((path.clone(), (stamp, size))),
            Entry::Outside(outside) => found.outside.push((path.clone(), outside)),
            Entry::Nothing => {}
        }
        self.replace(path, found);
        false
    }

    fn classify(&mut self, path: &RelPath, now: SystemTime) -> (Entry, bool) {
        let metadata = Stat::of_path(&under(&self.root, path.as_bytes()));
        match (metadata, &self.root_rules) {
            (Ok(metadata), Some(root_rules)) => {
                let rules = self.cached_rules.get_or_insert_with(|| root_rules.clone());
                crawl::classify(path, metadata.file_type(), || Ok(metadata), rules, now)
            }
            _ => (Entry::Nothing, false),
        }
    }

    fn relist(&mut self, folder: &RelPath) {
        let now = SystemTime::now();
        let (entry, is_kept) = match folder.is_root() {
            true => (self.load_root(now), false),
            false if self.folders.contains_key(&folder.parent()) => self.classify(folder, now),
            false => return,
        };
        self.cached_rules = None;
        let rules = self.root_rules.as_ref().filter(|_| self.own_folder.as_ref() != Some(folder));
        let (Entry::Folder { device }, Some(rules)) = (entry, rules) else {
            if folder.is_root() || self.update_entry(folder, now) {
                self.replace(folder, Findings::unlisted(folder));
            }
            return;
        };
        let mut found = Crawler {
            root: &self.root,
            own_folder: self.own_folder.as_ref(),
            watcher: &self.watcher,
            rules,
        }
        .crawl(folder, device);
        if is_kept {
            found.kept.insert(0, (folder.clone(), ()));
        }
        self.replace(folder, found);
    }

    /// Notes the state of the rules that hold at the root, and then reads them.
    fn load_root(&mut self, now: SystemTime) -> Entry {
        self.listed = Instant::now();
        let metadata = Stat::of_path(&self.root).ok().filter(|stat| stat.is_dir());
        self.root_id = metadata.as_ref().map(Stat::id);
        let named =
            self.root.ancestors().flat_map(|folder| RULE_NAMES.map(|name| folder.join(name)));
        let excludes = self.root.ancestors().filter_map(rules::exclude_file);
        self.global = Arc::new(GlobalIgnore::of_this_process());
        let files = named.chain(excludes).chain(self.global.files().cloned());
        self.rules_above = files.map(|file| (file.clone(), rule_stamp(&file, now))).collect();

        if self.root.ancestors().any(|folder| rules::check_rule_files(folder).is_err()) {
            self.root_rules = None;
            return Entry::Nothing;
        }
        self.root_rules =
            rules::walker(&self.root, &self.root, IgnoreFiles::default()).build_matchers().pop();
        if let Some(rules) = &mut self.root_rules {
            rules.matched("loads the root's rules", false);
        }
        metadata.map_or(Entry::Nothing, |_| Entry::Folder {
            device: self.root_id.map_or(0, FileId::device),
        })
    }

    /// Makes `found` all that is known of `top` and what lies below it.
    fn replace(&mut self, top: &RelPath, found: Findings) {
        self.replace_files(top, found.files);
        for (folder, old) in entries_within(&self.folders, top) {
            let new = found.folders.binary_search_by(|(path, _)| path.cmp(folder));
            if let Ok(id) = old
                && !new.is_ok_and(|index| found.folders[index].1 == *old)
            {
                self.watcher.remove(*id, folder);
                self.cached_rules = None;
            }
        }
        let unwatched =
            |(folder, watch): &(RelPath, Watch)| Some((folder.clone(), watch.clone().err()?));
        replace_within(&mut self.unwatched, top, found.folders.iter().filter_map(unwatched));
        replace_within(&mut self.folders, top, found.folders);
        let below_root = found.distant_rules.into_iter().filter(|(folder, _)| !folder.is_root());
        replace_within(&mut self.distant_rules, top, below_root);
        let unlisted = found.outside.iter().filter(|(_, kind)| *kind == Outside::UnlistedFolder);
        replace_shared(&mut self.fringe.unlisted, top, unlisted.cloned().collect());
        replace_shared(&mut self.fringe.outside, top, found.outside);
        replace_shared(&mut self.fringe.kept, top, found.kept);
    }

    fn replace_files(&mut self, top: &RelPath, found: Vec<(RelPath, (Stamp, u64))>) {
        if self.folders.is_empty() && self.fringe.outside.is_empty() {
            // The first listing: nobody follows the feed yet.
            let changed = self.feed.current();
            let state = |(path, (stamp, size))| (path, FileState { stamp, size, changed });
            self.files = found.into_iter().map(state).collect();
            return;
        }
        let pairs =
            entries_within(&self.files, top).merge_join_by(found, |old, new| old.0.cmp(&new.0));
        let changes = pairs.filter_map(|pair| match pair {
            EitherOrBoth::Both((_, old), (_, (stamp, _))) if old.stamp.vouches_for(stamp) => None,
            EitherOrBoth::Both(_, (path, new)) | EitherOrBoth::Right((path, new)) => {
                Some((path, Some(new)))
            }
            EitherOrBoth::Left((path, _)) => Some((path.clone(), None)),
        });
        for (path, new) in changes.collect::<Vec<_>>() {
            let changed = self.feed.record(path.clone());
            match new {
                Some((stamp, size)) => self.files.insert(path, FileState { stamp, size, changed }),
                None => self.files.remove(&path),
            };
        }
    }
}

impl Findings {
    fn unlisted(folder: &RelPath) -> Findings {
        Findings { outside: vec![(folder.clone(), Outside::UnlistedFolder)], ..Findings::default() }
    }
}

fn replace_within<V>(
    map: &mut BTreeMap<RelPath, V>,
    top: &RelPath,
    new: impl IntoIterator<Item = (RelPath, V)>,
) {
    for path in entries_within(map, top).map(|(path, _)| path.clone()).collect::<Vec<_>>() {
        map.remove(&path);
    }
    map.extend(new);
}

/// Leaves the map alone if nothing differs, since a search may share it.
fn replace_shared<V: Clone + PartialEq>(
    map: &mut Arc<BTreeMap<RelPath, V>>,
    top: &RelPath,
    new: Vec<(RelPath, V)>,
) {
    if !entries_within(map, top).eq(new.iter().map(|(path, value)| (path, value))) {
        replace_within(Arc::make_mut(map), top, new);
    }
}
