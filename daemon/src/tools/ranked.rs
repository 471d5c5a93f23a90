//! `search_code` and `graph_search`: the pieces of code that best answer a question in words.

use std::fmt::Write;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::{Failure, printable};
use tgrepd_ranking::{Hit, Intent, MAX_RESULTS, Ranked, Request};
use tgrepd_symbols::{Kind, Progress, language_of};

use super::navigate::{Page, analyzer_failed, check_range, check_text, counted};
use super::{Call, Definition, Output, Place, cursor};
use crate::access::shown;
use crate::settings::ClientSettings;

const DEFAULT_RESULTS: usize = 10;
const MAX_PAGE: usize = 50;
const MAX_SKETCH_BYTES: usize = 8192;
/// The text shows less of a body than the structured result has.
const BODY_LINES: usize = 8;
/// Later results of a page get one line.
const SHOWN_BODIES: usize = 3;
const IDENTITY_BYTES: usize = 3;

#[derive(Deserialize)]
#[serde(untagged, expecting = "a cursor from the page before")]
enum Start {
    Cursor(String),
    /// As trelix-mcp has it.
    Offset(usize),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct SearchCode {
    query: String,
    path: Option<String>,
    repos: Option<Vec<String>>,
    /// Results. Default 10
    #[serde(alias = "limit")]
    k: Option<usize>,
    #[schemars(with = "Option<String>")]
    cursor: Option<Start>,
    #[schemars(skip)]
    intent_hint: Option<Intent>,
    #[schemars(skip)]
    hyde_snippet_hint: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GraphSearch {
    query: String,
    path: Option<String>,
    /// Results. Default 10
    #[serde(alias = "limit")]
    k: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    repo: Option<String>,
    path: String,
    symbol: Option<String>,
    #[schemars(with = "Option<String>")]
    kind: Option<Kind>,
    language: Option<&'static str>,
    start_line: u32,
    end_line: u32,
    score: f64,
    /// `keyword`, `hybrid` or `graph`.
    source: &'static str,
    /// How the graph leads to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<String>,
    body: String,
    body_line: u32,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Results {
    /// Unless the search is across repositories.
    root: Option<String>,
    results: Vec<Row>,
    total_available: usize,
    next_cursor: Option<String>,
    /// Present while files are still being indexed, or embedded.
    #[serde(skip_serializing_if = "Option::is_none")]
    building: Option<Progress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    embedding: Option<Progress>,
    warnings: Vec<String>,
}

/// One of the repositories that a search covers.
struct Part {
    alias: Option<String>,
    weight: f64,
    place: Result<Place, Failure>,
}

impl Part {
    /// Tells apart the same chunk of the same path in two repositories.
    fn salt(&self) -> u32 {
        self.alias
            .as_ref()
            .map_or(0, |alias| xxhash_rust::xxh3::xxh3_64(alias.as_bytes()) as u32 >> 8)
    }
}

impl Definition for SearchCode {
    const NAME: &'static str = "search_code";
    const SET: &'static str = "search";
    const DESCRIPTION: &'static str =
        "Ranked search in plain words, for when you do not know the name or text.";
    const IS_READ_ONLY: bool = true;
    type Structured = Results;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        if self.repos.as_ref().is_some_and(|repos| !repos.is_empty()) && self.path.is_some() {
            return Err("give either path or repos".into());
        }
        let sketch = self.hyde_snippet_hint.as_ref().map(|it| it.len().max(1));
        check_text("query", &self.query).and(check_range("k", self.k, MAX_PAGE)).and(check_range(
            "the length of hydeSnippetHint",
            sketch,
            MAX_SKETCH_BYTES,
        ))
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let (parts, notices) = match self.repos.as_deref().filter(|aliases| !aliases.is_empty()) {
            None => (vec![lone(call, self.path.as_deref())?], Vec::new()),
            Some(aliases) => {
                let across = call.across(aliases)?;
                let parts = across.repositories.iter().map(|entry| Part {
                    alias: Some(entry.alias.clone()),
                    weight: entry.weight,
                    place: call.place(entry.path.to_str()),
                });
                (parts.collect(), across.notices)
            }
        };
        let request = Request {
            query: self.query,
            intent: self.intent_hint,
            sketch: self.hyde_snippet_hint.unwrap_or_default(),
            limit: self.k.unwrap_or(DEFAULT_RESULTS),
            ..Request::default()
        };
        search(call, &parts, request, self.cursor, notices).await
    }
}

impl Definition for GraphSearch {
    const NAME: &'static str = "graph_search";
    const SET: &'static str = "graph";
    const DESCRIPTION: &'static str =
        "Ranked search, widened to what the best results call, are called by or derive from.";
    const IS_READ_ONLY: bool = true;
    type Structured = Results;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        check_text("query", &self.query).and(check_range("k", self.k, MAX_PAGE))
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let limit = self.k.unwrap_or(DEFAULT_RESULTS);
        let request = Request { query: self.query, limit, widens: true, ..Request::default() };
        search(call, &[lone(call, self.path.as_deref())?], request, None, Vec::new()).await
    }
}

fn lone(call: &Call, path: Option<&str>) -> Result<Part, Failure> {
    Ok(Part { alias: None, weight: 1.0, place: Ok(call.place(path)?) })
}

async fn rank(call: &Call, part: &Part, request: &Request) -> Result<Ranked, Failure> {
    let place = part.place.as_ref().map_err(Failure::clone)?;
    let (root, scope) = call.open_scope(place)?;
    let request = Request {
        scope,
        seen: request.seen.iter().map(|identity| identity ^ part.salt()).collect(),
        embeddings: call.daemon.settings().embeddings.clone(),
        ..request.clone()
    };
    let analyzer = root.open_analyzer();
    let ranking = analyzer.rank(&request, |done, total| call.report_progress(done, total));
    let mut ranked = call.timed(1, async { ranking.await.map_err(analyzer_failed) }).await?;
    ranked.notes.extend(place.notices.iter().cloned());
    Ok(ranked)
}

/// A cursor names the results that were shown, so that an edit between pages repeats and skips none.
async fn search(
    call: &Call,
    parts: &[Part],
    mut request: Request,
    start: Option<Start>,
    mut warnings: Vec<String>,
) -> Result<Output, Failure> {
    let places = parts.iter().map(|it| it.place.as_ref().ok().map(|it| &it.target.path));
    let searched = format!(
        "{:?}",
        (&request.query, request.intent, &request.sketch, places.collect::<Vec<_>>())
    );
    let (fingerprint, wanted) = (xxhash_rust::xxh3::xxh3_64(searched.as_bytes()), request.limit);
    let (mut seen, offset): (Vec<u8>, usize) = match start {
        Some(Start::Cursor(text)) if !text.is_empty() => (cursor::decode(&text, fingerprint)?, 0),
        Some(Start::Offset(offset)) => (Vec::new(), offset.min(MAX_RESULTS)),
        _ => (Vec::new(), 0),
    };
    let identities = seen.chunks_exact(IDENTITY_BYTES).take(MAX_RESULTS);
    request.seen = identities.map(|it| u32::from_le_bytes([it[0], it[1], it[2], 0])).collect();
    request.limit += offset;

    call.spend()?;
    let answers = join_all(parts.iter().map(|part| rank(call, part, &request))).await;
    if let Some(Err(failure)) = answers.first().filter(|_| answers.iter().all(Result::is_err)) {
        return Err(failure.clone());
    }
    let (mut rows, mut total, mut building, mut embedding) =
        (Vec::new(), request.seen.len(), None, None);
    for (part, answer) in parts.iter().zip(answers) {
        let named =
            |what: String| part.alias.as_ref().map_or(what.clone(), |it| format!("{it}: {what}"));
        let Ok(ranked) = answer.map_err(|it| warnings.push(named(format!("not searched: {it}"))))
        else {
            continue;
        };
        warnings.extend(ranked.notes.into_iter().map(named));
        (building, embedding) = (sum(building, ranked.building), sum(embedding, ranked.embedding));
        total += ranked.total;
        rows.extend(
            ranked
                .hits
                .into_iter()
                .map(|hit| (hit.identity ^ part.salt(), Row::of(hit, part, ranked.is_hybrid))),
        );
    }
    if !request.widens {
        rows.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
    }
    let total = total.min(MAX_RESULTS);
    rows.truncate((offset + wanted).min(total.saturating_sub(request.seen.len())));

    let place = parts.first().filter(|it| it.alias.is_none()).and_then(|it| it.place.as_ref().ok());
    let mut heading = building.map_or(String::new(), |Progress { done, total }| {
        format!("Incomplete: {done} of {total} files are indexed so far. Call again soon for the rest.\n")
    });
    let among = place.map_or_else(|| counted(parts.len(), "repo"), |it| shown(&it.target.path));
    let _ = write!(heading, "{}, best first, in {among}", counted(total, "result"));
    let (mut page, mut results) = (Page::new(heading, call.settings.max_output_bytes), Vec::new());
    for (nth, (identity, row)) in rows.into_iter().enumerate() {
        if nth >= offset && !page.push_row(&row.text(nth - offset < SHOWN_BODIES)) {
            break;
        }
        seen.extend(&identity.to_le_bytes()[..IDENTITY_BYTES]);
        results.extend((nth >= offset).then_some(row));
    }
    warnings
        .extend(embedding.map(|Progress { done, total }| {
            format!("{done} of {total} files are embedded so far")
        }));
    warnings.iter_mut().for_each(|warning| *warning = printable(warning).into());
    warnings.iter().for_each(|warning| page.push_line(&format!("Warning: {warning}")));
    let has_more = !request.widens && seen.len() / IDENTITY_BYTES < total;
    let next_cursor = has_more.then(|| cursor::encode(&seen, fingerprint));
    if let Some(cursor) = &next_cursor {
        page.push_line(&format!("More remain. Repeat the call with cursor \"{cursor}\"."));
    }
    let root = place.map(|it| it.shown_root.to_string_lossy().into_owned());
    Output::new(
        page.text,
        &Results {
            root,
            results,
            total_available: total,
            next_cursor,
            building,
            embedding,
            warnings,
        },
    )
}

fn sum(one: Option<Progress>, other: Option<Progress>) -> Option<Progress> {
    one.into_iter()
        .chain(other)
        .reduce(|a, b| Progress { done: a.done + b.done, total: a.total + b.total })
}

impl Row {
    fn of(hit: Hit, part: &Part, is_hybrid: bool) -> Row {
        let Hit {
            path, symbol, kind, start_line, end_line, score, body, body_line, tie: via, ..
        } = hit;
        let source = match (&via, is_hybrid) {
            (Some(_), _) => "graph",
            (None, true) => "hybrid",
            (None, false) => "keyword",
        };
        let (repo, language) = (part.alias.clone(), language_of(&path));
        let score = (f64::from(score) * part.weight * 10_000.0).round() / 10_000.0;
        Row {
            repo,
            path,
            symbol,
            kind,
            language,
            start_line,
            end_line,
            score,
            source,
            via,
            body,
            body_line,
        }
    }

    fn text(&self, has_body: bool) -> String {
        let mut text = self.repo.as_ref().map_or(String::new(), |alias| format!("{alias}: "));
        let _ = write!(text, "{}:{}-{}", printable(&self.path), self.start_line, self.end_line);
        let _ = self.kind.map(|kind| write!(text, " {kind}"));
        let _ = self.symbol.as_ref().map(|symbol| write!(text, " {}", printable(symbol)));
        let _ = write!(text, " ({:.2})", self.score);
        let _ = self.via.as_ref().map(|via| write!(text, ", {}", printable(via)));
        let lines =
            (self.body_line..).zip(self.body.lines()).filter(|(_, it)| !it.trim().is_empty());
        for (number, line) in lines.take(if has_body { BODY_LINES } else { 1 }) {
            let _ = write!(text, "\n{number}:{line}");
        }
        text
    }
}
