//! What tgrepd's processes say to each other, and where they meet.

mod ask;
pub mod codec;
mod error;
#[cfg(test)]
mod fuzz;
mod hello;
mod home;
mod http;
mod mcp;
mod message;
mod permit;
pub mod status;
mod text;
pub mod usage;
pub mod user;
mod web;

pub use ask::AskEvent;
pub use error::{ErrorCode, Failure};
pub use hello::{Build, ClientHello, DaemonHello, Dialect, Install, McpOptions, PROTOCOL, Welcome};
pub use home::{Home, expand_home, make_private_folder};
pub use http::Endpoint;
pub use mcp::{BATCH_REVISION, MAX_BATCH, RESUMED_KEY};
pub use message::{Reply, Request, ToolReply};
pub use text::{line_at, printable, printable_lines, syntax_error};
pub use web::new_secret;
