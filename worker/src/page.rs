//! One page of a tool's search. The worker fills it from the index, and the daemon from a scan.

use std::cmp::Ordering;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_engine::{
    Cancel, Detail, FileSummary, Flow, Line, Nomination, Problem, Query, QueryError, Search, Sink,
    Spans, path_order,
};

use crate::excerpt::excerpt;

/// On a root with less text than this, the total is always exact.
const SMALL_ROOT_BYTES: u64 = 8 << 20;
/// What a line's number and separators add to the reply.
const LINE_OVERHEAD: usize = 8;
const MAX_NOTES: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Output {
    #[default]
    Matches,
    Files,
    Count,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PageRequest {
    pub query: Query,
    pub output: Output,
    /// The last line of the file `query.from` that an earlier page had.
    pub after_line: Option<u64>,
    pub max_rows: usize,
    pub max_bytes: usize,
    pub max_line_chars: usize,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Page {
    pub files: Vec<PageFile>,
    /// Matching lines, or files where those are the rows.
    pub rows: usize,
    /// About how much text they make.
    pub bytes: usize,
    /// The part of the total that this page shows.
    pub shown: u64,
    /// Counts from the start of this page.
    pub total: u64,
    pub is_total_exact: bool,
    /// Set if more rows follow.
    pub cut: Option<Cut>,
    pub notes: Vec<Note>,
    pub notes_left_out: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cut {
    Rows,
    Bytes,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PageFile {
    #[serde(with = "serde_bytes")]
    pub path: Vec<u8>,
    pub count: u64,
    pub lines: Vec<PageLine>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PageLine {
    pub number: u64,
    /// In bytes, from 1. `None` for a line of context.
    pub column: Option<u64>,
    pub text: String,
}

/// Something that the rows alone would hide.
#[derive(Debug, Serialize, Deserialize)]
pub struct Note {
    #[serde(with = "serde_bytes")]
    pub path: Vec<u8>,
    pub text: String,
}

impl PageRequest {
    pub fn compile(&self, cancel: Cancel) -> Result<Search, QueryError> {
        let detail = match self.output {
            Output::Matches => Detail::Lines { numbered: true, spans: Spans::First },
            Output::Files => Detail::Existence,
            Output::Count => Detail::Count,
        };
        Search::new(self.query.clone(), detail, cancel)
    }

    pub fn fill(&self, search: &Search, nomination: Nomination) -> Page {
        let count_until = match &nomination.index {
            _ if self.output == Output::Count => u64::MAX,
            Err(_) => SMALL_ROOT_BYTES,
            Ok(index) if index.is_little || index.root_bytes <= SMALL_ROOT_BYTES => u64::MAX,
            Ok(_) => 0,
        };
        let mut filler = Filler {
            request: self,
            page: Page::default(),
            bytes: 0,
            context: Vec::new(),
            file_matches: 0,
            searched: 0,
            count_until,
        };
        filler.page.is_total_exact = search.run(nomination.candidates, &mut filler).is_continue();
        Page { bytes: filler.bytes, ..filler.page }
    }
}

struct Filler<'a> {
    request: &'a PageRequest,
    page: Page,
    bytes: usize,
    /// Lines that are shown only if the match after them is.
    context: Vec<PageLine>,
    /// Matching lines so far in the current file.
    file_matches: u64,
    searched: u64,
    /// Once the page is full, counting goes on until this many bytes have been searched.
    count_until: u64,
}

impl Filler<'_> {
    fn was_on_earlier_page(&self, path: &[u8], line: u64) -> bool {
        let request = self.request;
        request.after_line.is_some_and(|after| match path_order(path, &request.query.from) {
            Ordering::Equal => line <= after,
            order => order.is_lt(),
        })
    }

    fn flow(&self) -> Flow {
        let is_done = self.page.cut.is_some() && self.searched >= self.count_until;
        if is_done { Flow::Break(()) } else { Flow::Continue(()) }
    }

    /// Takes room for a row, or ends the page. The first row always fits.
    fn admit(&mut self, path: &[u8], count: u64, bytes: usize) -> Option<&mut PageFile> {
        let page = &mut self.page;
        let is_new_file = page.files.last().is_none_or(|file| file.path != path);
        let bytes = self.bytes + bytes + if is_new_file { path.len() + LINE_OVERHEAD } else { 0 };
        if page.rows == self.request.max_rows {
            page.cut.get_or_insert(Cut::Rows);
        } else if page.rows > 0 && bytes > self.request.max_bytes {
            page.cut.get_or_insert(Cut::Bytes);
        }
        if page.cut.is_some() {
            return None;
        }
        if is_new_file {
            page.files.push(PageFile { path: path.to_vec(), count, lines: Vec::new() });
        }
        (page.rows, page.shown, self.bytes) = (page.rows + 1, page.shown + count, bytes);
        page.files.last_mut()
    }

    fn shown(&self, number: u64, text: &[u8], start: Option<usize>) -> PageLine {
        let max_chars = self.request.max_line_chars.min(self.request.max_bytes / 4);
        let text = excerpt(Line::strip_ending(text, true), start.unwrap_or(0), max_chars);
        PageLine { number, column: start.map(|start| start as u64 + 1), text }
    }

    fn add_match(&mut self, path: &[u8], number: u64, text: &[u8], start: usize) {
        self.page.total += 1;
        if self.page.cut.is_some() {
            return;
        }
        let line = self.shown(number, text, Some(start));
        let mut context = std::mem::take(&mut self.context);
        context.retain(|before| before.number + self.request.query.before as u64 >= number);
        let size = |context: &[PageLine]| context.iter().chain([&line]).map(PageLine::size).sum();
        while self.page.rows == 0 && !context.is_empty() && size(&context) > self.request.max_bytes
        {
            context.remove(0);
        }
        if let Some(file) = self.admit(path, 1, size(&context)) {
            file.lines.extend(context.into_iter().chain([line]));
        }
    }

    fn add_context(&mut self, path: &[u8], number: u64, text: &[u8]) {
        if self.page.cut.is_some() {
            return;
        }
        let line = self.shown(number, text, None);
        let (after, fits) =
            (self.request.query.after as u64, self.bytes + line.size() <= self.request.max_bytes);
        let follows_match = |file: &&mut PageFile| {
            let last = file.lines.iter().rfind(|line| line.column.is_some());
            file.path == path && last.is_some_and(|last| number <= last.number + after)
        };
        match self.page.files.last_mut().filter(follows_match) {
            Some(file) if fits && self.context.is_empty() => {
                self.bytes += line.size();
                file.lines.push(line);
            }
            _ => self.context.push(line),
        }
    }

    fn note(&mut self, path: &[u8], text: String) {
        if self.page.notes.len() < MAX_NOTES {
            self.page.notes.push(Note { path: path.to_vec(), text });
        } else {
            self.page.notes_left_out += 1;
        }
    }
}

impl PageLine {
    fn size(&self) -> usize {
        self.text.len() + LINE_OVERHEAD
    }
}

impl Sink for Filler<'_> {
    fn line(&mut self, path: &[u8], line: &Line) -> Flow {
        // Each line of a multi-line match is a row of its own.
        let mut start = line.spans.first().map_or(0, |span| span.start);
        for (number, text) in (line.number..).zip(line.text.lines_with_terminator()) {
            self.file_matches += u64::from(line.is_match);
            // The searcher reports a match in the context of the last one allowed as a match.
            let is_allowed =
                self.request.query.max_per_file.is_none_or(|max| self.file_matches <= max);
            match (self.was_on_earlier_page(path, number), line.is_match && is_allowed) {
                (true, _) => {}
                (false, true) => self.add_match(path, number, text, start),
                (false, false) => self.add_context(path, number, text),
            }
            start = 0;
        }
        self.flow()
    }

    fn file(&mut self, path: &[u8], summary: &FileSummary) -> Flow {
        self.context.clear();
        self.file_matches = 0;
        let output = self.request.output;
        if let Some(offset) = summary.binary_at {
            let rest = if summary.cut_short {
                "the rest was not searched"
            } else {
                "it matches, but is not shown"
            };
            self.note(path, format!("is binary (a NUL at byte {offset}): {rest}"));
        }
        let is_row = output != Output::Matches && !summary.cut_short;
        if is_row && !self.was_on_earlier_page(path, 0) {
            self.page.total += summary.count;
            self.admit(path, summary.count, 0);
        }
        self.flow()
    }

    fn problem(&mut self, problem: &Problem) -> Flow {
        if let Problem::Unreadable { path, error } = problem {
            self.note(path, format!("could not be read: {error}"));
        }
        Flow::Continue(())
    }

    fn progress(&mut self, bytes: u64) -> Flow {
        self.searched += bytes;
        self.flow()
    }
}
