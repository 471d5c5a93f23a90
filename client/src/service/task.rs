//! A Windows logon task. It names its user, which is what spares it administrator rights.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use tgrepd_proto::{Home, user};

use super::definition::{Definition, Invocation, Templates, escape_xml, fill};
use super::manager::{Manager, ensure_enabled, output, run};

pub(super) struct LogonTask {
    name: String,
    file: PathBuf,
}

impl LogonTask {
    pub(super) fn new(home: &Home) -> LogonTask {
        // All users' tasks share one list.
        let name = format!("{}-{}", home.service_name(), user::id().unwrap_or_default());
        LogonTask { name, file: home.task_file() }
    }

    fn schtasks(&self, verb: &str) -> Command {
        let mut command = Command::new("schtasks");
        command.args([verb, "/TN", &self.name]);
        command
    }
}

/// A Windows path holds no quote, so only backslashes before the closing one need doubling.
fn quote(word: &str) -> io::Result<String> {
    let names = word.split('%').skip(1).take(word.matches('%').count().saturating_sub(1));
    let is_set = |name: &&str| !name.is_empty() && std::env::var_os(name).is_some();
    if let Some(name) = names.into_iter().find(is_set) {
        let why = format!("a task would put a variable in place of %{name}%, and has no escape");
        return Err(io::Error::other(format!("{word} cannot be used: {why}")));
    }
    let backslashes = &word[word.trim_end_matches('\\').len()..];
    Ok(format!("\"{}{backslashes}\"", word.replace('"', "")))
}

impl Manager for LogonTask {
    fn describe(&self) -> String {
        format!("logon task {}", self.name)
    }

    fn files(&self) -> Vec<PathBuf> {
        vec![self.file.clone()]
    }

    fn definitions(&self, templates: &Templates, how: &Invocation) -> io::Result<Vec<Definition>> {
        // A task has no environment of its own.
        let variables = how.environment.iter().map(|(name, value)| format!("--env={name}={value}"));
        let words = how.command.iter().cloned().chain(variables).map(|word| quote(&word));
        let command = escape_xml(&words.collect::<io::Result<Vec<_>>>()?.join(" "));
        let text = fill(templates.windows_task, &[("user", &user::id()?), ("command", &command)]);
        Ok(vec![Definition { path: self.file.clone(), text, is_utf16: true }])
    }

    fn check(&self) -> io::Result<()> {
        Ok(())
    }

    fn register(&self) -> io::Result<()> {
        run(self.schtasks("/Create").args(["/F", "/XML"]).arg(&self.file))
    }

    /// A query finds a disabled task too, and only the XML says so in every language. Without its
    /// NULs, that reads the same in UTF-16.
    fn is_registered(&self) -> io::Result<()> {
        let task = output(self.schtasks("/Query").arg("/XML"))?.replace('\0', "");
        ensure_enabled(task.contains("<Enabled>false</Enabled>"))
    }

    fn unregister(&self) -> io::Result<()> {
        run(&mut self.schtasks("/Query"))
            .map_or(Ok(()), |()| run(self.schtasks("/Delete").arg("/F")))
    }

    fn start(&self) -> io::Result<()> {
        run(&mut self.schtasks("/Run"))
    }

    /// Ending the task would end only its console, and nothing restarts a daemon that was stopped.
    fn stop(&self, _: bool) -> io::Result<()> {
        Ok(())
    }
}
