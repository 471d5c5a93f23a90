//! Lists a folder and all below it, on all cores, watching each folder before it is read.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::IncrementalIgnore;
use parking_lot::Mutex;

use super::watch::{WatchId, Watcher};
use crate::filter::may_be_hidden;
use crate::folder;
use crate::path::{RelPath, slashed, under};
use crate::rules::{self, RULE_NAMES};
use crate::stamp::{Stamp, Stat};

/// What the catalog makes of one entry of a folder.
pub(super) enum Entry {
    File {
        stamp: Stamp,
        size: u64,
    },
    Folder {
        device: u64,
    },
    Outside(Outside),
    /// A device or a pipe, or nothing at all.
    Nothing,
}

/// An entry that is not indexed, but that some searches reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outside {
    IgnoredFile,
    IgnoredFolder,
    Link,
    /// Git's own folder, ours, or one that could not be listed. A search that wants it walks it.
    UnlistedFolder,
}

/// Whether a folder's changes are reported, and if not, why.
pub(super) type Watch = Result<WatchId, String>;

/// Files of rules, each with its [`rule_stamp`].
pub(super) type Stamped = Vec<(PathBuf, Option<Stamp>)>;

#[derive(Default)]
pub(super) struct Findings {
    pub(super) files: Vec<(RelPath, (Stamp, u64))>,
    pub(super) folders: Vec<(RelPath, Watch)>,
    pub(super) outside: Vec<(RelPath, Outside)>,
    /// Hidden entries that a `!` rule shows.
    pub(super) kept: Vec<(RelPath, ())>,
    /// Files that hold rules for a folder, but whose changes raise no event in it.
    pub(super) distant_rules: Vec<(RelPath, Stamped)>,
}

/// Classifies the entry at `path`, and says whether a `!` rule shows it though it is hidden.
pub(super) fn classify(
    path: &RelPath,
    kind: fs::FileType,
    metadata: impl FnOnce() -> io::Result<Stat>,
    rules: &mut IncrementalIgnore,
    now: SystemTime,
) -> (Entry, bool) {
    if !kind.is_file() && !kind.is_dir() {
        return (
            if kind.is_symlink() { Entry::Outside(Outside::Link) } else { Entry::Nothing },
            false,
        );
    }
    let verdict = rules.matched(path.to_path(), kind.is_dir());
    let entry = match (verdict.is_ignore(), kind.is_dir()) {
        (true, true) => Entry::Outside(Outside::IgnoredFolder),
        (true, false) => Entry::Outside(Outside::IgnoredFile),
        (false, true) if path.name() == b".git" => Entry::Outside(Outside::UnlistedFolder),
        (false, is_folder) => match metadata() {
            Ok(metadata) if is_folder => Entry::Folder { device: metadata.id().device() },
            Ok(metadata) => {
                Entry::File { stamp: Stamp::settled(&metadata, now), size: metadata.len() }
            }
            Err(error) if folder::is_gone(&error) => Entry::Nothing,
            Err(_) if is_folder => Entry::Outside(Outside::UnlistedFolder),
            Err(_) => Entry::File { stamp: Stamp::UNSURE, size: 0 },
        },
    };
    (entry, verdict.is_whitelist() && may_be_hidden(path.name()))
}

/// The stamp of a file of rules, or `None` if there is none. For `.git`, only being there counts.
pub(super) fn rule_stamp(path: &Path, now: SystemTime) -> Option<Stamp> {
    let metadata = Stat::following(path).ok()?;
    Some(if metadata.is_dir() { Stamp::FOLDER } else { Stamp::settled(&metadata, now) })
}

pub(super) struct Crawler<'a> {
    pub(super) root: &'a Path,
    pub(super) own_folder: Option<&'a RelPath>,
    pub(super) watcher: &'a Watcher,
    /// Has loaded no rules from below the root.
    pub(super) rules: &'a IncrementalIgnore,
}

struct Shared {
    idle_rules: Mutex<Vec<IncrementalIgnore>>,
    findings: Mutex<Findings>,
}

/// The device that a folder's parent is on, and whether its file system raises events.
type Mount = Option<(u64, bool)>;

impl Crawler<'_> {
    /// Each list of the result is in path order.
    pub(super) fn crawl(&self, folder: &RelPath, device: u64) -> Findings {
        let shared = Shared { idle_rules: Mutex::default(), findings: Mutex::default() };
        rayon::in_place_scope(|scope| self.visit(folder.clone(), device, None, &shared, scope));
        let mut found = shared.findings.into_inner();
        sort(&mut found.files);
        sort(&mut found.folders);
        sort(&mut found.outside);
        sort(&mut found.kept);
        sort(&mut found.distant_rules);
        found
    }

    fn visit<'s>(
        &'s self,
        folder: RelPath,
        device: u64,
        parent: Mount,
        shared: &'s Shared,
        scope: &rayon::Scope<'s>,
    ) {
        let path = under(self.root, folder.as_bytes());
        let is_heard = match parent {
            Some((parent_device, is_heard)) if parent_device == device => is_heard,
            _ => self.watcher.hears(&path),
        };
        let watch = match is_heard {
            true => self.watcher.add(&path, &folder),
            false => Err("its file system does not report every change".into()),
        };
        let listing = fs::read_dir(&path).and_then(|entries| {
            let named =
                |entry: fs::DirEntry| (folder.join(&slashed(entry.file_name().as_ref())), entry);
            entries.map(|entry| entry.map(named)).collect::<io::Result<Vec<_>>>()
        });
        let has_odd_rules = |(path, entry): &(RelPath, fs::DirEntry)| {
            is_rule_name(path.name())
                && entry.file_type().is_ok_and(|kind| !kind.is_file() && !kind.is_dir())
        };
        let listing = listing.and_then(|entries| match entries.iter().any(has_odd_rules) {
            true => rules::check_rule_files(&path).map(|()| entries),
            false => Ok(entries),
        });
        let Ok(mut entries) = listing else {
            if let Ok(id) = watch {
                self.watcher.remove(id, &folder);
            }
            return shared.findings.lock().outside.push((folder, Outside::UnlistedFolder));
        };
        entries.sort_unstable_by(|a, b| a.0.as_bytes().cmp(b.0.as_bytes()));

        let (mut found, now) = (Findings::default(), SystemTime::now());
        let distant = distant_rules(&path, &entries);
        if !distant.is_empty() {
            let stamped = distant.into_iter().map(|file| (file.clone(), rule_stamp(&file, now)));
            found.distant_rules.push((folder.clone(), stamped.collect()));
        }
        let idle = shared.idle_rules.lock().pop();
        let mut rules = idle.unwrap_or_else(|| self.rules.clone());
        for (path, entry) in entries {
            let Ok(kind) = entry.file_type() else { continue };
            let (class, is_kept) =
                classify(&path, kind, || Stat::of_entry(&entry), &mut rules, now);
            if is_kept {
                found.kept.push((path.clone(), ()));
            }
            match class {
                Entry::File { stamp, size } => found.files.push((path, (stamp, size))),
                Entry::Outside(outside) => found.outside.push((path, outside)),
                Entry::Folder { .. } if self.own_folder == Some(&path) => {
                    found.outside.push((path, Outside::UnlistedFolder));
                }
                Entry::Folder { device: own } => {
                    let mount = Some((device, is_heard));
                    scope.spawn(move |scope| self.visit(path, own, mount, shared, scope));
                }
                Entry::Nothing => {}
            }
        }
        shared.idle_rules.lock().push(rules);
        let mut all = shared.findings.lock();
        all.folders.push((folder, watch));
        all.files.append(&mut found.files);
        all.outside.append(&mut found.outside);
        all.kept.append(&mut found.kept);
        all.distant_rules.append(&mut found.distant_rules);
    }
}

/// A repository's `info/exclude`, and rule files that are links.
fn distant_rules(folder: &Path, entries: &[(RelPath, fs::DirEntry)]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (path, entry) in entries.iter().filter(|(path, _)| is_rule_name(path.name())) {
        if path.name() == b".git" {
            files.extend(rules::exclude_file(folder));
        }
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            files.push(entry.path());
        }
    }
    files
}

pub(super) fn is_rule_name(name: &[u8]) -> bool {
    let ignores_case = cfg!(any(windows, target_os = "macos"));
    let mut rules = RULE_NAMES.iter().map(|rule| rule.as_bytes());
    rules.any(|rule| rule == name || (ignores_case && rule.eq_ignore_ascii_case(name)))
}

/// A stable sort, because it makes use of each folder's entries being in order already.
fn sort<V: Send>(entries: &mut [(RelPath, V)]) {
    use rayon::slice::ParallelSliceMut;
    entries.par_sort_by(|a, b| a.0.cmp(&b.0));
}
