//! A segment, together with which of its files are still as they were indexed.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::plan::Plan;
use super::segment::{FileRecord, Segment};
use super::select::{Blocks, Needs};
use crate::candidate::{Candidate, Extent};
use crate::catalog::Catalog;
use crate::listing::Letters;
use crate::path::RelPath;
use crate::query::Query;
use crate::stamp::Stamp;

/// How many files' rows are read first. Each later stretch is twice as long as the one before.
const FIRST_STRETCH: usize = 8 << 10;

/// Cheap to clone. A clone is a snapshot that later changes do not affect.
#[derive(Clone)]
pub(crate) struct Layer {
    pub(super) segment: Arc<Segment>,
    /// For each file of the segment, the stamp that it has in this root. `None` is a tombstone.
    pub(super) stamps: Arc<Vec<Option<Stamp>>>,
    pub(super) live_bytes: u64,
}

impl Layer {
    /// A layer in which every file is a tombstone.
    pub(super) fn new(segment: Segment) -> Layer {
        let stamps = Arc::new(vec![None; segment.files().len()]);
        Layer { segment: Arc::new(segment), stamps, live_bytes: 0 }
    }

    /// Only for the root that built the segment: the stamps in it say nothing of another's files.
    pub(crate) fn as_built(segment: Segment) -> Layer {
        let stamps = segment.files().iter().map(|record| Some(record.stamp)).collect();
        Layer::with_stamps(Arc::new(segment), stamps)
    }

    /// Keeps the files that the catalog has with the same size. They are yet to be verified.
    pub(crate) fn alike_in_size(segment: Segment, catalog: &Catalog) -> Layer {
        let mut stamps = vec![None; segment.files().len()];
        for (file, (_, state)) in segment.beside(catalog).filter_map(|pair| pair.both()) {
            stamps[file] = (segment.files()[file].size == state.size).then_some(Stamp::UNSURE);
        }
        Layer::with_stamps(Arc::new(segment), stamps)
    }

    pub(super) fn with_stamps(segment: Arc<Segment>, stamps: Vec<Option<Stamp>>) -> Layer {
        let live = segment.files().iter().zip(&stamps).filter(|(_, stamp)| stamp.is_some());
        let live_bytes = live.map(|(record, _)| record.size).sum();
        Layer { segment, stamps: Arc::new(stamps), live_bytes }
    }

    pub(crate) fn size(&self) -> u64 {
        self.segment.size()
    }

    pub(super) fn is_mostly_dead(&self) -> bool {
        self.live_bytes < self.segment.text_bytes / 2
    }

    pub(super) fn set(&mut self, file: usize, stamp: Option<Stamp>) {
        if self.stamps[file] == stamp {
            return;
        }
        let size = self.segment.files()[file].size;
        let old = std::mem::replace(&mut Arc::make_mut(&mut self.stamps)[file], stamp);
        self.live_bytes = self.live_bytes + stamp.map_or(0, |_| size) - old.map_or(0, |_| size);
    }

    /// The live files below `folder`, each with the bytes that a search of it goes through.
    pub(super) fn files_within(
        self,
        folder: &RelPath,
        from: &[u8],
    ) -> impl Iterator<Item = (Vec<u8>, u64)> + Send + use<> {
        let Layer { segment, stamps, .. } = self;
        let files = segment.files_within(folder.as_bytes(), folder.join(from).as_bytes());
        files.filter(move |file| stamps[*file].is_some()).map(move |file| {
            let record = &segment.files()[file];
            (
                segment.path(file).to_vec(),
                if record.has(FileRecord::NO_TEXT) { 0 } else { record.size },
            )
        })
    }

    pub(super) fn live_files(&self) -> impl Iterator<Item = (RelPath, u64)> {
        self.live_files_where(|_| true)
    }

    pub(super) fn live_files_where(
        &self,
        holds: fn(&FileRecord) -> bool,
    ) -> impl Iterator<Item = (RelPath, u64)> {
        let files = self.segment.files().iter().enumerate();
        let live =
            files.filter(move |(file, record)| self.stamps[*file].is_some() && holds(record));
        live.map(|(file, record)| (RelPath::new(self.segment.path(file)), record.size))
    }

    /// The root-relative paths of the live files below `folder` that have all of `letters`.
    pub(super) fn paths_within<'a>(
        &'a self,
        folder: &RelPath,
        letters: Letters,
    ) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (stamps, path) = (&self.stamps[..], self.segment.path_reader());
        let present = (!letters.is_empty()).then(|| self.segment.letters());
        let files = self.segment.files_within(folder.as_bytes(), folder.as_bytes());
        let has_letters = move |file: &usize| present.is_none_or(|all| all[*file].has_all(letters));
        files.filter(has_letters).filter(|file| stamps[*file].is_some()).map(path)
    }

    /// The live files below `folder` that may match, with root-relative paths, and how many blocks
    /// they come from. A page is often full long before their end, so once that is more than
    /// `enough_blocks`, the rest are neither counted nor found until they are asked for.
    pub(super) fn nominate(
        &self,
        plan: &Arc<Plan>,
        query: &Query,
        folder: &RelPath,
        enough_blocks: u64,
    ) -> (u64, impl Iterator<Item = Candidate> + Send + use<>) {
        let (layer, segment, plan) = (self.clone(), Arc::clone(&self.segment), Arc::clone(plan));
        let mut rest = segment.files_within(folder.as_bytes(), folder.join(&query.from).as_bytes());
        let (needs, multiline, mut len) =
            (Needs::of(query), query.pattern.multiline, FIRST_STRETCH);
        let mut stretches = iter::from_fn(move || {
            let files = rest.start..rest.end.min(rest.start + len);
            (rest.start, len) = (files.end, 2 * len);
            (!files.is_empty())
                .then(|| (Blocks::select(&segment, &plan, files.clone(), multiline), files))
        });
        let mut count = 0;
        let is_short = |(blocks, _): &(Blocks, _)| {
            count += blocks.count();
            count <= enough_blocks
        };
        let first = stretches.by_ref().take_while_inclusive(is_short).collect_vec();
        let candidates = move |(blocks, files)| layer.clone().candidates(blocks, files, needs);
        (count, first.into_iter().chain(stretches).flat_map(candidates))
    }

    fn candidates(
        self,
        blocks: Blocks,
        files: Range<usize>,
        needs: Needs,
    ) -> impl Iterator<Item = Candidate> + Send + use<> {
        let Layer { segment, stamps, .. } = self;
        let for_pieces = Arc::clone(&segment);
        let mut hits =
            blocks.into_numbers().flat_map(move |block| for_pieces.pieces_in(block)).peekable();
        iter::from_fn(move || {
            loop {
                let file = segment.pieces()[*hits.peek()?].file as usize;
                let Some(stamp) = stamps[file].filter(|_| files.contains(&file)) else {
                    hits.next();
                    continue;
                };
                let extent: Option<Extent> = needs.extent(&segment, file, stamp, &mut hits);
                if let Some(extent) = extent {
                    return Some(Candidate { path: segment.path(file).to_vec(), extent });
                }
            }
        })
    }
}
