//! Keeps the index level with a root's files, from the first search on, and answers from it.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tgrepd_engine::{open_below, read_at};
use tgrepd_symbols::{Analyzer, Progress, language_of, read_source};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::chunks::{self, Chunk};
use crate::files::{Head, Snapshot};
use crate::index::{Index, Writer};
use crate::query::Query;
use crate::report::{Hit, MAX_RESULTS, Ranked, Request};
use crate::role::Role;
use crate::score::{Scored, Scorer};

/// An index of fewer files is built about as quickly as a saved one is checked, and has no
/// disk to wait for after an edit.
const WORTH_SAVING: usize = 3000;
/// A long build can be searched after each so many files.
const FILES_PER_COMMIT: usize = 20_000;
/// A configuration file that is larger holds data.
const MAX_DATA_BYTES: usize = 64 << 10;
const MAX_BODY_BYTES: usize = 800;
const SYMBOLS_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Options {
    pub root: PathBuf,
    /// Where a large index is saved.
    pub folder: PathBuf,
    /// It is reused only by the same build.
    pub build: String,
}

pub struct Ranker(Arc<Shared>);

struct Shared {
    options: Options,
    symbols: Analyzer,
    state: Mutex<State>,
    changed: Condvar,
    /// Of the files under way.
    done: AtomicU64,
}

#[derive(Default)]
struct State {
    waiting: BTreeSet<String>,
    /// Whether the files that are not waiting are gone.
    is_full: bool,
    under_way: Option<usize>,
    is_started: bool,
    snapshot: Arc<Snapshot>,
}

impl Ranker {
    /// It does no work before the first search.
    pub fn new(options: Options, symbols: Analyzer) -> Ranker {
        let (state, changed, done) = Default::default();
        Ranker(Arc::new(Shared { options, symbols, state, changed, done }))
    }

    /// Takes files that were written, made or removed, after the symbols have. With `is_full`, all
    /// others are gone.
    pub fn update(&self, is_full: bool, paths: impl Iterator<Item = String>) {
        let mut state = self.0.state.lock();
        if is_full {
            (state.waiting, state.is_full) = (BTreeSet::new(), true);
        }
        state.waiting.extend(paths);
        self.0.changed.notify_all();
    }

    /// `None` once every update is in.
    pub fn wait_until_level(&self, timeout: Duration) -> Option<Progress> {
        let mut state = self.0.state.lock();
        if !std::mem::replace(&mut state.is_started, true) {
            let shared = Arc::clone(&self.0);
            thread::spawn(move || shared.index_forever());
        }
        self.0.changed.wait_while_for(&mut state, |state| self.0.progress(state).is_some(), timeout);
        self.0.progress(&state)
    }

    /// From what has been indexed so far, and the result says if that is not everything.
    pub fn search(&self, request: &Request) -> io::Result<Ranked> {
        let (snapshot, building) = {
            let state = self.0.state.lock();
            (Arc::clone(&state.snapshot), self.0.progress(&state))
        };
        let (view, query) = (snapshot.view(&request.scope, &request.file), Query::of(request));
        let ranked = Scorer { snapshot: &snapshot, view: &view, query: &query }.rank()?;
        let identity = |it: &Scored| identity(&snapshot.file(it.file).head, &snapshot.chunks(it.file)[..=it.chunk]);
        let mut unseen = ranked.iter().take(MAX_RESULTS).filter(|it| request.seen.is_empty() || !request.seen.contains(&identity(it)));
        let hit = |scored: &Scored| {
            let (head, chunk) = (&snapshot.file(scored.file).head, &snapshot.chunks(scored.file)[scored.chunk]);
            let text = self.0.read_chunk(head, chunk).unwrap_or_default();
            let (body_line, end_line, body) = excerpt(chunk, &text);
            Hit {
                path: request.scope.show(&head.path),
                symbol: chunk.symbol.clone(),
                start_line: chunk.start_line,
                end_line,
                score: scored.score,
                body,
                body_line,
                identity: identity(scored),
            }
        };
        let hits: Vec<Hit> = unseen.by_ref().take(request.limit).map(hit).collect();
        Ok(Ranked { total: hits.len() + unseen.count(), hits, building, notes: Vec::new() })
    }
}

/// Of the last of `chunks`, which are the first of a file.
fn identity(head: &Head, chunks: &[Chunk]) -> u32 {
    let symbol = chunks.last().map(|it| &it.symbol);
    let namesakes = chunks.iter().filter(|it| Some(&it.symbol) == symbol).count() as u64;
    let name = symbol.and_then(Option::as_ref).map_or("", |(name, _)| name);
    xxh3_64_with_seed(name.as_bytes(), xxh3_64_with_seed(head.path.as_bytes(), namesakes)) as u32 >> 8
}

/// The first line of a chunk's body, the last line of the chunk that is not blank, and the body.
/// A long comment above the name is left out of it.
fn excerpt(chunk: &Chunk, text: &str) -> (u32, u32, String) {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let above = &lines[..(chunk.name_line.map_or(0, |it| it - chunk.start_line) as usize).min(lines.len())];
    let is_long = above.iter().map(|it| it.len()).sum::<usize>() > MAX_BODY_BYTES / 3;
    let skipped = if is_long { above.len() } else { lines.iter().take_while(|it| it.trim().is_empty()).count() };
    let mut body = lines[skipped..].join("\n");
    if body.len() > MAX_BODY_BYTES {
        body.truncate(body.floor_char_boundary(MAX_BODY_BYTES));
        body.truncate(body.rfind('\n').unwrap_or(body.len()));
    }
    (chunk.start_line + skipped as u32, chunk.start_line + lines.len().max(1) as u32 - 1, body)
}

impl Shared {
    fn progress(&self, state: &State) -> Option<Progress> {
        let is_busy = state.is_full || !state.waiting.is_empty() || state.under_way.is_some();
        is_busy.then(|| {
            // A file is first parsed and then indexed, and each counts for half.
            let total = (state.waiting.len() + state.under_way.unwrap_or(0)) as u64;
            let unparsed = self.symbols.wait_until_level(Duration::ZERO).map_or(0, |it| it.total - it.done);
            Progress { done: (total.saturating_sub(unparsed) + self.done.load(Ordering::Relaxed)) / 2, total }
        })
    }

    fn read_chunk(&self, head: &Head, chunk: &Chunk) -> io::Result<String> {
        let (file, mut bytes) = (open_below(&self.options.root, head.path.as_bytes())?, vec![0; chunk.length as usize]);
        if file.metadata()?.len() == u64::from(head.bytes) {
            read_at(&file, &mut bytes, chunk.start.into())?;
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
        // Its offsets are those of the decoded text.
        let text = read_source(&self.options.root, &head.path).and_then(Result::ok).unwrap_or_default();
        Ok(text.get(chunk.start as usize..).and_then(|rest| rest.get(..bytes.len())).unwrap_or_default().into())
    }

    /// A failure ends the process, whose successor starts from a sound index.
    fn index_forever(&self) {
        let Options { folder, build, .. } = &self.options;
        let is_large = self.state.lock().waiting.len() >= WORTH_SAVING;
        let saved = is_large.then(|| Index::saved(folder, build)).and_then(|index| {
            index.inspect_err(|error| tracing::warn!(%error, "the ranking is kept in memory only")).ok()
        });
        let index = saved.map_or_else(Index::in_memory, Ok).expect("memory can hold an index");
        let mut keeper = Keeper { shared: self, index, keys: FxHashMap::default(), edits_since_edges: usize::MAX };
        let earlier = Snapshot::of(&keeper.index, &Snapshot::default(), Arc::default()).expect("it was checked");
        keeper.keys = earlier.files().map(|(_, file)| (file.head.path.clone(), file.head.key)).collect();
        loop {
            let mut state = self.state.lock();
            (state.under_way, _) = (None, self.done.swap(0, Ordering::Relaxed));
            self.changed.notify_all();
            self.changed.wait_while(&mut state, |state| state.waiting.is_empty() && !state.is_full);
            let (paths, is_full) = (std::mem::take(&mut state.waiting), std::mem::take(&mut state.is_full));
            state.under_way = Some(paths.len());
            drop(state);
            keeper.apply(&paths, is_full).expect("the ranking's index cannot be written");
        }
    }
}

struct Keeper<'a> {
    shared: &'a Shared,
    index: Index,
    /// Of the content that each file was indexed with.
    keys: FxHashMap<Box<str>, u64>,
    edits_since_edges: usize,
}

impl Keeper<'_> {
    fn apply(&mut self, paths: &BTreeSet<String>, is_full: bool) -> tantivy::Result<()> {
        let shared = self.shared;
        let files: Vec<(&str, Role)> = paths.iter().filter_map(|it| Some((&**it, Role::of(it)?))).collect();
        if files.is_empty() && !is_full {
            return Ok(());
        }
        let mut writer = self.index.writer(files.len())?;
        for (gone, _) in self.keys.extract_if(|path, _| is_full && !paths.contains(&**path)) {
            writer.remove(&gone);
        }
        while shared.symbols.wait_until_level(SYMBOLS_INTERVAL).is_some() {}
        // How central a file is hardly changes with an edit.
        self.edits_since_edges = self.edits_since_edges.saturating_add(files.len());
        let mut edges = Arc::clone(&shared.state.lock().snapshot.edges);
        let batches = files.len().div_ceil(FILES_PER_COMMIT).max(1);
        for nth in 0..batches {
            let batch = files.chunks(FILES_PER_COMMIT).nth(nth).unwrap_or_default();
            let keys = batch.par_iter().map(|file| self.index_file(&writer, *file));
            for ((path, _), key) in batch.iter().zip(keys.collect::<tantivy::Result<Vec<_>>>()?) {
                match key {
                    Some(key) => self.keys.insert((*path).into(), key),
                    None => self.keys.remove(*path),
                };
            }
            if self.edits_since_edges > self.keys.len() / 10 {
                (edges, self.edits_since_edges) = (Arc::new(shared.symbols.file_edges()), 0);
            }
            writer.0.commit()?;
            if nth + 1 < batches {
                self.publish(&edges)?;
            }
        }
        writer.0.wait_merging_threads()?;
        self.publish(&edges)?;
        if files.len() > 100 {
            tgrepd_engine::return_free_memory();
        }
        Ok(())
    }

    fn publish(&self, edges: &Arc<crate::files::Edges>) -> tantivy::Result<()> {
        let earlier = Arc::clone(&self.shared.state.lock().snapshot);
        let snapshot = Snapshot::of(&self.index, &earlier, Arc::clone(edges))?;
        self.shared.state.lock().snapshot = Arc::new(snapshot);
        Ok(())
    }

    /// The key that it is now indexed with, if it is.
    fn index_file(&self, writer: &Writer, (path, role): (&str, Role)) -> tantivy::Result<Option<u64>> {
        self.shared.done.fetch_add(1, Ordering::Relaxed);
        let text = read_source(&self.shared.options.root, path).and_then(Result::ok);
        let text = text.filter(|text| role != Role::Configuration || text.len() <= MAX_DATA_BYTES);
        let (known, key) = (self.keys.get(path).copied(), text.as_ref().map(|it| xxh3_64(it.as_bytes())));
        if known == key {
            return Ok(key);
        }
        if known.is_some() {
            writer.remove(path);
        }
        let (Some(text), Some(key)) = (text, key) else { return Ok(None) };
        let declarations = match role {
            _ if language_of(path).is_some() => self.shared.symbols.declarations(path, &text),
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
