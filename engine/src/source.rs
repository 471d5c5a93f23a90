//! Reads a range of a file's lines, numbered and decoded as a search has them.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::folder::open_below;
use crate::search::{Cancel, READ_BUFFER};

#[derive(Debug, Default)]
pub struct SourceLines {
    /// With their endings. It stops at the limit of bytes, even within a line.
    pub text: Vec<u8>,
    pub total_lines: u64,
    pub is_binary: bool,
}

/// No link is followed below `folder`. Lines count from 1.
pub fn read_lines(
    folder: &Path,
    file: &[u8],
    wanted: RangeInclusive<u64>,
    max_bytes: usize,
    cancel: &Cancel,
) -> io::Result<SourceLines> {
    let mut input =
        BufReader::with_capacity(READ_BUFFER as usize, decoded(open_below(folder, file)?));
    let (mut found, mut ended, mut is_open) = (SourceLines::default(), 0, false);
    while let chunk @ [.., last] = input.fill_buf()? {
        if cancel.is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if ended == 0 && memchr::memchr(0, chunk).is_some() {
            return Ok(SourceLines { is_binary: true, ..found });
        }
        let breaks = memchr::memchr_iter(b'\n', chunk).count() as u64;
        if ended < *wanted.end() && ended + breaks + 1 >= *wanted.start() {
            let lines = (ended + 1..).zip(bstr::ByteSlice::lines_with_terminator(chunk));
            for (_, line) in lines.filter(|(number, _)| wanted.contains(number)) {
                found.text.extend_from_slice(&line[..line.len().min(max_bytes - found.text.len())]);
            }
        }
        (ended, is_open) = (ended + breaks, *last != b'\n');
        let used = chunk.len();
        input.consume(used);
    }
    Ok(SourceLines { total_lines: ended + u64::from(is_open), ..found })
}

/// Configured as the matcher's own decoder is.
pub fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .bom_override(true)
        .build(input)
}
