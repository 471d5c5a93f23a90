//! `build_knowledge_graph`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::{ErrorCode, Failure};
use tgrepd_symbols::{Community, CommunityQuestion, KnowledgeGraph, Question, RankedHub};

use super::reply::{Framed, Page, counted, mention};
use super::{Paging, check_range, check_text};
use crate::settings::ClientSettings;
use crate::tools::{Call, Definition, Output};

const DEFAULT_MIN_SIZE: usize = 2;
const DEFAULT_COMMUNITIES: usize = 50;
const MAX_COMMUNITIES: usize = 500;
const MAX_SYMBOLS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct BuildKnowledgeGraph {
    path: Option<String>,
    /// Default 2.
    min_community_size: Option<usize>,
    /// Default 50.
    max_communities: Option<usize>,
    /// Also show each community's distinctive words.
    extract_concepts: Option<bool>,
    /// Symbol ids, to learn their communities.
    symbols: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::tools) struct Listed {
    #[serde(flatten)]
    graph: KnowledgeGraph,
    /// The communities that are not listed.
    omitted_count: usize,
}

impl Definition for BuildKnowledgeGraph {
    const NAME: &'static str = "build_knowledge_graph";
    const SET: &'static str = "graph";
    const DESCRIPTION: &'static str = "See a repository's architecture: named communities of symbols that work together, and hubs.";
    const IS_READ_ONLY: bool = true;
    type Structured = Framed<Listed>;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        if self.min_community_size == Some(0) {
            return Err("minCommunitySize must be at least 1".into());
        }
        check_range("maxCommunities", self.max_communities, MAX_COMMUNITIES)?;
        let ids = self.symbols.as_deref().unwrap_or_default();
        if ids.len() > MAX_SYMBOLS {
            return Err(format!("symbols takes at most {MAX_SYMBOLS} ids, not {}", ids.len()));
        }
        ids.iter().try_for_each(|id| check_text("an id in symbols", id))
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let place = call.place(self.path.as_deref())?;
        if !place.target.is_folder {
            return Err(ErrorCode::ValidationError.because(
                "path must be a folder. For a file, use file_outline, and pass its ids as symbols",
            ));
        }
        let question = Question::Communities(CommunityQuestion {
            min_size: self.min_community_size.unwrap_or(DEFAULT_MIN_SIZE),
            most: self.max_communities.unwrap_or(DEFAULT_COMMUNITIES),
            symbols: self.symbols.unwrap_or_default(),
        });
        let mut found = call.inquire(place, question, Paging { cursor: None, limit: 0 }).await?;
        let mut graph = found.report.knowledge_graph.take().unwrap_or_default();
        let mut page = found.page(&format!(
            "{}, {} and {} {} ({})",
            counted(graph.node_count, "node"),
            counted(graph.edge_count, "edge").to_lowercase(),
            graph.community_count,
            if graph.community_count == 1 { "community" } else { "communities" },
            counted(graph.singleton_count, "singleton").to_lowercase(),
        ));
        let hubs = graph.hubs.iter().map(hub).collect::<Vec<_>>().join("; ");
        if !hubs.is_empty() && page.has_room_for(hubs.len()) {
            page.push_line(&format!("Hubs: {hubs}"));
        }
        push_membership(&mut page, &graph);
        let with_words = self.extract_concepts.unwrap_or(false);
        let rows =
            graph.communities.iter().take_while(|it| page.push_row(&row(it, with_words))).count();
        graph.communities.truncate(rows);
        let omitted_count = graph.community_count - rows;
        if omitted_count > 0 {
            page.push_line(&format!("{omitted_count} more omitted."));
        }
        found.report.total = rows;
        found.finish(page, Listed { graph, omitted_count })
    }
}

fn hub(hub: &RankedHub) -> String {
    format!("{} by {} (#{})", mention(&hub.symbol), hub.degree, hub.community)
}

fn push_membership(page: &mut Page, graph: &KnowledgeGraph) {
    for (shown, (id, label)) in graph.membership.iter().enumerate() {
        let line = match label {
            Some(label) => format!("{id} is in #{} {}", label.id, label.name),
            None => format!("{id} is not a symbol's id here"),
        };
        if !page.has_room_for(line.len()) {
            let left = graph.membership.len() - shown;
            return page.push_line(&format!("{left} more ids are only in the structured result."));
        }
        page.push_line(&line);
    }
}

/// Tests and examples get one line, so that they do not bury the rest.
fn row(community: &Community, with_words: bool) -> String {
    let Community { id, name, size, file_count, main_files, top_symbols, words, .. } = community;
    let mut row =
        format!("#{id} {name} ({} in {})", counted(*size, "node"), counted(*file_count, "file"));
    if community.is_auxiliary {
        return format!("{row}: {}", main_files.first().map_or("", String::as_str));
    }
    let symbols: Vec<String> = top_symbols.iter().map(|symbol| symbol.name.clone()).collect();
    let words = if with_words { &words[..] } else { &[] };
    for (title, items) in [("files", &main_files[..]), ("symbols", &symbols), ("words", words)] {
        if !items.is_empty() {
            row += &format!("\n  {title}: {}", items.join(", "));
        }
    }
    row
}
