//! Adds tgrepd to coding agents, and takes it out again.
//!
//! Each command first works out a [`Plan`], which touches nothing, and then prints or applies it.

mod agents;
mod check;
mod doctor;
mod document;
mod entry;
mod files;
mod hooks;
mod http;
mod list;
mod migrate;
mod pi_tgrep;
mod place;
mod plan;
mod plugin;
mod record;
mod shell;
mod skill;
mod uninstall;

use std::process::ExitCode;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tgrepd_client::{Client, Finding};
use tgrepd_proto::say;

use crate::agents::{AGENTS, Agent};
use crate::entry::Launch;
use crate::place::Place;
use crate::plan::Plan;
pub use crate::plugin::PluginFiles;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add tgrepd to a coding agent, or list the agents on this machine
    Setup(Setup),
    /// Remove the service, the agents' entries, hooks and plugins, and the indexes
    Uninstall {
        /// Show what would be removed, and remove nothing
        #[arg(long)]
        print: bool,
        /// Also delete config.toml, the registry, the trusted repositories and the conversations
        #[arg(long)]
        purge: bool,
    },
}

#[derive(clap::Args)]
pub struct Setup {
    #[arg(value_parser = agent_parser())]
    client: Option<&'static Agent>,
    /// Set up only the project in the current folder
    #[arg(long)]
    project: bool,
    /// Also rewrite grep and rg in its shell commands; with --remove, take out only that
    #[arg(long, requires = "client")]
    hooks: bool,
    /// Connect over HTTP, and turn that on; the entry holds the token, so it is not for a project
    #[arg(long, requires = "client", conflicts_with_all = ["project", "remove", "migrate"])]
    http: bool,
    /// Show what would change, and change nothing
    #[arg(long, requires = "client")]
    print: bool,
    /// Take tgrepd out again
    #[arg(long, requires = "client", conflicts_with = "migrate")]
    remove: bool,
    /// Replace a tgrep-mcp entry, keeping its folder and variables, or pi-tgrep
    #[arg(long, requires = "client")]
    migrate: bool,
}

fn agent_parser() -> impl TypedValueParser<Value = &'static Agent> {
    PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name))
        .try_map(|name| Agent::named(&name))
}

pub fn run(
    client: &Client,
    command: Command,
    plugin_files: PluginFiles,
) -> anyhow::Result<ExitCode> {
    let launch = Launch::of(&client.install, plugin_files);
    match command {
        Command::Setup(options) => setup(client, &launch?, &options)?,
        Command::Uninstall { print, purge } => uninstall::uninstall(client, launch, print, purge)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// What `doctor` says of the agents.
pub fn findings(client: &Client, plugin_files: PluginFiles) -> Vec<Finding> {
    let launch = Launch::of(&client.install, plugin_files);
    launch.map(|launch| doctor::findings(&client.install, &launch)).unwrap_or_default()
}

fn setup(client: &Client, launch: &Launch, options: &Setup) -> anyhow::Result<()> {
    let home = &client.install.home;
    let Some(agent) = options.client else {
        return list::list(&client.install, launch, options.project);
    };
    let place = Place::find(agent, options.project)?;
    let mut plan = Plan::new(home, options.print)?;
    if options.remove && options.hooks {
        shell::remove(&mut plan, &place)?;
        return plan.finish(&format!("{} has no hook or plugin of tgrepd's.", agent.title));
    }
    if options.remove {
        remove(&mut plan, &place, launch)?;
        return plan.finish(&format!("tgrepd is not set up in {}.", place.config.display()));
    }

    add(&mut plan, client, &place, launch, options)?;
    if !options.print {
        tgrepd_client::place_program(&client.install)
            .with_context(|| format!("cannot write {}", launch.program))?;
    }
    plan.finish(&format!("{} is already set up in {}.", agent.title, place.config.display()))?;
    if !options.print {
        check::search_through(client, &place).with_context(|| {
            format!("the entry is in {}, but a search through it failed", place.config.display())
        })?;
        say!("{}", shell::coverage(&place, &client.install));
        say!("Restart {} to use it.", agent.title);
        if let Some(advice) = agent.project_advice.filter(|_| options.project) {
            say!("{advice}");
        }
    }
    Ok(())
}

fn add(
    plan: &mut Plan,
    client: &Client,
    place: &Place,
    launch: &Launch,
    options: &Setup,
) -> anyhow::Result<()> {
    if options.migrate {
        migrate::migrate(plan, place, launch)?;
    }
    match options.http {
        true => http::add(plan, client, place, launch, options.print)?,
        false => entry::add(plan, place, launch)?,
    }
    skill::add(plan, place)?;
    shell::add(plan, place, launch, options)?;
    plan.record.remember(place);
    Ok(())
}

/// Undoes [`add`], for `--remove` and for `uninstall`.
fn remove(plan: &mut Plan, place: &Place, launch: &Launch) -> anyhow::Result<()> {
    entry::remove(plan, place, launch)?;
    skill::remove(plan, place)?;
    shell::remove(plan, place)?;
    plan.record.forget(place);
    Ok(())
}
