//! What `tgrepd status --json` prints, and `tgrep_status` returns.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    #[default]
    Healthy,
    Degraded,
    Unhealthy,
    /// No daemon is running.
    Stopped,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// The worst of `checks`.
    pub status: Health,
    pub daemon: Option<DaemonStatus>,
    pub clients: Vec<ClientStatus>,
    pub counters: Counters,
    pub checks: Vec<Check>,
    pub roots: Vec<RootStatus>,
    /// The settings in effect for the client that asked, by their keys in `config.toml`.
    pub configuration: BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DaemonStatus {
    pub pid: u32,
    pub version: String,
    pub uptime_seconds: u64,
    pub rss_bytes: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientStatus {
    pub id: u64,
    /// What an MCP client calls itself, or `cli`.
    pub name: String,
    pub pid: u32,
    /// Absent where it lies outside the roots of the client that asked.
    pub cwd: Option<String>,
    pub calls: u64,
    pub errors: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counters {
    pub calls: u64,
    pub errors: u64,
    pub rate_limited: u64,
    /// Searches that scanned although an index was wanted.
    pub fallbacks: u64,
    pub fallback_reasons: BTreeMap<String, u64>,
    pub tools: BTreeMap<String, ToolCounters>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCounters {
    pub calls: u64,
    pub errors: u64,
    /// Percentiles of the latest calls.
    pub p50_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Check {
    pub name: String,
    pub status: Health,
    pub message: String,
    pub duration_ms: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RootState {
    Indexing,
    Ready,
    Degraded,
    /// No child is running. The next search starts one.
    #[default]
    Idle,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    #[default]
    Index,
    Tgrep,
    Scan,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RootStatus {
    pub path: String,
    pub engine: Engine,
    pub state: RootState,
    /// From 0 to 1, while indexing.
    pub progress: Option<f64>,
    pub files: u64,
    pub text_bytes: u64,
    pub index_bytes: u64,
    pub index_age_seconds: Option<u64>,
    pub pending_files: u64,
    pub watched_folders: u64,
    /// Why its children were stopped.
    pub idle_because: Option<String>,
    /// Why the root is degraded.
    pub problems: Vec<String>,
    pub children: Vec<ChildStatus>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChildHealth {
    #[default]
    Starting,
    Healthy,
    /// It failed, and is waiting to be restarted.
    Backoff,
    Stopped,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChildStatus {
    pub kind: String,
    /// Of a language server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub pid: Option<u32>,
    pub port: Option<u16>,
    pub health: ChildHealth,
    pub restarts: u64,
    /// How many times in a row it has failed.
    pub failures: u32,
    /// The pause before the next restart, or 0 while it runs.
    pub backoff_ms: u64,
    pub rss_bytes: u64,
    pub last_failure: Option<String>,
}

/// The enums print as they serialize.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_serialized!(Health, RootState, Engine, ChildHealth, crate::ErrorCode);
