//! Prints what grep would, a file at a time, and sets aside each file for which that is in doubt.

use std::ops::Range;
use std::path::PathBuf;

use bstr::ByteSlice;
use regex_automata::{Anchored, Input, meta};
use tgrepd_engine::{EARLY_BYTES, FileSummary, Flow, Line, Problem, Sink};

use super::dialect::{Dialect, Flavour};
use super::flags::Flags;
use super::pattern::Doubts;
use crate::search::printer::{Mode, Printer};

/// A larger file is set aside rather than checked.
const MAX_CHECKED_BYTES: u64 = 16 << 20;
/// A file with more output is set aside rather than held.
const MAX_HELD_BYTES: usize = 64 << 20;

struct HeldLine {
    number: u64,
    place: Range<u64>,
    text: Range<usize>,
    is_match: bool,
}

/// The current file's lines, until it is known to be ordinary.
#[derive(Default)]
pub(super) struct Held {
    lines: Vec<HeldLine>,
    text: Vec<u8>,
    is_in_doubt: bool,
}

/// For `-o`. POSIX asks for the longest match at the leftmost place, and not the first.
pub(super) struct Longest {
    pub(super) leftmost: meta::Regex,
    pub(super) longest: meta::Regex,
}

impl Longest {
    fn spans(&self, line: &[u8]) -> Vec<Range<usize>> {
        let (line, mut spans) = (Line::strip_ending(line, false), Vec::<Range<usize>>::new());
        let from = |start: usize| Input::new(line).range(start..);
        while let Some(first) = self.leftmost.search(&from(spans.last().map_or(0, |span| span.end)))
        {
            let longest = self.longest.search_half(&from(first.start()).anchored(Anchored::Yes));
            spans.push(first.start()..longest.map_or(first.end(), |end| end.offset()));
        }
        spans
    }
}

pub(super) struct GrepSink<'a> {
    pub(super) flags: &'a Flags,
    pub(super) dialect: Dialect,
    pub(super) doubts: Doubts,
    pub(super) longest: Option<Longest>,
    pub(super) printer: Printer,
    pub(super) held: Held,
    /// As grep would show them.
    pub(super) set_aside: Vec<PathBuf>,
    /// The first matching line that was printed.
    pub(super) first_match: Option<Vec<u8>>,
    pub(super) has_matched: bool,
}

impl GrepSink<'_> {
    fn shown(&mut self, path: &[u8]) -> PathBuf {
        self.printer.output.set_path(path);
        self.printer.output.path.to_path_lossy().into_owned()
    }

    fn set_aside(&mut self, path: &[u8]) -> Flow {
        let path = self.shown(path);
        self.set_aside.push(path);
        Flow::Continue(())
    }

    /// A search that stops early has not seen whether the rest of a file makes it binary. And
    /// only GNU's judges the encoding line by line.
    fn may_be_odd(&mut self, path: &[u8], summary: &FileSummary) -> bool {
        let Flags { skips_binary, max_count, quiet, mode, .. } = *self.flags;
        let stops_early = max_count.is_some() || (skips_binary && (quiet || mode != Mode::Lines));
        if !summary.was_read_whole || (self.dialect.flavour == Flavour::Gnu && !stops_early) {
            return false;
        }
        let file = self.shown(path);
        let is_small = file.metadata().is_ok_and(|file| file.len() <= MAX_CHECKED_BYTES);
        !(is_small && std::fs::read(file).is_ok_and(|text| text.is_utf8() && !text.contains(&0)))
    }

    /// Every grep takes a file with an early NUL for binary, whatever the size of its reads.
    fn binary_file(&mut self, path: &[u8], summary: &FileSummary) -> Flow {
        let (flavour, mode) = (self.dialect.flavour, self.flags.mode);
        let is_early =
            summary.binary_at.is_some_and(|at| at < EARLY_BYTES) && flavour != Flavour::Bsd;
        let unmatched = FileSummary::default();
        match (self.flags.skips_binary || flavour == Flavour::Ugrep, mode) {
            _ if !is_early => self.set_aside(path),
            (true, _) if flavour == Flavour::Gnu => self.printer.file(path, &unmatched),
            (true, Mode::Count) => self.set_aside(path),
            (true, _) => Flow::Continue(()),
            (false, _) if summary.count == 0 => self.printer.file(path, &unmatched),
            (false, _) if mode == Mode::Count || self.doubts != Doubts::default() => {
                self.set_aside(path)
            }
            (false, _) => {
                self.has_matched = true;
                if mode != Mode::Lines || self.flags.quiet {
                    return self.printer.file(path, &FileSummary { count: 1, ..unmatched });
                }
                let message = format!("{}: binary file matches", self.shown(path).display());
                self.printer.output.complain(&message)
            }
        }
    }

    fn release(&mut self, path: &[u8], held: &Held) -> Flow {
        for HeldLine { number, place, text, is_match } in &held.lines {
            let text = &held.text[text.clone()];
            if *is_match && self.first_match.is_none() {
                self.first_match = Some(text.to_vec());
            }
            let spans =
                self.longest.as_ref().map(|longest| longest.spans(text)).unwrap_or_default();
            let (offset, end) = (place.start, place.end);
            self.printer.line(
                path,
                &Line { number: *number, offset, end, text, is_match: *is_match, spans: &spans },
            )?;
        }
        Flow::Continue(())
    }
}

impl Sink for GrepSink<'_> {
    fn line(&mut self, _: &[u8], line: &Line) -> Flow {
        let (held, is_shown) =
            (&mut self.held, self.flags.mode == Mode::Lines && !self.flags.quiet);
        held.is_in_doubt |= (line.is_match && self.doubts.apply_to(line.text))
            || (self.dialect.is_utf8 && !line.text.is_utf8())
            || held.text.len() > MAX_HELD_BYTES;
        if is_shown && !held.is_in_doubt {
            let text = held.text.len()..held.text.len() + line.text.len();
            held.text.extend_from_slice(line.text);
            held.lines.push(HeldLine {
                number: line.number,
                place: line.offset..line.end,
                text,
                is_match: line.is_match,
            });
        }
        Flow::Continue(())
    }

    fn file(&mut self, path: &[u8], summary: &FileSummary) -> Flow {
        let mut held = std::mem::take(&mut self.held);
        let flow = if held.is_in_doubt {
            self.set_aside(path)
        } else if summary.binary_at.is_some() {
            self.binary_file(path, summary)
        } else if self.may_be_odd(path, summary) {
            self.set_aside(path)
        } else {
            self.has_matched |= summary.count > 0;
            self.release(path, &held)?;
            self.printer.file(path, summary)
        };
        held.lines.clear();
        held.text.clear();
        self.held = Held { is_in_doubt: false, ..held };
        flow
    }

    /// The real grep will meet the same error, and has its own words for it.
    fn problem(&mut self, problem: &Problem) -> Flow {
        match problem {
            Problem::Unreadable { path, .. } => self.set_aside(path),
            Problem::BadIgnoreRule(_) => Flow::Continue(()),
        }
    }

    fn progress(&mut self, bytes: u64) -> Flow {
        self.printer.progress(bytes)
    }
}
