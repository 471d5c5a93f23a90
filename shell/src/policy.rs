//! What the user wants done with a search that bypasses the index.

use std::{env, fs};

use clap::ValueEnum;
use tgrepd_proto::Home;

pub(crate) const DISABLED: &str = "TGREPD_DISABLED";
const KEY: &str = "shell_policy";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Policy {
    Translate,
    Warn,
    Block,
    Off,
}

impl Policy {
    /// As with any setting, a value that makes no sense gives way to the next source.
    pub(crate) fn find(home: &Home) -> Policy {
        let mut variables = ["TGREPD_POLICY", "TGREP_SHELL_POLICY"].into_iter();
        let set = variables.find_map(|name| Policy::named(&env::var(name).ok()?));
        set.or_else(|| Policy::configured(home)).unwrap_or(Policy::Translate)
    }

    fn configured(home: &Home) -> Option<Policy> {
        let config: toml_edit::DocumentMut =
            fs::read_to_string(home.config_file()).ok()?.parse().ok()?;
        Policy::named(config.iter().find(|(key, _)| key.eq_ignore_ascii_case(KEY))?.1.as_str()?)
    }

    fn named(name: &str) -> Option<Policy> {
        Policy::from_str(name.trim(), true).ok()
    }
}

/// Whether this value of [`DISABLED`] switches rewriting off.
pub(crate) fn disables(value: &str) -> bool {
    !matches!(value, "" | "0")
}
