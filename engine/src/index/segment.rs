//! The immutable index of a list of files, in the form in which it is saved.
//!
//! ```text
//! stripes | file records | pieces | first piece of each block | bits set in each row | paths | footer
//! ```
//!
//! Text is cut into blocks, and each block has a signature of [`ROWS`] bits. Signatures are stored
//! transposed: a row holds one bit of every block, so a search reads only the rows of its grams.
//! A stripe holds all rows for a range of blocks, which bounds the memory that a build needs.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapMut};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::signature::ROWS;
use crate::folder;
use crate::listing::Letters;
use crate::path::{below, path_order};
use crate::stamp::Stamp;

/// Changes with the layout or the hashing. Its byte order shows the machine's too.
const FORMAT: u64 = u64::from_be_bytes(*b"tgrepd\0\x05");
/// Words in one row of a stripe. A word has a bit for each of 64 blocks.
pub(super) const STRIPE_WORDS: usize = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FileRecord {
    /// In the root that built the segment.
    pub(super) stamp: Stamp,
    pub(super) size: u64,
    /// Of the whole content, or 0 if it could not be read. With [`FileRecord::NO_TEXT`], of only
    /// the first buffer, since nothing else of it was indexed.
    pub(super) content_hash: u64,
    pub(super) path_end: u64,
    pub(super) pieces_end: u32,
    pub(super) flags: u32,
}

impl FileRecord {
    /// Offsets into the file are of no use: it is transcoded, binary, or cut within lines.
    pub(super) const WHOLE: u32 = 1;
    /// A line spans blocks, so the parts of one match may lie in different blocks.
    pub(super) const WIDE: u32 = 2;
    /// Binary from the start: only a search of binary files can match it.
    pub(super) const NO_TEXT: u32 = 4;
    /// Not valid UTF-8, or with a letter that matches an ASCII one when case is ignored.
    pub(super) const ODD: u32 = 8;

    pub(super) fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

/// The part of one file that lies in one block. Every file has at least one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Piece {
    pub(super) file: u32,
    pub(super) block: u32,
    pub(super) offset: u32,
    pub(super) len: u32,
    pub(super) lines_before: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Footer {
    words: u64,
    files: u64,
    pieces: u64,
    path_bytes: u64,
    origin: u64,
    format: u64,
}

/// Names the root that built a segment.
pub(super) fn origin(root: &Path) -> u64 {
    xxh3_64(root.as_os_str().as_encoded_bytes())
}

/// The [`origin`] of a saved segment, without mapping it.
pub(super) fn saved_origin(file: &File) -> Option<u64> {
    let mut footer = Footer::zeroed();
    let start = file.metadata().ok()?.len().checked_sub(size_of::<(Footer, u64)>() as u64)?;
    folder::read_at(file, bytemuck::bytes_of_mut(&mut footer), start).ok()?;
    (footer.format == FORMAT).then_some(footer.origin)
}

/// Everything but the signatures.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) files: Vec<FileRecord>,
    pub(super) pieces: Vec<Piece>,
    pub(super) paths: Vec<u8>,
}

/// The signatures of 64 blocks: a word for each row.
pub(super) type Group = Box<[u64]>;

pub(super) struct SegmentWriter<W> {
    out: W,
    checksum: Xxh3,
    stripe: Vec<Group>,
    words: usize,
    row_counts: Vec<u32>,
    tables: Tables,
}

impl<W: Write> SegmentWriter<W> {
    pub(super) fn new(out: W) -> SegmentWriter<W> {
        let tables = Tables::default();
        SegmentWriter {
            out,
            checksum: Xxh3::new(),
            stripe: Vec::new(),
            words: 0,
            row_counts: vec![0; ROWS],
            tables,
        }
    }

    /// Appends files whose tables are numbered from zero.
    pub(super) fn append(&mut self, more: Tables, groups: Vec<Group>) -> io::Result<()> {
        let Tables { files, pieces, paths } = &mut self.tables;
        let (file, block) = (files.len() as u32, 64 * self.words as u32);
        files.extend(more.files.iter().map(|record| FileRecord {
            path_end: record.path_end + paths.len() as u64,
            pieces_end: record.pieces_end + pieces.len() as u32,
            ..*record
        }));
        let moved =
            |piece: &Piece| Piece { file: piece.file + file, block: piece.block + block, ..*piece };
        pieces.extend(more.pieces.iter().map(moved));
        paths.extend(more.paths);
        for group in groups {
            self.stripe.push(group);
            self.words += 1;
            if self.stripe.len() == STRIPE_WORDS {
                self.write_stripe()?;
            }
        }
        Ok(())
    }

    fn write_stripe(&mut self) -> io::Result<()> {
        const ROWS_AT_ONCE: usize = 64;
        let groups = std::mem::take(&mut self.stripe);
        let mut rows = Vec::new();
        for first in (0..ROWS).step_by(ROWS_AT_ONCE) {
            let count = ROWS_AT_ONCE.min(ROWS - first);
            rows.resize(count * groups.len(), 0);
            for (column, group) in groups.iter().enumerate() {
                for (row, &word) in group[first..first + count].iter().enumerate() {
                    rows[row * groups.len() + column] = word;
                    self.row_counts[first + row] += word.count_ones();
                }
            }
            self.write(&rows)?;
        }
        Ok(())
    }

    fn write<T: Pod>(&mut self, items: &[T]) -> io::Result<()> {
        let bytes = bytemuck::cast_slice(items);
        self.checksum.update(bytes);
        self.out.write_all(bytes)
    }

    pub(super) fn finish(mut self, root: &Path) -> io::Result<W> {
        self.write_stripe()?;
        let Tables { files, pieces, paths } = std::mem::take(&mut self.tables);
        let mut block_starts = Vec::with_capacity(64 * self.words + 1);
        for (number, piece) in pieces.iter().enumerate() {
            block_starts.resize(piece.block as usize + 1, number as u32);
        }
        block_starts.resize(64 * self.words + 1, pieces.len() as u32);
        self.write(&files)?;
        self.write(&pieces)?;
        self.write(&block_starts)?;
        let row_counts = std::mem::take(&mut self.row_counts);
        self.write(&row_counts)?;
        self.write(&paths)?;
        self.write(&[Footer {
            words: self.words as u64,
            files: files.len() as u64,
            pieces: pieces.len() as u64,
            path_bytes: paths.len() as u64,
            origin: origin(root),
            format: FORMAT,
        }])?;
        self.out.write_all(&self.checksum.digest().to_ne_bytes())?;
        Ok(self.out)
    }
}

pub(crate) struct Segment {
    bytes: Mmap,
    words: usize,
    files: Range<usize>,
    pieces: Range<usize>,
    block_starts: Range<usize>,
    row_counts: Range<usize>,
    paths: Range<usize>,
    /// A bit for each block that holds part of a [`FileRecord::WIDE`] file, if there is any.
    pub(super) wide_blocks: Option<Vec<u64>>,
    pub(super) text_bytes: u64,
    pub(super) origin: u64,
    pub(super) checksum: u64,
    /// Of each path. Worked out when a listing first needs them.
    letters: OnceLock<Vec<Letters>>,
}

impl Segment {
    /// Maps a saved segment. `verify` reads all of it, to be sure that it is undamaged.
    pub(super) fn open(file: &File, verify: bool) -> io::Result<Segment> {
        // SAFETY: the file is in our private folder and is replaced, never rewritten. If someone
        // does change it, the owner of the segment notices by its stamp before each search.
        let bytes = unsafe { Mmap::map(file)? };
        Segment::new(bytes, verify)
    }

    pub(super) fn in_memory(bytes: &[u8], verify: bool) -> io::Result<Segment> {
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(bytes);
        Segment::new(map.make_read_only()?, verify)
    }

    fn new(bytes: Mmap, verify: bool) -> io::Result<Segment> {
        let invalid = |why| io::Error::new(io::ErrorKind::InvalidData, why);
        let (content, checksum) =
            bytes.split_last_chunk::<8>().ok_or(invalid("it is cut short"))?;
        let (body, footer) = content
            .split_last_chunk::<{ size_of::<Footer>() }>()
            .ok_or(invalid("it is cut short"))?;
        let footer: Footer = bytemuck::pod_read_unaligned(footer);
        if footer.format != FORMAT {
            return Err(invalid("it is damaged or from another version"));
        }
        let checksum = u64::from_ne_bytes(*checksum);
        if verify && xxh3_64(content) != checksum {
            return Err(invalid("its checksum is wrong"));
        }
        let mut end = 0usize;
        let mut section = |count: u64, size: usize| {
            let start = end;
            end = end.saturating_add((count as usize).saturating_mul(size));
            start..end
        };
        section(footer.words, 8 * ROWS);
        let files = section(footer.files, size_of::<FileRecord>());
        let pieces = section(footer.pieces, size_of::<Piece>());
        let block_starts = section(footer.words.saturating_mul(64).saturating_add(1), 4);
        let row_counts = section(ROWS as u64, 4);
        let paths = section(footer.path_bytes, 1);
        if end != body.len() {
            return Err(invalid("its size is wrong"));
        }
        let words = footer.words as usize;
        let mut segment = Segment {
            bytes,
            words,
            files,
            pieces,
            block_starts,
            row_counts,
            paths,
            wide_blocks: None,
            text_bytes: 0,
            origin: footer.origin,
            checksum,
            letters: OnceLock::new(),
        };
        if !segment.is_consistent() {
            return Err(invalid("its tables disagree"));
        }
        segment.text_bytes = segment.files().iter().map(|file| file.size).sum();
        segment.wide_blocks = segment.find_wide_blocks();
        Ok(segment)
    }

    /// Whether every number in the tables is in range and in order, so that lookups cannot fail.
    fn is_consistent(&self) -> bool {
        let (files, pieces, starts) = (self.files(), self.pieces(), self.block_starts());
        let last = files.last().copied().unwrap_or_else(Zeroable::zeroed);
        last.path_end == self.paths.len() as u64
            && last.pieces_end as usize == pieces.len()
            && files.first().is_none_or(|file| file.pieces_end > 0)
            && files.is_sorted_by(|a, b| a.path_end <= b.path_end && a.pieces_end < b.pieces_end)
            && pieces.is_sorted_by_key(|piece| piece.block)
            && pieces.last().is_none_or(|piece| (piece.block as usize) < 64 * self.words)
            && (0..files.len()).all(|file| {
                let (record, own) = (&files[file], &pieces[self.pieces_of(file)]);
                let end = |piece: &Piece| u64::from(piece.offset) + u64::from(piece.len);
                let are_adjacent = |a: &&Piece, b: &&Piece| {
                    end(a) == b.offset.into() && a.lines_before <= b.lines_before
                };
                let is_tiled = own.iter().is_sorted_by(are_adjacent)
                    && own.iter().all(|piece| end(piece) <= record.size.min(u32::MAX.into()));
                own.iter().all(|piece| piece.file as usize == file)
                    && (record.has(FileRecord::WHOLE) || is_tiled)
            })
            && files.iter().try_fold(0u64, |sum, file| sum.checked_add(file.size)).is_some()
            && starts.is_sorted()
            && starts.last() == Some(&(pieces.len() as u32))
    }

    fn find_wide_blocks(&self) -> Option<Vec<u64>> {
        let mut bits = None;
        for file in (0..self.files().len()).filter(|&file| self.files()[file].has(FileRecord::WIDE))
        {
            let bits = bits.get_or_insert_with(|| vec![0; self.words]);
            self.blocks_of(file..file + 1).for_each(|block| bits[block / 64] |= 1 << (block % 64));
        }
        bits
    }

    pub(crate) fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub(super) fn files(&self) -> &[FileRecord] {
        bytemuck::cast_slice(&self.bytes[self.files.clone()])
    }

    pub(super) fn pieces(&self) -> &[Piece] {
        bytemuck::cast_slice(&self.bytes[self.pieces.clone()])
    }

    fn block_starts(&self) -> &[u32] {
        bytemuck::cast_slice(&self.bytes[self.block_starts.clone()])
    }

    /// How many blocks have this row set.
    pub(super) fn row_count(&self, row: usize) -> u32 {
        bytemuck::cast_slice(&self.bytes[self.row_counts.clone()])[row]
    }

    pub(super) fn path(&self, file: usize) -> &[u8] {
        self.path_reader()(file)
    }

    /// [`Segment::path`] for many files: it finds the tables only once.
    pub(super) fn path_reader<'a>(&'a self) -> impl Fn(usize) -> &'a [u8] {
        let (files, paths) = (self.files(), &self.bytes[self.paths.clone()]);
        move |file| {
            let start = file.checked_sub(1).map_or(0, |before| files[before].path_end);
            &paths[start as usize..files[file].path_end as usize]
        }
    }

    pub(super) fn letters(&self) -> &[Letters] {
        self.letters.get_or_init(|| {
            (0..self.files().len()).map(self.path_reader()).map(Letters::of).collect()
        })
    }

    pub(super) fn pieces_of(&self, file: usize) -> Range<usize> {
        let files = self.files();
        let start = file.checked_sub(1).map_or(0, |before| files[before].pieces_end);
        start as usize..files[file].pieces_end as usize
    }

    pub(super) fn pieces_in(&self, block: usize) -> Range<usize> {
        let starts = self.block_starts();
        starts[block] as usize..starts[block + 1] as usize
    }

    pub(super) fn blocks_of(&self, files: Range<usize>) -> Range<usize> {
        if files.is_empty() {
            return 0..0;
        }
        let block = |piece: usize| self.pieces()[piece].block as usize;
        block(self.pieces_of(files.start).start)..block(self.pieces_of(files.end - 1).end - 1) + 1
    }

    /// One row of one stripe.
    pub(super) fn row(&self, stripe: usize, row: usize) -> &[u64] {
        let first = stripe * STRIPE_WORDS;
        let width = STRIPE_WORDS.min(self.words - first);
        bytemuck::cast_slice(&self.bytes[8 * (first * ROWS + row * width)..][..8 * width])
    }

    pub(super) fn find(&self, path: &[u8]) -> Option<usize> {
        let file = self.count_files_while(|other| path_order(other, path).is_lt());
        (file < self.files().len() && self.path(file) == path).then_some(file)
    }

    /// The files below `folder`, from the path `from` on.
    pub(super) fn files_within(&self, folder: &[u8], from: &[u8]) -> Range<usize> {
        let start = self.count_files_while(|path| path_order(path, from).is_lt());
        let is_not_past =
            |path: &[u8]| path_order(path, folder).is_lt() || below(path, folder).is_some();
        start..self.count_files_while(is_not_past).max(start)
    }

    fn count_files_while(&self, holds: impl Fn(&[u8]) -> bool) -> usize {
        let (mut low, mut high) = (0, self.files().len());
        while low < high {
            let middle = low.midpoint(high);
            if holds(self.path(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }
}
