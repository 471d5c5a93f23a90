//! Parses a pattern exactly as `grep-regex` does, which keeps its own syntax tree private.

use itertools::Itertools;
use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::{Capture, Class, Hir, HirKind, translate::TranslatorBuilder};

use crate::query::{Case, PatternSpec, QueryError};

pub(crate) struct Parsed {
    /// Without the word or line boundary, which only ever removes matches.
    pub(crate) hir: Hir,
    pub(crate) ignore_case: bool,
}

pub(crate) fn parse(spec: &PatternSpec) -> Result<Parsed, QueryError> {
    if spec.alternatives.is_empty() {
        return Ok(Parsed { hir: Hir::fail(), ignore_case: false });
    }
    let group = |text: &String| match spec.literal {
        true => format!("(?:{})", regex_syntax::escape(text)),
        false => format!("(?:{text})"),
    };
    let source = spec.alternatives.iter().map(group).join("|");
    let ast = ast::parse::Parser::new()
        .parse(&source)
        .map_err(|error| QueryError::Pattern(error.to_string()))?;
    let ignore_case = match spec.case {
        Case::Sensitive => false,
        Case::Insensitive => true,
        Case::Smart => ast::visit(&ast, OnlyLowercase(false)).unwrap_or(false),
    };
    let hir = TranslatorBuilder::new()
        .utf8(false)
        .multi_line(true)
        .case_insensitive(ignore_case)
        .dot_matches_new_line(spec.multiline && spec.dot_matches_newline)
        .crlf(spec.crlf)
        .build()
        .translate(&source, &ast)
        .map_err(|error| QueryError::Pattern(error.to_string()))?;
    Ok(Parsed { hir, ignore_case })
}

/// Whether the pattern has letters that the regex engine can look for first.
pub(super) fn has_literal(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(_) => true,
        // A letter of either case.
        HirKind::Class(Class::Unicode(class)) => class.iter().all(|range| range.len() == 1),
        other => other.subs().iter().any(has_literal),
    }
}

/// The pattern without its groups, and with each literal, class and assertion replaced. `None` if
/// any has no replacement.
pub(super) fn map_leaves(hir: &Hir, replace: &impl Fn(&Hir) -> Option<Hir>) -> Option<Hir> {
    let each = |parts: &[Hir]| -> Option<Vec<Hir>> {
        parts.iter().map(|part| map_leaves(part, replace)).collect()
    };
    match hir.kind() {
        HirKind::Repetition(repetition) => {
            let mut sub = map_leaves(&repetition.sub, replace)?;
            // Without a group, `(?:a+)?` would be printed as the different pattern `a+?`.
            if matches!(sub.kind(), HirKind::Repetition(_)) {
                sub = Hir::capture(Capture { index: 1, name: None, sub: Box::new(sub) });
            }
            Some(Hir::repetition(repetition.with(sub)))
        }
        HirKind::Capture(group) => map_leaves(&group.sub, replace),
        HirKind::Concat(parts) => each(parts).map(Hir::concat),
        HirKind::Alternation(parts) => each(parts).map(Hir::alternation),
        _ => replace(hir),
    }
}

/// Finds whether a pattern has a literal character, and fails at the first capital.
struct OnlyLowercase(bool);

impl OnlyLowercase {
    fn see(&mut self, literal: &ast::Literal) -> Result<(), ()> {
        self.0 = true;
        if literal.c.is_uppercase() { Err(()) } else { Ok(()) }
    }
}

impl ast::Visitor for OnlyLowercase {
    type Output = bool;
    type Err = ();

    fn finish(self) -> Result<bool, ()> {
        Ok(self.0)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), ()> {
        if let Ast::Literal(literal) = ast { self.see(literal) } else { Ok(()) }
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        match item {
            ClassSetItem::Literal(literal) => self.see(literal),
            ClassSetItem::Range(range) => self.see(&range.start).and(self.see(&range.end)),
            _ => Ok(()),
        }
    }
}
