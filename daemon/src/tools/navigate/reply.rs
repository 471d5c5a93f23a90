//! What all these tools' replies share: their frame, their pages, and how they write symbols and edges.

use std::collections::HashSet;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;
use tgrepd_proto::{Failure, printable};
use tgrepd_symbols::{Edge, EdgeKind, How, Kind, Progress, Symbol};

use super::Found;
use crate::access::shown;
use crate::tools::Output;
use crate::tools::cursor::Cursor;

/// Kept free of rows, for the warnings and the cursor.
const FOOTER_BYTES: usize = 600;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::tools) struct Framed<T> {
    root: String,
    #[serde(flatten)]
    body: T,
    total: usize,
    /// Otherwise it is a lower bound.
    total_is_exact: bool,
    truncated: bool,
    next_cursor: Option<String>,
    /// Present while files are still being parsed.
    #[serde(skip_serializing_if = "Option::is_none")]
    building: Option<Progress>,
    warnings: Vec<String>,
}

/// Text that is written a row at a time, until it is as long as the client allows.
pub(in crate::tools) struct Page {
    pub(in crate::tools) text: String,
    pub(super) rows: usize,
    max_bytes: usize,
}

impl Page {
    pub(in crate::tools) fn new(heading: String, max_bytes: usize) -> Page {
        Page { text: heading, rows: 0, max_bytes }
    }

    /// Whether there was room. There always is for the first row.
    pub(in crate::tools) fn push_row(&mut self, row: &str) -> bool {
        let fits = self.rows == 0 || self.text.len() + row.len() + FOOTER_BYTES <= self.max_bytes;
        if fits {
            self.push_line(row);
            self.rows += 1;
        }
        fits
    }

    pub(super) fn has_room_for(&self, bytes: usize) -> bool {
        self.text.len() + bytes + FOOTER_BYTES <= self.max_bytes
    }

    /// Tabs and line feeds stay; nothing else from a file can act on a terminal.
    pub(in crate::tools) fn push_line(&mut self, text: &str) {
        for line in text.split('\n') {
            self.text.push('\n');
            self.text += &line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
        }
    }
}

impl Found {
    /// How many rows there are, over all pages.
    pub(super) fn counted(&self, one: &str) -> String {
        let bound = if self.report.is_total_cut { "At least " } else { "" };
        format!("{bound}{}", counted(self.report.total, one))
    }

    /// `what` names what was found. While the build runs, that is said first, so that no answer
    /// reads as a plain "none".
    pub(super) fn page(&self, what: &str) -> Page {
        let building = self.report.building.map(|Progress { done, total }| {
            format!("Incomplete: {done} of {total} files are parsed so far. Call again soon for the rest.\n")
        });
        let place = if self.place.target.is_folder {
            &self.place.target.path
        } else {
            &self.place.shown_root
        };
        let text =
            format!("{}{}, in {}", building.unwrap_or_default(), printable(what), shown(place));
        Page::new(text, self.max_bytes)
    }

    pub(super) fn finish<T: Serialize>(&self, mut page: Page, body: T) -> Result<Output, Failure> {
        let (report, shown) = (&self.report, self.offset + page.rows);
        let mut warnings: Vec<String> = self
            .place
            .notices
            .iter()
            .chain(&report.notes)
            .map(|note| printable(note).into())
            .collect();
        warnings.iter().for_each(|warning| page.push_line(&format!("Warning: {warning}")));
        warnings.extend(
            report.building.map(|_| "files are still being parsed, so this is incomplete".into()),
        );
        let cursor = Cursor { shown: shown as u64, ..Cursor::default() };
        let next_cursor = (shown < report.total).then(|| cursor.encode(self.fingerprint));
        if let Some(cursor) = &next_cursor {
            let more = match report.is_total_cut {
                true => "More".into(),
                false => format!("{} more", report.total - shown),
            };
            page.push_line(&format!("{more} remain. Repeat the call with cursor \"{cursor}\"."));
        } else if self.offset > 0 && page.rows == 0 {
            page.push_line("The cursor is past the last row.");
        }
        let root = self.place.shown_root.to_string_lossy().into_owned();
        let (total, truncated, building) = (report.total, next_cursor.is_some(), report.building);
        let total_is_exact = !report.is_total_cut;
        Output::new(
            page.text,
            &Framed {
                root,
                body,
                total,
                total_is_exact,
                truncated,
                next_cursor,
                building,
                warnings,
            },
        )
    }
}

pub(in crate::tools) fn counted(count: usize, one: &str) -> String {
    match count {
        0 => format!("No {one}s"),
        1 => format!("1 {one}"),
        _ => format!("{count} {one}s"),
    }
}

/// Enough to tell a symbol, and to name it in the next call.
pub(super) fn mention(symbol: &Symbol) -> String {
    match symbol.kind {
        Kind::File => symbol.path.clone(),
        _ => format!("{} {}:{}", symbol.qualified_name, symbol.path, symbol.line),
    }
}

pub(super) fn declaration(symbol: &Symbol) -> String {
    format!(
        "{}:{} {} {}: {}",
        symbol.path, symbol.line, symbol.kind, symbol.qualified_name, symbol.signature
    )
}

/// An edge, with the symbols at its ends named by their ids.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct EdgeRow {
    source_id: String,
    target_id: String,
    #[schemars(with = "String")]
    kind: EdgeKind,
    #[schemars(with = "String")]
    resolution: How,
    path: String,
    lines: Vec<u32>,
    count: usize,
    depth: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<String>,
}

impl EdgeRow {
    pub(super) fn of(edge: &Edge) -> EdgeRow {
        let candidates =
            [&edge.target].into_iter().chain(&edge.rivals).filter(|_| edge.how == How::Ambiguous);
        EdgeRow {
            source_id: edge.source.id.clone(),
            target_id: edge.target.id.clone(),
            kind: edge.kind,
            resolution: edge.how,
            path: edge.path.clone(),
            lines: edge.lines.clone(),
            count: edge.count,
            depth: edge.depth,
            candidates: candidates.map(|symbol| symbol.id.clone()).collect(),
        }
    }
}

/// Each symbol at an end of these edges, once.
pub(super) fn nodes<'a>(edges: impl Iterator<Item = &'a Edge>) -> Vec<Symbol> {
    let mut seen = HashSet::new();
    edges
        .flat_map(|edge| [&edge.source, &edge.target])
        .filter(|symbol| seen.insert(&symbol.id))
        .cloned()
        .collect()
}

/// Writes edges under the paths of their sites. An end that is the subject goes without saying.
pub(super) struct EdgeWriter<'a> {
    pub(super) subject: Option<&'a Symbol>,
    /// If not, a row with no verb is a caller.
    pub(super) mixes_directions: bool,
    pub(super) last_path: Option<&'a str>,
}

impl<'a> EdgeWriter<'a> {
    pub(super) fn row(&mut self, edge: &'a Edge) -> String {
        let is_subject =
            |symbol: &Symbol| self.subject.is_some_and(|subject| subject.id == symbol.id);
        let mut row = String::new();
        if self.last_path.replace(&edge.path) != Some(&edge.path) {
            let _ = writeln!(row, "{}", edge.path);
        }
        row += &edge.lines.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        if edge.count > edge.lines.len() {
            let _ = write!(row, " ({} times)", edge.count);
        }
        row.push(':');
        if !is_subject(&edge.source) || is_subject(&edge.target) {
            let _ = write!(
                row,
                " {}",
                if edge.source.kind == Kind::File {
                    "(top level)"
                } else {
                    &edge.source.qualified_name
                }
            );
        }
        if self.mixes_directions && edge.kind == EdgeKind::Calls && is_subject(&edge.target) {
            row += " calls it";
        } else if edge.kind != EdgeKind::Calls || !is_subject(&edge.target) {
            let _ = write!(row, " {}", edge.kind);
        }
        if !is_subject(&edge.target) {
            let _ = write!(row, " {}", mention(&edge.target));
        }
        for rival in &edge.rivals {
            let _ = write!(row, ", or {}", mention(rival));
        }
        let _ = write!(row, " [{}]", edge.how);
        row
    }
}
