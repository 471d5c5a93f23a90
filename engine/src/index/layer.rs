//! A segment, together with which of its files are still as they were indexed.

use std::iter;
use std::sync::Arc;
use std::time::SystemTime;

use super::blocks;
use super::plan::Plan;
use super::segment::{FileRecord, Segment};
use super::select::{Blocks, Needs};
use crate::candidate::{Candidate, Extent};
use crate::folder::Folder;
use crate::path::RelPath;
use crate::query::Query;
use crate::stamp::{Stamp, Stat};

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

    /// The stamp of a file whose content is, or is again, the one that was indexed.
    pub(crate) fn recognize(&self, root: &Folder, path: &RelPath, size: u64) -> Option<Stamp> {
        let record = &self.segment.files()[self.segment.find(path.as_bytes())?];
        if record.size != size || record.content_hash == 0 {
            return None;
        }
        let now = SystemTime::now();
        let file = root.open(path.as_bytes(), false).ok()?;
        let metadata = Stat::of_file(&file).ok().filter(|metadata| metadata.is_file())?;
        let is_same =
            metadata.len() == size && blocks::content_hash(&file).ok()? == record.content_hash;
        is_same.then(|| Stamp::settled(&metadata, now))
    }

    /// The live files below `folder` that may match, with root-relative paths, and how many
    /// blocks they come from.
    pub(super) fn nominate(
        self,
        plan: &Plan,
        query: &Query,
        folder: &RelPath,
    ) -> (u64, impl Iterator<Item = Candidate> + Send + use<>) {
        let Layer { segment, stamps, .. } = self;
        let files = segment.files_within(folder.as_bytes(), folder.join(&query.from).as_bytes());
        let blocks = Blocks::select(&segment, plan, files.clone(), query.pattern.multiline);
        let (count, needs, for_pieces) = (blocks.count(), Needs::of(query), Arc::clone(&segment));
        let mut hits =
            blocks.into_numbers().flat_map(move |block| for_pieces.pieces_in(block)).peekable();
        let candidates = iter::from_fn(move || {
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
        });
        (count, candidates)
    }
}
