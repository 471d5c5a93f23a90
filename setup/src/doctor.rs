//! What `tgrepd doctor` says of the agents.

use std::path::Path;

use tgrepd_client::Finding;
use tgrepd_proto::Install;

use crate::agents::{AGENTS, Agent, Route};
use crate::document::Document;
use crate::entry::{Entry, Launch};
use crate::place::Place;
use crate::{pi_tgrep, shell};

/// One for each agent that is set up, for this user or for the current folder.
pub(crate) fn findings(install: &Install, launch: &Launch) -> Vec<Finding> {
    let finding =
        |agent: &'static Agent| Some((agent.name.into(), examine(agent, install, launch)?));
    AGENTS.iter().filter_map(finding).collect()
}

fn examine(
    agent: &'static Agent,
    install: &Install,
    launch: &Launch,
) -> Option<Result<String, String>> {
    let places: Vec<Place> =
        [true, false].into_iter().flat_map(|it| Place::find(agent, it)).collect();
    let with_hook = places.iter().find(|place| shell::is_installed(place));
    if let Some(place) = with_hook {
        let is_pi = matches!(agent.route, Route::Pi(_));
        if let Some(clash) = places.iter().find(|place| is_pi && pi_tgrep::find(place).is_some()) {
            return problem("pi-tgrep clashes with our plugin", clash, " --migrate");
        }
        if !shell::is_current(place, launch) {
            return problem(
                "its hook or plugin is from another installation or version",
                place,
                "",
            );
        }
    }
    let entries: Vec<(&Place, Entry)> = places
        .iter()
        .flat_map(|place| entries_of(place, launch).into_iter().map(move |entry| (place, entry)))
        .collect();
    for (place, entry) in entries.iter().filter(|(_, entry)| entry.is_ours(launch)) {
        let is_gone = |path: &&String| Path::new(path).is_absolute() && !Path::new(path).exists();
        if let Some(program) = entry.command_line().first().filter(is_gone) {
            return problem(&format!("its entry runs {program}, which is gone"), place, "");
        }
    }
    let place = with_hook.or(entries.first().map(|(place, _)| *place))?;
    Some(Ok(shell::coverage(place, install)))
}

fn entries_of(place: &Place, launch: &Launch) -> Vec<Entry> {
    let Ok(document) = Document::read(&place.config) else { return Vec::new() };
    let mut entries = Entry::all(&document, place.agent);
    entries.retain(|entry| entry.runs_tgrepd(launch));
    entries
}

fn problem(what: &str, place: &Place, flag: &str) -> Option<Result<String, String>> {
    let scope = if place.is_project() { " --project" } else { "" };
    Some(Err(format!("{what}. Run `tgrepd setup {}{scope}{flag}`.", place.agent.name)))
}
