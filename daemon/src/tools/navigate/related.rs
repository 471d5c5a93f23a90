//! The tools that start from one symbol.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::Failure;
use tgrepd_symbols::{Direction, EdgeKind, Impact, Question};

use super::about::{About, Edges};
use super::precise::Precision;
use super::reply::Framed;
use super::{Paging, check_range, check_text};
use crate::settings::ClientSettings;
use crate::tools::{Call, Definition, Output};

const MAX_LIMIT: usize = 400;
const MAX_DEPTH: usize = 5;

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
        let mut page = found.page_about("edge", "of");
        let excerpt = found.push_source(&mut page);
        found.finish_edges(page, excerpt)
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
