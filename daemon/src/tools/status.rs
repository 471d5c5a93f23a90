//! `tgrep_status`.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tgrepd_proto::status::Health;
use tgrepd_proto::{Failure, printable};

use super::{Call, Definition, Output};
use crate::status;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Status {
    /// Default: the workspace root
    path: Option<String>,
}

/// The top of [`tgrepd_proto::status::Status`]. All of it would cost agents too many tokens.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) struct Outline {
    status: Health,
    checks: Vec<Map<String, Value>>,
    roots: Vec<Map<String, Value>>,
    counters: Map<String, Value>,
    configuration: Map<String, Value>,
}

impl Definition for Status {
    const NAME: &'static str = "tgrep_status";
    const SET: &'static str = "search";
    const DESCRIPTION: &'static str =
        "Report health, settings, index state and counters. Use to diagnose a failed search.";
    const IS_READ_ONLY: bool = true;
    type Structured = Outline;

    /// It is outside the limits, so that it can explain them.
    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let path = match self.path.as_deref() {
            None => call.access.default_root.clone(),
            path => call.access.target(path)?.path,
        };
        let report = status::report(call, Some(&path)).await;
        let counters = &report.counters;
        let mut text = format!(
            "{}: {} calls, {} errors, {} rate-limited, {} scanned",
            report.status,
            counters.calls,
            counters.errors,
            counters.rate_limited,
            counters.fallbacks,
        );
        for check in &report.checks {
            let _ =
                write!(text, "\n{} {}: {}", check.status, check.name, printable(&check.message));
        }
        Output::new(text, &report)
    }
}
