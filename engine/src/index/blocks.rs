//! Reads consecutive files and cuts their text into blocks with signatures.

use std::fs::File;
use std::io::{self, Read};
use std::time::SystemTime;

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter};

use super::grams::{ASCII_TWINS, GRAM_ROWS};
use super::plan::MAX_SPAN;
use super::segment::{FileRecord, Group, Piece, Tables};
use super::signature::{BINARY_ROW, LATE_BINARY_ROW, ROWS, Signature, UNUSUAL_ROW};
use super::verify::Hashing;
use crate::folder::{Folder, read_on};
use crate::search::{Cancel, READ_BUFFER};
use crate::stamp::{Stamp, Stat};

/// A block ends when this many gram rows are set, so varied and repetitive text alike is
/// nominated in vain at the same rate.
const FULL_ROWS: usize = GRAM_ROWS * 25 / 100;
/// Opening a file costs more than reading a block, so only very small ones share one.
const SHARED_ROWS: usize = GRAM_ROWS * 12 / 100;
/// A block also ends when it is this long, or has this many files, since a hit costs reading all of it.
const MAX_BLOCK_BYTES: usize = 64 << 10;
const MAX_BLOCK_FILES: usize = 8;
/// A line that runs on for this long is cut across blocks.
const MAX_LINE: usize = 8 << 10;
const MIN_STEP: usize = 2 * MAX_SPAN;
const MAX_STEP: usize = 4 << 10;
pub(super) const BUFFER_BYTES: usize = 128 << 10;
const BYTE_ORDER_MARKS: [&[u8]; 3] = [b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"];

pub(super) struct BlockCutter<'a> {
    root: &'a Folder,
    cancel: &'a Cancel,
    buffer: Vec<u8>,
    signature: Signature,
    block: BlockFill,
    /// The finished blocks of the current group, eight to a plane.
    planes: Box<[[u8; ROWS]; 8]>,
    blocks: u32,
    groups: Vec<Group>,
    tables: Tables,
}

#[derive(Default)]
struct BlockFill {
    rows: usize,
    bytes: usize,
    files: usize,
}

/// How far into a file the cutter is.
#[derive(Default)]
struct Position {
    offset: u64,
    lines: u64,
}

impl<'a> BlockCutter<'a> {
    pub(super) fn new(root: &'a Folder, cancel: &'a Cancel) -> BlockCutter<'a> {
        BlockCutter {
            root,
            cancel,
            buffer: vec![0; BUFFER_BYTES],
            signature: Signature::new(),
            block: BlockFill::default(),
            planes: Box::new([[0; ROWS]; 8]),
            blocks: 0,
            groups: Vec::new(),
            tables: Tables::default(),
        }
    }

    pub(super) fn add_file(&mut self, path: &[u8]) {
        let mut record = FileRecord {
            stamp: Stamp::UNSURE,
            size: 0,
            content_hash: 0,
            path_end: 0,
            pieces_end: 0,
            flags: 0,
        };
        if self.block.files >= MAX_BLOCK_FILES
            || self.block.rows >= SHARED_ROWS
            || self.is_block_full()
        {
            self.end_block();
        }
        self.start_piece(&Position::default());
        if self.read_file(path, &mut record).is_err() {
            // Every search then tries the file, and tells the user what is wrong with it.
            self.signature.saturate();
            self.block.rows = GRAM_ROWS;
            record.flags = FileRecord::WHOLE;
        }
        self.tables.paths.extend_from_slice(path);
        record.path_end = self.tables.paths.len() as u64;
        record.pieces_end = self.tables.pieces.len() as u32;
        self.tables.files.push(record);
    }

    /// Hands over the files added so far, and starts afresh.
    pub(super) fn finish(&mut self) -> (Tables, Vec<Group>) {
        if self.block.files > 0 {
            self.end_block();
        }
        if !std::mem::take(&mut self.blocks).is_multiple_of(64) {
            self.end_group();
        }
        (std::mem::take(&mut self.tables), std::mem::take(&mut self.groups))
    }

    fn read_file(&mut self, path: &[u8], record: &mut FileRecord) -> io::Result<()> {
        let now = SystemTime::now();
        let file = self.root.open(path, false)?;
        let metadata = Stat::of_file(&file)?;
        if !metadata.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        (record.stamp, record.size) = (Stamp::settled(&metadata, now), metadata.len());
        if record.size > u32::MAX.into() {
            record.flags |= FileRecord::WHOLE;
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        let result = self.read_content(&file, &mut buffer, record);
        self.buffer = buffer;
        result
    }

    fn read_content(
        &mut self,
        file: &File,
        buffer: &mut [u8],
        record: &mut FileRecord,
    ) -> io::Result<()> {
        // A write beyond this size raises its own event.
        let mut raw = Hashing::new(file, record.size);
        let filled = read_on(&mut raw, buffer)?;
        let start = &buffer[..filled];
        if BYTE_ORDER_MARKS.iter().any(|mark| start.starts_with(mark)) {
            record.flags |= FileRecord::WHOLE;
            if !start.starts_with(BYTE_ORDER_MARKS[0]) {
                self.signature.set(UNUSUAL_ROW);
            }
            // Configured as the matcher's own decoder is, but for the mark, which grep can match.
            let mut decoded = DecodeReaderBytesBuilder::new()
                .utf8_passthru(true)
                .strip_bom(false)
                .bom_override(true)
                .build(io::Cursor::new(start.to_vec()).chain(&mut raw));
            let filled = read_on(&mut decoded, buffer)?;
            self.read_text(&mut decoded, buffer, filled, record)?;
        } else if is_binary_from_start(start) {
            record.flags |= FileRecord::WHOLE | FileRecord::NO_TEXT;
            self.signature.set(BINARY_ROW);
            record.content_hash = raw.so_far();
            return Ok(());
        } else {
            self.read_text(&mut raw, buffer, filled, record)?;
        }
        record.content_hash = raw.finish(buffer, self.cancel)?;
        Ok(())
    }

    /// Indexes the `filled` bytes in `buffer` and the rest of `input`, up to the first NUL.
    fn read_text(
        &mut self,
        input: &mut dyn Read,
        buffer: &mut [u8],
        mut filled: usize,
        record: &mut FileRecord,
    ) -> io::Result<()> {
        let (mut position, mut kept) = (Position::default(), 0);
        loop {
            if self.cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if let Some(nul) = memchr(0, &buffer[kept..filled]) {
                self.add_text(&buffer[..kept + nul], true, &mut position, record);
                record.flags |= FileRecord::WHOLE;
                self.signature.set(BINARY_ROW);
                if position.offset >= READ_BUFFER {
                    self.signature.set(LATE_BINARY_ROW);
                }
                return Ok(());
            }
            let is_last = filled < buffer.len();
            let used = self.add_text(&buffer[..filled], is_last, &mut position, record);
            if is_last {
                return Ok(());
            }
            buffer.copy_within(used..filled, 0);
            kept = filled - used;
            filled = kept + read_on(input, &mut buffer[kept..])?;
        }
    }

    /// Returns how much of `text` was used. The rest must be offered again with what follows it.
    fn add_text(
        &mut self,
        text: &[u8],
        is_last: bool,
        position: &mut Position,
        record: &mut FileRecord,
    ) -> usize {
        let mut rest = text;
        while !rest.is_empty() && (is_last || rest.len() > MAX_STEP + MAX_LINE) {
            if self.is_block_full() {
                self.end_block();
                self.start_piece(position);
            }
            // A byte of source code rarely sets more than one new row.
            let step = (FULL_ROWS - self.block.rows).clamp(MIN_STEP, MAX_STEP).min(rest.len());
            let reach = rest.len().min(step + MAX_LINE);
            let (end, used) = match memchr(b'\n', &rest[step..reach]) {
                Some(newline) => (step + newline + 1, step + newline + 1),
                None if reach == rest.len() => (reach, reach),
                None => {
                    // The next step overlaps this one, so that no stretch of a plan is cut.
                    record.flags |= FileRecord::WIDE | FileRecord::WHOLE;
                    (step + MAX_SPAN, step)
                }
            };
            if !rest[..end].is_ascii() {
                self.note_oddities(&rest[..end], record);
            }
            self.block.rows = self.signature.add(&rest[..end]);
            self.block.bytes += end;
            position.offset += used as u64;
            position.lines += memchr_iter(b'\n', &rest[..used]).count() as u64;
            self.tables.pieces.last_mut().expect("a file starts with a piece").len += used as u32;
            rest = &rest[used..];
        }
        text.len() - rest.len()
    }

    fn note_oddities(&mut self, text: &[u8], record: &mut FileRecord) {
        let has_twin =
            ASCII_TWINS.iter().any(|twin| text.contains_str(twin.encode_utf8(&mut [0; 4])));
        if has_twin {
            self.signature.saturate();
        }
        let is_unusual = !text.is_utf8() || text.contains_str("ı");
        if is_unusual {
            self.signature.set(UNUSUAL_ROW);
        }
        if has_twin || is_unusual {
            record.flags |= FileRecord::ODD;
        }
    }

    fn is_block_full(&self) -> bool {
        self.block.rows >= FULL_ROWS || self.block.bytes >= MAX_BLOCK_BYTES
    }

    fn start_piece(&mut self, position: &Position) {
        self.block.files += 1;
        // The numbers wrap in a file over 4 GiB, whose offsets are never used.
        self.tables.pieces.push(Piece {
            file: self.tables.files.len() as u32,
            block: self.blocks,
            offset: position.offset as u32,
            len: 0,
            lines_before: position.lines as u32,
        });
    }

    fn end_block(&mut self) {
        let in_group = self.blocks as usize % 64;
        self.signature.drain_into(&mut self.planes[in_group / 8], 1 << (in_group % 8));
        self.block = BlockFill::default();
        self.blocks += 1;
        if in_group == 63 {
            self.end_group();
        }
    }

    fn end_group(&mut self) {
        let planes = &*self.planes;
        let word = |row: usize| u64::from_le_bytes(std::array::from_fn(|plane| planes[plane][row]));
        self.groups.push((0..ROWS).map(word).collect());
        self.planes.as_flattened_mut().fill(0);
    }
}

/// The matcher reads three bytes, to look for a mark, and then a buffer. It searches no line of a
/// read that has a NUL.
fn is_binary_from_start(start: &[u8]) -> bool {
    let first = |bytes: usize| &start[..start.len().min(bytes)];
    memchr(0, first(READ_BUFFER as usize)).is_some() && !first(3).contains(&b'\n')
}
