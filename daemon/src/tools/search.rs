//! `tgrep_search`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;
use tgrepd_engine::{
    Boundary, Cancel, Case, FileRules, Glob, IgnoreFiles, Nomination, PatternSpec, Query,
    QueryError, ScanReason,
};
use tgrepd_proto::status::Engine;
use tgrepd_proto::usage::{self, Event};
use tgrepd_proto::{ErrorCode, Failure, codec, printable};
use tgrepd_worker::page::{self, Page, PageRequest};
use tgrepd_worker::protocol::{Answer, Job};

use super::cursor::Cursor;
use super::search_reply::{Reply, SearchResult};
use super::{Call, Definition, Output};
use crate::access::{Target, shown};
use crate::roots::is_too_broad;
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
    /// e.g. *.ts, src/**, !*.md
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
        let target = call.access.target(self.path.as_deref())?;
        call.note_path(&target.path);
        refuse_if_too_broad(&target.path)?;
        let folder = if target.is_folder {
            &target.path
        } else {
            target.path.parent().unwrap_or(&target.path)
        };
        let serving = call.daemon.serving_root(folder, target.allowed_root.as_deref());
        let shown_root = shown_root(call, &target, serving.as_deref().unwrap_or(folder));

        let mut request = self.request(&call.settings, &target.path, &shown_root);
        let fingerprint = fingerprint(&request);
        let cursor = self.cursor.as_deref().filter(|text| !text.is_empty());
        let cursor = cursor.map(|text| Cursor::decode(text, fingerprint)).transpose()?;
        if let Some(cursor) = &cursor {
            (request.query.from, request.after_line) = (cursor.path.clone(), Some(cursor.line));
        }
        let serving = serving.filter(|_| target.is_folder);
        let started = Instant::now();
        let (page, engine) = fetch(call, serving.as_deref(), &request).await?;
        let fallback = (engine == Engine::Scan).then_some(if target.is_folder {
            "no index"
        } else {
            "no folder"
        });
        let event = Event::searched(fallback, page.total == 0, started.elapsed());
        usage::format(Self::NAME, event, &mut call.daemon.tally.lock().unwritten_usage);
        let notice = call
            .daemon
            .private_because
            .as_ref()
            .map(|why| format!("scanned without the daemon: {why}"));
        let earlier = cursor.map(|cursor| cursor.shown);
        Reply {
            root: &shown_root,
            request: &request,
            page: &page,
            engine,
            earlier,
            fingerprint,
            notice,
        }
        .render()
    }

    fn request(&self, settings: &ClientSettings, target: &Path, root: &Path) -> PageRequest {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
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
            base: root.to_owned(),
            globs: given(&self.glob)
                .map(|text| Glob { text, ignore_case: false })
                .into_iter()
                .collect(),
            globs_only_narrow: true,
            types: given(&self.file_type).into_iter().collect(),
            hidden: self.include_hidden.unwrap_or(true),
            skip_git_folder: true,
            ignore: IgnoreFiles { git: !is_on(self.include_git_ignored), ..IgnoreFiles::default() },
            ..FileRules::default()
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

pub(super) fn refuse_if_too_broad(path: &Path) -> Result<(), Failure> {
    if !is_too_broad(path) {
        return Ok(());
    }
    Err(ErrorCode::PathNotAllowed.because(format!(
        "{} holds far more than a project, so it is never indexed or searched whole. Pass a \
         project's folder as `path`, or start the server in one.",
        shown(path)
    )))
}

/// The folder that paths in the reply are relative to.
fn shown_root(call: &Call, target: &Target, otherwise: &Path) -> PathBuf {
    let default_root = &call.access.default_root;
    let holds_target = target.path.starts_with(default_root) && !is_too_broad(default_root);
    let root = target.allowed_root.as_deref().unwrap_or(if holds_target {
        default_root
    } else {
        otherwise
    });
    // An allowed root may be a single file.
    root.parent().filter(|_| !target.is_folder && root == target.path).unwrap_or(root).to_owned()
}

/// Covers whatever decides which rows there are. The page size and context may change midway.
fn fingerprint(request: &PageRequest) -> u64 {
    let Query { pattern, files, target, max_per_file, .. } = &request.query;
    let mut bytes = Vec::new();
    let _ = codec::encode(
        &(pattern, max_per_file, request.output, target.as_os_str(), files),
        &mut bytes,
    );
    xxhash_rust::xxh3::xxh3_64(&bytes)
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
    struct CancelOnDrop(Cancel);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    let cancel = Cancel::default();
    let _guard = CancelOnDrop(cancel.clone());
    let scanning = tokio::task::spawn_blocking(move || {
        Ok(request.fill(&request.compile(cancel)?, Nomination::scan(ScanReason::NoIndex)))
    });
    let scanned =
        scanning.await.map_err(|error| ErrorCode::InternalError.because(error.to_string()))?;
    scanned.map_err(invalid_query)
}

pub(crate) fn invalid_query(error: QueryError) -> Failure {
    let lines = |text: &str| text.lines().map(printable).collect::<Vec<_>>().join("\n");
    ErrorCode::ValidationError.because(match error {
        QueryError::Pattern(why) => {
            format!("{}\nEscape special characters with \\, or set literal to true.", lines(&why))
        }
        QueryError::Newline => "the pattern holds a line break; set multiline to true".into(),
        QueryError::Nul => "the pattern holds a NUL, and binary files are not searched".into(),
        QueryError::Glob(why) => format!("{}. Globs are written as in .gitignore.", lines(&why)),
        QueryError::FileType(why) => {
            format!(
                "{}. Use one of ripgrep's type names, such as rust, py or ts, or a glob.",
                lines(&why)
            )
        }
    })
}
