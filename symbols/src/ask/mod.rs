//! Answers one question about a project.

mod communities;
mod edges;
mod overview;
mod search;
mod subject;
mod symbol;
mod walk;
mod widen;

use std::path::Path;

use tgrepd_engine::Cancel;

pub(crate) use self::communities::communities;
use self::overview::LastOverview;
use self::search::Matches;
use self::symbol::Namer;
pub use self::widen::Neighbour;
pub(crate) use self::widen::widen;
use crate::facts::FileFacts;
use crate::graph::{Graph, GraphCache, Witness};
use crate::kinds::{EdgeKind, Kind};
use crate::language::{Language, is_comment};
use crate::project::{Project, SymbolRef};
use crate::report::{Direction, Inquiry, Question, Refusal, Report, Symbol};

/// A name with more meanings than this is answered only by the list of them.
const MAX_SUBJECTS: usize = 8;
const MAX_CANDIDATES: usize = 30;
const MAX_SOURCE_LINES: usize = 60;
const MAX_COMMENT_LINES: usize = 20;

/// What is kept from one question to the next.
#[derive(Default)]
pub(crate) struct Memo {
    overview: LastOverview,
    pub(crate) graphs: GraphCache,
}

pub(crate) struct Asker<'a> {
    project: &'a Project,
    inquiry: &'a Inquiry,
    memo: &'a Memo,
    graph: Graph<'a>,
}

impl<'a> Asker<'a> {
    pub(crate) fn new(
        project: &'a Project,
        root: &'a Path,
        inquiry: &'a Inquiry,
        memo: &'a Memo,
        cancel: &'a Cancel,
    ) -> Asker<'a> {
        let witness = inquiry.evidence.as_ref().map(|evidence| Witness::new(evidence, project));
        let graph = Graph { project, root, scope: &inquiry.scope, cancel, witness };
        Asker { project, inquiry, memo, graph }
    }

    pub(crate) fn answer(&self) -> Result<Report, Refusal> {
        match &self.inquiry.question {
            Question::Overview { include_generated } => Ok(Report {
                overview: Some(self.overview(*include_generated)),
                ..Report::default()
            }),
            Question::Search { query, kind, path_contains } => {
                let end = self.inquiry.offset.saturating_add(self.inquiry.limit);
                let Matches { best, total, is_cut } =
                    self.search(query, *kind, path_contains.as_deref(), end);
                let symbols = self.page(&best).iter().map(|symbol| self.symbol(*symbol)).collect();
                Ok(Report {
                    symbols,
                    total,
                    is_total_cut: is_cut,
                    notes: self.unparsed_note(|_| true).into_iter().collect(),
                    ..Report::default()
                })
            }
            Question::Outline { .. } => unreachable!("an outline needs no project"),
            Question::Communities(_) => unreachable!("it must not hold the project throughout"),
            Question::Describe { symbol } => self.about(symbol, 1, |subjects| Report {
                source: self.source(subjects[0]),
                ..self.edges(subjects, Direction::Both, &EdgeKind::ALL, 1)
            }),
            Question::Edges { symbol, direction, kinds, depth } => {
                self.about(symbol, MAX_SUBJECTS, |subjects| {
                    self.edges(subjects, *direction, kinds, *depth)
                })
            }
            Question::BlastRadius { symbol, depth } => {
                self.about(symbol, MAX_SUBJECTS, |subjects| self.blast_radius(subjects, *depth))
            }
        }
    }

    fn about(
        &self,
        name: &str,
        most: usize,
        answer: impl FnOnce(&[SymbolRef]) -> Report,
    ) -> Result<Report, Refusal> {
        let subjects = self.subjects(name)?;
        let is_about_all = subjects.len() <= most;
        let report = if is_about_all { answer(&subjects) } else { Report::default() };
        let listed =
            subjects.iter().take(MAX_CANDIDATES).map(|subject| self.symbol(*subject)).collect();
        let needs = self.graph.witness.as_ref().map(Witness::needs).unwrap_or_default();
        Ok(Report {
            subjects: listed,
            subject_count: subjects.len(),
            is_about_all,
            needs,
            ..report
        })
    }

    fn page<'r, T>(&self, rows: &'r [T]) -> &'r [T] {
        page(self.inquiry, rows)
    }

    fn symbol(&self, symbol: SymbolRef) -> Symbol {
        symbol::shown(self.project, &self.inquiry.scope, symbol)
    }

    /// Sorts symbols by path and line.
    fn position(&self, symbol: SymbolRef) -> (&'a str, u32) {
        (&self.project.file(symbol.file).path, symbol.index)
    }

    /// With the comments and attributes above it.
    fn source(&self, symbol: SymbolRef) -> Option<(u32, String)> {
        let text =
            crate::read_source(self.graph.root, &self.project.file(symbol.file).path)?.ok()?;
        let (facts, lines) = (self.project.facts(symbol.file), text.lines().collect::<Vec<_>>());
        let definition = &facts.definitions[symbol.index as usize];
        let start = definition.start_line as usize - 1;
        let first = start
            - lines
                .get(..start)?
                .iter()
                .rev()
                .take_while(|line| is_comment(line))
                .take(MAX_COMMENT_LINES)
                .count();
        let end = (definition.end_line as usize).min(start + MAX_SOURCE_LINES).min(lines.len());
        Some((first as u32 + 1, lines.get(first..end)?.join("\n")))
    }

    /// Files with nothing in them but a problem hide whatever they hold from every answer.
    fn unparsed_note(&self, matters: impl Fn(&Language) -> bool) -> Option<String> {
        if !self.project.files_starting(&self.inquiry.scope.folder).any(|it| self.graph.shows(it)) {
            return Some(
                "no file here has symbols; for ignored files and other languages, use tgrep_search"
                    .into(),
            );
        }
        let mut unparsed = self
            .project
            .unparsed()
            .filter(|it| matters(it.language) && self.inquiry.scope.holds(&it.path));
        let first = unparsed.next()?;
        let (path, why) = (self.inquiry.scope.show(&first.path), first.summary.problem.as_ref()?);
        Some(format!("{path} was not parsed ({why}){}", nor(unparsed.count())))
    }
}

/// Ends a note on one file, which holds for so many others.
fn nor(others: usize) -> String {
    match others {
        0 => String::new(),
        1 => ", nor was 1 more file".into(),
        _ => format!(", nor were {others} more files"),
    }
}

fn page<'r, T>(inquiry: &Inquiry, rows: &'r [T]) -> &'r [T] {
    let rest = rows.get(inquiry.offset..).unwrap_or_default();
    &rest[..rest.len().min(inquiry.limit)]
}

pub(crate) fn outline(
    inquiry: &Inquiry,
    file: &str,
    language: &'static Language,
    facts: &FileFacts,
) -> Report {
    let namer = Namer { path: inquiry.scope.show(file), language, facts };
    let mut rows: Vec<u32> = (0..)
        .zip(&facts.definitions)
        .filter(|(_, it)| it.kind != Kind::File)
        .map(|(index, _)| index)
        .collect();
    rows.sort_by_key(|index| facts.definitions[*index as usize].start_line);
    Report {
        symbols: page(inquiry, &rows).iter().map(|index| namer.symbol(*index)).collect(),
        total: rows.len(),
        notes: facts
            .problem
            .iter()
            .map(|why| format!("it was not parsed in full: {why}"))
            .collect(),
        ..Report::default()
    }
}
