//! `tgrepd setup` with no name: which agents are here, and which of them use us.

use std::env;
use std::io::{self, Write};

use tgrepd_proto::Install;

use crate::agents::AGENTS;
use crate::document::Document;
use crate::entry::{Entry, Launch};
use crate::place::Place;
use crate::{migrate, shell};

const SET_UP: &str = "set up";

pub(crate) fn list(install: &Install, launch: &Launch, in_project: bool) -> anyhow::Result<()> {
    let mut absent = Vec::new();
    for agent in &AGENTS {
        let (own, place) = (Place::find(agent, false)?, Place::find(agent, in_project)?);
        let has_files = [&own.folder, &own.config, &place.config].iter().any(|path| path.exists());
        if has_files || agent.programs.iter().any(|program| is_on_path(program)) {
            let (state, why) = match state(&place, launch) {
                Ok(state) => (state, String::new()),
                Err(error) => ("unreadable", format!(": {error:#}")),
            };
            writeln!(io::stdout(), "{:10}{state:16}{}{why}", agent.name, place.config.display())?;
            if state == SET_UP {
                writeln!(io::stdout(), "{:10}{}", "", shell::coverage(&place, install))?;
            }
        } else {
            absent.push(agent.name);
        }
    }
    if !absent.is_empty() {
        writeln!(io::stdout(), "Not found: {}", absent.join(", "))?;
    }
    Ok(writeln!(io::stdout(), "`tgrepd setup CLIENT` sets one up.")?)
}

fn state(place: &Place, launch: &Launch) -> anyhow::Result<&'static str> {
    let entries = Entry::all(&Document::read(&place.config)?, place.agent);
    Ok(if entries.iter().any(|entry| migrate::is_tgrep_mcp(entry, launch)) {
        "has tgrep-mcp"
    } else if entries.iter().any(|entry| entry.runs_tgrepd(launch)) {
        SET_UP
    } else {
        "not set up"
    })
}

fn is_on_path(program: &str) -> bool {
    let extensions: &[&str] = if cfg!(windows) { &["exe", "cmd"] } else { &[""] };
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| {
        extensions.iter().any(|extension| folder.join(program).with_extension(extension).is_file())
    })
}
