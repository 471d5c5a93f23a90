//! The tools that start from one symbol.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::Failure;
use tgrepd_symbols::{Direction, Edge, EdgeKind, Impact, Question, Symbol};

use super::precise::{Precision, Reached};
use super::reply::{EdgeRow, EdgeWriter, Framed, Page, counted, declaration, mention, nodes};
use super::{Found, Paging, check_range, check_text};
use crate::settings::ClientSettings;
use crate::tools::{Call, Definition, Output};

const MAX_LIMIT: usize = 400;
const MAX_DEPTH: usize = 5;

/// Who a reply is about.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::tools) struct About<T> {
    /// Unless the name is ambiguous.
    symbol: Option<Symbol>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<crate::tools::Arguments>")]
    candidates: Vec<Symbol>,
    #[serde(flatten)]
    body: T,
    /// Sites that may or may not belong to the answer.
    #[schemars(with = "Vec<crate::tools::Arguments>")]
    ambiguous: Vec<EdgeRow>,
    ambiguous_count: usize,
    #[schemars(with = "String")]
    precision: Reached,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::tools) struct Edges {
    #[schemars(with = "Vec<crate::tools::Arguments>")]
    nodes: Vec<Symbol>,
    edges: Vec<EdgeRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl Found {
    fn subject(&self) -> Option<&Symbol> {
        self.report.subjects.first().filter(|_| self.report.subject_count == 1)
    }

    fn edge_writer(&self) -> EdgeWriter<'_> {
        let (subject, edges) = (self.subject(), &self.report.edges);
        let leaves = |edge: &Edge| {
            subject.is_some_and(|it| edge.source.id == it.id && edge.target.id != it.id)
        };
        EdgeWriter { subject, mixes_directions: edges.iter().any(leaves), last_path: None }
    }

    /// Begins with what the name meant, and how many of `noun` there are.
    fn page_about(&self, noun: &str, preposition: &str) -> Page {
        let (report, rows) = (&self.report, counted(self.report.total, noun));
        let mut page = self.page(&match (self.subject(), report.subject_count) {
            (Some(subject), _) => {
                format!("{rows} {preposition} {} {}", subject.kind, mention(subject))
            }
            (None, 0) => "That symbol has not been found yet".into(),
            (None, count) if !report.is_about_all => {
                format!("The name is ambiguous: {count} symbols have it. Name one as path:line")
            }
            (None, count) => format!(
                "The name is ambiguous. {rows} {preposition} the {count} symbols that have it"
            ),
        });
        for row in report
            .subjects
            .iter()
            .filter(|_| self.subject().is_none() && self.offset == 0)
            .map(declaration)
        {
            if page.has_room_for(row.len()) {
                page.push_line(&row);
            }
        }
        page
    }

    fn finish_about<T: Serialize>(&self, mut page: Page, body: T) -> Result<Output, Failure> {
        let (report, mut ambiguous) = (&self.report, Vec::new());
        // They follow the last page.
        if report.ambiguous_count > 0 && self.offset + page.rows >= report.total {
            page.push_line(&format!(
                "Could not be resolved, and may belong here ({}):",
                report.ambiguous_count
            ));
            let mut writer = self.edge_writer();
            for (edge, row) in report.ambiguous.iter().map(|edge| (edge, writer.row(edge))) {
                if !page.has_room_for(row.len()) {
                    break;
                }
                page.push_line(&row);
                ambiguous.push(EdgeRow::of(edge));
            }
        }
        let candidates =
            if self.subject().is_none() { report.subjects.clone() } else { Vec::new() };
        self.finish(
            page,
            About {
                symbol: self.subject().cloned(),
                candidates,
                body,
                ambiguous,
                ambiguous_count: report.ambiguous_count,
                precision: self.precision,
            },
        )
    }

    fn finish_edges(&self, mut page: Page, source: Option<String>) -> Result<Output, Failure> {
        let mut writer = self.edge_writer();
        let shown: Vec<_> =
            self.report.edges.iter().take_while(|edge| page.push_row(&writer.row(edge))).collect();
        let edges = Edges {
            nodes: nodes(shown.iter().copied()),
            edges: shown.into_iter().map(EdgeRow::of).collect(),
            source,
        };
        self.finish_about(page, edges)
    }
}

/// What tells apart the tools that list edges.
pub(in crate::tools) trait Relation: Send + 'static {
    const NAME: &'static str;
    const SET: &'static str = "navigate";
    const DESCRIPTION: &'static str;
    const DIRECTION: Direction;
    const KINDS: &'static [EdgeKind];
    const DEPTH: usize = 1;
    const NOUN: (&'static str, &'static str);
}

pub(in crate::tools) enum Callers {}
pub(in crate::tools) enum Callees {}
pub(in crate::tools) enum References {}
pub(in crate::tools) enum Neighbours {}

pub(in crate::tools) type FindCallers = Related<Callers>;
pub(in crate::tools) type FindCallees = Related<Callees>;
pub(in crate::tools) type FindReferences = Related<References>;
pub(in crate::tools) type GetGraph = Related<Neighbours>;

impl Relation for Callers {
    const NAME: &'static str = "find_callers";
    const DESCRIPTION: &'static str =
        "Who calls a function or constructs a type: resolved, not matched as text.";
    const DIRECTION: Direction = Direction::Incoming;
    const KINDS: &'static [EdgeKind] = &[EdgeKind::Calls, EdgeKind::Constructs];
    const NOUN: (&'static str, &'static str) = ("caller", "of");
}

impl Relation for Callees {
    const NAME: &'static str = "find_callees";
    const DESCRIPTION: &'static str = "What a function calls and constructs.";
    const DIRECTION: Direction = Direction::Outgoing;
    const KINDS: &'static [EdgeKind] = Callers::KINDS;
    const NOUN: (&'static str, &'static str) = ("callee", "of");
}

impl Relation for References {
    const NAME: &'static str = "find_references";
    const DESCRIPTION: &'static str = "Every use of a symbol, with subtypes and imports.";
    const DIRECTION: Direction = Direction::Incoming;
    const KINDS: &'static [EdgeKind] = &EdgeKind::USES;
    const NOUN: (&'static str, &'static str) = ("reference", "to");
}

impl Relation for Neighbours {
    const NAME: &'static str = "get_graph";
    const SET: &'static str = "graph";
    const DESCRIPTION: &'static str = "The edges around a symbol, in both directions.";
    const DIRECTION: Direction = Direction::Both;
    const KINDS: &'static [EdgeKind] = &EdgeKind::ALL;
    const DEPTH: usize = 2;
    const NOUN: (&'static str, &'static str) = ("edge", "around");
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", bound = "")]
#[schemars(bound = "", rename = "Related")]
pub(in crate::tools) struct Related<R> {
    /// Name, Type.name, path:line or id
    #[serde(alias = "symbolId")]
    symbol: String,
    path: Option<String>,
    depth: Option<usize>,
    edge_kinds: Option<Vec<EdgeKind>>,
    /// Adds `references` to the kinds.
    #[schemars(skip)]
    wide: Option<bool>,
    precision: Option<Precision>,
    limit: Option<usize>,
    cursor: Option<String>,
    #[serde(skip)]
    relation: PhantomData<R>,
}

fn check(symbol: &str, limit: Option<usize>, depth: Option<usize>) -> Result<(), String> {
    check_text("symbol", symbol)
        .and(check_range("limit", limit, MAX_LIMIT))
        .and(check_range("depth", depth, MAX_DEPTH))
}

impl<R: Relation> Definition for Related<R> {
    const NAME: &'static str = R::NAME;
    const SET: &'static str = R::SET;
    const DESCRIPTION: &'static str = R::DESCRIPTION;
    const IS_READ_ONLY: bool = true;
    type Structured = Framed<About<Edges>>;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        check(&self.symbol, self.limit, self.depth)
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let (place, symbol) = call.place_of_symbol(self.path.as_deref(), &self.symbol)?;
        let mut kinds =
            self.edge_kinds.filter(|kinds| !kinds.is_empty()).unwrap_or_else(|| R::KINDS.to_vec());
        kinds.extend(self.wide.unwrap_or(false).then_some(EdgeKind::References));
        let question = Question::Edges {
            symbol,
            direction: R::DIRECTION,
            kinds,
            depth: self.depth.unwrap_or(R::DEPTH) as u32,
        };
        let paging = Paging { cursor: self.cursor.as_deref(), limit: self.limit.unwrap_or(80) };
        let precision = self.precision.unwrap_or_default();
        let found = call.inquire_precisely(place, question, paging, precision).await?;
        found.finish_edges(found.page_about(R::NOUN.0, R::NOUN.1), None)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct GetSymbol {
    /// Name, Type.name, path:line or id
    #[serde(alias = "symbolId")]
    symbol: String,
    path: Option<String>,
    precision: Option<Precision>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Definition for GetSymbol {
    const NAME: &'static str = "get_symbol";
    const SET: &'static str = "navigate";
    const DESCRIPTION: &'static str = "A symbol's source, with what uses it and what it uses.";
    const IS_READ_ONLY: bool = true;
    type Structured = Framed<About<Edges>>;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        check(&self.symbol, self.limit, None)
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let (place, symbol) = call.place_of_symbol(self.path.as_deref(), &self.symbol)?;
        let paging = Paging { cursor: self.cursor.as_deref(), limit: self.limit.unwrap_or(40) };
        let found = call
            .inquire_precisely(
                place,
                Question::Describe { symbol },
                paging,
                self.precision.unwrap_or_default(),
            )
            .await?;
        let (mut page, mut source) = (found.page_about("edge", "of"), None);
        if let (Some((first, text)), Some(subject), 0) =
            (&found.report.source, found.subject(), found.offset)
        {
            let mut lines = Vec::new();
            for (number, line) in (*first..).zip(text.lines()) {
                // Half of the reply is left for the edges.
                if !page.has_room_for(page.text.len() + 2 * line.len()) {
                    break;
                }
                page.push_line(&format!("{number}:{line}"));
                lines.push(line);
            }
            if first + (lines.len() as u32) <= subject.end_line {
                page.push_line(&format!(
                    "It goes on to line {}; call get_source with startLine {}.",
                    subject.end_line,
                    first + lines.len() as u32
                ));
            }
            source = Some(lines.join("\n"));
        }
        found.finish_edges(page, source)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct BlastRadius {
    /// Name, Type.name, path:line or id
    symbol: String,
    path: Option<String>,
    depth: Option<usize>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::tools) struct Impacts {
    files: Vec<Impact>,
}

impl Definition for BlastRadius {
    const NAME: &'static str = "blast_radius";
    const SET: &'static str = "graph";
    const DESCRIPTION: &'static str =
        "The files that a change to a symbol may affect. Use before a refactoring.";
    const IS_READ_ONLY: bool = true;
    type Structured = Framed<About<Impacts>>;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        check(&self.symbol, self.limit, self.depth)
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let (place, symbol) = call.place_of_symbol(self.path.as_deref(), &self.symbol)?;
        let question = Question::BlastRadius { symbol, depth: self.depth.unwrap_or(1) as u32 };
        let paging = Paging { cursor: self.cursor.as_deref(), limit: self.limit.unwrap_or(80) };
        let found = call.inquire(place, question, paging).await?;
        let mut page = found.page_about("file", "affected by");
        let row = |impact: &Impact| {
            let kinds = impact.kinds.iter().map(EdgeKind::to_string).collect::<Vec<_>>().join(", ");
            let users = if impact.symbols.is_empty() {
                String::new()
            } else {
                format!(": {}", impact.symbols.join(", "))
            };
            let depth =
                if impact.depth > 1 { format!(" (depth {})", impact.depth) } else { String::new() };
            format!("{}:{} {kinds}{users}{depth}", impact.path, impact.line)
        };
        let files = found
            .report
            .impacts
            .iter()
            .take_while(|impact| page.push_row(&row(impact)))
            .cloned()
            .collect();
        found.finish_about(page, Impacts { files })
    }
}
