//! A root's parsed files. Their facts stay on disk until they are needed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::auxiliary::Auxiliary;
use crate::facts::{FileFacts, Key};
use crate::language::Language;
use crate::report::Scope;
use crate::source::is_named_as_generated;
use crate::store::{Pack, Record};
use crate::summary::Summary;
use crate::trigrams::Trigrams;

/// Of facts as they are saved. In memory they take about three times as much.
const MAX_LOADED_BYTES: usize = 48 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SymbolRef {
    pub(crate) file: FileId,
    /// Among the file's definitions.
    pub(crate) index: u32,
}

pub(crate) struct File {
    /// From the root, with slashes.
    pub(crate) path: Arc<str>,
    pub(crate) language: &'static Language,
    pub(crate) summary: Summary,
    /// Of the summary's names.
    pub(crate) trigrams: Trigrams,
    pub(crate) is_generated: bool,
    is_test_or_example: bool,
    record: Record,
    loaded: Mutex<Option<Arc<FileFacts>>>,
    /// With the version of the project that it holds for.
    parent: Mutex<Option<(u64, Option<FileId>)>>,
}

impl File {
    pub(crate) fn new(
        path: &str,
        language: &'static Language,
        summary: Summary,
        record: Record,
    ) -> File {
        let is_generated = summary.says_it_is_generated || is_named_as_generated(path);
        File {
            path: path.into(),
            language,
            trigrams: Trigrams::of(&summary.names),
            summary,
            is_generated,
            is_test_or_example: Auxiliary::of(path).is_some(),
            record,
            loaded: Mutex::default(),
            parent: Mutex::default(),
        }
    }

    /// Whether it is a test, an example or generated. Whoever asks about a folder of tests wants
    /// them, so the scope's own path does not count.
    pub(crate) fn is_auxiliary_in(&self, scope: &Scope) -> bool {
        let is_so_in_scope =
            || scope.folder.is_empty() || Auxiliary::of(&self.path[scope.folder.len()..]).is_some();
        self.is_generated || (self.is_test_or_example && is_so_in_scope())
    }
}

pub(crate) struct Project {
    pub(crate) pack: Pack,
    files: Vec<Option<File>>,
    vacant: Vec<FileId>,
    by_path: BTreeMap<Arc<str>, FileId>,
    by_key: BTreeSet<(Key, FileId)>,
    /// Those with nothing in them but a problem.
    unparsed: BTreeSet<Arc<str>>,
    saved_bytes: u64,
    loaded_bytes: AtomicUsize,
    /// Rises with each change.
    pub(crate) version: u64,
}

impl Project {
    pub(crate) fn new(pack: Pack) -> Project {
        let (files, vacant, by_path, by_key, unparsed, loaded_bytes) = Default::default();
        Project {
            pack,
            files,
            vacant,
            by_path,
            by_key,
            unparsed,
            saved_bytes: 0,
            loaded_bytes,
            version: 0,
        }
    }

    pub(crate) fn file(&self, FileId(id): FileId) -> &File {
        self.files[id as usize].as_ref().expect("an id lasts only for one question")
    }

    pub(crate) fn file_at(&self, path: &str) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    /// In the order of their paths' bytes.
    pub(crate) fn files_starting<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = FileId> + 'a {
        let from = self.by_path.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.take_while(move |(path, _)| path.starts_with(prefix)).map(|(_, id)| *id)
    }

    /// In no order, which is quicker.
    pub(crate) fn files(&self) -> impl Iterator<Item = (FileId, &File)> {
        (0..).zip(&self.files).filter_map(|(id, file)| Some((FileId(id), file.as_ref()?)))
    }

    /// The same, on all cores if they are many.
    pub(crate) fn par_files(&self) -> impl ParallelIterator<Item = (FileId, &File)> {
        let slots = self.files.par_iter().enumerate().with_min_len(4096);
        slots.filter_map(|(id, file)| Some((FileId(id as u32), file.as_ref()?)))
    }

    /// In the order of their paths.
    pub(crate) fn unparsed(&self) -> impl Iterator<Item = &File> {
        self.unparsed.iter().filter_map(|path| Some(self.file(self.file_at(path)?)))
    }

    /// In no order that a result may depend on.
    pub(crate) fn files_with_key(&self, key: Key) -> impl Iterator<Item = FileId> {
        self.by_key.range((key, FileId(0))..=(key, FileId(u32::MAX))).map(|(_, id)| *id)
    }

    pub(crate) fn facts(&self, id: FileId) -> Arc<FileFacts> {
        let file = self.file(id);
        if let Some(facts) = &*file.loaded.lock() {
            return Arc::clone(facts);
        }
        if self.loaded_bytes.fetch_add(file.record.size(), Ordering::Relaxed) > MAX_LOADED_BYTES {
            self.loaded_bytes.store(0, Ordering::Relaxed);
            self.files().for_each(|(_, file)| *file.loaded.lock() = None);
        }
        let facts = Arc::new(self.pack.facts(file.record));
        Arc::clone(file.loaded.lock().insert(facts))
    }

    /// Where modules form a tree, the file of the one around this. It is sought once for each version.
    pub(crate) fn parent(
        &self,
        id: FileId,
        find: impl FnOnce() -> Option<FileId>,
    ) -> Option<FileId> {
        let mut known = self.file(id).parent.lock();
        known.take_if(|(version, _)| *version != self.version);
        known.get_or_insert_with(|| (self.version, find())).1
    }

    /// With no file, the path is taken out.
    pub(crate) fn put(&mut self, path: &str, file: Option<File>) {
        let old = self.file_at(path);
        if old.map(|id| self.file(id).record) == file.as_ref().map(|file| file.record) {
            return;
        }
        self.version += 1;
        if let Some((id, old)) = old.and_then(|id| Some((id, self.files[id.0 as usize].take()?))) {
            old.summary.keys.iter().for_each(|key| _ = self.by_key.remove(&(*key, id)));
            self.by_path.remove(path);
            self.unparsed.remove(path);
            self.saved_bytes -= old.record.size() as u64;
            self.vacant.push(id);
        }
        let Some(file) = file else { return };
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.files.push(None);
            FileId(self.files.len() as u32 - 1)
        });
        self.by_key.extend(file.summary.keys.iter().map(|key| (*key, id)));
        self.by_path.insert(Arc::clone(&file.path), id);
        if file.summary.problem.is_some() && file.summary.kinds.len() == 1 {
            self.unparsed.insert(Arc::clone(&file.path));
        }
        self.saved_bytes += file.record.size() as u64;
        self.files[id.0 as usize] = Some(file);
    }

    pub(crate) fn needs_compacting(&self) -> bool {
        self.pack.is_mostly_dead(self.saved_bytes)
    }

    pub(crate) fn compact(&mut self) -> std::io::Result<()> {
        self.pack.keep_only(self.files.iter_mut().flatten().map(|file| &mut file.record).collect())
    }
}
