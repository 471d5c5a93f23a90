//! Renders a page of `tgrep_search` as compact text and as structured content.

use std::borrow::Cow;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;
use tgrepd_engine::RelPath;
use tgrepd_proto::status::Engine;
use tgrepd_proto::{Failure, printable};
use tgrepd_worker::page::{self, Cut, Page, PageFile, PageLine, PageRequest};

use super::cursor::{Cursor, end_page};
use super::{Output, Place};
use crate::access::shown;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SearchResult<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    repos: Vec<Searched<'a>>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    repo: Option<&'a str>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    repo: Option<&'a str>,
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
}

/// One of the repositories of a search across several.
#[derive(Serialize, JsonSchema)]
struct Searched<'a> {
    repo: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// What one target gave to the page.
pub(super) struct Part {
    /// Its alias, in a search across repositories.
    pub(super) repo: Option<String>,
    pub(super) place: Place,
    pub(super) request: PageRequest,
    pub(super) page: Page,
    pub(super) engine: Engine,
}

impl Part {
    fn path_of(prefix: &RelPath, path: &[u8]) -> String {
        String::from_utf8_lossy(prefix.join(path).as_bytes()).into_owned()
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let (prefix, left_out) = (self.place.prefix(), self.page.notes_left_out);
        let notes = self.page.notes.iter().map(move |note| {
            format!("{} {}", printable(&Part::path_of(&prefix, &note.path)), note.text)
        });
        let more =
            (left_out > 0).then(|| format!("{left_out} more files were not searched in full"));
        let repo = self.repo.as_ref().map(|repo| format!("{repo}: ")).unwrap_or_default();
        self.place
            .notices
            .iter()
            .cloned()
            .chain(notes)
            .chain(more)
            .map(move |warning| format!("{repo}{warning}"))
    }
}

pub(super) struct Reply {
    pub(super) parts: Vec<Part>,
    /// Repositories that could not be searched, by alias.
    pub(super) failures: Vec<(String, Failure)>,
    pub(super) notices: Vec<String>,
    /// How much of the total earlier pages had, unless this is the first.
    pub(super) earlier: Option<u64>,
    pub(super) fingerprint: u64,
}

/// A file of the page, with its path from its root.
type Row<'a> = (&'a Part, &'a PageFile, String);

impl Reply {
    pub(super) fn render(self, max_bytes: usize) -> Result<Output, Failure> {
        let mut rows: Vec<Row> = Vec::new();
        for part in &self.parts {
            let prefix = part.place.prefix();
            rows.extend(
                part.page.files.iter().map(|file| (part, file, Part::path_of(&prefix, &file.path))),
            );
        }
        let failures = self
            .failures
            .iter()
            .map(|(repo, failure)| format!("{repo} was not searched: {failure}"));
        let mut warnings: Vec<String> = self
            .notices
            .iter()
            .cloned()
            .chain(failures)
            .chain(self.parts.iter().flat_map(Part::warnings))
            .collect();
        let cursor = self.next_cursor(rows.last());
        let text = self.text(&rows, &warnings, cursor.as_deref());
        let returned = self.parts.iter().map(|part| part.page.rows).sum();
        warnings.extend(self.cut().map(|cut| match cut {
            Cut::Rows => format!("more remain: the page ends at maxResults ({returned})"),
            Cut::Bytes => {
                format!("more remain: the page ends at TGREP_MAX_OUTPUT_BYTES ({max_bytes})")
            }
        }));

        let (output, lone) = (self.output(), self.lone());
        let files = rows.iter().map(|(part, file, path)| File {
            repo: part.repo.as_deref(),
            path,
            count: (output == page::Output::Count).then_some(file.count),
        });
        let searched = self.parts.iter().filter_map(|part| {
            Some(Searched {
                repo: part.repo.as_ref()?,
                root: Some(part.place.shown_root.to_string_lossy()),
                error: None,
            })
        });
        let failed = self.failures.iter().map(|(repo, failure)| Searched {
            repo,
            root: None,
            error: Some(failure.to_string()),
        });
        let engines = || self.parts.iter().map(|part| part.engine);
        let result = SearchResult {
            root: lone.map(|place| place.shown_root.to_string_lossy()),
            target: lone.map(|place| place.target.path.to_string_lossy()),
            repos: searched.chain(failed).collect(),
            engine: engines()
                .find(|engine| *engine == Engine::Scan)
                .or(engines().next())
                .unwrap_or(Engine::Index),
            matches: rows.iter().flat_map(|(part, file, path)| matches(part, file, path)).collect(),
            files: (output != page::Output::Matches).then(|| files.collect()),
            returned,
            total_matches: self.so_far(|page| page.total),
            total_is_exact: self.is_total_exact(),
            truncated: self.cut().is_some(),
            next_cursor: cursor.as_deref(),
            warnings: &warnings,
        };
        Output::new(text, &result)
    }

    /// The target, unless the search is across repositories.
    fn lone(&self) -> Option<&Place> {
        self.parts.first().filter(|part| part.repo.is_none()).map(|part| &part.place)
    }

    fn output(&self) -> page::Output {
        self.parts.first().map(|part| part.request.output).unwrap_or_default()
    }

    fn cut(&self) -> Option<Cut> {
        self.parts.iter().find_map(|part| part.page.cut)
    }

    fn is_total_exact(&self) -> bool {
        self.failures.is_empty() && self.parts.iter().all(|part| part.page.is_total_exact)
    }

    /// A sum over this page and those before it.
    fn so_far(&self, count: fn(&Page) -> u64) -> u64 {
        self.parts
            .iter()
            .map(|part| count(&part.page))
            .fold(self.earlier.unwrap_or(0), u64::saturating_add)
    }

    fn next_cursor(&self, last: Option<&Row>) -> Option<String> {
        let (part, file, _) = self.cut().and(last)?;
        let line =
            file.lines.iter().rfind(|line| line.column.is_some()).map_or(0, |line| line.number);
        let (repo, shown) = (part.repo.clone().unwrap_or_default(), self.so_far(|page| page.shown));
        Some(Cursor { repo, path: file.path.clone(), line, shown }.encode(self.fingerprint))
    }

    fn headline(&self) -> String {
        let (before, total) = (self.earlier.unwrap_or(0), self.so_far(|page| page.total));
        let (one, many) = match self.output() {
            page::Output::Files => ("file", "files"),
            page::Output::Matches | page::Output::Count => ("match", "matches"),
        };
        let aliases = || {
            self.parts.iter().filter_map(|part| part.repo.as_deref()).collect::<Vec<_>>().join(", ")
        };
        let root = self.lone().map_or_else(aliases, |place| shown(&place.shown_root));
        let bound = if self.is_total_exact() { "" } else { "at least " };
        let last = self.so_far(|page| page.shown);
        match (last - before, self.earlier) {
            (0, None) => format!(
                "No matches in {}",
                self.lone().map_or(root, |place| shown(&place.target.path))
            ),
            (0, Some(_)) => format!("No more matches in {root}: the cursor is past the last one"),
            (1, None) if total == 1 => format!("1 {one} in {root}"),
            (shown, None) if shown == total => format!("{total} {many} in {root}"),
            _ => format!("{}-{last} of {bound}{total} {many} in {root}", before.saturating_add(1)),
        }
    }

    fn text(&self, rows: &[Row], warnings: &[String], cursor: Option<&str>) -> String {
        let (mut text, mut last_repo) = (self.headline(), None);
        for (part, file, path) in rows {
            if let Some(repo) = &part.repo
                && last_repo.replace(repo) != Some(repo)
            {
                let _ = write!(text, "\n[{repo}] {}", shown(&part.place.shown_root));
            }
            text.push('\n');
            text.push_str(&printable(path));
            if part.request.output == page::Output::Count {
                let _ = write!(text, ":{}", file.count);
            }
            for line in &file.lines {
                let separator = if line.column.is_some() { ':' } else { '-' };
                let _ = write!(text, "\n{}{separator}{}", line.number, line.text);
            }
        }
        end_page(&mut text, warnings, cursor);
        text
    }
}

/// Each line of context goes with one match: the one before it if that is near enough.
fn matches<'a>(part: &'a Part, file: &'a PageFile, path: &'a str) -> Vec<Match<'a>> {
    let (repo, context) = (part.repo.as_deref(), part.request.query.after);
    let (mut matches, mut before): (Vec<Match>, _) = (Vec::new(), Vec::new());
    for &PageLine { number: line, column, ref text } in &file.lines {
        match (column, matches.last_mut()) {
            (Some(column), _) => {
                let before = std::mem::take(&mut before);
                matches.push(Match { repo, path, line, column, text, before, after: Vec::new() });
            }
            (None, Some(last)) if line <= last.line + context as u64 => {
                last.after.push(ContextLine { line, text })
            }
            (None, _) => before.push(ContextLine { line, text }),
        }
    }
    matches
}
