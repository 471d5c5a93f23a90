//! A systemd user unit. systemd holds the socket, so any connection starts the daemon.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tgrepd_proto::Home;

use super::definition::{Definition, Invocation, Templates, fill, text};
use super::manager::{Manager, run};

pub(super) struct Systemd {
    home: Home,
    name: String,
    folder: PathBuf,
    service: String,
    socket: String,
}

impl Systemd {
    pub(super) fn new(home: &Home, user_home: &Path) -> Systemd {
        let name = home.service_name();
        let [service, socket] = ["service", "socket"].map(|kind| format!("{name}.{kind}"));
        let folder = user_home.join(".config/systemd/user");
        Systemd { home: home.clone(), name, folder, service, socket }
    }
}

fn systemctl(arguments: &[&str]) -> Command {
    let mut command = Command::new("systemctl");
    command.arg("--user").args(arguments);
    // MCP clients strip this, and systemctl cannot find the manager without it.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        let user = tgrepd_proto::user::id().unwrap_or_default();
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{user}"));
    }
    command
}

/// For settings that take the rest of the line as it is, but for specifiers.
fn bare(value: &str) -> String {
    value.replace('%', "%%")
}

fn quoted(words: impl Iterator<Item = String>) -> String {
    let quote = |word: String| bare(&word).replace('\\', r"\\").replace('"', "\\\"");
    words.map(|word| format!("\"{}\"", quote(word))).collect::<Vec<_>>().join(" ")
}

impl Manager for Systemd {
    fn describe(&self) -> String {
        format!("systemd user unit {}", self.name)
    }

    fn files(&self) -> Vec<PathBuf> {
        vec![self.folder.join(&self.service), self.folder.join(&self.socket)]
    }

    fn definitions(&self, templates: &Templates, how: &Invocation) -> io::Result<Vec<Definition>> {
        // systemd refuses a program whose path holds these, but takes them in an argument.
        let needs_shell = how.command[0].contains(['\'', '"', '\\']);
        let shell = ["/bin/sh", "-c", r#"exec "$0" "$@""#].into_iter().filter(|_| needs_shell);
        let command = quoted(shell.map(String::from).chain(how.command.iter().cloned()));
        let environment =
            quoted(how.environment.iter().map(|(name, value)| format!("{name}={value}")));
        let values = [
            ("name", self.name.as_str()),
            ("command", &command),
            ("environment", &environment),
            ("hold", &bare(&text(self.home.hold_file())?)),
            ("socket", &bare(&text(self.home.socket_path())?)),
        ];
        let units =
            self.files().into_iter().zip([templates.systemd_service, templates.systemd_socket]);
        Ok(units.map(|(path, template)| Definition::new(path, fill(template, &values))).collect())
    }

    fn check(&self) -> io::Result<()> {
        run(&mut systemctl(&["show-environment"]))
    }

    fn register(&self) -> io::Result<()> {
        // By path, since a manager with its own XDG_CONFIG_HOME looks in another folder.
        run(systemctl(&["enable"]).args(self.files()))?;
        self.start()
    }

    /// One at a time, since `is-enabled` succeeds if any of its units is.
    fn is_registered(&self) -> io::Result<()> {
        run(&mut systemctl(&["is-enabled", &self.socket]))?;
        run(&mut systemctl(&["is-enabled", &self.service]))
    }

    fn unregister(&self) -> io::Result<()> {
        run(&mut systemctl(&["disable", "--now", &self.socket, &self.service]))
    }

    fn reload(&self) -> io::Result<()> {
        run(&mut systemctl(&["daemon-reload"]))
    }

    fn start(&self) -> io::Result<()> {
        let start = || run(&mut systemctl(&["start", &self.socket, &self.service]));
        start().or_else(|error| {
            // After too many crashes, systemd refuses until it is told to forget them.
            run(&mut systemctl(&["reset-failed", &self.socket, &self.service]))
                .map_err(|_| error)?;
            start()
        })
    }

    fn stop(&self, disarm: bool) -> io::Result<()> {
        run(systemctl(&["stop", &self.service]).args(disarm.then_some(&self.socket)))
    }
}
