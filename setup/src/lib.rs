//! Adds tgrepd to coding agents, and takes it out again.
//!
//! Each command first works out a [`Plan`], which touches nothing, and then prints or applies it.

mod agents;
mod check;
mod document;
mod entry;
mod files;
mod list;
mod migrate;
mod place;
mod plan;
mod record;
mod skill;
mod uninstall;

use std::process::ExitCode;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tgrepd_client::Client;

use crate::agents::{AGENTS, Agent};
use crate::entry::Launch;
use crate::place::Place;
use crate::plan::Plan;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add tgrepd to a coding agent, or list the agents on this machine
    Setup(Setup),
    /// Remove the service, the agents' entries and the indexes
    Uninstall {
        /// Show what would be removed, and remove nothing
        #[arg(long)]
        print: bool,
        /// Delete config.toml too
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
    /// Show what would change, and change nothing
    #[arg(long, requires = "client")]
    print: bool,
    /// Take tgrepd out again
    #[arg(long, requires = "client", conflicts_with = "migrate")]
    remove: bool,
    /// Replace a tgrep-mcp entry, keeping its folder and variables
    #[arg(long, requires = "client")]
    migrate: bool,
}

fn agent_parser() -> impl TypedValueParser<Value = &'static Agent> {
    PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.name))
        .try_map(|name| Agent::named(&name))
}

pub fn run(client: &Client, command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Setup(options) => setup(client, &options)?,
        Command::Uninstall { print, purge } => uninstall::uninstall(client, print, purge)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn setup(client: &Client, options: &Setup) -> anyhow::Result<()> {
    let (home, launch) = (&client.install.home, Launch::of(&client.install)?);
    let Some(agent) = options.client else { return list::list(&launch, options.project) };
    let place = Place::find(agent, options.project)?;
    let mut plan = Plan::new(home, options.print)?;
    if options.remove {
        remove(&mut plan, &place, &launch)?;
        return plan.finish(&format!("tgrepd is not set up in {}.", place.config.display()));
    }

    add(&mut plan, &place, &launch, options)?;
    if !options.print {
        tgrepd_client::place_program(&client.install)
            .with_context(|| format!("cannot write {}", launch.program))?;
    }
    plan.finish(&format!("{} is already set up in {}.", agent.title, place.config.display()))?;
    if !options.print {
        check::search_through(&place, home).with_context(|| {
            format!("the entry is in {}, but a search through it failed", place.config.display())
        })?;
        println!("Restart {} to use it.", agent.title);
        if let Some(advice) = agent.project_advice.filter(|_| options.project) {
            println!("{advice}");
        }
    }
    Ok(())
}

fn add(plan: &mut Plan, place: &Place, launch: &Launch, options: &Setup) -> anyhow::Result<()> {
    if options.migrate {
        migrate::migrate(plan, place, launch)?;
    }
    entry::add(plan, place, launch)?;
    skill::add(plan, place)?;
    plan.record.remember(place);
    Ok(())
}

/// Undoes [`add`], for `--remove` and for `uninstall`.
fn remove(plan: &mut Plan, place: &Place, launch: &Launch) -> anyhow::Result<()> {
    entry::remove(plan, place, launch)?;
    skill::remove(plan, place)?;
    plan.record.forget(place);
    Ok(())
}
