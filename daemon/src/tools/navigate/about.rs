//! Words a reply about one symbol: what its name meant, its source, its edges and the doubtful ones.

use schemars::JsonSchema;
use serde::Serialize;
use tgrepd_proto::Failure;
use tgrepd_symbols::{Edge, EdgeKind, Symbol};

use super::Found;
use super::precise::Reached;
use super::reply::{EdgeRow, EdgeWriter, Page, declaration, mention, nodes};
use crate::tools::Output;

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
#[serde(rename_all = "camelCase")]
pub(in crate::tools) struct Edges {
    #[schemars(with = "Vec<crate::tools::Arguments>")]
    nodes: Vec<Symbol>,
    edges: Vec<EdgeRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_line: Option<u32>,
}

/// The lines of a symbol that a reply shows.
pub(super) struct Excerpt<'a> {
    first: u32,
    lines: Vec<&'a str>,
}

impl Excerpt<'_> {
    fn end(&self) -> u32 {
        self.first + self.lines.len() as u32
    }

    /// A call's row says where its callee is. One for a member or a mention would only repeat the source.
    fn shows(&self, edge: &Edge, subject: &Symbol) -> bool {
        matches!(edge.kind, EdgeKind::References | EdgeKind::Contains)
            && edge.target.id != subject.id
            && edge.path == subject.path
            && edge.lines.iter().all(|line| (self.first..self.end()).contains(line))
    }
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
    pub(super) fn page_about(&self, noun: &str, preposition: &str) -> Page {
        let (report, rows) = (&self.report, self.counted(noun));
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

    pub(super) fn finish_about<T: Serialize>(
        &self,
        mut page: Page,
        body: T,
    ) -> Result<Output, Failure> {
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

    pub(super) fn finish_edges<'a>(
        &'a self,
        mut page: Page,
        excerpt: Option<Excerpt>,
    ) -> Result<Output, Failure> {
        let (mut writer, mut in_source) = (self.edge_writer(), 0);
        let fits = |edge: &&'a Edge| {
            if excerpt
                .as_ref()
                .zip(self.subject())
                .is_some_and(|(it, subject)| it.shows(edge, subject))
            {
                in_source += 1;
                return true;
            }
            page.push_row(&writer.row(edge))
        };
        let shown: Vec<_> = self.report.edges.iter().take_while(fits).collect();
        if in_source > 0 {
            page.rows += in_source;
            page.push_line(&format!("The source shows {in_source} more."));
        }
        let edges = Edges {
            nodes: nodes(shown.iter().copied()),
            edges: shown.into_iter().map(EdgeRow::of).collect(),
            source: excerpt.as_ref().map(|it| it.lines.join("\n")),
            source_line: excerpt.map(|it| it.first),
        };
        self.finish_about(page, edges)
    }

    /// Only the first page has it.
    pub(super) fn push_source(&self, page: &mut Page) -> Option<Excerpt<'_>> {
        let (first, text) = self.report.source.as_ref().filter(|_| self.offset == 0)?;
        let (last, mut excerpt) =
            (self.subject()?.end_line, Excerpt { first: *first, lines: Vec::new() });
        for line in text.lines() {
            // Half of the reply is left for the edges.
            if !page.has_room_for(page.text.len() + 2 * line.len()) {
                break;
            }
            page.push_line(&format!("{}:{line}", excerpt.end()));
            excerpt.lines.push(line);
        }
        let next = excerpt.end();
        if next <= last {
            page.push_line(&format!(
                "It goes on to line {last}; call get_source with startLine {next}."
            ));
        }
        Some(excerpt)
    }
}
