//! `repo_overview`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use tgrepd_proto::Failure;
use tgrepd_symbols::{Overview, Question};

use super::Paging;
use super::reply::{Framed, counted, mention};
use crate::tools::{Call, Definition, Output};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct RepoOverview {
    path: Option<String>,
    include_generated: Option<bool>,
}

fn largest_first(counts: &BTreeMap<String, usize>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(**count));
    counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
}

impl Definition for RepoOverview {
    const NAME: &'static str = "repo_overview";
    const SET: &'static str = "navigate";
    const DESCRIPTION: &'static str =
        "Map an unfamiliar repository: languages, main files, most used symbols.";
    const IS_READ_ONLY: bool = true;
    type Structured = Framed<Overview>;

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let question =
            Question::Overview { include_generated: self.include_generated.unwrap_or(false) };
        let mut found = call
            .inquire(call.place(self.path.as_deref())?, question, Paging { cursor: None, limit: 0 })
            .await?;
        let overview = found.report.overview.take().unwrap_or_default();
        let mut page = found.page(&format!(
            "{} in {}",
            counted(overview.symbols, "symbol"),
            counted(overview.files, "file").to_lowercase()
        ));
        let joined = |rows: Vec<String>| rows.join("; ");
        let estimated = if overview.is_estimated { " (estimated from a sample)" } else { "" };
        let problems =
            overview.problems.iter().map(|file| format!("{} ({})", file.path, file.problem));
        let sections = [
            ("Languages".into(), largest_first(&overview.languages)),
            ("Folders".into(), largest_first(&overview.folders)),
            ("Kinds".into(), largest_first(&overview.kinds)),
            (format!("Edges{estimated}"), largest_first(&overview.edge_kinds)),
            (
                "Most symbols".into(),
                joined(
                    overview
                        .top_files
                        .iter()
                        .map(|file| format!("{} {}", file.path, file.symbols))
                        .collect(),
                ),
            ),
            (
                format!("Most used{estimated}"),
                joined(
                    overview
                        .hubs
                        .iter()
                        .map(|hub| format!("{} by {}", mention(&hub.symbol), hub.degree))
                        .collect(),
                ),
            ),
            (
                "Generated files left out".into(),
                Some(overview.generated_files_left_out)
                    .filter(|count| *count > 0)
                    .map_or_else(String::new, |count| count.to_string()),
            ),
            (
                format!("Not parsed in full ({})", overview.problem_count),
                joined(problems.collect()),
            ),
        ];
        for (title, content) in
            sections.iter().filter(|(_, content): &&(String, String)| !content.is_empty())
        {
            if page.has_room_for(title.len() + content.len()) {
                page.push_line(&format!("{title}: {content}"));
            }
        }
        found.finish(page, overview)
    }
}
