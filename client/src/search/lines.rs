//! Writes one record as ripgrep's standard printer would.

use std::io::Write;
use std::ops::Range;

use bstr::ByteSlice;
use tgrepd_engine::Line;

use super::printer::Format;

const RESET: &[u8] = b"\x1b[0m";
const PATH_COLOR: &[u8] = b"\x1b[35m";
const NUMBER_COLOR: &[u8] = b"\x1b[32m";
const MATCH_COLOR: &[u8] = b"\x1b[1m\x1b[31m";

type Span = Range<usize>;

pub(super) struct LineWriter<'a> {
    pub(super) format: &'a Format,
    pub(super) out: &'a mut Vec<u8>,
    pub(super) path: &'a [u8],
}

impl LineWriter<'_> {
    /// `spans_lines` says whether the search lets a record hold several lines.
    pub(super) fn record(&mut self, line: &Line, spans_lines: bool) {
        let format = self.format;
        if spans_lines && line.is_match {
            return self.multi_line_record(line);
        }
        let whole = 0..line.text.len();
        if line.spans.is_empty() || !(format.only_matching || format.per_match) {
            self.prelude(line, 0, 0, line.spans.first().map(|span| span.start));
            return self.text(line, whole, line.spans, false);
        }
        for span in line.spans {
            self.prelude(line, 0, span.start, Some(span.start));
            let shown = if format.only_matching { span.clone() } else { whole.clone() };
            self.text(line, shown, std::slice::from_ref(span), false);
        }
    }

    fn multi_line_record(&mut self, line: &Line) {
        let mut start = 0;
        for (index, text) in (0..).zip(line.text.lines_with_terminator()) {
            let here = start..start + text.len();
            let content_end = start + Line::strip_ending(text, self.format.crlf).len();
            if self.format.only_matching && !line.spans.is_empty() {
                for span in line.spans {
                    let shown = span.start.max(start)..span.end.min(content_end);
                    if !shown.is_empty() {
                        self.prelude(line, index, span.start, Some(span.start));
                        self.text(line, shown, std::slice::from_ref(span), true);
                    }
                }
            } else if self.format.per_match && !line.spans.is_empty() {
                for span in
                    line.spans.iter().filter(|span| here.contains(&span.start) && span.end > start)
                {
                    self.prelude(line, index, start, Some(span.start - start));
                    self.text(line, start..content_end, std::slice::from_ref(span), true);
                }
            } else {
                self.prelude(line, index, start, line.spans.first().map(|span| span.start));
                self.text(line, here.clone(), line.spans, !line.spans.is_empty());
            }
            start = here.end;
        }
    }

    /// The fields before the text. `lines_in` and `bytes_in` say where in the record that starts.
    fn prelude(&mut self, line: &Line, lines_in: u64, bytes_in: usize, column: Option<usize>) {
        let (format, separator) = (self.format, if line.is_match { b':' } else { b'-' });
        if format.path && !format.heading {
            self.path_then(&[separator]);
        }
        let fields = [
            (format.line_number.then_some(line.number + lines_in), NUMBER_COLOR),
            (column.filter(|_| format.column).map(|column| column as u64 + 1), &[]),
            (format.byte_offset.then_some(line.offset + bytes_in as u64), &[]),
        ];
        for (number, color) in fields {
            if let Some(number) = number {
                self.colored(color, itoa::Buffer::new().format(number).as_bytes());
                self.out.push(separator);
            }
        }
    }

    /// Writes `line.text[shown]` and ends the line. With `renews_ending`, or in colour, the
    /// line's own ending gives way to the search's.
    fn text(&mut self, line: &Line, mut shown: Span, spans: &[Span], renews_ending: bool) {
        let (format, text) = (self.format, line.text);
        let is_colored = format.color && !spans.is_empty();
        let untrimmed = shown.len();
        if format.trim {
            let is_blank = |byte: &&u8| {
                matches!(byte, b'\t' | b'\x0B' | b'\x0C' | b' ')
                    || (**byte == b'\r' && !format.crlf)
            };
            shown.start += text[shown.clone()].iter().take_while(is_blank).count();
        }
        let content =
            shown.start..shown.start + Line::strip_ending(&text[shown.clone()], format.crlf).len();
        let measured = if is_colored && !renews_ending { untrimmed } else { shown.len() };
        if let Some(max) = format.max_columns.filter(|&max| measured > max) {
            self.too_long(line, shown, spans, max);
        } else if is_colored || renews_ending || content == shown {
            self.highlighted(text, content, spans);
        } else {
            return self.plain(&text[shown]);
        }
        self.end_line();
    }

    fn too_long(&mut self, line: &Line, shown: Span, spans: &[Span], max: usize) {
        if self.format.preview {
            let kept = line.text[shown.clone()]
                .grapheme_indices()
                .take(max)
                .last()
                .map_or(0, |(_, end, _)| end);
            let end = shown.start + kept;
            let content = Line::strip_ending(&line.text[shown.start..end], self.format.crlf).len();
            self.highlighted(line.text, shown.start..shown.start + content, spans);
            let _ = match spans.iter().filter(|span| (end..shown.end).contains(&span.start)).count()
            {
                _ if spans.is_empty() => write!(self.out, " [... omitted end of long line]"),
                1 => write!(self.out, " [... 1 more match]"),
                more => write!(self.out, " [... {more} more matches]"),
            };
        } else if line.spans.is_empty() || self.format.only_matching {
            let _ = write!(
                self.out,
                "[Omitted long {} line]",
                if line.is_match { "matching" } else { "context" }
            );
        } else {
            let _ = write!(self.out, "[Omitted long line with {} matches]", line.spans.len());
        }
    }

    fn highlighted(&mut self, text: &[u8], shown: Span, spans: &[Span]) {
        let mut done = shown.start;
        let visible = spans.iter().map(|span| span.start.max(shown.start)..span.end.min(shown.end));
        let mut visible = visible.filter(|span| self.format.color && !span.is_empty()).peekable();
        let mut runs = Vec::new();
        while let Some(mut run) = visible.next() {
            while let Some(next) = visible.next_if(|next| next.start == run.end) {
                run.end = next.end;
            }
            runs.push(run);
        }
        for run in runs {
            self.plain(&text[done..run.start]);
            self.colored(MATCH_COLOR, &text[run.clone()]);
            done = run.end;
        }
        self.plain(&text[done..shown.end]);
    }

    pub(super) fn path(&mut self) {
        match self.format.escapes_controls {
            true => self
                .colored(PATH_COLOR, tgrepd_proto::printable(&self.path.to_str_lossy()).as_bytes()),
            false => self.colored(PATH_COLOR, self.path),
        }
    }

    /// Writes the path, and then `ending` or the NUL that takes its place.
    pub(super) fn path_then(&mut self, ending: &[u8]) {
        self.path();
        self.out.extend_from_slice(if self.format.null { b"\0" } else { ending });
    }

    pub(super) fn end_line(&mut self) {
        self.out.extend_from_slice(self.format.line_ending());
    }

    fn colored(&mut self, color: &[u8], text: &[u8]) {
        if !self.format.color {
            return self.plain(text);
        }
        self.out.extend_from_slice(RESET);
        self.out.extend_from_slice(color);
        self.plain(text);
        self.out.extend_from_slice(RESET);
    }

    /// A file's control characters could act on a terminal, so there they are spelled out.
    fn plain(&mut self, text: &[u8]) {
        if !self.format.escapes_controls {
            return self.out.extend_from_slice(text);
        }
        for (_, end, c) in text.char_indices() {
            let is_ending = c == '\n' || (c == '\r' && matches!(&text[end..], b"" | b"\n"));
            if c.is_control() && c != '\t' && !is_ending {
                let _ = write!(self.out, "{}", c.escape_default());
            } else {
                self.out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
    }
}
