//! Turns a pattern into a condition on signature rows that every matching block meets.

use std::mem;

use bstr::ByteSlice;
use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

use super::shape::LONGEST_RUN;
use super::signature::{BINARY_ROW, LATE_BINARY_ROW, UNUSUAL_ROW};
use super::spelling::{self, Spelling, spell, spell_class, spell_look};
use crate::pattern::syntax;
use crate::query::{Binary, Boundary, Query, QueryError};

/// The most bytes of text that one [`Plan::Rows`] speaks of: a position is up to 4 bytes.
pub(super) const MAX_SPAN: usize = 4 * LONGEST_RUN;
/// How many spellings of one stretch of the pattern are followed side by side.
const MAX_SPELLINGS: usize = 24;
/// Bounds the work of planning. Whatever is left of the pattern then prunes nothing.
const MAX_STEPS: usize = 500_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    /// One block has all these rows set.
    Rows(Vec<u16>),
    /// With no parts, it holds everywhere.
    All(Vec<Plan>),
    /// With no parts, it holds nowhere.
    Any(Vec<Plan>),
}

const EVERYTHING: Plan = Plan::All(Vec::new());

impl Plan {
    pub(crate) fn new(query: &Query) -> Result<Plan, QueryError> {
        let spec = &query.pattern;
        let hir = syntax::parse(spec)?.hir;
        if query.invert {
            return Ok(EVERYTHING);
        }
        let mut steps = MAX_STEPS;
        let mut planner = Planner::new(spec.multiline, &mut steps);
        let ends = spec.boundary.map(|boundary| match boundary {
            Boundary::Word => (Look::WordStartHalfUnicode, Look::WordEndHalfUnicode),
            Boundary::Line => (Look::StartLF, Look::EndLF),
        });
        planner.follow(&match ends {
            Some((start, end)) => Hir::concat(vec![Hir::look(start), hir, Hir::look(end)]),
            None => hir,
        });
        let mut text = planner.finish();
        if spec.is_for_grep {
            text = Plan::any(vec![text, Plan::Rows(vec![UNUSUAL_ROW as u16])]);
        }
        let unindexed = match spec.binary {
            Binary::Skip if query.every_file => BINARY_ROW,
            Binary::Skip if spec.multiline || spec.is_for_grep => LATE_BINARY_ROW,
            Binary::Skip => return Ok(text),
            Binary::Report | Binary::AsText => BINARY_ROW,
        };
        Ok(Plan::any(vec![text, Plan::Rows(vec![unindexed as u16])]))
    }

    fn all(mut parts: Vec<Plan>) -> Plan {
        parts.retain(|part| *part != EVERYTHING);
        parts.dedup();
        if parts.len() == 1 { parts.remove(0) } else { Plan::All(parts) }
    }

    fn any(mut parts: Vec<Plan>) -> Plan {
        if parts.contains(&EVERYTHING) {
            return EVERYTHING;
        }
        parts.dedup();
        if parts.len() == 1 { parts.remove(0) } else { Plan::Any(parts) }
    }
}

/// Reads a pattern from left to right, as the text of a match would be read.
struct Planner<'a> {
    /// The ways in which the text just read can be spelled.
    open: Vec<Spelling>,
    /// What the text before that requires.
    closed: Vec<Plan>,
    /// Whether every match so far is one of `open`, with nothing before it.
    is_exact: bool,
    multiline: bool,
    steps: &'a mut usize,
}

impl<'a> Planner<'a> {
    fn new(multiline: bool, steps: &'a mut usize) -> Planner<'a> {
        Planner { open: vec![Vec::new()], closed: Vec::new(), is_exact: true, multiline, steps }
    }

    fn finish(mut self) -> Plan {
        self.close();
        Plan::all(self.closed)
    }

    /// Ends the current stretch: what comes next need not be adjacent to it.
    fn close(&mut self) {
        let spellings = mem::replace(&mut self.open, vec![Vec::new()]);
        let requirement = |cells: &Spelling| match spelling::rows(cells) {
            rows if rows.is_empty() => EVERYTHING,
            rows => Plan::Rows(rows),
        };
        self.closed.push(Plan::any(spellings.iter().map(requirement).collect()));
        self.is_exact = false;
    }

    fn follow(&mut self, hir: &Hir) {
        if *self.steps == 0 {
            return self.close();
        }
        *self.steps -= 1;
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Look(look) => self.append(&[spell_look(*look)]),
            HirKind::Literal(literal) => {
                for (number, line) in literal.0.split_str("\n").enumerate() {
                    if number > 0 {
                        self.close();
                    }
                    self.append(&[spell(line)]);
                }
            }
            HirKind::Class(class) => match spell_class(class, self.multiline) {
                Some(spellings) => self.append(&spellings),
                None => self.close(),
            },
            HirKind::Capture(group) => self.follow(&group.sub),
            HirKind::Concat(parts) => parts.iter().for_each(|part| self.follow(part)),
            HirKind::Alternation(branches) => self.follow_any(&branches.iter().collect::<Vec<_>>()),
            HirKind::Repetition(Repetition { min: 0, max: Some(1), sub, .. }) => {
                self.follow_any(&[sub, &Hir::empty()]);
            }
            HirKind::Repetition(Repetition { min, max, sub, .. }) => {
                // The text starts with the fewest copies allowed, and ends with as many.
                let copies = (*min).min(LONGEST_RUN as u32);
                (0..copies).for_each(|_| self.follow(sub));
                if *max != Some(copies) {
                    self.close();
                    (0..copies).for_each(|_| self.follow(sub));
                }
            }
        }
    }

    fn follow_any(&mut self, branches: &[&Hir]) {
        let mut followed = Vec::new();
        for branch in branches {
            let mut planner = Planner::new(self.multiline, self.steps);
            planner.follow(branch);
            followed.push((planner.is_exact, planner.open, planner.closed));
        }
        if followed.iter().all(|(is_exact, ..)| *is_exact) {
            return self
                .append(&followed.into_iter().flat_map(|(_, open, _)| open).collect::<Vec<_>>());
        }
        self.close();
        let finish = |(is_exact, open, closed)| {
            Planner { open, closed, is_exact, multiline: self.multiline, steps: self.steps }
                .finish()
        };
        let plans = followed.into_iter().map(finish).collect();
        self.closed.push(Plan::any(plans));
    }

    fn append(&mut self, endings: &[Spelling]) {
        let is_fresh = self.open == [[]];
        let is_long = self.open.iter().any(|cells| cells.len() >= LONGEST_RUN);
        if !is_fresh && (is_long || self.open.len() * endings.len() > MAX_SPELLINGS) {
            self.close();
        }
        if let [ending] = endings {
            return self.open.iter_mut().for_each(|cells| cells.extend_from_slice(ending));
        }
        let join = |start: &Spelling| {
            endings.iter().map(|end| [&start[..], end].concat()).collect::<Vec<_>>()
        };
        self.open = self.open.iter().flat_map(join).collect();
    }
}
