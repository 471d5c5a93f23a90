//! A launchd agent in the user's desktop session.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tgrepd_proto::{Home, user};

use super::definition::{Definition, Invocation, Templates, escape_xml, fill};
use super::manager::{Manager, ensure_enabled, output, run};

pub(super) struct Launchd {
    name: String,
    plist: PathBuf,
    domain: String,
    target: String,
}

impl Launchd {
    pub(super) fn new(home: &Home, user_home: &Path) -> Launchd {
        let name = home.service_name();
        let plist = user_home.join(format!("Library/LaunchAgents/{name}.plist"));
        let domain = format!("gui/{}", user::id().unwrap_or_default());
        Launchd { target: format!("{domain}/{name}"), name, plist, domain }
    }

    fn is_loaded(&self) -> bool {
        launchctl(&["print", &self.target]).is_ok()
    }
}

fn launchctl(arguments: &[&str]) -> io::Result<()> {
    run(Command::new("launchctl").args(arguments))
}

impl Manager for Launchd {
    fn describe(&self) -> String {
        format!("launchd agent {}", self.name)
    }

    fn files(&self) -> Vec<PathBuf> {
        vec![self.plist.clone()]
    }

    fn definitions(&self, templates: &Templates, how: &Invocation) -> io::Result<Vec<Definition>> {
        let string = |text: &String| format!("<string>{}</string>", escape_xml(text));
        let block = |items: Vec<String>| format!("\n    {}\n  ", items.join("\n    "));
        let variable =
            |(name, value): &(&str, String)| format!("<key>{name}</key>{}", string(value));
        let values = [
            ("name", self.name.as_str()),
            ("command", &block(how.command.iter().map(string).collect())),
            ("environment", &block(how.environment.iter().map(variable).collect())),
        ];
        Ok(vec![Definition::new(self.plist.clone(), fill(templates.launchd_agent, &values))])
    }

    fn check(&self) -> io::Result<()> {
        launchctl(&["print", &self.domain]).map_err(|error| {
            io::Error::other(format!("{error}. An agent needs a desktop login, not only SSH"))
        })
    }

    fn register(&self) -> io::Result<()> {
        launchctl(&["enable", &self.target])?;
        self.start()
    }

    /// At login, launchd loads whatever is in the folder and not on this list. Older versions
    /// print `true` for `disabled`.
    fn is_registered(&self) -> io::Result<()> {
        self.check()?;
        let list = output(Command::new("launchctl").args(["print-disabled", &self.domain]))?;
        let says = |state: &str| list.contains(&format!("\"{}\" => {state}", self.name));
        ensure_enabled(says("disabled") || says("true"))
    }

    fn unregister(&self) -> io::Result<()> {
        self.stop(true)
    }

    fn start(&self) -> io::Result<()> {
        if !self.is_loaded() {
            let loaded =
                run(Command::new("launchctl").args(["bootstrap", &self.domain]).arg(&self.plist));
            // Another client may have got there first.
            return loaded.or_else(|error| if self.is_loaded() { Ok(()) } else { Err(error) });
        }
        launchctl(&["kickstart", &self.target])
    }

    /// Unloading is the only stop that also ends a frozen daemon, and that launchd does not undo.
    fn stop(&self, _: bool) -> io::Result<()> {
        if !self.is_loaded() {
            return Ok(());
        }
        // It may return, with an error even, while the daemon is still stopping.
        let unloaded = launchctl(&["bootout", &self.target]);
        if crate::launch::wait_until(|| !self.is_loaded()) {
            return Ok(());
        }
        unloaded.and(Err(io::Error::other(format!("launchd did not unload {}", self.target))))
    }
}
