//! Turns what `grep-searcher` finds in one file into records.

use std::io;
use std::ops::Range;

use grep_matcher::Matcher;
use grep_searcher::{Searcher, SinkContext, SinkFinish, SinkMatch};

use super::sink::{Batch, FileSummary, Line};
use super::{Detail, EARLY_BYTES, Search, Spans};
use crate::candidate::Part;
use crate::ordered::Turn;
use crate::pattern::Pattern;
use crate::query::Binary;

/// A batch this large is delivered if no earlier one is outstanding, so a page fills early.
const OFFER_BYTES: usize = 32 << 10;
/// A batch this large waits for its turn, which bounds the memory of a search.
const HOLD_BYTES: usize = 4 << 20;
/// How far past a multi-line match the pattern may look, as in ripgrep's printer.
const LOOK_AHEAD: usize = 128;

/// One job's output so far.
pub(super) struct Output<'a, 't, 'o> {
    pub(super) batch: Batch,
    pub(super) turn: &'a Turn<'t, 'o, Batch>,
    /// Delivers each line at once, for input that arrives slowly.
    pub(super) is_live: bool,
}

impl Output<'_, '_, '_> {
    fn push_line(&mut self, path: &[u8], line: &Line) {
        self.batch.push_line(path, line);
        let size = self.batch.size();
        if self.is_live || size >= HOLD_BYTES || (size >= OFFER_BYTES && self.turn.has_come()) {
            self.turn.deliver(std::mem::take(&mut self.batch));
        }
    }
}

pub(super) struct Collector<'c, 'a, 't, 'o> {
    pub(super) search: &'c Search,
    pub(super) pattern: &'c Pattern,
    pub(super) output: &'c mut Output<'a, 't, 'o>,
    pub(super) spans: &'c mut Vec<Range<usize>>,
    pub(super) path: &'c [u8],
    /// Where in the file the text being searched starts.
    pub(super) part: Option<Part>,
    pub(super) summary: FileSummary,
    /// The searcher counts afresh in each part, so the limit per file is kept here.
    pub(super) matched_lines: u64,
}

impl Collector<'_, '_, '_, '_> {
    pub(super) fn wants_more(&self) -> bool {
        let query = &self.search.query;
        // To list the files without a match, ripgrep reads on, and so finds a late NUL.
        let reads_on = query.every_file && self.part.is_none() && !query.pattern.is_for_grep;
        let limit = match self.search.detail {
            Detail::Existence if !reads_on => Some(1),
            _ => query.max_per_file.filter(|_| self.part.is_some()),
        };
        limit.is_none_or(|limit| self.matched_lines < limit) && !self.output.turn.is_stopped()
    }

    /// Finds the matches that start in `lines`, a range of `buffer`. Returns the text of those
    /// lines if the matches were replaced.
    fn find_spans(
        &mut self,
        searcher: &Searcher,
        buffer: &[u8],
        lines: Range<usize>,
        wanted: Spans,
    ) -> io::Result<Option<Vec<u8>>> {
        self.spans.clear();
        if wanted == Spans::None {
            return Ok(None);
        }
        let (text, start) = if searcher.multi_line_with_matcher(self.pattern) {
            (&buffer[..buffer.len().min(lines.end + LOOK_AHEAD)], lines.start)
        } else {
            (Line::strip_ending(&buffer[lines.clone()], self.search.query.pattern.crlf), 0)
        };
        self.pattern.find_iter_at(text, start, |found| {
            let span = found.start() - start..lines.len().min(found.end() - start);
            let is_inside = span.start < lines.len();
            if is_inside {
                self.spans.push(span);
            }
            is_inside && wanted == Spans::All
        })?;
        let Some(template) = &self.search.replacement else { return Ok(None) };
        let (original, mut replaced, mut done) = (&buffer[lines], Vec::new(), 0);
        for span in self.spans.iter_mut() {
            replaced.extend_from_slice(&original[done..span.start]);
            let from = replaced.len();
            self.pattern.interpolate(text, start + span.start, template, &mut replaced)?;
            done = std::mem::replace(span, from..replaced.len()).end;
        }
        replaced.extend_from_slice(&original[done..]);
        Ok(Some(replaced))
    }

    /// Returns false where a binary file has more to show, since that is never printed.
    fn push(
        &mut self,
        number: Option<u64>,
        offset: u64,
        text: &[u8],
        replaced: Option<Vec<u8>>,
        is_match: bool,
    ) -> bool {
        if self.summary.binary_at.is_some()
            && !self.summary.cut_short
            && !self.search.shows_binary_lines
        {
            return false;
        }
        let (lines_before, start) = self.part.map_or((0, 0), |p| (p.lines_before, p.offset));
        let number = number.map_or(0, |number| number + u64::from(lines_before));
        let offset = offset + u64::from(start);
        let (end, text) = (offset + text.len() as u64, replaced.as_deref().unwrap_or(text));
        self.output
            .push_line(self.path, &Line { number, offset, end, text, is_match, spans: self.spans });
        true
    }
}

impl Line<'_> {
    /// `text` without its `\n`, nor the `\r` before that if lines end in both.
    pub fn strip_ending(text: &[u8], crlf: bool) -> &[u8] {
        match text {
            [rest @ .., b'\r', b'\n'] if crlf => rest,
            [rest @ .., b'\n'] => rest,
            _ => text,
        }
    }
}

impl grep_searcher::Sink for Collector<'_, '_, '_, '_> {
    type Error = io::Error;

    fn matched(&mut self, searcher: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.matched_lines += 1;
        let wanted = match self.search.detail {
            Detail::Lines { spans, .. } => spans,
            Detail::CountMatches => Spans::All,
            // Ripgrep counts matches, not lines, once they can span lines.
            Detail::Count if searcher.multi_line_with_matcher(self.pattern) => Spans::All,
            Detail::Count | Detail::Existence => Spans::None,
        };
        let replaced =
            self.find_spans(searcher, found.buffer(), found.bytes_range_in_buffer(), wanted)?;
        if !matches!(self.search.detail, Detail::Lines { .. }) {
            self.summary.count += self.spans.len().max(1) as u64;
            return Ok(self.wants_more());
        }
        self.summary.count += 1;
        Ok(self.push(
            found.line_number(),
            found.absolute_byte_offset(),
            found.bytes(),
            replaced,
            true,
        ) && self.wants_more())
    }

    fn context(&mut self, searcher: &Searcher, line: &SinkContext) -> io::Result<bool> {
        // Ripgrep stops at a binary file's first line of context, and grep at its first match.
        if self.summary.binary_at.is_some() && self.search.query.pattern.is_for_grep {
            return Ok(true);
        }
        let wanted = match self.search.detail {
            Detail::Lines { spans, .. } if self.search.query.invert => spans,
            Detail::Lines { .. } => Spans::None,
            _ => return Ok(true),
        };
        let replaced = self.find_spans(searcher, line.bytes(), 0..line.bytes().len(), wanted)?;
        Ok(self.push(
            line.line_number(),
            line.absolute_byte_offset(),
            line.bytes(),
            replaced,
            false,
        ))
    }

    fn binary_data(&mut self, searcher: &Searcher, offset: u64) -> io::Result<bool> {
        self.summary.binary_at = Some(offset);
        self.summary.cut_short = searcher.binary_detection().quit_byte().is_some();
        let pattern = &self.search.query.pattern;
        Ok(!(pattern.is_for_grep && pattern.binary == Binary::Skip && offset < EARLY_BYTES))
    }

    fn finish(&mut self, _: &Searcher, finish: &SinkFinish) -> io::Result<()> {
        if self.part.is_none() {
            self.summary.bytes_searched = finish.byte_count();
        }
        Ok(())
    }
}
