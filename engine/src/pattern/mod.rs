//! The compiled pattern.

mod automaton;
mod literals;
mod loose;
pub(crate) mod syntax;

use std::io;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use grep_matcher::{ByteSet, Captures, LineMatchKind, LineTerminator, Match, Matcher, NoCaptures};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};

use self::automaton::{AUTOMATON_BYTES, Automaton};
pub use self::literals::Literals;
use crate::query::{Binary, Boundary, PatternSpec, QueryError};

/// Clone it for each thread: clones share the compiled program but not their scratch space.
#[derive(Clone)]
pub(crate) struct Pattern {
    first: Automaton,
    /// Whether `first` is the pattern's loose stand-in.
    is_loose: bool,
    exact: Arc<Deferred>,
    /// See [`Pattern::find_line_in_ascii`].
    is_slow_beyond_ascii: bool,
}

/// The real pattern, compiled when a line outside ASCII or a replacement first needs it.
struct Deferred {
    builder: RegexMatcherBuilder,
    alternatives: Vec<String>,
    compiled: OnceLock<Result<RegexMatcher, grep_regex::Error>>,
}

impl Deferred {
    fn get(&self) -> Result<&RegexMatcher, grep_regex::Error> {
        let compiled = self.compiled.get_or_init(|| self.builder.build_many(&self.alternatives));
        compiled.as_ref().map_err(Clone::clone)
    }
}

impl Pattern {
    pub(crate) fn new(spec: &PatternSpec) -> Result<Pattern, QueryError> {
        let parsed = syntax::parse(spec)?;
        let has_word_boundary = spec.boundary == Some(Boundary::Word)
            || parsed.hir.properties().look_set().contains_word_unicode();
        let is_slow_beyond_ascii =
            has_word_boundary && !spec.multiline && !syntax::has_literal(&parsed.hir);
        let mut builder = common_options(spec);
        builder
            .fixed_strings(spec.literal)
            .case_insensitive(parsed.ignore_case)
            .dot_matches_new_line(spec.multiline && spec.dot_matches_newline);
        let alternatives = spec.alternatives.clone();
        let exact = Arc::new(Deferred { builder, alternatives, compiled: OnceLock::new() });

        let loose = loose::loosen(&parsed.hir).and_then(|loose| {
            let printed = || common_options(spec).build(&loose.to_string()).ok();
            Automaton::lazy(&loose, spec).or_else(|| printed().map(Automaton::Ripgreps))
        });
        let is_loose = loose.is_some();
        let first = match loose.or_else(|| Automaton::lazy(&parsed.hir, spec)) {
            Some(first) => first,
            None => Automaton::Ripgreps(exact.get().map_err(explain)?.clone()),
        };
        Ok(Pattern { first, is_loose, exact, is_slow_beyond_ascii })
    }

    /// Appends `template` to `out`, with `$1` and `$name` filled in from the match at `start`.
    pub(crate) fn interpolate(
        &self,
        text: &[u8],
        start: usize,
        template: &[u8],
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let matcher = self.exact()?;
        let mut groups = matcher.new_captures()?;
        matcher.captures_at(text, start, &mut groups)?;
        groups.interpolate(|name| matcher.capture_index(name), text, template, out);
        Ok(())
    }

    fn exact(&self) -> io::Result<&RegexMatcher> {
        self.exact.get().map_err(io::Error::other)
    }

    /// The fast automaton gives up on `\b` at the first byte outside ASCII, and with no literal
    /// to skip to, the rest of the text is then searched a hundred times more slowly. So it is
    /// given only ASCII lines, and each other line is offered as a candidate by itself.
    fn find_line_in_ascii(&self, text: &[u8]) -> io::Result<Option<LineMatchKind>> {
        const WINDOW: usize = 1024;
        let mut start = 0;
        while start < text.len() {
            let far = text.len().min(start + WINDOW);
            let end = memchr::memchr(b'\n', &text[far..]).map_or(text.len(), |at| far + at + 1);
            let odd = text[start..end].find_non_ascii_byte().map(|at| start + at);
            let line_start =
                |at| memchr::memrchr(b'\n', &text[start..at]).map_or(start, |at| start + at + 1);
            let plain = &text[start..odd.map_or(end, line_start)];
            match self.first.shortest_match(plain)? {
                // An empty match after the last line break belongs to the next line.
                Some(at) if at < plain.len() || plain.last().is_some_and(|&last| last != b'\n') => {
                    return Ok(Some(LineMatchKind::Confirmed(start + at)));
                }
                _ if odd.is_some() => return Ok(odd.map(LineMatchKind::Candidate)),
                _ => start = end,
            }
        }
        Ok(None)
    }

    /// Whether what `first` finds in `text` is the answer.
    fn is_settled_by_first(&self, text: &[u8]) -> bool {
        !self.is_loose || text.is_ascii()
    }
}

fn common_options(spec: &PatternSpec) -> RegexMatcherBuilder {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .dfa_size_limit(AUTOMATON_BYTES)
        .word(spec.boundary == Some(Boundary::Word))
        .whole_line(spec.boundary == Some(Boundary::Line))
        .ban_byte((spec.binary != Binary::AsText).then_some(0))
        .crlf(spec.crlf);
    if spec.multiline {
        builder.line_terminator(None);
    } else if !spec.crlf {
        builder.line_terminator(Some(b'\n'));
    }
    builder
}

fn explain(error: grep_regex::Error) -> QueryError {
    match error.kind() {
        ErrorKind::NotAllowed(text) if text == "\n" => QueryError::Newline,
        ErrorKind::Banned(_) => QueryError::Nul,
        _ => QueryError::Pattern(error.to_string()),
    }
}

impl Matcher for Pattern {
    type Captures = NoCaptures;
    type Error = io::Error;

    fn find_at(&self, text: &[u8], at: usize) -> io::Result<Option<Match>> {
        match self.first.find_at(text, at)? {
            // The best loose match is the best real one too, provided that it is a real one.
            Some(found) if !self.is_settled_by_first(&text[found]) => {
                Ok(self.exact()?.find_at(text, at)?)
            }
            found => Ok(found),
        }
    }

    fn shortest_match_at(&self, text: &[u8], at: usize) -> io::Result<Option<usize>> {
        // In CRLF mode the searcher leaves a bare `\n` on a line that it asks about, and `^$`
        // would match after that.
        let text =
            text.strip_suffix(b"\n").filter(|_| self.line_terminator().is_some()).unwrap_or(text);
        match self.first.shortest_match_at(text, at)? {
            Some(_) if !self.is_settled_by_first(text) => {
                Ok(self.exact()?.shortest_match_at(text, at)?)
            }
            found => Ok(found),
        }
    }

    fn find_candidate_line(&self, text: &[u8]) -> io::Result<Option<LineMatchKind>> {
        if self.is_slow_beyond_ascii {
            return self.find_line_in_ascii(text);
        }
        Ok(match self.first.find_candidate_line(text)? {
            Some(LineMatchKind::Confirmed(end)) if self.is_loose => {
                let start = memchr::memrchr(b'\n', &text[..end]).unwrap_or(0);
                Some(match text[start..end].is_ascii() {
                    true => LineMatchKind::Confirmed(end),
                    false => LineMatchKind::Candidate(end),
                })
            }
            found => found,
        })
    }

    fn new_captures(&self) -> io::Result<NoCaptures> {
        Ok(NoCaptures::new())
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        self.first.non_matching_bytes()
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        self.first.line_terminator()
    }
}
