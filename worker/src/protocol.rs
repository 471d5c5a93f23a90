//! Frames on the worker's standard input and output. Several jobs may be under way at once.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tgrepd_engine::{QueryError, ScanReason, TreeStatus};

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
    /// Takes an encoded query, as the command line sent it.
    Nominate(Scope, #[serde(with = "serde_bytes")] Vec<u8>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Scope {
    /// The query's target, relative to the root. Nothing outside it is nominated.
    #[serde(with = "serde_bytes")]
    pub folder: Vec<u8>,
    /// The whole root is checked against the disk first if that was last done longer ago.
    pub max_age: Duration,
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
    Page(Page),
    /// Git's global ignore file as the worker sees it, and then each candidate, encoded.
    Nominated(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The index cannot narrow this search.
    Scan(ScanReason),
    Invalid(QueryError),
    Failed(String),
}
