//! The tools for symbols and the call graph. Each turns its arguments into one question for the
//! root's analyzer.

mod about;
mod communities;
mod overview;
mod precise;
mod related;
mod reply;
mod symbols;

use std::path::Path;

use tgrepd_engine::RelPath;
use tgrepd_proto::{ErrorCode, Failure, codec, printable};
use tgrepd_symbols::{Inquiry, Question, Refusal, Report, Scope};

pub(super) use self::communities::BuildKnowledgeGraph;
pub(super) use self::overview::RepoOverview;
use self::precise::{Precision, Reached};
pub(super) use self::related::{
    BlastRadius, FindCallees, FindCallers, FindReferences, GetGraph, GetSymbol,
};
pub(super) use self::reply::{Page, counted};
pub(super) use self::symbols::{FileOutline, SearchSymbols};
use super::cursor::Cursor;
use super::{Call, Place};
use crate::access::shown;
use crate::roots::RootInUse;

const MAX_NAME_CHARS: usize = 1024;

/// Which rows a call wants.
struct Paging<'a> {
    cursor: Option<&'a str>,
    limit: usize,
}

/// An analyzer's report, with what it takes to word it.
struct Found {
    place: Place,
    report: Report,
    precision: Reached,
    offset: usize,
    fingerprint: u64,
    max_bytes: usize,
}

pub(super) fn check_range(name: &str, value: Option<usize>, most: usize) -> Result<(), String> {
    match value {
        Some(value) if !(1..=most).contains(&value) => {
            Err(format!("{name} must be from 1 to {most}, not {value}"))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_text(name: &str, text: &str) -> Result<(), String> {
    check_range(&format!("the length of {name}"), Some(text.trim().chars().count()), MAX_NAME_CHARS)
}

/// A folder's path as a prefix of the paths in it.
fn as_prefix(folder: &Path, below: &Path) -> String {
    let relative = RelPath::from_path(folder.strip_prefix(below).unwrap_or(Path::new("")));
    let text = String::from_utf8_lossy(relative.as_bytes());
    if text.is_empty() { String::new() } else { format!("{text}/") }
}

impl Call {
    /// The folder that a question is about, and the symbol. A file only says where the symbol is.
    fn place_of_symbol(
        &self,
        path: Option<&str>,
        symbol: &str,
    ) -> Result<(Place, String), Failure> {
        let (mut place, mut symbol) = (self.place(path)?, symbol.trim().to_owned());
        if !place.target.is_folder {
            let file = String::from_utf8_lossy(place.prefix().as_bytes()).into_owned();
            symbol = if symbol.contains(['#', '/']) { symbol } else { format!("{file}#{symbol}") };
            let is_within = |root: &&Path| root.starts_with(&place.shown_root);
            let folder = place.serving.as_deref().filter(is_within).unwrap_or(&place.shown_root);
            place = self.place(folder.to_str())?;
        }
        let relative = Path::new(&symbol)
            .strip_prefix(&place.shown_root)
            .ok()
            .and_then(Path::to_str)
            .map(String::from);
        Ok((place, relative.unwrap_or(symbol)))
    }

    /// The root whose analyzer knows a place, and what the client may see of it.
    pub(super) fn open_scope(&self, place: &Place) -> Result<(RootInUse, Scope), Failure> {
        self.daemon.require_children("this tool, unlike tgrep_search,")?;
        let Some(serving) = &place.serving else {
            let folder = shown(place.target.folder());
            return Err(ErrorCode::NotFound.because(format!(
                "{folder} is in no repository; run `tgrepd index` on its project"
            )));
        };
        let folder = place.target.folder();
        let file = place.target.path.file_name().filter(|_| !place.target.is_folder);
        let scope = Scope {
            file: file.map(|name| as_prefix(folder, serving) + &name.to_string_lossy()),
            folder: as_prefix(folder, serving),
            shown: as_prefix(folder, &place.shown_root),
            excludes: place.excludes.clone(),
        };
        Ok((
            self.daemon.open_root(serving).ok_or_else(|| unavailable("the daemon is stopping"))?,
            scope,
        ))
    }

    async fn inquire(
        &self,
        place: Place,
        question: Question,
        paging: Paging<'_>,
    ) -> Result<Found, Failure> {
        self.inquire_precisely(place, question, paging, Precision::Syntax).await
    }

    async fn inquire_precisely(
        &self,
        place: Place,
        question: Question,
        paging: Paging<'_>,
        precision: Precision,
    ) -> Result<Found, Failure> {
        let mut identity = Vec::new();
        let _ = codec::encode(&(&question, place.target.path.as_os_str()), &mut identity);
        let fingerprint = xxhash_rust::xxh3::xxh3_64(&identity);
        let cursor = paging
            .cursor
            .filter(|text| !text.is_empty())
            .map(|text| Cursor::decode(text, fingerprint));
        let offset = cursor.transpose()?.map_or(0, |cursor| cursor.shown as usize);

        // It mostly waits for the build, so like `tgrep_index` it holds no slot.
        self.spend()?;
        let (root, scope) = self.open_scope(&place)?;
        let inquiry = Inquiry { question, scope, offset, limit: paging.limit, evidence: None };
        let (answered, precision) =
            self.timed(1, self.inquire_with(root, inquiry, precision)).await?;
        let report = *answered.map_err(|refusal| refused(refusal, &place))?;
        Ok(Found {
            place,
            report,
            precision,
            offset,
            fingerprint,
            max_bytes: self.settings.max_output_bytes,
        })
    }
}

fn unavailable(why: &str) -> Failure {
    ErrorCode::BackendUnavailable
        .because(format!("symbols are unavailable: {why}. tgrep_search still works."))
}

pub(super) fn analyzer_failed(error: std::io::Error) -> Failure {
    unavailable(&format!("the analyzer failed: {error}"))
}

fn refused(refusal: Refusal, place: &Place) -> Failure {
    let target = shown(&place.target.path);
    match refusal {
        Refusal::UnknownLanguage => ErrorCode::ValidationError.because(format!(
            "{target} is not in a language that has symbols here; use get_source"
        )),
        Refusal::TooLarge { files, symbols } => ErrorCode::ValidationError.because(format!(
            "{target} has over {files} source files or {symbols} symbols, too many for one graph. \
             Pass one of its folders as `path`; repo_overview lists them."
        )),
        Refusal::NoSuchSymbol { name, close, doubt } => {
            let close: Vec<String> = close.iter().map(reply::mention).collect();
            let advice = match close.join("; ") {
                close if close.is_empty() => {
                    "It may come from a library or a macro; try tgrep_search".into()
                }
                close => format!("Close names: {close}"),
            };
            let doubt = doubt.map(|doubt| format!("{}.", printable(&doubt)));
            let notices: String = place
                .notices
                .iter()
                .chain(&doubt)
                .map(|notice| format!(" Warning: {notice}"))
                .collect();
            ErrorCode::NotFound.because(format!(
                "`{:.100}` is not declared in {target}. {}.{notices}",
                printable(&name),
                printable(&advice)
            ))
        }
    }
}
