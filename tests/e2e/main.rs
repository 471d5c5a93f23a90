//! The real binary, end to end. Nothing here needs another program.

#[path = "../support/builds.rs"]
mod builds;
#[path = "../support/mod.rs"]
mod support;

mod access;
mod ask;
mod batch;
mod chaos;
mod cli;
mod daemon;
mod damage;
mod embeddings;
mod freshness;
mod hooks;
mod http;
mod knowledge_graph;
mod limits;
mod list_files;
mod navigate;
mod plugin_searches;
mod property;
mod protocol;
mod ranked;
mod registry;
mod resources;
mod rewrite;
mod search_tool;
mod service;
mod settings;
mod setup;
mod source;
mod subscriptions;
mod trust;
mod upkeep_commands;
mod web;
mod worktrees;
