//! Each setting is a `TGREP_*` variable and a key of `config.toml`. The variable wins. A value
//! that makes no sense is reported, and the next source is used.

mod models;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tgrepd_proto::expand_home;
use tgrepd_proto::status::Engine;
use tgrepd_providers::{EmbeddingSource, Endpoint};

use self::source::Source;
use crate::config::Config;
use crate::language_servers::{self, Server};
use crate::mounts;

pub(crate) type Variables = BTreeMap<String, String>;

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// Shared by all clients.
pub(crate) struct DaemonSettings {
    pub(crate) index_root: PathBuf,
    /// How long a child may take to start.
    pub(crate) child_wait: Duration,
    pub(crate) max_concurrency: usize,
    /// 0 for no limit.
    pub(crate) max_calls_per_minute: u64,
    pub(crate) max_memory_bytes: u64,
    pub(crate) max_cache_bytes: u64,
    pub(crate) max_roots: usize,
    pub(crate) max_watches: usize,
    pub(crate) idle_timeout: Duration,
    pub(crate) max_subscriptions: usize,
    pub(crate) subscription_lifetime: Duration,
    pub(crate) tgrep: TgrepChoice,
    pub(crate) tgrep_args: Vec<String>,
    pub(crate) language_servers: Vec<Server>,
    pub(crate) language_server_timeout: Duration,
    pub(crate) embeddings: Option<EmbeddingSource>,
    pub(crate) chat: Option<Endpoint>,
    root_engines: Vec<(PathBuf, Engine)>,
    pub(crate) report: Report,
}

/// Each client's own.
pub(crate) struct ClientSettings {
    pub(crate) default_root: Option<PathBuf>,
    pub(crate) allowed_roots: AllowedRoots,
    pub(crate) timeout: Duration,
    pub(crate) tool_timeout: Duration,
    pub(crate) always_scans: bool,
    /// From the client's own variables, which outrank a root's entry in the config.
    pub(crate) engine: Option<Engine>,
    pub(crate) default_engine: Engine,
    pub(crate) tgrep: Option<TgrepChoice>,
    pub(crate) max_results: u64,
    pub(crate) max_per_file: u64,
    pub(crate) max_line_chars: usize,
    pub(crate) max_output_bytes: usize,
    pub(crate) index_max_age: Duration,
    pub(crate) log_level: LogLevel,
    pub(crate) report: Report,
}

/// Which tgrep to run.
#[derive(Clone)]
pub(crate) enum TgrepChoice {
    /// Named over the socket, so it must also be on record.
    Client(PathBuf),
    /// Named in the config, or in the daemon's own environment.
    Owner(PathBuf),
    Search,
}

const ENGINES: [(&str, Engine); 2] = [("index", Engine::Index), ("tgrep", Engine::Tgrep)];

pub(crate) enum AllowedRoots {
    Unset,
    Anywhere,
    Listed(Vec<PathBuf>),
    /// The setting could not be read, for this reason. Guessing might widen access.
    Unknown(String),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LogLevel {
    Quiet,
    Normal,
    Debug,
}

/// What came of reading the settings.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) effective: BTreeMap<String, Value>,
    pub(crate) problems: Vec<String>,
}

impl DaemonSettings {
    pub(crate) fn read(
        variables: &Variables,
        config: &Config,
        default_index_root: &Path,
    ) -> DaemonSettings {
        let mut source = Source { variables, config, report: Report::default() };
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        DaemonSettings {
            index_root: source.value(
                "index_root",
                default_index_root.to_owned(),
                "an absolute path",
                |text| Some(expand_home(text)).filter(|path| path.is_absolute()),
            ),
            child_wait: source.duration("daemon_wait_ms", 15_000),
            max_concurrency: source.number("max_concurrency", cores.max(4), 1..=1024) as usize,
            max_calls_per_minute: source.number("max_calls_per_minute", 6000, 0..=u32::MAX.into()),
            tgrep: source
                .value("bin", None, "a path", |text| Some(Some(expand_home(text))))
                .map_or(TgrepChoice::Search, TgrepChoice::Owner),
            max_memory_bytes: source.number("max_memory_mb", 4000, 1..=1 << 30) * 1_000_000,
            max_cache_bytes: source.number("max_cache_mb", 8000, 1..=1 << 30) * 1_000_000,
            max_roots: source.number("max_roots", 64, 1..=1000) as usize,
            max_watches: source.number("max_watches", 500_000, 0..=1 << 30) as usize,
            idle_timeout: source.duration("idle_timeout_ms", 60 * 60 * 1000),
            max_subscriptions: source.number("max_subscriptions", 1000, 0..=100_000) as usize,
            subscription_lifetime: source.duration("subscription_ttl_ms", 60 * 60 * 1000),
            tgrep_args: source.tgrep_args(),
            language_servers: language_servers::servers(
                config.values.get("language_servers"),
                &mut source.report.problems,
            ),
            language_server_timeout: source.duration("language_server_timeout_ms", 60_000),
            embeddings: models::embeddings(variables, config, &mut source.report),
            chat: models::chat(variables, config, &mut source.report),
            root_engines: source.root_engines(),
            report: source.report,
        }
    }

    pub(crate) fn has_root_engines(&self) -> bool {
        !self.root_engines.is_empty()
    }

    pub(crate) fn engine_of(&self, root: &Path) -> Option<Engine> {
        let is_root = |path: &Path| mounts::real_path(path).is_ok_and(|path| path == root);
        self.root_engines.iter().find(|(path, _)| is_root(path)).map(|(_, engine)| *engine)
    }
}

impl ClientSettings {
    pub(crate) fn read(variables: &Variables, config: &Config) -> ClientSettings {
        let mut source = Source { variables, config, report: Report::default() };
        let timeout = source.duration("timeout_ms", 60_000);
        let stale_ms = source.number("index_stale_ms", DAY_MS, 0..=u64::MAX);
        let default_engine = source.choice("engine", &ENGINES);
        let tgrep = source.variable("bin").map(|path| TgrepChoice::Client(path.into()));
        let own_engine = source.variable("engine").map(|_| default_engine);
        // Rewriting reads this for itself. Here it is only checked and listed.
        source.choice("shell_policy", &["translate", "warn", "block", "off"].map(|it| (it, ())));
        ClientSettings {
            engine: own_engine.or(tgrep.as_ref().map(|_| Engine::Tgrep)),
            default_engine,
            tgrep,
            default_root: source
                .value("default_root", None, "a path", |text| Some(Some(expand_home(text)))),
            allowed_roots: source.allowed_roots(),
            timeout,
            tool_timeout: source
                .duration("tool_timeout_ms", 4 * timeout.as_millis() as u64 + 30_000),
            always_scans: source.choice("direct", &[("auto", false), ("off", true)]),
            max_results: source.number("max_results", 5000, 1..=100_000),
            max_per_file: source.number("max_per_file", 10_000, 1..=u32::MAX.into()),
            max_line_chars: source.number("max_line_chars", 512, 4..=1 << 20) as usize,
            max_output_bytes: source.number("max_output_bytes", 256 << 10, 16..=64 << 20) as usize,
            index_max_age: Duration::from_millis(stale_ms),
            log_level: source.choice(
                "log_level",
                &[
                    ("normal", LogLevel::Normal),
                    ("quiet", LogLevel::Quiet),
                    ("debug", LogLevel::Debug),
                ],
            ),
            report: source.report,
        }
    }
}

pub(crate) fn variable_name(key: &str) -> String {
    format!("TGREP_{}", key.to_uppercase())
}

pub(crate) fn own_variables() -> Variables {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    std::env::vars_os().filter_map(text).filter(|(name, _)| name.starts_with("TGREP_")).collect()
}
