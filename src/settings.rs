//! `tgrepd config` and `tgrepd trust`, which edit files that a running daemon follows.

use std::io::{self, Write};
use std::path::Path;

use clap::Subcommand;
use tgrepd_daemon::{config_edit, trust};
use tgrepd_proto::{Home, printable};

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Print every setting
    List,
    /// Print one setting
    Get { key: String },
    /// Change a setting, and keep the rest of the file as it is
    Set { key: String, value: String },
    /// Go back to a setting's default
    Unset { key: String },
}

pub fn config(home: &Home, command: ConfigCommand) -> anyhow::Result<()> {
    match command {
        ConfigCommand::List => {
            for (key, value) in config_edit::list(home)? {
                let line = if value.is_null() {
                    format!("# {key} is not set")
                } else {
                    format!("{key} = {value}")
                };
                writeln!(io::stdout(), "{line}")?;
            }
        }
        ConfigCommand::Get { key } => {
            let value = config_edit::get(home, &key)?;
            if !value.is_null() {
                writeln!(
                    io::stdout(),
                    "{}",
                    value.as_str().map_or_else(|| value.to_string(), String::from)
                )?;
            }
        }
        ConfigCommand::Set { key, value } => config_edit::set(home, &key, Some(&value))?,
        ConfigCommand::Unset { key } => config_edit::set(home, &key, None)?,
    }
    Ok(())
}

pub fn list_trusted(home: &Home) -> anyhow::Result<()> {
    for repository in trust::list(home)? {
        writeln!(io::stdout(), "{}", printable(&repository.to_string_lossy()))?;
    }
    Ok(())
}

pub fn trust(home: &Home, path: &Path, revoke: bool) -> anyhow::Result<()> {
    let (repository, has_changed) = trust::set(home, path, !revoke)?;
    let state = match (revoke, has_changed) {
        (false, _) => "is trusted: language servers may run its code, and that of its worktrees",
        (true, true) => "is no longer trusted",
        (true, false) => "was not trusted",
    };
    Ok(writeln!(io::stdout(), "{} {state}", printable(&repository.to_string_lossy()))?)
}
