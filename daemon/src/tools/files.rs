//! `list_files`.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_engine::{ListRequest, ListRow, Listing, Query};
use tgrepd_proto::status::Engine;
use tgrepd_proto::{ErrorCode, Failure, printable};
use tgrepd_worker::protocol::{Answer, Job};

use super::cursor::{Cursor, end_page, fingerprint};
use super::search::{file_rules, given};
use super::{Call, Definition, Output, Place, in_background, invalid_query};
use crate::access::shown;
use crate::settings::ClientSettings;

/// The first few are the answer, and the rest only hold the letters.
const FUZZY_LIMIT: usize = 20;
const DEFAULT_LIMIT: usize = 200;
const MAX_LIMIT: usize = 2000;
const MAX_CHARS: usize = 512;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ListFiles {
    /// Folder. Default: the workspace root
    path: Option<String>,
    /// e.g. *.ts, src/**
    glob: Option<String>,
    /// e.g. rust, py
    #[serde(rename = "type")]
    file_type: Option<String>,
    /// Part of the path
    contains: Option<String>,
    /// Loose name; best first
    fuzzy: Option<String>,
    /// Default 200, or 20 if fuzzy
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: Option<usize>,
    cursor: Option<String>,
    /// Default true
    include_hidden: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct FileList {
    root: String,
    engine: Engine,
    files: Vec<File>,
    returned: usize,
    total: usize,
    truncated: bool,
    next_cursor: Option<String>,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct File {
    path: String,
}

impl Definition for ListFiles {
    const NAME: &'static str = "list_files";
    const SET: &'static str = "search";
    const DESCRIPTION: &'static str =
        "Find files by name. Use instead of find or ls: always current, honours .gitignore.";
    const IS_READ_ONLY: bool = true;
    type Structured = FileList;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        if let Some(limit) = self.limit.filter(|limit| !(1..=MAX_LIMIT).contains(limit)) {
            return Err(format!("limit must be from 1 to {MAX_LIMIT}, not {limit}"));
        }
        let texts = [
            ("glob", &self.glob),
            ("type", &self.file_type),
            ("contains", &self.contains),
            ("fuzzy", &self.fuzzy),
        ];
        texts.into_iter().try_for_each(|(name, text)| match text {
            Some(text) if text.chars().count() > MAX_CHARS => {
                Err(format!("{name} may have at most {MAX_CHARS} characters"))
            }
            _ => Ok(()),
        })
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.limited(call.timed(1, self.list(call))).await
    }
}

impl ListFiles {
    pub(super) fn holding(part: &str, folder: Option<&str>) -> ListFiles {
        ListFiles { path: folder.map(String::from), contains: Some(part.into()), ..Self::default() }
    }

    pub(super) async fn list(self, call: &Call) -> Result<Output, Failure> {
        let mut place = call.place(self.path.as_deref())?;
        if !place.target.is_folder {
            let why = format!("{} is a file; name a folder in path", shown(&place.target.path));
            return Err(ErrorCode::ValidationError.because(why));
        }
        let mut request = self.request(&place, call.settings.max_output_bytes);
        // The page size may change midway.
        let ListRequest { query, contains, fuzzy, .. } = &request;
        let fingerprint = fingerprint(&(contains, fuzzy, query.target.as_os_str(), &query.files));
        request.query.files.excludes = place.excludes.clone();
        if let Some(text) = given(&self.cursor) {
            let Cursor { path, line: rank, .. } = Cursor::decode(&text, fingerprint)?;
            request.after = Some(ListRow { rank, path });
        }
        let (listing, engine) = fetch(call, &place, &request).await?;
        if listing.total == 0 {
            place.notices.extend(call.glob_advice(&place, self.glob.as_deref()));
        }
        let next = listing.rows.last().filter(|_| listing.has_more()).map(|last| {
            Cursor { repo: String::new(), path: last.path.clone(), line: last.rank, shown: 0 }
                .encode(fingerprint)
        });
        render(&place, &request, &listing, engine, next)
    }

    fn request(&self, place: &Place, max_bytes: usize) -> ListRequest {
        let files = file_rules(&place.shown_root, &self.glob, &self.file_type, self.include_hidden);
        let folder = place.prefix();
        ListRequest {
            query: Query { files, target: place.target.path.clone(), ..Query::default() },
            prefix: [folder.as_bytes(), if folder.is_root() { b"" } else { b"/" }].concat(),
            contains: self.contains.clone().unwrap_or_default(),
            fuzzy: self.fuzzy.clone().unwrap_or_default(),
            after: None,
            max_rows: self.limit.unwrap_or(if given(&self.fuzzy).is_some() {
                FUZZY_LIMIT
            } else {
                DEFAULT_LIMIT
            }),
            max_bytes,
        }
    }
}

/// Gets the page from the root's worker, or else by a walk.
async fn fetch(
    call: &Call,
    place: &Place,
    request: &ListRequest,
) -> Result<(Listing, Engine), Failure> {
    let job = |scope| Job::List(scope, Box::new(request.clone()));
    if let Some(root) = &place.serving
        && let Some((Answer::Listing(_, listing), engine)) =
            call.dispatch(root, &place.target.path, job).await?
    {
        return Ok((listing, engine));
    }
    let request = request.clone();
    let walked = in_background(move |cancel| request.walk(&cancel)).await?;
    Ok((walked.map_err(invalid_query)?, Engine::Scan))
}

fn headline(place: &Place, listing: &Listing) -> String {
    let (root, Listing { earlier, total, .. }) = (shown(&place.shown_root), listing);
    match (listing.rows.len(), *total) {
        (_, 0) => format!("No such files in {}", shown(&place.target.path)),
        (0, _) => format!("No more files in {root}: the cursor is past the last one"),
        (_, 1) => format!("1 file in {root}"),
        (count, total) if count == total => format!("{total} files in {root}"),
        (count, _) => format!("{}-{} of {total} files in {root}", earlier + 1, earlier + count),
    }
}

fn render(
    place: &Place,
    request: &ListRequest,
    listing: &Listing,
    engine: Engine,
    next_cursor: Option<String>,
) -> Result<Output, Failure> {
    let path_of =
        |path: &[u8]| String::from_utf8_lossy(&[&request.prefix, path].concat()).into_owned();
    let files: Vec<_> = listing.rows.iter().map(|row| File { path: path_of(&row.path) }).collect();
    let unreadable = listing
        .unreadable
        .iter()
        .map(|(path, why)| format!("{} could not be read: {why}", printable(&path_of(path))));
    let left_out = listing.unreadable_left_out;
    let more = (left_out > 0).then(|| format!("{left_out} more folders could not be read"));
    let warnings: Vec<_> = place.notices.iter().cloned().chain(unreadable).chain(more).collect();

    let mut text = headline(place, listing);
    for file in &files {
        let _ = write!(text, "\n{}", printable(&file.path));
    }
    end_page(&mut text, &warnings, next_cursor.as_deref());
    let list = FileList {
        root: place.shown_root.to_string_lossy().into(),
        engine,
        returned: files.len(),
        total: listing.total,
        truncated: listing.has_more(),
        files,
        next_cursor,
        warnings,
    };
    Output::new(text, &list)
}
