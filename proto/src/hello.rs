//! The JSON line that each side sends first. Unknown fields are ignored, so it can grow.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::home::Home;

/// Changes when [`crate::Request`] or [`crate::Reply`] does, other than by a new last variant.
pub const PROTOCOL: u32 = 1;

/// Orders builds: by version, and then by when they were made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    pub version: String,
    pub built_at: u64,
}

impl Build {
    pub fn is_newer_than(&self, other: &Build) -> bool {
        let key = |build: &Build| {
            let numbers =
                build.version.split(['.', '-', '+']).take(3).map(|part| part.parse().ok());
            (numbers.collect::<Vec<Option<u64>>>(), build.built_at)
        };
        key(self) > key(other)
    }
}

impl std::fmt::Display for Build {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}+{}", self.version, self.built_at)
    }
}

/// This program, and where its files are.
#[derive(Clone, Debug)]
pub struct Install {
    pub build: Build,
    /// Noted at the start: after an upgrade the system no longer knows the path.
    pub program: PathBuf,
    pub home: Home,
}

impl Install {
    pub fn find(build: Build) -> io::Result<Install> {
        Ok(Install { build, program: std::env::current_exe()?, home: Home::find()? })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientHello {
    pub protocol: u32,
    pub build: Build,
    pub dialect: Dialect,
    /// Whether the client will start a daemon of its own build if this one gives way.
    #[serde(default)]
    pub may_replace: bool,
    /// The client's own file. A service gives way only to a build at its own path.
    #[serde(default)]
    pub program: String,
    #[serde(default)]
    pub pid: u32,
    pub cwd: String,
    /// The client's `TGREP_*` variables.
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
    #[serde(default)]
    pub mcp: McpOptions,
}

/// What follows the hello.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// Frames of [`crate::Request`] and [`crate::Reply`].
    Cli,
    /// Lines of MCP.
    Mcp,
    /// Never over the socket: the daemon gives it to those who hold the HTTP token.
    #[serde(skip_deserializing)]
    Http,
    /// The same, for a browser that is signed in.
    #[serde(skip_deserializing)]
    Web,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct McpOptions {
    pub root: Option<String>,
    pub text_only: bool,
    /// Empty for the default sets.
    pub tool_sets: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DaemonHello {
    pub protocol: u32,
    pub build: Build,
    pub pid: u32,
    /// Whether a login service started it.
    #[serde(default)]
    pub is_service: bool,
    #[serde(default)]
    pub capabilities: Vec<String>,
    /// A shim may send a call to these again if the daemon stops before it answers.
    #[serde(default)]
    pub read_only_tools: Vec<String>,
    pub welcome: Welcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Welcome {
    Ready,
    /// The daemon is stopping, and the client should start another.
    Retiring,
    Refused(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers_and_outrank_build_times() {
        let build = |version: &str, built_at| Build { version: version.into(), built_at };
        assert!(build("0.10.0", 1).is_newer_than(&build("0.9.0", 2)));
        assert!(build("0.1.0", 2).is_newer_than(&build("0.1.0", 1)));
        assert!(!build("0.1.0", 1).is_newer_than(&build("0.1.0", 1)));
    }
}
