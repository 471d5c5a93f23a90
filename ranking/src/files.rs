//! The indexed files at one moment, and the part of them that a client may see.

use std::io;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tantivy::schema::{Field, Value};
use tantivy::store::StoreReader;
use tantivy::{DocId, SegmentReader, TantivyDocument};
use tgrepd_proto::codec;
use tgrepd_symbols::Scope;

use crate::centrality::Edges;
use crate::chunks::Chunk;
use crate::index::{CHUNKS, HEAD, Index};
use crate::role::Role;

pub(crate) const MAX_VIEWS: usize = 8;

/// What stays in memory of each file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) path: Box<str>,
    pub(crate) key: u64,
    pub(crate) role: Role,
    pub(crate) bytes: u32,
    pub(crate) name_words: u32,
    /// Such as `index.ts` or `mod.rs`.
    pub(crate) is_front: bool,
}

pub(crate) struct File {
    pub(crate) head: Head,
    chunks: OnceLock<Vec<Chunk>>,
}

pub(crate) struct Segment {
    pub(crate) reader: SegmentReader,
    /// The [`FileId`] of its first document.
    pub(crate) first: FileId,
    store: Arc<StoreReader>,
    pub(crate) files: Arc<[File]>,
}

/// Counts the documents of all segments, deleted ones too. It holds for one snapshot.
pub(crate) type FileId = u32;

#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) segments: Vec<Segment>,
    pub(crate) edges: Arc<Edges>,
    views: Mutex<Vec<Arc<View>>>,
}

/// Scores are worked out from these files alone.
pub(crate) struct View {
    of: Scope,
    /// By [`FileId`].
    pub(crate) files: Vec<Option<Standing>>,
    pub(crate) count: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Standing {
    /// Against the average.
    pub(crate) length: f32,
    /// From 0 to 1, by how many other files use it.
    pub(crate) centrality: f32,
    pub(crate) role: Role,
}

fn stored<T: DeserializeOwned>(
    store: &StoreReader,
    document: DocId,
    field: Field,
) -> tantivy::Result<T> {
    let document: TantivyDocument = store.get(document)?;
    let bytes = document.get_first(field).and_then(|value| value.as_bytes());
    Ok(codec::decode(&mut bytes.ok_or(io::Error::from(io::ErrorKind::InvalidData))?)?)
}

impl Snapshot {
    /// Reads only the segments that `earlier` does not have.
    pub(crate) fn of(
        index: &Index,
        earlier: &Snapshot,
        edges: Arc<Edges>,
    ) -> tantivy::Result<Snapshot> {
        let (mut segments, mut first) = (Vec::new(), 0);
        for segment in index.0.searchable_segments()? {
            let known = earlier.segments.iter().find(|it| it.reader.segment_id() == segment.id());
            // A reader keeps the dictionaries that it has opened, but sees no later deletion.
            let reader = match known.map(|it| &it.reader) {
                Some(it) if it.delete_opstamp() == segment.meta().delete_opstamp() => it.clone(),
                _ => SegmentReader::open(&segment)?,
            };
            let (store, files) = match known {
                Some(known) => (Arc::clone(&known.store), Arc::clone(&known.files)),
                None => {
                    let store = reader.get_store_reader(1)?;
                    let file = |document| {
                        Ok(File { head: stored(&store, document, HEAD)?, chunks: OnceLock::new() })
                    };
                    let files = (0..reader.max_doc()).map(file).collect::<tantivy::Result<_>>()?;
                    (Arc::new(store), files)
                }
            };
            first += segments.push_mut(Segment { reader, first, store, files }).reader.max_doc();
        }
        Ok(Snapshot { segments, edges, views: Mutex::default() })
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (FileId, &File)> {
        self.segments.iter().flat_map(|segment| {
            let all = (0..).zip(&*segment.files);
            all.filter(|(at, _)| !segment.reader.is_deleted(*at))
                .map(|(at, file)| (segment.first + at, file))
        })
    }

    fn segment_of(&self, id: FileId) -> &Segment {
        &self.segments[self.segments.partition_point(|segment| segment.first <= id) - 1]
    }

    pub(crate) fn file(&self, id: FileId) -> &File {
        let segment = self.segment_of(id);
        &segment.files[(id - segment.first) as usize]
    }

    /// # Panics
    /// If the index was damaged after it was opened. The next analyzer then builds it again.
    pub(crate) fn chunks(&self, id: FileId) -> &[Chunk] {
        self.file(id).chunks.get_or_init(|| {
            let segment = self.segment_of(id);
            stored(&segment.store, id - segment.first, CHUNKS)
                .expect("the ranking's index is damaged")
        })
    }

    pub(crate) fn view(&self, scope: &Scope) -> Arc<View> {
        let mut views = self.views.lock();
        if let Some(view) = views.iter().find(|it| it.of == *scope) {
            return Arc::clone(view);
        }
        let centralities = self.edges.centralities(scope, &self.segments);
        let visible = || {
            self.files().filter_map(|(id, file)| Some((id, &file.head, centralities[id as usize]?)))
        };
        let (count, bytes) = visible().fold((0, 0), |(count, bytes), (_, head, _)| {
            (count + 1, bytes + u64::from(head.bytes))
        });
        let average = (bytes as f32 / count as f32).max(1.0);
        let mut files = vec![None; centralities.len()];
        for (id, head, centrality) in visible() {
            files[id as usize] =
                Some(Standing { length: head.bytes as f32 / average, centrality, role: head.role });
        }
        views.truncate(MAX_VIEWS - 1);
        let view = View { of: scope.clone(), files, count };
        Arc::clone(views.insert_mut(0, Arc::new(view)))
    }
}
