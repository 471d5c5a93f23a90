//! The commands for symbols and the call graph. Each is one of the tools.

use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Value, json};

use crate::connect::Client;
use crate::repos::Format;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Map a repository: its languages, main files and most used symbols
    Overview {
        path: Option<String>,
        #[arg(long)]
        include_generated: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List a file's declarations
    Outline {
        file: String,
        /// Show names, not signatures
        #[arg(long)]
        compact: bool,
        #[command(flatten)]
        paging: Paging,
    },
    /// Find declarations by a part of their name
    Symbols {
        query: String,
        path: Option<String>,
        /// Such as class, function or method
        #[arg(long)]
        kind: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show a symbol's source and edges
    Symbol(Precise<Subject>),
    /// Show who calls a symbol
    Callers(Precise<Walk>),
    /// Show what a symbol calls
    Callees(Precise<Walk>),
    /// Show every use of a symbol
    References(Precise<Walk>),
    /// Show the edges around a symbol
    Graph(Precise<Walk>),
    /// Show the files that a change to a symbol may affect
    BlastRadius(Walk),
    /// Show the groups of symbols that work together, and the hubs
    Communities {
        /// A folder or an alias; by default, the repository that holds this folder
        path: Option<String>,
        /// Leave out smaller communities
        #[arg(long, value_name = "N")]
        min_size: Option<usize>,
        /// List at most so many
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Show each one's distinctive words too
        #[arg(long)]
        concepts: bool,
        /// Say which community this symbol is in; may be repeated
        #[arg(long = "symbol", value_name = "ID")]
        symbols: Vec<String>,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(clap::Args, Serialize)]
pub struct Paging {
    /// Rows on a page
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// From the page before
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    format: Format,
}

#[derive(clap::Args, Serialize)]
pub struct Subject {
    /// A name, Type.name, path:line, or an id
    symbol: String,
    /// A folder or an alias; by default, the repository that holds this folder
    path: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    paging: Paging,
}

#[derive(clap::Args, Serialize)]
pub struct Walk {
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
    /// How many steps to follow
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
}

#[derive(clap::Args, Serialize)]
pub struct Precise<T: clap::Args> {
    #[command(flatten)]
    #[serde(flatten)]
    question: T,
    /// Whether to ask a language server: if one is ready, never, or waiting for it
    #[arg(long, value_parser = ["auto", "syntax", "compiler"])]
    precision: Option<String>,
}

pub fn run(client: &Client, command: Command) -> anyhow::Result<ExitCode> {
    let precise = |tool, it: Precise<Walk>| (tool, json!(it), it.question.subject.paging.format);
    let (tool, mut arguments, format): (_, Value, _) = match command {
        Command::Overview { path, include_generated, format } => {
            ("repo_overview", json!({"path": path, "includeGenerated": include_generated}), format)
        }
        Command::Outline { file, compact, paging: Paging { limit, cursor, format } } => (
            "file_outline",
            json!({"path": file, "compact": compact, "maxSymbols": limit, "cursor": cursor}),
            format,
        ),
        Command::Symbols { query, path, kind, paging: Paging { limit, cursor, format } } => (
            "search_symbols",
            json!({"query": query, "path": path, "kind": kind, "limit": limit, "cursor": cursor}),
            format,
        ),
        Command::Symbol(subject) => ("get_symbol", json!(subject), subject.question.paging.format),
        Command::Callers(arguments) => precise("find_callers", arguments),
        Command::Callees(arguments) => precise("find_callees", arguments),
        Command::References(arguments) => precise("find_references", arguments),
        Command::Graph(arguments) => precise("get_graph", arguments),
        Command::BlastRadius(walk) => ("blast_radius", json!(walk), walk.subject.paging.format),
        Command::Communities { path, min_size, limit, concepts, symbols, format } => (
            "build_knowledge_graph",
            json!({
                "path": path, "minCommunitySize": min_size, "maxCommunities": limit,
                "extractConcepts": concepts, "symbols": symbols,
            }),
            format,
        ),
    };
    if arguments["path"].is_null() {
        arguments["path"] = current_repository()?.into();
    }
    crate::call(client, tool, &arguments.to_string(), format.json)
}

/// From a sub-folder, the answers that lie outside it are wanted too.
pub(crate) fn current_repository() -> std::io::Result<Option<String>> {
    let (here, home) = (std::env::current_dir()?, std::env::home_dir());
    let mut above = here.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
    Ok(above
        .find(|folder| folder.join(".git").exists())
        .and_then(|root| root.to_str())
        .map(String::from))
}
