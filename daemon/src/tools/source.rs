//! `get_source`.

use std::fmt::Write;
use std::path::Path;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_engine::{Cancel, SourceLines, read_lines};
use tgrepd_proto::{ErrorCode, Failure, printable, printable_lines};

use super::place::Place;
use super::{Call, Definition, Output, in_background};
use crate::access::shown;
use crate::mounts;

const MAX_LINES: u64 = 400;
const DEFAULT_SPAN: u64 = 60;
/// A smaller file is read sooner than another thread is woken.
const SMALL_FILE_BYTES: u64 = 512 << 10;
/// What a line's number adds to the reply.
const LINE_OVERHEAD: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct GetSource {
    file_path: Option<String>,
    /// Repository. Default: the workspace root
    path: Option<String>,
    /// Default 1
    start_line: Option<i64>,
    /// Default: 60 lines on
    end_line: Option<i64>,
    /// Mend a bad range
    clamp: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Source {
    root: String,
    path: String,
    start_line: u64,
    end_line: u64,
    total_lines: u64,
    /// Lines that were asked for and exist are missing.
    truncated: bool,
    content: String,
}

impl Definition for GetSource {
    const NAME: &'static str = "get_source";
    const SET: &'static str = "search";
    const DESCRIPTION: &'static str = "Read exact lines of a file, 400 at most.";
    const IS_READ_ONLY: bool = true;
    type Structured = Source;

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.limited(call.timed(1, self.read(call))).await
    }
}

impl Call {
    /// The file at `file`, which is relative to the repository at `path`, or else at `path` itself.
    pub(super) fn file_place(
        &self,
        path: Option<&str>,
        file: Option<&str>,
    ) -> Result<Place, Failure> {
        let place = match (path.filter(|path| !path.is_empty()), file) {
            (Some(_), Some(file)) => {
                let joined = self.access.target(path)?.folder().join(file);
                self.place(Some(&joined.to_string_lossy()))?
            }
            (path, file) => self.place(file.or(path))?,
        };
        match place.target.is_folder {
            true => Err(ErrorCode::ValidationError.because(format!(
                "{} is a folder; name a file in filePath",
                shown(&place.target.path)
            ))),
            false => Ok(place),
        }
    }
}

impl GetSource {
    async fn read(self, call: &Call) -> Result<Output, Failure> {
        let place =
            call.file_place_or_namesakes(self.path.as_deref(), self.file_path.as_deref()).await?;
        let bad_range = |why: String| match self.clamp {
            Some(true) => Ok(()),
            _ => Err(ErrorCode::ValidationError
                .because(format!("{why}. Mend the range, or set clamp to true."))),
        };
        let start = self.start_line.unwrap_or(1);
        if start < 1 || self.end_line.is_some_and(|end| end < start) {
            bad_range("lines count from 1, and startLine may not be after endLine".into())?;
        }
        let mut start = start.max(1) as u64;
        let span =
            self.end_line.map_or(DEFAULT_SPAN, |end| (end.max(0) as u64).saturating_sub(start));
        let mut found = lines_of(call, &place, start, span).await?;
        if start > found.total_lines.max(1) {
            bad_range(format!(
                "startLine is {start}, and the file has {} lines",
                found.total_lines
            ))?;
            start = found.total_lines.max(1);
            found = lines_of(call, &place, start, span).await?;
        }
        render(
            &place,
            &found,
            start,
            (start + span).min(found.total_lines),
            call.settings.max_output_bytes,
        )
    }
}

/// `span` more lines after the one at `start`, within the limits.
async fn lines_of(
    call: &Call,
    place: &Place,
    start: u64,
    span: u64,
) -> Result<SourceLines, Failure> {
    let (root, file, max_bytes) =
        (place.shown_root.clone(), place.prefix(), call.settings.max_output_bytes);
    let wanted = start..=start + span.min(MAX_LINES - 1);
    let read = move |cancel: Cancel| read_lines(&root, file.as_bytes(), wanted, max_bytes, &cancel);
    let path: &Path = &place.target.path;
    let is_small = || path.metadata().is_ok_and(|file| file.len() <= SMALL_FILE_BYTES);
    let found = match !mounts::is_remote(path) && is_small() {
        true => read(Cancel::default()),
        false => in_background(read).await?,
    };
    match found {
        Ok(found) if found.is_binary => {
            Err(ErrorCode::ValidationError.because(format!("{} is a binary file", shown(path))))
        }
        found => {
            found.map_err(|error| ErrorCode::NotFound.because(format!("{}: {error}", shown(path))))
        }
    }
}

fn render(
    place: &Place,
    found: &SourceLines,
    start: u64,
    wanted_end: u64,
    max_bytes: usize,
) -> Result<Output, Failure> {
    let (mut body, mut lines, mut is_line_cut) = (String::new(), Vec::new(), false);
    for (number, line) in (start..).zip(found.text.lines_with_terminator()) {
        let is_whole = line.ends_with(b"\n") || found.text.len() < max_bytes;
        if !lines.is_empty() && (!is_whole || body.len() + line.len() + LINE_OVERHEAD > max_bytes) {
            break;
        }
        is_line_cut = !is_whole;
        let line = tgrepd_engine::Line::strip_ending(line, true).to_str_lossy();
        let _ = write!(body, "\n{number}:{}", printable_lines(&line));
        lines.push(line);
    }
    let (end, path) =
        (start + lines.len() as u64 - 1, place.prefix().as_bytes().to_str_lossy().into_owned());
    let (name, total, root) = (printable(&path), found.total_lines, shown(&place.shown_root));
    let mut text = match total {
        0 => format!("{name} is empty, in {root}"),
        _ => format!("{name}:{start}-{end} of {total} lines, in {root}{body}"),
    };
    if is_line_cut {
        let _ = write!(text, "\nWarning: line {end} is cut at {max_bytes} bytes");
    }
    if end < wanted_end {
        let _ = write!(text, "\nMore remain. Repeat the call with startLine {}.", end + 1);
    }
    let source = Source {
        root: place.shown_root.to_string_lossy().into(),
        start_line: start,
        end_line: end,
        total_lines: total,
        truncated: is_line_cut || end < wanted_end,
        content: lines.join("\n"),
        path,
    };
    Output::new(text, &source)
}
