//! Keeps the index level with a root's files, from the first search on, and answers from it.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tgrepd_engine::Cancel;
use tgrepd_symbols::{Analyzer, Direction, EdgeKind, Neighbour, Progress};

use crate::files::Snapshot;
use crate::keeper::Keeper;
use crate::query::Query;
use crate::report::{Hit, MAX_RESULTS, Ranked, Request};
use crate::score::{Scored, Scorer};
use crate::semantic::{Places, Semantic};

const MAX_SEEDS: usize = 5;

pub struct Options {
    pub root: PathBuf,
    /// Where a large index is saved.
    pub folder: PathBuf,
    /// That is reused only by the same build.
    pub build: String,
    /// The file that vectors are saved in, and those of the repository's other work trees.
    pub vectors: PathBuf,
    pub sibling_vectors: Vec<PathBuf>,
    /// Where a model is downloaded to.
    pub models: PathBuf,
}

pub struct Ranker(Arc<Shared>);

struct Shared {
    options: Options,
    symbols: Analyzer,
    semantic: Arc<Semantic>,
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
        let semantic = Semantic::new(Places {
            root: options.root.clone(),
            vectors: options.vectors.clone(),
            sibling_vectors: options.sibling_vectors.clone(),
            models: options.models.clone(),
        });
        Ranker(Arc::new(Shared { options, symbols, semantic, state, changed, done }))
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
            thread::spawn(move || {
                shared.index_forever().expect("the ranking's index cannot be kept")
            });
        }
        self.0.changed.wait_while_for(
            &mut state,
            |state| self.0.progress(state).is_some(),
            timeout,
        );
        self.0.progress(&state)
    }

    /// From what has been indexed so far, and the result says if that is not everything.
    pub fn search(&self, request: &Request, cancel: &Cancel) -> io::Result<Ranked> {
        let (snapshot, building) = {
            let state = self.0.state.lock();
            (Arc::clone(&state.snapshot), self.0.progress(&state))
        };
        let (view, query) = (snapshot.view(&request.scope), Query::of(request));
        let (shared, mut ranked) = (&self.0, Ranked { building, ..Ranked::default() });
        if view.count == 0 && building.is_none() {
            ranked.notes.push(
                "no file here is ranked; for ignored files and data, use tgrep_search".into(),
            );
        }
        let mut do_without = |error| {
            ranked.notes.push(format!("ranked by keywords alone, with no embeddings: {error}"))
        };
        let prepared = request
            .embeddings
            .as_ref()
            .map(|source| shared.semantic.prepare(source, &snapshot, &view));
        let (model, embedding) =
            prepared.and_then(|it| it.map_err(&mut do_without).ok()).unwrap_or_default();
        let likeness = model.as_ref().and_then(|model| {
            let likeness = model.compare(
                format!("{} {}", request.query, request.sketch).trim(),
                &snapshot,
                &view,
            );
            likeness
                .inspect_err(|error| shared.semantic.note(error.clone()))
                .map_err(do_without)
                .ok()
        });
        (ranked.embedding, ranked.is_hybrid) = (embedding, likeness.is_some());

        let mut scored =
            Scorer { snapshot: &snapshot, view: &view, query: &query, likeness: likeness.as_ref() }
                .rank()?;
        if !request.seen.is_empty() {
            scored.retain(|it| !request.seen.contains(&it.identity(&snapshot)));
        }
        ranked.total = scored.len().min(MAX_RESULTS);
        scored.truncate(if request.widens {
            request.limit.div_ceil(2).min(MAX_SEEDS)
        } else {
            request.limit
        });
        ranked.hits = scored
            .iter()
            .map(|it| it.hit(&shared.options.root, &snapshot, &request.scope))
            .collect();
        if request.widens {
            shared.widen(&mut ranked.hits, &scored, &snapshot, request, cancel);
            ranked.total = ranked.hits.len();
        }
        Ok(ranked)
    }
}

/// As the neighbour would say it.
fn tie(Neighbour { kind, direction, via, .. }: &Neighbour) -> String {
    let verb = match (direction, kind) {
        (Direction::Outgoing, EdgeKind::Calls) => "called by",
        (Direction::Outgoing, EdgeKind::Constructs) => "constructed by",
        (Direction::Outgoing, EdgeKind::Inherits) => "a base of",
        (Direction::Outgoing, EdgeKind::Implements) => "implemented by",
        (Direction::Outgoing, EdgeKind::References | EdgeKind::Imports) => "used by",
        (Direction::Outgoing, EdgeKind::Contains) => "part of",
        (_, kind) => &kind.to_string(),
    };
    format!("{verb} {}", via.qualified_name)
}

impl Shared {
    fn progress(&self, state: &State) -> Option<Progress> {
        let is_busy = state.is_full || !state.waiting.is_empty() || state.under_way.is_some();
        is_busy.then(|| {
            // A file is first parsed and then indexed, and each counts for half.
            let total = (state.waiting.len() + state.under_way.unwrap_or(0)) as u64;
            let unparsed =
                self.symbols.wait_until_level(Duration::ZERO).map_or(0, |it| it.total - it.done);
            Progress {
                done: (total.saturating_sub(unparsed) + self.done.load(Ordering::Relaxed)) / 2,
                total,
            }
        })
    }

    /// Adds the chunks of the seeds' neighbours to `hits`.
    fn widen(
        &self,
        hits: &mut Vec<Hit>,
        seeds: &[Scored],
        snapshot: &Snapshot,
        request: &Request,
        cancel: &Cancel,
    ) {
        let place = |seed: &Scored| {
            let chunk = &snapshot.chunks(seed.file)[seed.chunk];
            (
                &snapshot.file(seed.file).head.path,
                chunk.name_line.unwrap_or(chunk.start_line),
                seed.score,
            )
        };
        let places: Vec<_> = seeds.iter().map(place).collect();
        // Several may be in one chunk.
        let neighbours = self.symbols.widen(&places, &request.scope, 3 * request.limit, cancel);
        let is_named = |path: &str| neighbours.iter().any(|it| it.path == path);
        let files: Vec<_> =
            snapshot.files().filter(|(_, file)| is_named(&file.head.path)).collect();
        for neighbour in &neighbours {
            let Some(&(file, _)) = files.iter().find(|(_, it)| *it.head.path == neighbour.path)
            else {
                continue;
            };
            let Some(chunk) =
                snapshot.chunks(file).iter().position(|it| it.end_line >= neighbour.symbol.line)
            else {
                continue;
            };
            let scored = Scored { file, chunk, score: neighbour.score };
            let identity = scored.identity(snapshot);
            if hits.len() < request.limit && hits.iter().all(|hit| hit.identity != identity) {
                hits.push(Hit {
                    tie: Some(tie(neighbour)),
                    ..scored.hit(&self.options.root, snapshot, &request.scope)
                });
            }
        }
    }

    /// A failure ends the process, whose successor checks the index.
    fn index_forever(&self) -> tantivy::Result<()> {
        let files = self.state.lock().waiting.len();
        let mut keeper = Keeper::open(&self.options, &self.symbols, &self.done, files)?;
        loop {
            let mut state = self.state.lock();
            state.under_way = None;
            self.done.store(0, Ordering::Relaxed);
            self.changed.notify_all();
            self.changed.wait_while(&mut state, |state| state.waiting.is_empty() && !state.is_full);
            let (paths, is_full) =
                (std::mem::take(&mut state.waiting), std::mem::take(&mut state.is_full));
            state.under_way = Some(paths.len());
            drop(state);
            keeper.apply(&paths, is_full, |snapshot| self.state.lock().snapshot = snapshot)?;
        }
    }
}
