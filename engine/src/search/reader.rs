//! Reads candidates from the disk and runs the pattern over them.
//!
//! Users' files are read, never mapped: a mapped file that shrinks kills the process.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use grep_matcher::LineTerminator;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};

use super::collector::{Collector, Output};
use super::sink::{FileSummary, Problem};
use super::{Cancel, Detail, Search};
use crate::candidate::{Candidate, Extent, Part};
use crate::folder::{self, Folder};
use crate::pattern::Pattern;
use crate::query::Binary;
use crate::stamp::{Stamp, Stat};

/// The size at which `grep-searcher` starts its buffer.
pub(crate) const READ_BUFFER: u64 = 64 << 10;

/// A file with a longer line, or a larger file in a multi-line search, is reported as unreadable.
const MAX_LINE_BYTES: usize = 512 << 20;

/// One thread's tools.
pub(super) struct Reader<'s> {
    search: &'s Search,
    pattern: Pattern,
    for_parts: Option<Searcher>,
    for_files: Option<Searcher>,
    buffer: Vec<u8>,
    spans: Vec<Range<usize>>,
}

enum Source<'a> {
    Parts { file: &'a File, parts: &'a [Part], size: u64 },
    Stream { input: &'a mut dyn Read, size: u64, is_named: bool },
}

impl<'s> Reader<'s> {
    pub(super) fn new(search: &'s Search) -> Reader<'s> {
        let pattern = search.pattern.clone();
        let (buffer, spans) = (Vec::new(), Vec::new());
        Reader { search, pattern, for_parts: None, for_files: None, buffer, spans }
    }

    pub(super) fn read_candidate(&mut self, target: &Folder, file: &Candidate, out: &mut Output) {
        if matches!(file.extent, Extent::Nothing) {
            let max_size = self.search.query.files.max_size;
            // Only opening it tells whether it is small enough to be listed.
            if max_size.is_none() {
                return out.batch.push_summary(&file.path, FileSummary::default());
            }
        }
        match self.open_and_read(target, file, out) {
            Err(error) if !folder::is_gone(&error) => self.report(&file.path, error, out),
            _ => {}
        }
    }

    /// Searches something that the user named, whatever kind of file it is.
    pub(super) fn read_named(&mut self, input: io::Result<impl Read>, out: &mut Output) {
        let result = input.and_then(|mut input| {
            self.read(b"", Source::Stream { input: &mut input, size: 0, is_named: true }, out)
        });
        if let Err(error) = result {
            self.report(b"", error, out);
        }
    }

    fn report(&self, path: &[u8], error: io::Error, out: &mut Output) {
        if !self.search.cancel.is_cancelled() {
            out.batch.push_problem(Problem::Unreadable { path: path.to_vec(), error });
        }
    }

    fn open_and_read(
        &mut self,
        target: &Folder,
        candidate: &Candidate,
        out: &mut Output,
    ) -> io::Result<()> {
        let query = &self.search.query;
        let file = target.open(&candidate.path, query.files.follow_links)?;
        let metadata = Stat::of_file(&file)?;
        let size = metadata.len();
        let is_output = self.search.output_file == Some(metadata.id());
        if !metadata.is_file() || is_output || query.files.max_size.is_some_and(|max| size > max) {
            return Ok(());
        }
        let source = match &candidate.extent {
            Extent::Parts { stamp, parts } if stamp.vouches_for(Stamp::of(&metadata)) => {
                Source::Parts { file: &file, parts, size }
            }
            _ if (1..READ_BUFFER).contains(&size) => {
                return self.read_small(&candidate.path, &file, size, out);
            }
            _ => Source::Stream { input: &mut &file, size, is_named: false },
        };
        self.read(&candidate.path, source, out)
    }

    /// In one call to the system, where the searcher would make three: for a byte-order mark, for
    /// the text, and to find the end.
    fn read_small(
        &mut self,
        path: &[u8],
        mut file: &File,
        size: u64,
        out: &mut Output,
    ) -> io::Result<()> {
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.resize(buffer.len().max(size as usize + 1), 0);
        let read = file.read(&mut buffer[..=size as usize])?;
        // A file in /sys has another length than it claims, and any file may be growing.
        let rest = file.take(if read as u64 == size { 0 } else { u64::MAX });
        let input = &mut buffer[..read].chain(rest);
        let result = self.read(path, Source::Stream { input, size, is_named: false }, out);
        self.buffer = buffer;
        result
    }

    fn read(&mut self, path: &[u8], source: Source, output: &mut Output) -> io::Result<()> {
        let (search, pattern) = (self.search, &self.pattern);
        let mut collector = Collector {
            search,
            pattern,
            output,
            spans: &mut self.spans,
            path,
            part: None,
            summary: FileSummary::default(),
            matched_lines: 0,
        };
        let result = match source {
            Source::Parts { file, parts, size } => {
                collector.summary.bytes_searched = size;
                let searcher = self.for_parts.get_or_insert_with(|| searcher(search, false));
                parts.iter().try_for_each(|part| {
                    collector.part = Some(*part);
                    if !collector.wants_more() || search.cancel.is_cancelled() {
                        return Ok(());
                    }
                    let text = read_part(file, part, &mut self.buffer)?;
                    collector.output.batch.bytes_searched += text.len() as u64;
                    searcher.search_slice(pattern, text, &mut collector)
                })
            }
            Source::Stream { input, size, is_named } => {
                let searcher = self.for_files.get_or_insert_with(|| searcher(search, true));
                searcher.set_binary_detection(match search.query.pattern.binary {
                    Binary::AsText => BinaryDetection::none(),
                    Binary::Skip if !is_named && !search.query.pattern.is_for_grep => {
                        BinaryDetection::quit(0)
                    }
                    Binary::Skip | Binary::Report => BinaryDetection::convert(0),
                });
                collector.summary.was_read_whole = true;
                collector.output.batch.bytes_searched += size;
                let input = Cancellable { input, cancel: &search.cancel };
                let result = searcher.search_reader(pattern, input, &mut collector);
                // A long line grows the buffer, and how much of a binary file is searched
                // depends on its size. No file's result may depend on the file before it.
                if size >= READ_BUFFER / 2 {
                    self.for_files = None;
                }
                result
            }
        };
        if collector.summary.count > 0 || (search.query.every_file && result.is_ok()) {
            collector.output.batch.push_summary(path, collector.summary);
        }
        result
    }
}

fn searcher(search: &Search, for_whole_files: bool) -> Searcher {
    let query = &search.query;
    let mut builder = SearcherBuilder::new();
    builder
        .line_number(matches!(search.detail, Detail::Lines { numbered: true, .. }))
        .before_context(query.before)
        .after_context(query.after)
        .invert_match(query.invert)
        .multi_line(query.pattern.multiline)
        .bom_sniffing(for_whole_files && !query.pattern.keeps_byte_order_mark)
        .max_matches(query.max_per_file);
    if query.pattern.crlf {
        builder.line_terminator(LineTerminator::crlf());
    }

    // Parts are searched in our buffer, so then the searcher need not allocate its own.
    builder.heap_limit(Some(if for_whole_files { MAX_LINE_BYTES } else { 1 }));
    builder.build()
}

fn read_part<'b>(file: &File, part: &Part, buffer: &'b mut Vec<u8>) -> io::Result<&'b [u8]> {
    let len = part.len as usize;
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    let read = folder::read_at(file, &mut buffer[..len], part.offset.into())?;
    Ok(&buffer[..read])
}

struct Cancellable<'a> {
    input: &'a mut dyn Read,
    cancel: &'a Cancel,
}

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        self.input.read(buffer)
    }
}
