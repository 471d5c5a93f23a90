//! The real binary, end to end. Nothing here needs another program.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod cli;
mod daemon;
mod freshness;
mod limits;
mod property;
mod protocol;
mod search_tool;
mod settings;
