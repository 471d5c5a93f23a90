//! The command line, and which crate does each command.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};
use tgrepd_client::{self as client, Client, Streams};
use tgrepd_daemon::{self as daemon, Started};
use tgrepd_proto::{Build, Install, McpOptions};

/// One indexed code-search service per user, shared by every coding agent and terminal
#[derive(Parser)]
#[command(name = "tgrepd", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Search files, with ripgrep's flags and output
    Search(Box<client::search::Flags>),
    /// Serve MCP on standard input and output, for an agent
    Mcp {
        /// The folder to search when a call names none
        #[arg(long, value_name = "DIR")]
        root: Option<String>,
        /// Reply with text only, for clients that would show the model the JSON
        #[arg(long)]
        text: bool,
        /// The sets of tools to offer
        #[arg(long, value_name = "SETS", value_delimiter = ',')]
        #[arg(value_parser = PossibleValuesParser::new(daemon::TOOL_SETS))]
        tools: Vec<String>,
    },
    /// Call an MCP tool from the shell
    Call {
        tool: String,
        /// The arguments, as a JSON object
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
        /// Print the structured result instead of the text
        #[arg(long)]
        json: bool,
    },
    /// Index a folder, and return when the index is ready
    Index {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Read every file again
        #[arg(long)]
        rebuild: bool,
    },
    /// Show the daemon, its roots, children, clients and counters
    Status {
        /// Print JSON instead of tables
        #[arg(long)]
        json: bool,
    },
    /// Run the daemon in the foreground
    Run {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Start the daemon in the background
    Start,
    /// Stop the daemon and its children
    Stop,
    /// Stop the daemon, and start this build
    Restart,
    #[command(hide = true)]
    Worker {
        #[arg(long)]
        build: String,
        root: PathBuf,
        index_file: Option<PathBuf>,
    },
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match run(Cli::parse().command) {
        Ok(code) => code,
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tgrepd: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let built_at = env!("TGREPD_BUILT_AT").parse()?;
    let install = Install::find(Build { version: env!("CARGO_PKG_VERSION").into(), built_at })?;
    let client = Client { install, stand_in };
    match command {
        Command::Search(flags) => return client::search::search(&client, &flags),
        Command::Call { tool, arguments, json } => {
            return client::call(&client, &tool, &arguments, json);
        }
        Command::Index { path, rebuild } => return client::index(&client, &path, rebuild),
        Command::Mcp { root, text, tools } => {
            client::mcp(client, McpOptions { root, text_only: text, tool_sets: tools })?;
        }
        Command::Status { json } => client::status(&client, json)?,
        Command::Start => client::start(&client)?,
        Command::Stop => client::stop(&client)?,
        Command::Restart => client::restart(&client)?,
        Command::Run { detached } => {
            if daemon::run(client.install, detached)? == Started::AnotherIsRunning && !detached {
                bail!("a daemon is already running; `tgrepd stop` ends it");
            }
        }
        Command::Worker { build, root, index_file } => {
            let own = client.install.build.to_string();
            ensure!(
                build == own,
                "the daemon is build {build}, but this is {own}; run `tgrepd restart`"
            );
            tgrepd_worker::run(root, index_file)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn stand_in(install: Install, because: String) -> io::Result<Streams> {
    let (input, output) = daemon::serve_privately(install, because)?;
    Ok((Box::new(input), Box::new(output)))
}
