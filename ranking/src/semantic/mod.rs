//! How close each chunk is to a question in meaning, by a model's vectors.
//!
//! Only the files that some search could return are embedded, so an excluded file is never sent to
//! a provider. Nor is configuration, which is where secrets are.

mod vectors;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;
use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tgrepd_providers::{Embedder, EmbeddingSource, ProviderError};
use tgrepd_symbols::{Progress, read_source};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::vectors::{Row, Vector, Vectors};
use crate::files::{FileId, Head, Snapshot, View};
use crate::role::{self, Role};

/// A search waits for a round of embedding until that is this old, which covers an edit.
const ROUND_WAIT: Duration = Duration::from_secs(2);
const QUERY_PATIENCE: Duration = Duration::from_secs(3);
/// For a failure that waiting does not mend, but the user may.
const FAILURE_PAUSE: Duration = Duration::from_secs(5);
/// With more of the files than one in this many still to do, the rest would be favoured.
const TOLERATED_GAP: usize = 10;
/// Few chunks are smaller, so this bounds how many vectors a root needs.
const SMALL_CHUNK_BYTES: usize = 200;

pub(crate) struct Places {
    pub(crate) root: PathBuf,
    pub(crate) vectors: PathBuf,
    pub(crate) sibling_vectors: Vec<PathBuf>,
    pub(crate) models: PathBuf,
}

pub(crate) struct Semantic {
    places: Places,
    state: Mutex<State>,
    changed: Condvar,
}

/// A source, and when its files were last written if it is a folder.
type Choice = (EmbeddingSource, Option<SystemTime>);

#[derive(Default)]
struct State {
    choice: Option<Choice>,
    model: Option<Arc<Model>>,
    /// When the round that is under way began.
    round: Option<Instant>,
    /// And until when the provider is left alone.
    failure: Option<(ProviderError, Instant)>,
}

pub(crate) struct Model {
    embedder: Embedder,
    embedded: RwLock<Embedded>,
    /// So that later pages do not ask the provider again.
    last_query: Mutex<Option<(String, Arc<Vector>)>>,
}

struct Embedded {
    vectors: Vectors,
    /// A row for each chunk, by [`content_id`].
    files: FxHashMap<u64, Vec<Row>>,
}

fn content_id(head: &Head) -> u64 {
    xxh3_64_with_seed(head.path.as_bytes(), head.key)
}

fn embeddable<'a>(
    snapshot: &'a Snapshot,
    view: &'a View,
) -> impl Iterator<Item = (FileId, &'a Head)> {
    let files = snapshot.files().map(|(id, file)| (id, &file.head));
    files
        .filter(|(id, head)| view.files[*id as usize].is_some() && head.role != Role::Configuration)
}

fn choice_of(source: &EmbeddingSource) -> Choice {
    let EmbeddingSource::Folder(folder) = source else { return (source.clone(), None) };
    let files = folder.read_dir().into_iter().flatten().flatten();
    (source.clone(), files.filter_map(|file| file.path().metadata().ok()?.modified().ok()).max())
}

impl Semantic {
    pub(crate) fn new(places: Places) -> Arc<Semantic> {
        Arc::new(Semantic { places, state: Mutex::default(), changed: Condvar::new() })
    }

    /// Has the view's files embedded, and waits a little for that. Returns the model if enough of
    /// them are, and the progress unless all are.
    pub(crate) fn prepare(
        self: &Arc<Self>,
        source: &EmbeddingSource,
        snapshot: &Arc<Snapshot>,
        view: &Arc<View>,
    ) -> Result<(Option<Arc<Model>>, Option<Progress>), ProviderError> {
        let (mut state, choice) = (self.state.lock(), Some(choice_of(source)));
        if state.choice != choice {
            *state = State { choice, round: state.round, ..State::default() };
        }
        let (mut has_started_one, total) = (false, embeddable(snapshot, view).count());
        loop {
            state.failure.take_if(|(_, until)| *until < Instant::now());
            if let Some((error, _)) = &state.failure {
                return Err(error.clone());
            }
            let model = state.model.clone();
            let done = model.as_ref().map_or(0, |model| {
                let embedded = model.embedded.read();
                embeddable(snapshot, view)
                    .filter(|(_, it)| embedded.files.contains_key(&content_id(it)))
                    .count()
            });
            let is_whole = model.is_some() && done == total;
            if !is_whole && state.round.is_none() && !std::mem::replace(&mut has_started_one, true)
            {
                state.round = Some(Instant::now());
                let (this, snapshot, view) =
                    (Arc::clone(self), Arc::clone(snapshot), Arc::clone(view));
                thread::spawn(move || this.run_round(&snapshot, &view));
            }
            let deadline = state.round.map(|began| began + ROUND_WAIT);
            match deadline.filter(|it| !is_whole && *it > Instant::now()) {
                Some(deadline) => _ = self.changed.wait_until(&mut state, deadline),
                None => {
                    let progress =
                        (!is_whole).then_some(Progress { done: done as u64, total: total as u64 });
                    return Ok((
                        model.filter(|_| (total - done) * TOLERATED_GAP <= total),
                        progress,
                    ));
                }
            }
        }
    }

    fn run_round(&self, snapshot: &Snapshot, view: &View) {
        tgrepd_engine::lower_priority();
        let (choice, model) = {
            let state = self.state.lock();
            (state.choice.clone().expect("a round has a source"), state.model.clone())
        };
        let is_current = || self.state.lock().choice.as_ref() == Some(&choice);
        let outcome = model.map_or_else(|| self.open(&choice), Ok);
        let outcome =
            outcome.and_then(|model| model.embed(&self.places, snapshot, view, &is_current));
        if let (Err(error), true) = (outcome, is_current()) {
            self.note(error);
        }
        self.state.lock().round = None;
        self.changed.notify_all();
    }

    fn open(&self, choice: &Choice) -> Result<Arc<Model>, ProviderError> {
        let Places { vectors, sibling_vectors, models, .. } = &self.places;
        let embedder = Embedder::open(&choice.0, models)?;
        let vectors = Vectors::open(vectors, sibling_vectors, embedder.identity());
        let embedded = RwLock::new(Embedded { vectors, files: FxHashMap::default() });
        let model = Arc::new(Model { embedder, embedded, last_query: Mutex::default() });
        let mut state = self.state.lock();
        if state.choice.as_ref() == Some(choice) {
            state.model = Some(Arc::clone(&model));
        }
        Ok(model)
    }

    /// Later searches are told this at once, until the provider is worth trying again.
    pub(crate) fn note(&self, error: ProviderError) {
        tracing::warn!(%error, "no embeddings");
        let until = Instant::now() + error.retry_after().unwrap_or(FAILURE_PAUSE);
        self.state.lock().failure = Some((error, until));
    }
}

fn changed_shape() -> ProviderError {
    ProviderError::WrongShape("its vectors have another length than before".into())
}

impl Model {
    fn embed(
        &self,
        places: &Places,
        snapshot: &Snapshot,
        view: &View,
        goes_on: &dyn Fn() -> bool,
    ) -> Result<(), ProviderError> {
        let is_missing = |(_, head): &(FileId, &Head)| {
            !self.embedded.read().files.contains_key(&content_id(head))
        };
        let mut files = embeddable(snapshot, view).filter(is_missing).peekable();
        while files.peek().is_some() && goes_on() {
            let (mut batch, mut texts) = (Vec::new(), FxHashMap::default());
            while texts.len() < self.embedder.batch_size()
                && batch.len() < 1000
                && let Some((id, head)) = files.next()
            {
                // If it has changed, it is in the next snapshot.
                let text = read_source(&places.root, &head.path).and_then(Result::ok);
                let Some(text) =
                    text.filter(|it| [head.key, !head.key].contains(&xxh3_64(it.as_bytes())))
                else {
                    continue;
                };
                let (embedded, mut hashes) = (self.embedded.read(), Vec::new());
                for chunk in snapshot.chunks(id) {
                    let symbol = chunk.symbol.as_ref().map_or("", |(name, _)| name);
                    let text = format!(
                        "{} {symbol}\n{}",
                        role::split(&head.path).1,
                        chunk.text_in(&text).trim()
                    );
                    let hash = *hashes.push_mut(xxh3_64(text.as_bytes()));
                    texts.extend(embedded.vectors.row_of(hash).is_none().then_some((hash, text)));
                }
                batch.push((content_id(head), hashes));
            }
            let vectors =
                self.embedder.embed_documents(&texts.values().map(String::as_str).collect_vec())?;
            let mut embedded = self.embedded.write();
            for (hash, vector) in texts.keys().zip(vectors) {
                embedded.vectors.add(*hash, &Vector::of(&vector)).ok_or_else(changed_shape)?;
            }
            for (id, hashes) in batch {
                let rows =
                    hashes.iter().filter_map(|hash| embedded.vectors.row_of(*hash)).collect();
                embedded.files.insert(id, rows);
            }
            if let Err(error) = embedded.vectors.save() {
                tracing::warn!(%error, "the vectors could not be saved");
            }
        }
        self.tidy(snapshot);
        Ok(())
    }

    /// Keeps a few branches' vectors, and no more.
    fn tidy(&self, snapshot: &Snapshot) {
        let Embedded { vectors, files } = &mut *self.embedded.write();
        let heads = snapshot.files().map(|(_, file)| &file.head).collect_vec();
        let is_bloated = vectors.len()
            > heads.iter().map(|it| it.bytes as usize / SMALL_CHUNK_BYTES + 2).sum::<usize>()
                + 10_000;
        if is_bloated || files.len() > 2 * heads.len() + 100 {
            *files = heads.iter().filter_map(|it| files.remove_entry(&content_id(it))).collect();
        }
        if is_bloated {
            vectors.keep_only(files.values_mut().flatten());
            let _ = vectors.save();
        }
    }

    pub(crate) fn compare<'a>(
        &'a self,
        query: &str,
        snapshot: &'a Snapshot,
        view: &View,
    ) -> Result<Likeness<'a>, ProviderError> {
        let known = self.last_query.lock().clone().filter(|(last, _)| last == query);
        let vector = match known {
            Some((_, vector)) => vector,
            None => Arc::new(Vector::of(&self.embedder.embed_query(query, QUERY_PATIENCE)?)),
        };
        let embedded = self.embedded.read();
        embedded.vectors.fits(&vector).then_some(()).ok_or_else(changed_shape)?;
        *self.last_query.lock() = Some((query.into(), Arc::clone(&vector)));
        let (files, shared) = (embeddable(snapshot, view).collect_vec(), &*embedded);
        let best = |(id, head): &(FileId, &Head)| {
            let rows = shared.files.get(&content_id(head))?.iter();
            Some((*id, rows.map(|row| shared.vectors.similarity(*row, &vector)).reduce(f32::max)?))
        };
        let best: Vec<(FileId, f32)> =
            files.par_iter().with_min_len(500).filter_map(best).collect();
        // Models differ in the range that they use.
        let usual = best.iter().map(|(_, it)| it).sum::<f32>() / best.len() as f32;
        let range = best.iter().fold(0.05, |range, (_, it)| (it - usual).max(range));
        Ok(Likeness { embedded, vector, snapshot, best, usual, range })
    }
}

/// Its values go from 0, for the average file's best chunk, to 1, for the best of all.
pub(crate) struct Likeness<'a> {
    embedded: RwLockReadGuard<'a, Embedded>,
    vector: Arc<Vector>,
    snapshot: &'a Snapshot,
    best: Vec<(FileId, f32)>,
    usual: f32,
    range: f32,
}

impl Likeness<'_> {
    fn scaled(&self, cosine: f32) -> f32 {
        ((cosine - self.usual) / self.range).max(0.0)
    }

    pub(crate) fn of_files(&self) -> impl Iterator<Item = (FileId, f32)> {
        self.best.iter().map(|(file, cosine)| (*file, self.scaled(*cosine)))
    }

    pub(crate) fn of_chunks(&self, file: FileId) -> impl Iterator<Item = f32> {
        let rows = self.embedded.files.get(&content_id(&self.snapshot.file(file).head));
        rows.into_iter()
            .flatten()
            .map(|row| self.scaled(self.embedded.vectors.similarity(*row, &self.vector)))
    }
}
