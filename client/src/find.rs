//! `tgrepd find`, which is `search_code` or `graph_search`.

use std::process::ExitCode;

use serde_json::json;

use crate::connect::Client;
use crate::repos::Format;

#[derive(clap::Args)]
pub struct Options {
    /// What the code does, in words, or a name
    query: String,
    /// A folder or an alias; by default, the repository that holds this folder
    path: Option<String>,
    /// Search these registered repositories, or * for all
    #[arg(long, value_name = "ALIASES", value_delimiter = ',', conflicts_with = "path")]
    repos: Vec<String>,
    /// Results on a page
    #[arg(short = 'k', long, value_name = "N")]
    limit: Option<usize>,
    /// From the page before
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    /// Follow the best results with their neighbours in the call graph
    #[arg(long, conflicts_with_all = ["repos", "cursor"])]
    graph: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(client: &Client, options: Options) -> anyhow::Result<ExitCode> {
    let Options { query, mut path, repos, limit, cursor, graph, format } = options;
    if path.is_none() && repos.is_empty() {
        path = crate::navigate::current_repository()?;
    }
    let repos = Some(repos).filter(|repos| !repos.is_empty());
    let arguments =
        json!({"query": query, "path": path, "repos": repos, "k": limit, "cursor": cursor});
    crate::call(
        client,
        if graph { "graph_search" } else { "search_code" },
        &arguments.to_string(),
        format.json,
    )
}
