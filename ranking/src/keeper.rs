//! Applies changes to the index.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustc_hash::FxHashMap;
use tgrepd_symbols::{Analyzer, language_of, read_source};
use xxhash_rust::xxh3::xxh3_64;

use crate::centrality::Edges;
use crate::chunks;
use crate::files::Snapshot;
use crate::index::{Index, Writer};
use crate::ranker::Options;
use crate::role::Role;

/// An index of fewer files is built about as quickly as a saved one is checked, and has no
/// disk to wait for after an edit.
const WORTH_SAVING: usize = 3000;
/// A long build can be searched after each so many files, and holds no more of them in memory.
const FILES_PER_COMMIT: usize = 3000;
/// A configuration file that is larger holds data.
const MAX_DATA_BYTES: usize = 64 << 10;
/// After so many files, there is memory worth giving back.
const MANY_FILES: usize = 1000;

pub(crate) struct Keeper<'a> {
    options: &'a Options,
    symbols: &'a Analyzer,
    /// Counts the files that it has been through.
    done: &'a AtomicU64,
    index: Index,
    snapshot: Arc<Snapshot>,
    /// Of the content that each file was indexed with.
    keys: FxHashMap<Box<str>, u64>,
    edits_since_edges: usize,
}

impl<'a> Keeper<'a> {
    pub(crate) fn open(
        options: &'a Options,
        symbols: &'a Analyzer,
        done: &'a AtomicU64,
        files: usize,
    ) -> tantivy::Result<Keeper<'a>> {
        let saved = (files >= WORTH_SAVING)
            .then(|| Index::saved(&options.folder, &options.build))
            .and_then(|index| {
                index
                    .inspect_err(
                        |error| tracing::warn!(%error, "the ranking is kept in memory only"),
                    )
                    .ok()
            });
        let index = saved.map_or_else(Index::in_memory, Ok)?;
        let snapshot = Arc::new(Snapshot::of(&index, &Snapshot::default(), Arc::default())?);
        let keys =
            snapshot.files().map(|(_, file)| (file.head.path.clone(), file.head.key)).collect();
        Ok(Keeper { options, symbols, done, index, snapshot, keys, edits_since_edges: usize::MAX })
    }

    /// With `is_full`, all other files are gone. `publish` is given each new state.
    pub(crate) fn apply(
        &mut self,
        paths: &BTreeSet<String>,
        is_full: bool,
        publish: impl Fn(Arc<Snapshot>),
    ) -> tantivy::Result<()> {
        let files: Vec<(&str, Role)> =
            paths.iter().filter_map(|it| Some((&**it, Role::of(it)?))).collect();
        if files.is_empty() && !is_full {
            return Ok(());
        }
        let mut writer = self.index.writer(files.len())?;
        for (gone, _) in self.keys.extract_if(|path, _| is_full && !paths.contains(&**path)) {
            writer.remove(&gone);
        }
        while self.symbols.wait_until_level(Duration::from_secs(1)).is_some() {}
        // How central a file is hardly changes with an edit.
        self.edits_since_edges = self.edits_since_edges.saturating_add(files.len());
        let mut edges = Arc::clone(&self.snapshot.edges);
        let batches = files.len().div_ceil(FILES_PER_COMMIT).max(1);
        for nth in 0..batches {
            let batch = files.chunks(FILES_PER_COMMIT).nth(nth).unwrap_or_default();
            let keys = batch.iter().map(|file| self.index_file(&writer, *file));
            for ((path, _), key) in batch.iter().zip(keys.collect::<tantivy::Result<Vec<_>>>()?) {
                match key {
                    Some(key) => self.keys.insert((*path).into(), key),
                    None => self.keys.remove(*path),
                };
            }
            if self.edits_since_edges > self.keys.len() / 10 {
                (edges, self.edits_since_edges) =
                    (Arc::new(Edges::new(self.symbols.file_edges())), 0);
            }
            writer.0.commit()?;
            if nth + 1 < batches {
                publish(self.look(&edges)?);
                tgrepd_engine::return_free_memory();
            }
        }
        writer.0.wait_merging_threads()?;
        publish(self.look(&edges)?);
        if files.len() > MANY_FILES {
            tgrepd_engine::return_free_memory();
        }
        Ok(())
    }

    fn look(&mut self, edges: &Arc<Edges>) -> tantivy::Result<Arc<Snapshot>> {
        self.snapshot = Arc::new(Snapshot::of(&self.index, &self.snapshot, Arc::clone(edges))?);
        Ok(Arc::clone(&self.snapshot))
    }

    /// The key that it is now indexed with, if it is.
    fn index_file(
        &self,
        writer: &Writer,
        (path, role): (&str, Role),
    ) -> tantivy::Result<Option<u64>> {
        self.done.fetch_add(1, Ordering::Relaxed);
        let text = read_source(&self.options.root, path).and_then(Result::ok);
        let text = text.filter(|text| role != Role::Configuration || text.len() <= MAX_DATA_BYTES);
        let (known, key) =
            (self.keys.get(path).copied(), text.as_ref().map(|it| xxh3_64(it.as_bytes())));
        if known == key {
            return Ok(key);
        }
        if known.is_some() {
            writer.remove(path);
        }
        let (Some(text), Some(key)) = (text, key) else { return Ok(None) };
        let declarations = match role {
            _ if language_of(path).is_some() => self.symbols.declarations(path, &text),
            Role::Prose => Some(chunks::headings(&text)),
            Role::Configuration => Some(Vec::new()),
            _ => Some(chunks::guess_declarations(&text)),
        };
        // It changed after it was parsed, so it will be named again, and must not be passed over then.
        let key = if declarations.is_some() { key } else { !key };
        writer.add((path, role, key), &text, &declarations.unwrap_or_default())?;
        Ok(Some(key))
    }
}
