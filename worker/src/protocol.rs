//! Frames on a child's standard input and output. Several jobs may be under way at once.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tgrepd_engine::{
    Generation, ListRequest, Listing, Manifest, ManifestQuery, QueryError, ScanReason, TreeStatus,
};
use tgrepd_ranking::{Ranked, Request};
use tgrepd_symbols::{Inquiry, Refusal, Report};

use crate::page::{Page, PageRequest};

/// Pairs a job with its answers.
pub type JobId = u64;

#[derive(Debug, Serialize, Deserialize)]
pub enum Job {
    Ping,
    /// Stops the job that has this id.
    Cancel,
    Status,
    /// Answered when the index is ready, with progress until then.
    Index {
        rebuild: bool,
    },
    Page(Scope, Box<PageRequest>),
    List(Scope, Box<ListRequest>),
    /// Takes a query and the most candidates wanted, encoded as the command line sent them.
    Nominate(Scope, #[serde(with = "serde_bytes")] Vec<u8>),
    Manifest(ManifestQuery),
    /// Answered once the generation is another, and at the latest after a few seconds.
    AwaitChange(Generation),
    /// Notes the state of the files before a `tgrep serve` starts to read them.
    TgrepBaseline,
    TgrepCheck(TgrepServer),
    /// For the analyzer: the files that have changed.
    Update(Manifest),
    Inquire(Box<Inquiry>),
    Rank(Box<Request>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TgrepServer {
    pub port: u16,
    pub index_folder: OsString,
    pub max_file_size: u64,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TgrepState {
    Building {
        done: u64,
        total: u64,
    },
    Ready,
    /// So many files have changed that its index should be built again.
    Outdated,
}

/// Who nominated the candidates of a search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub scanned_because: Option<ScanReason>,
    pub tgrep: TgrepUse,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TgrepUse {
    NotAsked,
    Answered,
    Failed(String),
    /// The worker is newer than the server, and cannot vouch for it.
    Outdated,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Scope {
    /// The query's target, relative to the root. Nothing outside it is nominated.
    #[serde(with = "serde_bytes")]
    pub folder: Vec<u8>,
    /// The whole root is checked against the disk first if that was last done longer ago.
    pub max_age: Duration,
    /// The port of a tgrep to ask, and how long to wait for it.
    pub tgrep: Option<(u16, Duration)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Pong,
    /// More answers follow this one.
    Progress {
        done: u64,
        total: u64,
    },
    Status(TreeStatus),
    Manifest(Manifest),
    Generation(Generation),
    Report(Result<Box<Report>, Refusal>),
    Ranked(Box<Ranked>),
    Tgrep(Result<TgrepState, String>),
    Page(Route, Page),
    Listing(Route, Listing),
    /// Git's global ignore file as the worker sees it, the census, the first path left out, and then
    /// each candidate, encoded. `None` for a scan.
    Nominated(Route, #[serde(with = "serde_bytes")] Option<Vec<u8>>),
    Invalid(QueryError),
    Failed(String),
}
