//! The command line's conversation with the daemon: one request at a time.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::ask::AskEvent;
use crate::error::Failure;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Answered by [`Reply::Stopping`]. The connection closes when the daemon has stopped.
    Stop,
    /// Answered by [`Reply::Status`].
    Status,
    /// Answered by any number of [`Reply::Progress`], then [`Reply::Tool`].
    Call { tool: String, arguments_json: String },
    /// Answered by [`Reply::Nominated`]. Only for a client of the daemon's own build, since the
    /// query and the answer are the engine's types, which the daemon passes on unread.
    Nominate {
        folder: OsString,
        #[serde(with = "serde_bytes")]
        query: Vec<u8>,
    },
    /// Has the daemon read the HTTP file again. Answered by [`Reply::HttpReloaded`].
    ReloadHttp,
    /// Answered by [`Reply::LanguageServers`].
    LanguageServers,
    /// Calls `ask_agent`. Answered by any number of [`Reply::Ask`], then [`Reply::Tool`].
    Ask { arguments_json: String },
    /// Like [`Request::Nominate`], for a command that has been counted already.
    NominateMore {
        folder: OsString,
        #[serde(with = "serde_bytes")]
        query: Vec<u8>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Stopping,
    /// [`crate::status::Status`] as JSON, which other builds can read too.
    Status(String),
    Failed(Failure),
    Progress {
        done: u64,
        total: u64,
    },
    Tool(ToolReply),
    /// The error says why the client must scan.
    Nominated(Result<serde_bytes::ByteBuf, String>),
    HttpReloaded,
    /// Each language, with its server or how to install one.
    LanguageServers(Vec<(String, String)>),
    Ask(AskEvent),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ToolReply {
    pub text: String,
    pub structured_json: String,
}
