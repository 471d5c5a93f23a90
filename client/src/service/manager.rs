//! What the three service managers have in common. Each is driven through its own command, so all
//! of them compile and can be tested everywhere.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tgrepd_proto::{Home, printable};

use super::definition::{Definition, Invocation, Templates};
use super::launchd::Launchd;
use super::systemd::Systemd;
use super::task::LogonTask;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    Systemd,
    Launchd,
    Windows,
}

impl Kind {
    pub const NATIVE: Kind = match (cfg!(windows), cfg!(target_os = "macos")) {
        (true, _) => Kind::Windows,
        (_, true) => Kind::Launchd,
        _ => Kind::Systemd,
    };

    pub(super) fn manager(self, home: &Home) -> io::Result<Box<dyn Manager>> {
        let user_home = std::env::home_dir().ok_or_else(|| io::Error::other("HOME is not set"));
        Ok(match self {
            Kind::Systemd => Box::new(Systemd::new(home, &user_home?)),
            Kind::Launchd => Box::new(Launchd::new(home, &user_home?)),
            Kind::Windows => Box::new(LogonTask::new(home)),
        })
    }
}

pub(crate) fn installed(home: &Home) -> Option<Box<dyn Manager>> {
    let kinds = <Kind as clap::ValueEnum>::value_variants().iter();
    kinds.filter_map(|kind| kind.manager(home).ok()).find(|manager| manager.files()[0].exists())
}

pub(crate) trait Manager {
    /// Such as "systemd user unit tgrepd".
    fn describe(&self) -> String;

    fn files(&self) -> Vec<PathBuf>;

    fn definitions(&self, _: &Templates, _: &Invocation) -> io::Result<Vec<Definition>>;

    /// Whether the manager can be reached at all.
    fn check(&self) -> io::Result<()>;

    /// Makes the files on disk start at login.
    fn register(&self) -> io::Result<()>;

    /// Fails unless it will start at login.
    fn is_registered(&self) -> io::Result<()>;

    /// Succeeds if it was not registered.
    fn unregister(&self) -> io::Result<()>;

    /// Tells the manager that the files have changed or gone.
    fn reload(&self) -> io::Result<()> {
        Ok(())
    }

    /// May return before the daemon listens.
    fn start(&self) -> io::Result<()>;

    /// May leave the daemon to be stopped over its socket. With `disarm`, connecting no longer
    /// starts it.
    fn stop(&self, disarm: bool) -> io::Result<()>;
}

pub(super) fn ensure_enabled(is_disabled: bool) -> io::Result<()> {
    if is_disabled { Err(io::Error::other("it has been disabled")) } else { Ok(()) }
}

pub(super) fn run(command: &mut Command) -> io::Result<()> {
    output(command).map(drop)
}

/// Runs a manager's command. The error quotes the command and what it said.
pub(super) fn output(command: &mut Command) -> io::Result<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let failed = |why: &str| io::Error::other(format!("`{line}` failed: {}", printable(why)));
    crate::launch::hide_window(command);
    let output =
        command.stdin(Stdio::null()).output().map_err(|error| failed(&error.to_string()))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    match said.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches('.') {
        "" => Err(failed(&output.status.to_string())),
        said => Err(failed(said)),
    }
}
