//! What a search reports, and the buffer that holds reports until their turn comes.

use std::io;
use std::ops::{ControlFlow, Range};

/// `Break` ends the search.
pub type Flow = ControlFlow<()>;

/// Receives results in path order, then line order. Paths are relative to the query's target.
pub trait Sink: Send {
    fn line(&mut self, path: &[u8], line: &Line) -> Flow;

    /// Ends a file that matched, or any file if the query asks for every one.
    fn file(&mut self, path: &[u8], summary: &FileSummary) -> Flow;

    fn problem(&mut self, problem: &Problem) -> Flow;

    /// Follows each batch of results, with the number of bytes searched for it.
    fn progress(&mut self, bytes: u64) -> Flow;
}

/// A matching line or one of context. A multi-line match is one of these, with all its lines.
pub struct Line<'a> {
    /// From 1, or 0 if numbers were not asked for.
    pub number: u64,
    /// Where in the file it starts and ends.
    pub offset: u64,
    pub end: u64,
    /// With its line ending.
    pub text: &'a [u8],
    pub is_match: bool,
    /// Where the pattern matches in `text`, as far as [`super::Spans`] asked.
    pub spans: &'a [Range<usize>],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FileSummary {
    /// Matching lines, or matches if those are being counted.
    pub count: u64,
    /// Where a NUL byte showed the file to be binary.
    pub binary_at: Option<u64>,
    /// Whether that byte ended the search of the file.
    pub cut_short: bool,
    /// If not, the index vouches that it has no NUL and no byte-order mark.
    pub was_read_whole: bool,
    /// How far a search without an index goes in it.
    pub bytes_searched: u64,
}

#[derive(Debug)]
pub enum Problem {
    /// Something that should have been searched was not.
    Unreadable { path: Vec<u8>, error: io::Error },
    /// An ignore file has a line that means nothing. Its other lines hold.
    BadIgnoreRule(String),
}

enum Event {
    Path(Range<usize>),
    Line {
        number: u64,
        offset: u64,
        end: u64,
        text: Range<usize>,
        is_match: bool,
        spans: Range<usize>,
    },
    File(FileSummary),
    Problem(Problem),
}

#[derive(Default)]
pub(super) struct Batch {
    events: Vec<Event>,
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
    /// Whether the events so far have named the current file.
    is_file_named: bool,
    pub(super) bytes_searched: u64,
}

impl Batch {
    pub(super) fn push_line(&mut self, path: &[u8], line: &Line) {
        self.name_file(path);
        let text = append(&mut self.bytes, line.text);
        let spans = append(&mut self.spans, line.spans);
        let Line { number, offset, end, is_match, .. } = *line;
        self.events.push(Event::Line { number, offset, end, text, is_match, spans });
    }

    pub(super) fn push_summary(&mut self, path: &[u8], summary: FileSummary) {
        self.name_file(path);
        self.events.push(Event::File(summary));
        self.is_file_named = false;
    }

    pub(super) fn push_problem(&mut self, problem: Problem) {
        self.events.push(Event::Problem(problem));
    }

    fn name_file(&mut self, path: &[u8]) {
        if !std::mem::replace(&mut self.is_file_named, true) {
            self.events.push(Event::Path(append(&mut self.bytes, path)));
        }
    }

    /// Roughly the memory in use.
    pub(super) fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.events[..]) + size_of_val(&self.spans[..])
    }

    pub(super) fn replay(&self, sink: &mut impl Sink) -> Flow {
        let mut path: &[u8] = b"";
        for event in &self.events {
            match event {
                Event::Path(range) => path = &self.bytes[range.clone()],
                &Event::Line { number, offset, end, ref text, is_match, ref spans } => {
                    let (text, spans) = (&self.bytes[text.clone()], &self.spans[spans.clone()]);
                    sink.line(path, &Line { number, offset, end, text, is_match, spans })?;
                }
                Event::File(summary) => sink.file(path, summary)?,
                Event::Problem(problem) => sink.problem(problem)?,
            }
        }
        sink.progress(self.bytes_searched)
    }
}

fn append<T: Clone>(store: &mut Vec<T>, items: &[T]) -> Range<usize> {
    store.extend_from_slice(items);
    store.len() - items.len()..store.len()
}
