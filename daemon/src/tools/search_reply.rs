//! Renders a page of `tgrep_search` as compact text and as structured content.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use tgrepd_engine::RelPath;
use tgrepd_proto::status::Engine;
use tgrepd_proto::{Failure, printable};
use tgrepd_worker::page::{self, Cut, Page, PageFile, PageLine, PageRequest};

use super::Output;
use super::cursor::Cursor;
use crate::access::shown;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SearchResult<'a> {
    root: Cow<'a, str>,
    target: Cow<'a, str>,
    engine: Engine,
    matches: Vec<Match<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<File<'a>>>,
    returned: usize,
    total_matches: u64,
    total_is_exact: bool,
    truncated: bool,
    next_cursor: Option<&'a str>,
    warnings: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Match<'a> {
    path: &'a str,
    line: u64,
    column: u64,
    text: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    before: Vec<ContextLine<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    after: Vec<ContextLine<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct ContextLine<'a> {
    line: u64,
    text: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct File<'a> {
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
}

pub(super) struct Reply<'a> {
    pub(super) root: &'a Path,
    pub(super) request: &'a PageRequest,
    pub(super) page: &'a Page,
    pub(super) engine: Engine,
    /// How much of the total earlier pages had, unless this is the first.
    pub(super) earlier: Option<u64>,
    pub(super) fingerprint: u64,
    pub(super) notice: Option<String>,
}

impl Reply<'_> {
    pub(super) fn render(self) -> Result<Output, Failure> {
        let (page, target) = (self.page, &self.request.query.target);
        let prefix = RelPath::from_path(target.strip_prefix(self.root).unwrap_or(target));
        let from_root =
            |path: &[u8]| String::from_utf8_lossy(prefix.join(path).as_bytes()).into_owned();
        let paths: Vec<String> = page.files.iter().map(|file| from_root(&file.path)).collect();
        let files = || page.files.iter().zip(&paths);

        let mut warnings: Vec<String> = self.notice.iter().cloned().collect();
        warnings.extend(
            page.notes
                .iter()
                .map(|note| format!("{} {}", printable(&from_root(&note.path)), note.text)),
        );
        if page.notes_left_out > 0 {
            warnings.push(format!("{} more files were not searched in full", page.notes_left_out));
        }
        let cursor = self.next_cursor();
        let text = self.text(files(), &warnings, cursor.as_deref());
        warnings.extend(page.cut.map(|cut| match cut {
            Cut::Rows => {
                format!("more remain: the page ends at maxResults ({})", self.request.max_rows)
            }
            Cut::Bytes => format!(
                "more remain: the page ends at TGREP_MAX_OUTPUT_BYTES ({})",
                self.request.max_bytes
            ),
        }));

        let output = self.request.output;
        let row = |(file, path): (&PageFile, _)| File {
            path,
            count: (output == page::Output::Count).then_some(file.count),
        };
        let result = SearchResult {
            root: self.root.to_string_lossy(),
            target: target.to_string_lossy(),
            engine: self.engine,
            matches: files()
                .flat_map(|(file, path)| matches(file, path, self.request.query.after))
                .collect(),
            files: (output != page::Output::Matches)
                .then(|| files().map(|(file, path)| row((file, path.as_str()))).collect()),
            returned: page.rows,
            total_matches: self.total(),
            total_is_exact: page.is_total_exact,
            truncated: page.cut.is_some(),
            next_cursor: cursor.as_deref(),
            warnings: &warnings,
        };
        Output::new(text, &result)
    }

    fn total(&self) -> u64 {
        self.earlier.unwrap_or(0).saturating_add(self.page.total)
    }

    fn next_cursor(&self) -> Option<String> {
        let last = self.page.cut.and(self.page.files.last())?;
        let line =
            last.lines.iter().rfind(|line| line.column.is_some()).map_or(0, |line| line.number);
        let shown = self.earlier.unwrap_or(0).saturating_add(self.page.shown);
        Some(Cursor { path: last.path.clone(), line, shown }.encode(self.fingerprint))
    }

    fn headline(&self) -> String {
        let (page, total, root) = (self.page, self.total(), shown(self.root));
        let (one, many) = match self.request.output {
            page::Output::Files => ("file", "files"),
            page::Output::Matches | page::Output::Count => ("match", "matches"),
        };
        let first = self.earlier.unwrap_or(0).saturating_add(1);
        let bound = if page.is_total_exact { "" } else { "at least " };
        match (page.shown, self.earlier) {
            (0, None) => format!("No matches in {}", shown(&self.request.query.target)),
            (0, Some(_)) => format!("No more matches in {root}: the cursor is past the last one"),
            (1, None) if total == 1 => format!("1 {one} in {root}"),
            (shown, None) if shown == total => format!("{total} {many} in {root}"),
            (shown, _) => format!(
                "{first}-{} of {bound}{total} {many} in {root}",
                first.saturating_add(shown - 1)
            ),
        }
    }

    fn text<'p>(
        &self,
        files: impl Iterator<Item = (&'p PageFile, &'p String)>,
        warnings: &[String],
        cursor: Option<&str>,
    ) -> String {
        let mut text = self.headline();
        for (file, path) in files {
            text.push('\n');
            text.push_str(&printable(path));
            if self.request.output == page::Output::Count {
                let _ = write!(text, ":{}", file.count);
            }
            for line in &file.lines {
                let separator = if line.column.is_some() { ':' } else { '-' };
                let _ = write!(text, "\n{}{separator}{}", line.number, line.text);
            }
        }
        for warning in warnings {
            let _ = write!(text, "\nWarning: {warning}");
        }
        if let Some(cursor) = cursor {
            let _ = write!(
                text,
                "\nMore remain. Repeat the call with cursor \"{cursor}\", or narrow it."
            );
        }
        text
    }
}

/// Each line of context goes with one match: the one before it if that is near enough.
fn matches<'a>(file: &'a PageFile, path: &'a str, context: usize) -> Vec<Match<'a>> {
    let (mut matches, mut before): (Vec<Match>, _) = (Vec::new(), Vec::new());
    for &PageLine { number: line, column, ref text } in &file.lines {
        match (column, matches.last_mut()) {
            (Some(column), _) => {
                let before = std::mem::take(&mut before);
                matches.push(Match { path, line, column, text, before, after: Vec::new() });
            }
            (None, Some(last)) if line <= last.line + context as u64 => {
                last.after.push(ContextLine { line, text })
            }
            (None, _) => before.push(ContextLine { line, text }),
        }
    }
    matches
}
