//! Prints a search's results as ripgrep does, and keeps what decides the exit status.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use bstr::{ByteSlice, ByteVec};
use tgrepd_engine::{FileSummary, Flow, Line, Problem, Search, Sink};
use tgrepd_proto::printable;

use super::lines::LineWriter;

/// Output waits no longer than this for more, so that a slow search streams.
const FLUSH_INTERVAL: Duration = Duration::from_millis(2);
const FLUSH_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Lines,
    Count,
    CountMatches,
    FilesWithMatches,
    FilesWithoutMatch,
    Files,
}

pub(super) struct Format {
    pub(super) mode: Mode,
    pub(super) quiet: bool,
    pub(super) color: bool,
    pub(super) heading: bool,
    pub(super) path: bool,
    pub(super) line_number: bool,
    pub(super) column: bool,
    pub(super) byte_offset: bool,
    pub(super) only_matching: bool,
    pub(super) per_match: bool,
    pub(super) has_context: bool,
    pub(super) replacement: Option<Vec<u8>>,
    pub(super) max_columns: Option<usize>,
    pub(super) preview: bool,
    pub(super) trim: bool,
    pub(super) null: bool,
    pub(super) crlf: bool,
    pub(super) escapes_controls: bool,
}

impl Format {
    pub(super) fn line_ending(&self) -> &'static [u8] {
        if self.crlf { b"\r\n" } else { b"\n" }
    }
}

pub(super) struct Printer {
    format: Format,
    spans_lines: bool,
    reports_problems: bool,
    out: Vec<u8>,
    flushed: Instant,
    /// Flushes after every line, for input that arrives slowly.
    is_live: bool,
    /// The target as it is shown, and after it the current file's path.
    path: Vec<u8>,
    target_len: usize,
    /// Where the last line printed of the current file ended.
    printed_until: Option<u64>,
    has_printed_lines: bool,
    pub(super) has_found: bool,
    pub(super) has_failed: bool,
    pub(super) write_error: Option<io::Error>,
}

impl Printer {
    pub(super) fn new(format: Format, search: &Search, reports_problems: bool) -> Printer {
        Printer {
            spans_lines: search.spans_lines(),
            format,
            reports_problems,
            out: Vec::new(),
            flushed: Instant::now(),
            is_live: false,
            path: Vec::new(),
            target_len: 0,
            printed_until: None,
            has_printed_lines: false,
            has_found: false,
            has_failed: false,
            write_error: None,
        }
    }

    /// Sets what is shown before the paths that follow.
    pub(super) fn start_target(&mut self, shown: &Path, is_live: bool) {
        self.path = Vec::from_path_lossy(shown).into_owned();
        (self.target_len, self.is_live) = (self.path.len(), is_live);
    }

    pub(super) fn flush(&mut self) -> Flow {
        let mut stdout = io::stdout();
        let written = stdout.write_all(&self.out).and_then(|()| stdout.flush());
        self.out.clear();
        self.flushed = Instant::now();
        self.write_error = self.write_error.take().or(written.err());
        if self.write_error.is_some() { Flow::Break(()) } else { Flow::Continue(()) }
    }

    fn set_path(&mut self, path: &[u8]) {
        self.path.truncate(self.target_len);
        if !path.is_empty()
            && self.path.last().is_some_and(|&last| !std::path::is_separator(last.into()))
        {
            self.path.push(std::path::MAIN_SEPARATOR as u8);
        }
        // As in ripgrep, the target stays as it was typed, and the rest has the system's separator.
        let native = |&byte: &u8| if byte == b'/' { std::path::MAIN_SEPARATOR as u8 } else { byte };
        self.path.extend(path.iter().map(native));
    }

    fn writer(&mut self) -> LineWriter<'_> {
        LineWriter { format: &self.format, out: &mut self.out, path: &self.path }
    }

    fn start_lines(&mut self, path: &[u8]) {
        self.set_path(path);
        let Format { heading, has_context, path: shows_path, .. } = self.format;
        if std::mem::replace(&mut self.has_printed_lines, true) && (heading || has_context) {
            self.out.extend_from_slice(if heading { b"" } else { b"--" });
            self.writer().end_line();
        }
        if heading && shows_path {
            let ending = self.format.line_ending();
            self.writer().path_then(ending);
        }
    }

    fn binary_notice(&mut self, offset: u64, cut_short: bool) {
        self.has_printed_lines = true;
        if self.format.path {
            self.writer().path();
            self.out.extend_from_slice(b": ");
        }
        let what = if cut_short {
            "WARNING: stopped searching binary file after match"
        } else {
            "binary file matches"
        };
        let _ = writeln!(self.out, "{what} (found \"\\0\" byte around offset {offset})");
    }
}

impl Sink for Printer {
    fn line(&mut self, path: &[u8], line: &Line) -> Flow {
        match self.printed_until.replace(line.end) {
            None => self.start_lines(path),
            Some(end) if self.format.has_context && end != line.offset => {
                self.out.extend_from_slice(b"--");
                self.writer().end_line();
            }
            Some(_) => {}
        }
        self.has_found |= line.is_match;
        let spans_lines = self.spans_lines;
        self.writer().record(line, spans_lines);
        if self.out.len() >= FLUSH_BYTES { self.flush() } else { Flow::Continue(()) }
    }

    fn file(&mut self, path: &[u8], summary: &FileSummary) -> Flow {
        let mode = self.format.mode;
        self.set_path(path);
        self.printed_until = None;
        // Ripgrep leaves a file that turned out to be binary out of every list and count.
        let is_listed = mode == Mode::Lines || !summary.cut_short;
        let is_found = is_listed && (summary.count > 0) != (mode == Mode::FilesWithoutMatch);
        self.has_found |= is_found;
        match mode {
            _ if !is_found => {}
            _ if self.format.quiet => return Flow::Break(()),
            Mode::Lines => summary
                .binary_at
                .into_iter()
                .for_each(|offset| self.binary_notice(offset, summary.cut_short)),
            Mode::Count | Mode::CountMatches => {
                if self.format.path {
                    self.writer().path_then(b":");
                }
                self.out.extend_from_slice(itoa::Buffer::new().format(summary.count).as_bytes());
                self.writer().end_line();
            }
            Mode::Files => self.writer().path_then(b"\n"),
            Mode::FilesWithMatches | Mode::FilesWithoutMatch => {
                let ending = self.format.line_ending();
                self.writer().path_then(ending);
            }
        }
        if self.out.len() >= FLUSH_BYTES { self.flush() } else { Flow::Continue(()) }
    }

    fn problem(&mut self, problem: &Problem) -> Flow {
        let message = match problem {
            Problem::Unreadable { path, error } => {
                self.has_failed = true;
                self.set_path(path);
                format!("{}: {error}", self.path.as_bstr())
            }
            Problem::BadIgnoreRule(why) => why.clone(),
        };
        self.flush()?;
        if self.reports_problems {
            eprintln!("tgrepd: {}", printable(&message));
        }
        Flow::Continue(())
    }

    fn progress(&mut self, _: u64) -> Flow {
        let is_due =
            !self.out.is_empty() && (self.is_live || self.flushed.elapsed() >= FLUSH_INTERVAL);
        if is_due { self.flush() } else { Flow::Continue(()) }
    }
}
