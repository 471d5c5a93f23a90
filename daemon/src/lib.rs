//! The one process per user that every client talks to.
//!
//! It runs on a single thread and does no heavy work itself: searches run in each root's worker,
//! or on a blocking thread while there is none.

mod access;
mod cache;
mod children;
mod cli;
mod config;
pub mod config_edit;
mod connection;
mod conversations;
mod counters;
mod dispatch;
mod files;
mod git;
mod housekeeping;
mod http;
mod language_servers;
mod limits;
mod listener;
mod logging;
mod mcp;
mod memory;
mod mounts;
mod registry;
mod resources;
mod roots;
mod server;
mod session;
mod settings;
mod state;
mod status;
mod system;
mod tools;
pub mod trust;
mod wire;

pub use cache::{delete_indexes, has_indexes};
pub use conversations::conversation_files;
pub use server::{Started, Starter, run, serve_privately};
pub use tools::TOOL_SETS;
