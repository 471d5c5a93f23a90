//! Prints a search's results as ripgrep does, and keeps what decides the exit status.

use std::io::Write;
use std::time::Duration;

use tgrepd_engine::{Census, FileSummary, Flow, Line, Problem, Search, Sink};

use super::json::Json;
use super::lines::LineWriter;
use super::output::Output;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Lines,
    Json,
    Count,
    CountMatches,
    FilesWithMatches,
    FilesWithoutMatch,
    Files,
}

#[derive(Default)]
pub(crate) struct Format {
    pub(crate) mode: Mode,
    pub(crate) quiet: bool,
    pub(crate) color: bool,
    pub(crate) heading: bool,
    pub(crate) path: bool,
    pub(crate) line_number: bool,
    pub(crate) column: bool,
    pub(crate) byte_offset: bool,
    pub(crate) only_matching: bool,
    pub(crate) per_match: bool,
    /// Whether `--` stands between lines that are not neighbours, and between files.
    pub(crate) separates_lines: bool,
    pub(crate) separates_files: bool,
    pub(crate) counts_zero: bool,
    pub(crate) replacement: Option<Vec<u8>>,
    pub(crate) max_columns: Option<usize>,
    pub(crate) preview: bool,
    pub(crate) trim: bool,
    pub(crate) null: bool,
    pub(crate) crlf: bool,
    pub(crate) escapes_controls: bool,
    pub(crate) quota: Option<Quota>,
}

/// What is left to print: some matches, and then the lines after the last in its file.
pub(crate) struct Quota {
    pub(crate) matches: u64,
    pub(crate) lines_after: usize,
}

impl Quota {
    fn spend(&mut self, line: &Line) -> Flow {
        match self.matches {
            0 => self.lines_after = self.lines_after.saturating_sub(1),
            _ => self.matches -= u64::from(line.is_match),
        }
        if (self.matches, self.lines_after) == (0, 0) {
            Flow::Break(())
        } else {
            Flow::Continue(())
        }
    }
}

impl Format {
    pub(super) fn line_ending(&self) -> &'static [u8] {
        if self.crlf { b"\r\n" } else { b"\n" }
    }
}

pub(crate) struct Printer {
    format: Format,
    spans_lines: bool,
    json: Json,
    pub(crate) output: Output,
    /// Where the last line printed of the current file ended.
    printed_until: Option<u64>,
    has_printed_lines: bool,
    pub(crate) has_found: bool,
}

impl Printer {
    pub(crate) fn new(format: Format, search: &Search, output: Output) -> Printer {
        Printer {
            spans_lines: search.spans_lines(),
            format,
            json: Json::default(),
            output,
            printed_until: None,
            has_printed_lines: false,
            has_found: false,
        }
    }

    pub(super) fn finish(&mut self, searched: Census, took: Duration) {
        if self.format.mode == Mode::Json && self.format.quota.is_none() {
            self.json.summary(&mut self.output, searched, took);
        }
    }

    fn writer(&mut self) -> LineWriter<'_> {
        LineWriter { format: &self.format, out: &mut self.output.bytes, path: &self.output.path }
    }

    fn start_lines(&mut self, path: &[u8]) {
        self.output.set_path(path);
        let Format { heading, separates_files, path: shows_path, .. } = self.format;
        if std::mem::replace(&mut self.has_printed_lines, true) && (heading || separates_files) {
            self.output.bytes.extend_from_slice(if heading { b"" } else { b"--" });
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
            self.output.bytes.extend_from_slice(b": ");
        }
        let what = if cut_short {
            "WARNING: stopped searching binary file after match"
        } else {
            "binary file matches"
        };
        let _ = writeln!(self.output.bytes, "{what} (found \"\\0\" byte around offset {offset})");
    }
}

impl Sink for Printer {
    fn line(&mut self, path: &[u8], line: &Line) -> Flow {
        self.has_found |= line.is_match;
        if self.format.mode == Mode::Json {
            self.json.line(&mut self.output, path, line);
            self.format.quota.iter_mut().try_for_each(|quota| quota.spend(line))?;
            return self.output.flush_if_full();
        }
        match self.printed_until.replace(line.end) {
            None => self.start_lines(path),
            Some(end) if self.format.separates_lines && end != line.offset => {
                self.output.bytes.extend_from_slice(b"--");
                self.writer().end_line();
            }
            Some(_) => {}
        }
        let spans_lines = self.spans_lines;
        self.writer().record(line, spans_lines);
        self.output.flush_if_full()
    }

    fn file(&mut self, path: &[u8], summary: &FileSummary) -> Flow {
        let mode = self.format.mode;
        self.output.set_path(path);
        self.printed_until = None;
        // Ripgrep leaves a file that turned out to be binary out of every list and count.
        let is_listed = matches!(mode, Mode::Lines | Mode::Json) || !summary.cut_short;
        let is_found = is_listed && (summary.count > 0) != (mode == Mode::FilesWithoutMatch);
        // Yet to its exit status, that is a file without a match.
        self.has_found |= is_found || (!is_listed && mode == Mode::FilesWithoutMatch);
        match mode {
            _ if is_found && self.format.quiet => return Flow::Break(()),
            _ if matches!(self.format.quota, Some(Quota { matches: 0, .. })) => {
                return Flow::Break(());
            }
            _ if !is_found && !self.format.counts_zero => {}
            Mode::Lines => summary
                .binary_at
                .into_iter()
                .for_each(|offset| self.binary_notice(offset, summary.cut_short)),
            Mode::Json => self.json.end_file(&mut self.output, summary),
            Mode::Count | Mode::CountMatches => {
                if self.format.path {
                    self.writer().path_then(b":");
                }
                let mut digits = itoa::Buffer::new();
                self.output.bytes.extend_from_slice(digits.format(summary.count).as_bytes());
                self.writer().end_line();
            }
            Mode::Files => self.writer().path_then(b"\n"),
            Mode::FilesWithMatches | Mode::FilesWithoutMatch => {
                let ending = self.format.line_ending();
                self.writer().path_then(ending);
            }
        }
        self.output.flush_if_full()
    }

    fn problem(&mut self, problem: &Problem) -> Flow {
        self.output.problem(problem)
    }

    fn progress(&mut self, _: u64) -> Flow {
        self.output.flush_if_due()
    }
}
