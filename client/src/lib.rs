//! Everything that talks to the daemon: the commands, and the stdio MCP shim.

pub mod ask;
mod call;
mod connect;
mod control;
mod doctor;
pub mod find;
pub mod front;
pub mod http;
mod launch;
mod logs;
pub mod navigate;
mod program;
pub mod repos;
pub mod search;
pub mod service;
mod shim;
mod socket;
mod status;
mod usage;
pub mod web;

pub use call::{call, index};
pub use connect::{Client, Streams};
pub use control::{restart, start, stop};
pub use doctor::{Finding, doctor};
pub use logs::logs;
pub use program::{place_program, stable_program};
pub use shim::mcp;
pub use status::{status, watch_status};
pub use usage::usage;
