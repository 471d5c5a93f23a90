//! Whatever sends an agent's shell searches to us, and what that speeds up.

use tgrepd_proto::Install;
use tgrepd_shell::Harness;

use crate::agents::{Plugin, Route};
use crate::entry::Launch;
use crate::place::Place;
use crate::plan::Plan;
use crate::plugin::Copy;
use crate::{Setup, hooks, pi_tgrep};

/// What is installed already is brought up to date, even without `--hooks`.
pub(crate) fn add(
    plan: &mut Plan,
    place: &Place,
    launch: &Launch,
    options: &Setup,
) -> anyhow::Result<()> {
    let is_wanted = options.hooks || is_installed(place);
    match &place.agent.route {
        Route::Hook(hook) if is_wanted => hooks::add(plan, place, hook, launch),
        Route::Opencode(plugin) if is_wanted => Copy { place, plugin }.add(plan, launch),
        Route::Pi(plugin) => add_to_pi(plan, place, plugin, launch, options.migrate),
        Route::None(why) if options.hooks => {
            plan.note(format!("{} gets no hook, since {why}", place.agent.title));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// pi loads the user's extensions beside a project's, and refuses two that register `grep`.
fn add_to_pi(
    plan: &mut Plan,
    place: &Place,
    plugin: &Plugin,
    launch: &Launch,
    migrates: bool,
) -> anyhow::Result<()> {
    let user = Place::find(place.agent, false)?;
    let clash = match pi_tgrep::find(&user).filter(|_| place.is_project()) {
        Some(found) => Some((found, "run `tgrepd setup pi --migrate` without --project")),
        None => pi_tgrep::find(place).filter(|_| !migrates).map(|it| (it, "--migrate replaces it")),
    };
    if let Some((found, remedy)) = clash {
        let found = found.display();
        plan.note(format!(
            "the plugin is left out, since it clashes with pi-tgrep ({found}); {remedy}"
        ));
        return Copy { place, plugin }.remove(plan);
    }
    pi_tgrep::remove(plan, place)?;
    if place.is_project() && is_installed(&user) {
        plan.note(format!("the plugin in {} serves this project too", user.folder.display()));
        return Copy { place, plugin }.remove(plan);
    }
    let mut projects = plan.record.places.clone();
    projects
        .retain(|other| other.agent == place.agent && other.is_project() && !place.is_project());
    projects.iter().try_for_each(|place| Copy { place, plugin }.remove(plan))?;
    Copy { place, plugin }.add(plan, launch)
}

pub(crate) fn remove(plan: &mut Plan, place: &Place) -> anyhow::Result<()> {
    match &place.agent.route {
        Route::Hook(hook) => hooks::remove(plan, place, hook),
        Route::Opencode(plugin) | Route::Pi(plugin) => Copy { place, plugin }.remove(plan),
        Route::None(_) => Ok(()),
    }
}

pub(crate) fn is_installed(place: &Place) -> bool {
    match &place.agent.route {
        Route::Hook(hook) => hooks::installed(place, hook).is_some(),
        Route::Opencode(plugin) | Route::Pi(plugin) => Copy { place, plugin }.is_installed(),
        Route::None(_) => false,
    }
}

/// Whether what is installed is what this installation would write.
pub(crate) fn is_current(place: &Place, launch: &Launch) -> bool {
    match &place.agent.route {
        Route::Hook(hook) => hooks::installed(place, hook) == Some(hooks::command(place, launch)),
        Route::Opencode(plugin) | Route::Pi(plugin) => Copy { place, plugin }.is_current(launch),
        Route::None(_) => true,
    }
}

/// What is accelerated in this agent, and what is not.
pub(crate) fn coverage(place: &Place, install: &Install) -> String {
    const SHELL: &str = "grep and rg in the shell";
    let agent = place.agent;
    let is_active =
        is_installed(place) || Place::find(agent, false).is_ok_and(|it| is_installed(&it));
    let (harness, flag) = match &agent.route {
        Route::Hook(hook) => (Some(hook.harness), " --hooks"),
        Route::Opencode(_) => (Some(Harness::Opencode), " --hooks"),
        Route::Pi(_) | Route::None(_) => (None, ""),
    };
    let why_not = match &agent.route {
        Route::None(why) => Some(why.to_string()),
        _ if !is_active => Some(format!("`tgrepd setup {}{flag}` adds that", agent.name)),
        _ => None,
    };
    if let Some(why) = why_not {
        return format!("Accelerated: the MCP tools. Not: built-in search, and {SHELL} ({why}).");
    }
    let Some(harness) = harness else {
        return format!(
            "Accelerated: the MCP tools, the grep tool, and {SHELL}. Not: find and ls."
        );
    };
    let here = tgrepd_shell::obstacle(install, harness)
        .map(|why| format!(" A search of this whole folder is left alone: {why}."));
    format!(
        "Accelerated: the MCP tools, and {SHELL}. Not: built-in search, and a command whose \
         permissions a rewrite would change.{}",
        here.unwrap_or_default()
    )
}
