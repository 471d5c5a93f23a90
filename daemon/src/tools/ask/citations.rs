//! Checks an answer's citations against the files, and against what the model was shown.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Serialize;
use tgrepd_engine::read_lines;
use tgrepd_proto::Failure;

use super::evidence::Evidence;
use super::mentions::{self, Mention};
use super::toolbox::Toolbox;
use crate::conversations::Span;
use crate::tools::in_background;

const FLAG: &str = " [unverified]";
const MAX_CHECKED: usize = 200;
const MAX_WARNINGS: usize = 20;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Citation {
    path: String,
    start_line: u64,
    end_line: u64,
    verified: bool,
    /// Why it is not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

impl Citation {
    fn span(&self) -> Span {
        Span { path: self.path.clone(), first: self.start_line, last: self.end_line }
    }

    pub(super) fn verified_span(&self) -> Option<Span> {
        self.verified.then(|| self.span())
    }
}

/// The text with each false citation flagged, and each citation once.
pub(super) async fn check(
    text: &str,
    evidence: &Evidence,
    toolbox: &Toolbox<'_>,
) -> Result<(String, Vec<Citation>), Failure> {
    let shown: Vec<_> = evidence.paths().collect();
    let (mut flagged, mut copied, mut citations) = (String::new(), 0, Vec::<Citation>::new());
    for Mention { mut span, end } in mentions::find(text, &shown) {
        let file = File::find(&span.path, &shown, toolbox);
        if let Some(file) = &file {
            span.path.clone_from(&file.path);
        } else if !mentions::looks_like_a_file(&span.path) {
            continue;
        }
        let is_verified = match citations.iter().find(|known| known.span() == span) {
            Some(known) => known.verified,
            None if citations.len() == MAX_CHECKED => false,
            None => {
                let problem = match file {
                    Some(file) => file.problem(&span, evidence, toolbox).await?,
                    None => Some("there is no such file here".into()),
                };
                let (verified, Span { path, first, last }) = (problem.is_none(), span);
                citations.push(Citation {
                    path,
                    start_line: first,
                    end_line: last,
                    verified,
                    problem,
                });
                verified
            }
        };
        if !is_verified {
            flagged.extend([&text[copied..end], FLAG]);
            copied = end;
        }
    }
    Ok((flagged + &text[copied..], citations))
}

pub(super) fn warnings(citations: &[Citation]) -> Vec<String> {
    let warning = |Citation { path, start_line, end_line, problem, .. }: &Citation| {
        let last = if end_line == start_line { String::new() } else { format!("-{end_line}") };
        Some(format!("{path}:{start_line}{last} is unverified: {}", problem.as_ref()?))
    };
    let mut warnings: Vec<_> = citations.iter().filter_map(warning).take(MAX_WARNINGS).collect();
    if !citations.iter().any(|citation| citation.verified) {
        warnings.push("the answer has no verified citation, so nothing supports it".into());
    }
    warnings
}

/// One that the client may read, inside the folder.
struct File {
    path: String,
    changed_at: SystemTime,
}

impl File {
    fn find(cited: &str, shown: &[&str], toolbox: &Toolbox) -> Option<File> {
        let call = toolbox.step();
        let open = |path: &str| {
            let place = call.place(Some(path)).ok().filter(|place| !place.target.is_folder)?;
            let changed_at = place.target.path.metadata().and_then(|file| file.modified()).ok();
            // A time in the future says nothing of when the file changed.
            let changed_at = changed_at.filter(|time| *time <= SystemTime::now());
            Some(File {
                path: String::from_utf8_lossy(place.prefix().as_bytes()).into(),
                changed_at: changed_at.unwrap_or(SystemTime::UNIX_EPOCH),
            })
        };
        // Models like to leave a file's folders out.
        let ending = format!("/{cited}");
        let mut longer = shown.iter().filter(|path| path.ends_with(&ending));
        let only_longer = longer.next().filter(|_| longer.next().is_none());
        open(cited).or_else(|| open(only_longer?))
    }

    async fn problem(
        self,
        span: &Span,
        evidence: &Evidence,
        toolbox: &Toolbox<'_>,
    ) -> Result<Option<String>, Failure> {
        if span.first == 0 || span.first > span.last {
            return Ok(Some("that is not a range of lines".into()));
        }
        let root = toolbox.root.to_owned();
        let count = move |cancel| read_lines(&root, self.path.as_bytes(), 1..=1, 0, &cancel);
        Ok(Some(match in_background(count).await?.map(|found| found.total_lines) {
            Err(error) => format!("the file cannot be read: {error}"),
            Ok(total) if total < span.last => format!("the file ends at line {total}"),
            Ok(_) if evidence.covers(span, self.changed_at) => return Ok(None),
            Ok(_) if evidence.covers(span, SystemTime::UNIX_EPOCH) => {
                "the file has changed since the model saw it".into()
            }
            Ok(_) => "the model was not shown those lines".into(),
        }))
    }
}
