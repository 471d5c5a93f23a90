//! What runs over the text.
//!
//! Ripgrep's matcher works out every state of its automaton first, which for a list of names takes
//! ten times as long as an indexed search. So a pattern that needs nothing else of that matcher goes
//! straight to the regex engine, which works out only the states that the text reaches.

use std::io;

use grep_matcher::{ByteSet, LineMatchKind, LineTerminator, Match, Matcher, NoCaptures};
use grep_regex::RegexMatcher;
use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind};

use super::syntax::{has_literal, map_leaves};
use crate::query::PatternSpec;

/// The most memory that one thread's lazily built automaton may take.
pub(super) const AUTOMATON_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) enum Automaton {
    Lazy(Regex, LineTerminator),
    Ripgreps(RegexMatcher),
}

impl Automaton {
    /// `None` for a pattern that ripgrep would refuse, or search for in a cleverer way.
    pub(super) fn lazy(hir: &Hir, spec: &PatternSpec) -> Option<Automaton> {
        let looks = hir.properties().look_set();
        if spec.multiline
            || spec.boundary.is_some()
            || looks.contains_word_unicode()
            || looks.contains_anchor_haystack()
        {
            return None;
        }
        let terminator = if spec.crlf { LineTerminator::crlf() } else { LineTerminator::default() };
        let hir = map_leaves(hir, &|leaf| within_line(leaf, terminator.as_bytes()))?;
        let config = Regex::config()
            .dfa(false)
            .onepass(false)
            .which_captures(WhichCaptures::Implicit)
            .utf8_empty(false)
            .hybrid_cache_capacity(AUTOMATON_BYTES);
        let regex = Regex::builder().configure(config).build_from_hir(&hir).ok()?;
        let is_as_quick = regex.is_accelerated()
            || hir.properties().is_alternation_literal()
            || !has_literal(&hir);
        is_as_quick.then_some(Automaton::Lazy(regex, terminator))
    }
}

/// Takes the `breaks` out of a class. `None` where one of them, or a NUL, is asked for outright.
fn within_line(leaf: &Hir, breaks: &[u8]) -> Option<Hir> {
    let removed = ClassBytes::new(breaks.iter().map(|&byte| ClassBytesRange::new(byte, byte)));
    let mut kind = leaf.kind().clone();
    match &mut kind {
        HirKind::Class(Class::Unicode(class)) => class.difference(&removed.to_unicode_class()?),
        HirKind::Class(Class::Bytes(class)) => class.difference(&removed),
        _ => {}
    }
    match kind {
        HirKind::Class(class) => (!class.is_empty()).then(|| Hir::class(class)),
        HirKind::Literal(text) if text.0.iter().any(|byte| *byte == 0 || breaks.contains(byte)) => {
            None
        }
        _ => Some(leaf.clone()),
    }
}

impl Matcher for Automaton {
    type Captures = NoCaptures;
    type Error = io::Error;

    fn find_at(&self, text: &[u8], at: usize) -> io::Result<Option<Match>> {
        match self {
            Automaton::Lazy(regex, _) => {
                let found = regex.find(Input::new(text).range(at..));
                Ok(found.map(|found| Match::new(found.start(), found.end())))
            }
            Automaton::Ripgreps(matcher) => Ok(matcher.find_at(text, at)?),
        }
    }

    fn shortest_match_at(&self, text: &[u8], at: usize) -> io::Result<Option<usize>> {
        match self {
            Automaton::Lazy(regex, _) => {
                Ok(regex.search_half(&Input::new(text).range(at..)).map(|end| end.offset()))
            }
            Automaton::Ripgreps(matcher) => Ok(matcher.shortest_match_at(text, at)?),
        }
    }

    fn find_candidate_line(&self, text: &[u8]) -> io::Result<Option<LineMatchKind>> {
        match self {
            Automaton::Lazy(..) => Ok(self.shortest_match(text)?.map(LineMatchKind::Confirmed)),
            Automaton::Ripgreps(matcher) => Ok(matcher.find_candidate_line(text)?),
        }
    }

    fn new_captures(&self) -> io::Result<NoCaptures> {
        Ok(NoCaptures::new())
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        match self {
            Automaton::Lazy(..) => None,
            Automaton::Ripgreps(matcher) => matcher.non_matching_bytes(),
        }
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        match self {
            Automaton::Lazy(_, terminator) => Some(*terminator),
            Automaton::Ripgreps(matcher) => matcher.line_terminator(),
        }
    }
}
