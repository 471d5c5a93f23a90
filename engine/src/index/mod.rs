//! The n-gram index of one root.
//!
//! Each file of the catalog is in exactly one of three places. The *base* is large, saved and
//! immutable. The *overlay* is a small segment in memory for files that changed since. *Pending*
//! files changed later still, and are nominated for every search until they are indexed.

mod blocks;
mod build;
#[cfg(test)]
mod fuzz;
mod grams;
mod layer;
mod plan;
mod saved;
mod saved_stamps;
mod segment;
mod select;
mod shape;
mod signature;
mod spelling;
mod verify;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

pub(crate) use self::build::BuildProgress;
pub(crate) use self::grams::ASCII_TWINS;
pub(crate) use self::layer::Layer;
pub use self::saved::{remove_saved_index, saved_index_bytes};
pub(crate) use self::{build::Build, plan::Plan, saved::SavedFile, segment::Segment};
use crate::candidate::{Candidate, Extent};
use crate::catalog::{Catalog, FileState, Generation};
use crate::listing::Letters;
use crate::path::{RelPath, entries_within, path_order};
use crate::query::Query;
use crate::search::Cancel;
use crate::stamp::Stamp;

/// Pending files that cost a search less than this are left as they are.
const TOLERATED_PENDING_BYTES: u64 = 128 << 10;
/// What opening a pending file costs a search, in bytes read.
const PENDING_FILE_COST: u64 = 16 << 10;
/// The base is rebuilt when one part in this many of the text has changed.
const REBUILD_SHARE: u64 = 8;
/// About how much text a block holds.
const BLOCK_BYTES: u64 = 8 << 10;
/// Nominated text that takes about a millisecond to search.
const LITTLE_BYTES: u64 = 2 << 20;

/// Cheap to clone. A clone is a snapshot that later changes do not affect.
#[derive(Clone)]
pub(crate) struct Index {
    base: Layer,
    overlay: Option<Layer>,
    /// Each with its size.
    pending: Arc<BTreeMap<RelPath, u64>>,
    /// The state of the catalog that this reflects.
    generation: Generation,
}

/// What would make searches faster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Upkeep {
    Overlay,
    Base,
}

impl Segment {
    /// Its files and the catalog's, paired by path.
    fn beside<'a>(
        &'a self,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = EitherOrBoth<usize, (&'a RelPath, &'a FileState)>> {
        let by_path =
            |file: &usize, (path, _): &(&RelPath, _)| path_order(self.path(*file), path.as_bytes());
        (0..self.files().len()).merge_join_by(catalog.files(), by_path)
    }
}

impl Index {
    /// Starts from a layer whose live files were read after the generation `read_after`. For one
    /// from an earlier process that is `None`, and stamps decide which files are unchanged.
    pub(crate) fn new(mut base: Layer, catalog: &Catalog, read_after: Option<Generation>) -> Index {
        let (segment, mut pending) = (Arc::clone(&base.segment), Vec::new());
        for pair in segment.beside(catalog) {
            if let EitherOrBoth::Both(file, (_, state)) = pair
                && let Some(stamp) = base.stamps[file]
                && read_after.map_or(stamp.vouches_for(state.stamp), |read| state.changed <= read)
            {
                continue;
            }
            let (file, listed) = pair.left_and_right();
            file.into_iter().for_each(|file| base.set(file, None));
            pending.extend(listed.map(|(path, state)| (path.clone(), state.size)));
        }
        let pending = Arc::new(pending.into_iter().collect());
        Index { base, overlay: None, pending, generation: catalog.generation() }
    }

    /// Takes in the catalog's changes, and returns whether there were any.
    pub(crate) fn follow(&mut self, catalog: &Catalog) -> bool {
        if self.generation == catalog.generation() {
            return false;
        }
        let changed = catalog.changes_since(self.generation).unwrap_or_else(|| {
            // The feed no longer reaches back that far, so every file is looked at.
            let known = self.base.live_files().chain(self.unbased_files());
            let removed = known.map(|(path, _)| path).filter(|path| catalog.file(path).is_none());
            let written = catalog.files().filter(|(_, state)| state.changed > self.generation);
            removed.chain(written.map(|(path, _)| path.clone())).collect()
        });
        for path in changed {
            for layer in std::iter::once(&mut self.base).chain(&mut self.overlay) {
                if let Some(file) = layer.segment.find(path.as_bytes()) {
                    layer.set(file, None);
                }
            }
            let pending = Arc::make_mut(&mut self.pending);
            match catalog.file(&path) {
                Some(state) => pending.insert(path, state.size),
                None => pending.remove(&path),
            };
        }
        self.generation = catalog.generation();
        true
    }

    pub(crate) fn upkeep(&self) -> Option<Upkeep> {
        let is_slow = self.pending_cost() > TOLERATED_PENDING_BYTES;
        match (is_slow, self.base.is_mostly_dead()) {
            (true, _) => Some(Upkeep::Overlay),
            (false, true) => Some(Upkeep::Base),
            (false, false) => None,
        }
    }

    /// Whether so much lies outside the base that it is better to rebuild that.
    pub(crate) fn has_outgrown_base(&self) -> bool {
        self.text_bytes() - self.base.live_bytes > self.base.live_bytes / REBUILD_SHARE
    }

    /// Whether the base has enough of the root, and the root of the base, to be worth keeping.
    pub(crate) fn suits_base(&self) -> bool {
        !self.has_outgrown_base() && !self.base.is_mostly_dead()
    }

    fn pending_cost(&self) -> u64 {
        self.pending.values().map(|size| size + PENDING_FILE_COST).sum()
    }

    pub(crate) fn base(&self) -> &Layer {
        &self.base
    }

    pub(crate) fn pending_files(&self) -> impl ExactSizeIterator<Item = (RelPath, u64)> {
        self.pending.iter().map(|(path, size)| (path.clone(), *size))
    }

    /// The indexed files that are UTF-8 throughout, with nothing unusual in them.
    pub(crate) fn plain_files(&self) -> impl Iterator<Item = (RelPath, u64)> {
        self.layers().map(|layer| layer.live_files_where(|record| record.flags == 0)).kmerge()
    }

    /// The files that a new overlay must hold, in path order.
    pub(crate) fn unbased_files(&self) -> impl Iterator<Item = (RelPath, u64)> {
        self.overlay.iter().flat_map(Layer::live_files).merge(self.pending_files())
    }

    /// The pending files whose content is again the base's, each with its stamp.
    pub(crate) fn unchanged_pending_files(
        &self,
        root: &Path,
        cancel: &Cancel,
    ) -> io::Result<Vec<(Stamp, RelPath)>> {
        let segment = &self.base.segment;
        let alike = self.pending.iter().filter_map(|(path, size)| {
            segment.find(path.as_bytes()).filter(|&file| segment.files()[file].size == *size)
        });
        let known =
            segment.recognize(root, &alike.collect_vec(), &BuildProgress::default(), cancel)?;
        Ok(known
            .into_iter()
            .map(|(file, stamp)| (stamp, RelPath::new(segment.path(file))))
            .collect())
    }

    /// Lets the base answer again for a pending file that turned out to have its old content.
    pub(crate) fn revive(&mut self, path: &RelPath, stamp: Stamp) {
        if let Some(file) = self.base.segment.find(path.as_bytes())
            && Arc::make_mut(&mut self.pending).remove(path).is_some()
        {
            self.base.set(file, Some(stamp));
        }
    }

    /// Replaces the overlay with a segment of [`Index::unbased_files`], read after `read_after`.
    pub(crate) fn set_overlay(
        &mut self,
        segment: Segment,
        catalog: &Catalog,
        read_after: Generation,
    ) {
        let mut overlay = Layer::new(segment);
        let segment = Arc::clone(&overlay.segment);
        for (file, record) in segment.files().iter().enumerate() {
            let path = RelPath::new(segment.path(file));
            if catalog.file(&path).is_some_and(|state| state.changed <= read_after) {
                overlay.set(file, Some(record.stamp));
                Arc::make_mut(&mut self.pending).remove(&path);
            }
        }
        self.overlay = Some(overlay);
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        std::iter::once(&self.base).chain(&self.overlay)
    }

    pub(crate) fn text_bytes(&self) -> u64 {
        self.layers().map(|layer| layer.live_bytes).chain(self.pending.values().copied()).sum()
    }

    pub(crate) fn overlay_size(&self) -> u64 {
        self.overlay.as_ref().map_or(0, Layer::size)
    }

    /// The files below `folder` that are `wanted`, in path order and relative to it. Those that
    /// lack some of `letters` may be left out. No path is copied.
    pub(crate) fn paths_below<'a>(
        &'a self,
        folder: &RelPath,
        letters: Letters,
        mut wanted: impl FnMut(&[u8]) -> bool,
    ) -> impl Iterator<Item = &'a [u8]> {
        let in_order = |a: &&[u8], b: &&[u8]| path_order(a, b).is_le();
        let skipped = folder.as_bytes().len() + usize::from(!folder.is_root());
        let relative = move |path: &'a [u8]| path.get(skipped..);
        let pending = entries_within(&self.pending, folder).map(|(path, _)| path.as_bytes());
        let overlay = self.overlay.iter().flat_map(|layer| layer.paths_within(folder, letters));
        let changed = overlay.merge_by(pending, in_order).filter_map(relative);
        let changed = changed.filter(|path| wanted(path)).collect_vec();
        let base = self.base.paths_within(folder, letters).filter_map(relative);
        base.filter(move |path| wanted(path)).merge_by(changed, in_order)
    }

    /// All files below `folder`, in path order and with root-relative paths, each with the bytes
    /// that a search of it goes through.
    pub(crate) fn files_within(
        &self,
        folder: &RelPath,
        from: &[u8],
    ) -> impl Iterator<Item = (Vec<u8>, u64)> + Send + use<> {
        let in_order = |a: &(Vec<u8>, u64), b: &(Vec<u8>, u64)| path_order(&a.0, &b.0).is_le();
        let pending = entries_within(&self.pending, folder)
            .map(|(path, size)| (path.as_bytes().to_vec(), *size));
        let overlay = self.overlay.clone().map(|layer| layer.files_within(folder, from));
        let changed: Vec<_> = overlay.into_iter().flatten().merge_by(pending, in_order).collect();
        self.base.clone().files_within(folder, from).merge_by(changed, in_order)
    }

    /// The files below `folder` that may match, in path order and with root-relative paths,
    /// and whether there is little to read in them.
    pub(crate) fn nominate(
        &self,
        plan: &Arc<Plan>,
        query: &Query,
        folder: &RelPath,
    ) -> (bool, impl Iterator<Item = Candidate> + Send + use<>) {
        let in_order = |a: &Candidate, b: &Candidate| path_order(&a.path, &b.path).is_le();
        let (blocks, base) = self.base.nominate(plan, query, folder, LITTLE_BYTES / BLOCK_BYTES);
        let overlay = self.overlay.as_ref().map(|layer| layer.nominate(plan, query, folder, 0).1);
        let whole = |(path, &size): (&RelPath, _)| Candidate {
            path: path.as_bytes().to_vec(),
            extent: Extent::File { size },
        };
        let pending = entries_within(&self.pending, folder).map(whole);
        let changed: Vec<Candidate> =
            overlay.into_iter().flatten().merge_by(pending, in_order).collect();
        let bytes = blocks * BLOCK_BYTES + changed.iter().map(Candidate::size).sum::<u64>();
        (bytes <= LITTLE_BYTES, base.merge_by(changed, in_order))
    }
}
