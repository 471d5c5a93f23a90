//! `tgrep_search`.

use std::path::Path;
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;
use tgrepd_engine::{
    Boundary, Case, FileRules, Glob, IgnoreFiles, Nomination, PatternSpec, Query, QueryError,
    ScanReason,
};
use tgrepd_proto::status::Engine;
use tgrepd_proto::usage::{self, Event};
use tgrepd_proto::{ErrorCode, Failure, printable};
use tgrepd_worker::page::{self, Page, PageRequest};
use tgrepd_worker::protocol::{Answer, Job};

use super::advice::pattern_advice;
use super::cursor::{Cursor, fingerprint};
use super::search_reply::{Part, Reply, SearchResult};
use super::{Call, Definition, Output, Place, in_background};
use crate::registry::Registration;
use crate::settings::ClientSettings;

const MAX_PATTERN_CHARS: usize = 2048;
const MAX_GLOB_CHARS: usize = 512;
const MAX_CONTEXT: usize = 100;
const DEFAULT_RESULTS: u64 = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Search {
    /// Regex, in ripgrep syntax
    #[schemars(length(min = 1, max = MAX_PATTERN_CHARS))]
    pattern: String,
    /// File or folder. Default: the workspace root
    path: Option<String>,
    /// Registered aliases, or ["*"], in place of path
    repos: Option<Vec<String>>,
    /// From the root, e.g. *.ts, src/**, !*.md
    #[schemars(length(max = MAX_GLOB_CHARS))]
    glob: Option<String>,
    /// ripgrep file type, e.g. rust, py
    #[serde(rename = "type")]
    file_type: Option<String>,
    ignore_case: Option<bool>,
    /// Take the pattern as plain text
    literal: Option<bool>,
    whole_word: Option<bool>,
    /// Let \n and \s match across lines
    multiline: Option<bool>,
    /// Lines around each match
    #[schemars(range(max = MAX_CONTEXT))]
    context: Option<usize>,
    output: Option<page::Output>,
    #[schemars(range(min = 1))]
    max_per_file: Option<u64>,
    /// Page size. Default 200
    #[schemars(range(min = 1))]
    #[serde(alias = "limit")]
    max_results: Option<u64>,
    include_git_ignored: Option<bool>,
    /// Default true
    include_hidden: Option<bool>,
    /// From the previous page
    cursor: Option<String>,
}

impl Definition for Search {
    const NAME: &'static str = "tgrep_search";
    const SET: &'static str = "search";
    const DESCRIPTION: &'static str = "Search file contents by regex. Use instead of grep or rg: \
        indexed, always current, honours .gitignore. Results are paged, in path order.";
    const IS_READ_ONLY: bool = true;
    type Structured = SearchResult<'static>;

    fn validate(&self, settings: &ClientSettings) -> Result<(), String> {
        if self.repos.as_ref().is_some_and(|repos| !repos.is_empty())
            && self.path.as_ref().is_some_and(|path| !path.is_empty())
        {
            return Err(
                "give either path or repos; narrow a search across repositories with glob".into()
            );
        }
        let chars = |text: &String| text.chars().count() as u64;
        let limits = [
            ("the length of pattern", Some(chars(&self.pattern)), 1..=MAX_PATTERN_CHARS as u64),
            ("the length of glob", self.glob.as_ref().map(chars), 0..=MAX_GLOB_CHARS as u64),
            ("the length of type", self.file_type.as_ref().map(chars), 0..=MAX_GLOB_CHARS as u64),
            ("context", self.context.map(|lines| lines as u64), 0..=MAX_CONTEXT as u64),
            ("maxPerFile", self.max_per_file, 1..=settings.max_per_file),
            ("maxResults", self.max_results, 1..=settings.max_results),
        ];
        limits.into_iter().try_for_each(|(name, value, range)| match value {
            Some(value) if !range.contains(&value) => Err(format!(
                "{name} must be from {} to {}, not {value}",
                range.start(),
                range.end()
            )),
            _ => Ok(()),
        })
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.limited(call.timed(1, self.search(call))).await
    }
}

impl Search {
    async fn search(self, call: &Call) -> Result<Output, Failure> {
        let started = Instant::now();
        let mut reply = Reply {
            parts: Vec::new(),
            failures: Vec::new(),
            notices: Vec::new(),
            earlier: None,
            fingerprint: 0,
        };
        let places = match self.repos.as_deref().filter(|aliases| !aliases.is_empty()) {
            None => vec![(None, Ok(call.place(self.path.as_deref())?))],
            Some(aliases) => {
                let across = call.across(aliases)?;
                reply.notices = across.notices;
                let place = |entry: &Registration| {
                    (Some(entry.alias.clone()), call.place(entry.path.to_str()))
                };
                across.repositories.into_iter().map(place).collect()
            }
        };
        let lone = places
            .iter()
            .find(|(repo, _)| repo.is_none())
            .and_then(|(_, place)| place.as_ref().ok());
        reply.fingerprint = self.fingerprint(&call.settings, lone);
        let cursor = self.cursor.as_deref().filter(|text| !text.is_empty());
        let cursor = cursor.map(|text| Cursor::decode(text, reply.fingerprint)).transpose()?;
        for (repo, place) in places {
            if cursor
                .as_ref()
                .is_some_and(|cursor| repo.as_deref().unwrap_or_default() < &*cursor.repo)
            {
                continue;
            }
            let part = async {
                self.search_one(call, repo.clone(), place?, cursor.as_ref(), &reply.parts).await
            };
            match (part.await, repo) {
                (Ok(part), _) => reply.parts.push(part),
                (Err(failure), Some(repo))
                    if failure.code != ErrorCode::ValidationError
                        && !failure.is_denied_to_daemon =>
                {
                    reply.failures.push((repo, failure));
                }
                (Err(failure), _) => return Err(failure),
            }
        }
        if reply.parts.is_empty()
            && let Some((_, failure)) = reply.failures.first()
        {
            return Err(failure.clone());
        }
        if let ([Part { repo: None, place, page, .. }], None) = (&reply.parts[..], &cursor)
            && page.total == 0
        {
            reply.notices.extend(call.glob_advice(place, self.glob.as_deref()));
            let is_regex = self.literal != Some(true);
            reply.notices.extend(pattern_advice(&self.pattern).filter(|_| is_regex));
        }
        reply.earlier = cursor.map(|cursor| cursor.shown);

        let scanned = reply.parts.iter().find(|part| part.engine == Engine::Scan);
        let fallback =
            scanned.map(|part| if part.place.target.is_folder { "no index" } else { "no folder" });
        let event = Event::searched(
            fallback,
            reply.parts.iter().all(|part| part.page.total == 0),
            started.elapsed(),
        );
        usage::format(Self::NAME, event, &mut call.daemon.tally.lock().unwritten_usage);
        reply.render(call.settings.max_output_bytes)
    }

    /// Takes the room that `earlier` repositories have left on the page. With none, it only counts.
    async fn search_one(
        &self,
        call: &Call,
        repo: Option<String>,
        place: Place,
        cursor: Option<&Cursor>,
        earlier: &[Part],
    ) -> Result<Part, Failure> {
        let mut request = self.request(&call.settings, &place.target.path, &place.shown_root);
        request.query.files.excludes = place.excludes.clone();
        if let Some(cursor) =
            cursor.filter(|cursor| repo.as_deref().unwrap_or_default() == cursor.repo)
        {
            (request.query.from, request.after_line) = (cursor.path.clone(), Some(cursor.line));
        }
        let (rows, bytes) = earlier
            .iter()
            .fold((0, 0), |(rows, bytes), part| (rows + part.page.rows, bytes + part.page.bytes));
        request.max_rows -= rows;
        request.max_bytes = request.max_bytes.saturating_sub(bytes);
        let is_out_of_bytes = rows > 0 && request.max_bytes < 4 * request.max_line_chars;
        if is_out_of_bytes || earlier.iter().any(|part| part.page.cut.is_some()) {
            request.max_rows = 0;
        }
        let serving = place.serving.as_deref().filter(|_| place.target.is_folder);
        let (mut page, engine) = fetch(call, serving, &request).await?;
        page.cut = page.cut.map(|cut| if is_out_of_bytes { page::Cut::Bytes } else { cut });
        Ok(Part { repo, place, request, page, engine })
    }

    /// Covers whatever decides which rows there are. The page size and context may change midway.
    fn fingerprint(&self, settings: &ClientSettings, place: Option<&Place>) -> u64 {
        let (target, root) = place.map_or((Path::new(""), Path::new("")), |place| {
            (&place.target.path, &place.shown_root)
        });
        let request = self.request(settings, target, root);
        let Query { pattern, files, max_per_file, .. } = &request.query;
        fingerprint(&(
            pattern,
            max_per_file,
            request.output,
            target.as_os_str(),
            files,
            &self.repos,
        ))
    }

    fn request(&self, settings: &ClientSettings, target: &Path, root: &Path) -> PageRequest {
        let is_on = |flag: Option<bool>| flag.unwrap_or(false);
        let pattern = PatternSpec {
            alternatives: vec![self.pattern.clone()],
            literal: is_on(self.literal),
            case: if is_on(self.ignore_case) { Case::Insensitive } else { Case::Sensitive },
            boundary: is_on(self.whole_word).then_some(Boundary::Word),
            multiline: is_on(self.multiline),
            crlf: true,
            ..PatternSpec::default()
        };
        let files = FileRules {
            ignore: IgnoreFiles { git: !is_on(self.include_git_ignored), ..IgnoreFiles::default() },
            ..file_rules(root, &self.glob, &self.file_type, self.include_hidden)
        };
        let output = self.output.unwrap_or_default();
        let context = self.context.filter(|_| output == page::Output::Matches).unwrap_or(0);
        let (target, max_per_file) = (target.to_owned(), self.max_per_file);
        PageRequest {
            query: Query {
                pattern,
                files,
                target,
                before: context,
                after: context,
                max_per_file,
                ..Query::default()
            },
            output,
            after_line: None,
            max_rows: self.max_results.unwrap_or(DEFAULT_RESULTS.min(settings.max_results))
                as usize,
            max_bytes: settings.max_output_bytes,
            max_line_chars: settings.max_line_chars,
        }
    }
}

/// Gets the page from the root's worker, or else by a scan.
async fn fetch(
    call: &Call,
    root: Option<&Path>,
    request: &PageRequest,
) -> Result<(Page, Engine), Failure> {
    let job = |scope| Job::Page(scope, Box::new(request.clone()));
    if let Some(root) = root
        && let Some((Answer::Page(_, page), engine)) =
            call.dispatch(root, &request.query.target, job).await?
    {
        return Ok((page, engine));
    }
    Ok((scan(request.clone()).await?, Engine::Scan))
}

async fn scan(request: PageRequest) -> Result<Page, Failure> {
    let scan = move |cancel| {
        Ok(request.fill(&request.compile(cancel)?, Nomination::scan(ScanReason::NoIndex)))
    };
    in_background(scan).await?.map_err(invalid_query)
}

pub(crate) fn invalid_query(error: QueryError) -> Failure {
    ErrorCode::ValidationError.because(match error {
        QueryError::Pattern(why) => invalid_pattern(&why),
        QueryError::Newline => "the pattern holds a line break; set multiline to true".into(),
        QueryError::Nul => "the pattern holds a NUL, and binary files are not searched".into(),
        QueryError::Glob(why) => {
            format!("{}. Globs are written as in .gitignore.", printable(&why))
        }
        QueryError::FileType(why) => {
            format!(
                "{}. Use one of ripgrep's type names, such as rust, py or ts, or a glob.",
                printable(&why)
            )
        }
    })
}

/// The parser quotes the pattern within the engine's own group, so only its last line is kept.
fn invalid_pattern(why: &str) -> String {
    match why.rsplit_once("\nerror: ") {
        None => printable(why).into_owned(),
        Some((_, cause)) if cause.ends_with("not supported") => {
            format!("regex parse error: {cause}")
        }
        Some((_, cause)) => {
            format!(
                "regex parse error: {cause}. Escape special characters with \\, or set literal to true."
            )
        }
    }
}

/// What the tools' `glob`, `type` and `includeHidden` choose.
pub(super) fn file_rules(
    root: &Path,
    glob: &Option<String>,
    file_type: &Option<String>,
    include_hidden: Option<bool>,
) -> FileRules {
    // In an ignore file's syntax, a leading `./` matches nothing.
    let glob = given(glob)
        .map(|text| text.strip_prefix("./").map_or(text.clone(), |rest| format!("/{rest}")));
    FileRules {
        base: root.to_owned(),
        globs: glob.map(|text| Glob { text, ignore_case: false }).into_iter().collect(),
        globs_only_narrow: true,
        types: given(file_type).into_iter().collect(),
        hidden: include_hidden.unwrap_or(true),
        skip_git_folder: true,
        ..FileRules::default()
    }
}

pub(super) fn given(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}
