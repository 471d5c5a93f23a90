//! The command line, and which crate does each command.

mod manual;
mod words;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, Parser, Subcommand};
use tgrepd_client::front::{self, Program};
use tgrepd_client::{self as client, Client, Streams, service};
use tgrepd_daemon::{self as daemon, Started, Starter, config_edit, trust};
use tgrepd_proto::{Build, Home, Install, McpOptions, printable};

use crate::words::Shortcut;

/// One indexed code-search service per user, shared by every coding agent and terminal
#[derive(Parser)]
#[command(name = "tgrepd", version)]
struct Cli {
    /// Keep all of tgrepd's files in this folder, as TGREPD_HOME does
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Search files, with ripgrep's flags and output
    Search(Box<client::search::Flags>),
    /// Find the code that does something, given in words
    Find(client::find::Options),
    /// Be ripgrep, from the index; what it cannot reproduce runs the real one
    #[command(disable_help_flag = true)]
    Rg(Verbatim),
    /// Be grep, in the same way; also as egrep and fgrep
    #[command(disable_help_flag = true)]
    Grep(Verbatim),
    /// Print a shell command with its searches sent through tgrepd
    Rewrite(tgrepd_shell::Rewrite),
    /// Do that for a harness, which sends the tool call on standard input
    Hook { harness: tgrepd_shell::Harness },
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
        /// Print it again each second
        #[arg(long)]
        watch: bool,
        /// Show how searches and shell commands have been served
        #[arg(long, conflicts_with = "watch")]
        usage: bool,
    },
    #[command(flatten)]
    Repos(client::repos::Command),
    #[command(flatten)]
    Navigate(client::navigate::Command),
    /// Have the configured chat model answer a question about the code, with checked citations
    Ask(client::ask::Options),
    /// Let language servers run in a repository and its worktrees; they may run its code
    Trust {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Undo it
        #[arg(long)]
        revoke: bool,
        /// Print the trusted repositories
        #[arg(long, conflicts_with_all = ["path", "revoke"])]
        list: bool,
    },
    /// Serve MCP and the tools over HTTP on 127.0.0.1, and print the URL and the token
    Http(client::http::Options),
    /// Open the dashboard, search and code atlas in a browser
    Web(client::web::Options),
    /// Print the end of the daemon's log
    Logs {
        #[arg(short = 'n', long, default_value_t = 50)]
        lines: usize,
        /// Go on printing new lines
        #[arg(short, long)]
        follow: bool,
    },
    #[command(flatten)]
    Setup(tgrepd_setup::Command),
    /// Find what is wrong, and say how to mend it
    Doctor,
    /// Read or change config.toml; a running daemon follows it
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Run the daemon in the foreground
    Run {
        #[arg(long, hide = true)]
        detached: bool,
        /// As a login service, installed from this path
        #[arg(long, hide = true)]
        service: Option<PathBuf>,
        /// NAME=VALUE, for a service manager that sets no variables
        #[arg(long, hide = true)]
        env: Vec<String>,
    },
    /// Start the daemon in the background
    Start,
    /// Stop the daemon and its children
    Stop {
        /// Keep clients from starting another; they scan until `tgrepd start`
        #[arg(long)]
        hold: bool,
    },
    /// Stop the daemon, and start this build
    Restart,
    /// Run the daemon as a login service
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    #[command(hide = true)]
    Worker {
        #[arg(long)]
        build: String,
        root: PathBuf,
        index_file: PathBuf,
        build_queue: PathBuf,
        max_watches: usize,
        sibling_indexes: Vec<PathBuf>,
    },
    #[command(hide = true)]
    Analyzer {
        #[arg(long)]
        build: String,
        root: PathBuf,
        folder: PathBuf,
        sibling_folders: Vec<PathBuf>,
    },
}

/// Only for the help: [`words::shortcut`] takes these commands first, since clap would swallow a `--`.
#[derive(clap::Args)]
struct Verbatim {
    #[arg(value_name = "ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// Print every setting
    List,
    /// Print one setting
    Get { key: String },
    /// Change a setting, and keep the rest of the file as it is
    Set { key: String, value: String },
    /// Go back to a setting's default
    Unset { key: String },
}

#[derive(Subcommand)]
enum ServiceCommand {
    /// Start the daemon now and at each login; needs no administrator
    Install {
        /// Print the definitions, and change nothing
        #[arg(long)]
        print: bool,
        /// Use another system's service manager
        #[arg(long, hide = true)]
        manager: Option<service::Kind>,
    },
    /// Stop the service and remove it; searches start the daemon by themselves again
    Uninstall {
        /// Print what would be removed, and change nothing
        #[arg(long)]
        print: bool,
    },
    /// Say whether the service is installed and running
    Status,
}

const SERVICE_TEMPLATES: service::Templates = service::Templates {
    systemd_service: include_str!("../systemd/tgrepd.service"),
    systemd_socket: include_str!("../systemd/tgrepd.socket"),
    launchd_agent: include_str!("../launchd/tgrepd.plist"),
    windows_task: include_str!("../windows/tgrepd-task.xml"),
};

const PLUGIN_FILES: tgrepd_setup::PluginFiles =
    include!(concat!(env!("OUT_DIR"), "/plugin_files.rs"));

fn main() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let (home, words) = words::split_home(arguments.get(1..).unwrap_or_default());
    if let Some(folder) = home {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("TGREPD_HOME", folder) };
    }
    let outcome = match words::shortcut(words) {
        Some(Shortcut::FrontEnd(program, rest)) => {
            new_client().and_then(|client| front::run(&client, program, rest))
        }
        Some(Shortcut::Hook(harness)) => {
            if let (Some(harness), Ok(client)) = (harness, new_client()) {
                tgrepd_shell::hook(&client.install, harness);
            }
            Ok(ExitCode::SUCCESS)
        }
        None => run(Cli::parse_from(&arguments).command),
    };
    match outcome {
        Ok(code) => code,
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tgrepd: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn new_client() -> anyhow::Result<Client> {
    // Kept as text in the binary, where the upgrade test changes it to make a newer build.
    let built_at = std::hint::black_box(env!("TGREPD_BUILT_AT")).parse()?;
    let install = Install::find(Build { version: env!("CARGO_PKG_VERSION").into(), built_at })?;
    Ok(Client { install, serve_privately })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    if let Command::Run { env, .. } = &command {
        for (name, value) in env.iter().filter_map(|variable| variable.split_once('=')) {
            // SAFETY: no other thread has started.
            unsafe { std::env::set_var(name, value) };
        }
    }
    let client = new_client()?;
    match command {
        Command::Rg(words) => return front::run(&client, Program::Rg, &words.arguments),
        Command::Grep(words) => return front::run(&client, Program::Grep, &words.arguments),
        Command::Status { json, usage: true, .. } => client::usage(&client, json)?,
        Command::Navigate(command) => return client::navigate::run(&client, command),
        Command::Find(options) => return client::find::run(&client, options),
        Command::Ask(options) => return client::ask::run(&client, &options),
        Command::Repos(command) => return client::repos::run(&client, command),
        Command::Rewrite(options) => return Ok(tgrepd_shell::rewrite(&client.install, &options)?),
        Command::Hook { harness } => tgrepd_shell::hook(&client.install, harness),
        Command::Search(flags) => return client::search::search(&client, &flags),
        Command::Call { tool, arguments, json } => {
            return client::call(&client, &tool, &arguments, json);
        }
        Command::Index { path, rebuild } => return client::index(&client, &path, rebuild),
        Command::Mcp { root, text, tools } => {
            client::mcp(client, McpOptions { root, text_only: text, tool_sets: tools })?;
        }
        Command::Status { json, watch: false, .. } => client::status(&client, json)?,
        Command::Status { json, watch: true, .. } => client::watch_status(&client, json)?,
        Command::Http(options) => client::http::run(&client, &options)?,
        Command::Web(options) => client::web::run(&client, &options)?,
        Command::Logs { lines, follow } => client::logs(&client.install.home, lines, follow)?,
        Command::Setup(command) => return tgrepd_setup::run(&client, command, PLUGIN_FILES),
        Command::Doctor => {
            return client::doctor(&client, tgrepd_setup::findings(&client, PLUGIN_FILES));
        }
        Command::Config(command) => config(&client.install.home, command)?,
        Command::Trust { list: true, .. } => {
            for repository in trust::list(&client.install.home)? {
                writeln!(io::stdout(), "{}", printable(&repository.to_string_lossy()))?;
            }
        }
        Command::Trust { path, revoke, .. } => {
            let (repository, has_changed) = trust::set(&client.install.home, &path, !revoke)?;
            let state = match (revoke, has_changed) {
                (false, _) => {
                    "is trusted: language servers may run its code, and that of its worktrees"
                }
                (true, true) => "is no longer trusted",
                (true, false) => "was not trusted",
            };
            writeln!(io::stdout(), "{} {state}", printable(&repository.to_string_lossy()))?;
        }
        Command::Start => client::start(&client)?,
        Command::Stop { hold } => client::stop(&client, hold)?,
        Command::Restart => client::restart(&client)?,
        Command::Run { service: Some(path), .. } => {
            _ = daemon::run(client.install, Starter::Service(path))?
        }
        Command::Run { .. } if service::is_installed(&client.install.home) => {
            bail!(
                "a login service runs the daemon; use `tgrepd start`, or `tgrepd service uninstall`"
            );
        }
        Command::Run { detached: true, .. } => _ = daemon::run(client.install, Starter::Client)?,
        Command::Run { .. } => {
            if daemon::run(client.install, Starter::Terminal)? == Started::AnotherIsRunning {
                bail!("a daemon is already running; `tgrepd stop` ends it");
            }
        }
        Command::Service(command) => return login_service(&client, command),
        Command::Completions { shell } => manual::completions(Cli::command(), shell)?,
        Command::Man => manual::man_page(Cli::command())?,
        Command::Analyzer { build, root, folder, sibling_folders } => {
            check_build(&client, &build)?;
            tgrepd_worker::analyze(tgrepd_worker::AnalyzerOptions {
                root,
                folder,
                sibling_folders,
                models: client.install.home.models_folder(),
                build,
            })?;
        }
        Command::Worker { build, root, index_file, build_queue, max_watches, sibling_indexes } => {
            check_build(&client, &build)?;
            tgrepd_worker::run(root, index_file, sibling_indexes, build_queue, max_watches)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A child speaks only its own build's protocol.
fn check_build(client: &Client, daemons: &str) -> anyhow::Result<()> {
    let own = client.install.build.to_string();
    ensure!(
        daemons == own,
        "the daemon is build {daemons}, but this is {own}; run `tgrepd restart`"
    );
    Ok(())
}

fn login_service(client: &Client, command: ServiceCommand) -> anyhow::Result<ExitCode> {
    match command {
        ServiceCommand::Install { print, manager } => {
            service::install(
                client,
                &SERVICE_TEMPLATES,
                manager.unwrap_or(service::Kind::NATIVE),
                print,
            )?;
        }
        ServiceCommand::Uninstall { .. } if !service::is_installed(&client.install.home) => {
            println!("No login service is installed.");
        }
        ServiceCommand::Uninstall { print } => service::uninstall(client, print)?,
        ServiceCommand::Status => return service::status(client),
    }
    Ok(ExitCode::SUCCESS)
}

fn config(home: &Home, command: ConfigCommand) -> anyhow::Result<()> {
    match command {
        ConfigCommand::List => {
            for (key, value) in config_edit::list(home)? {
                let line = if value.is_null() {
                    format!("# {key} is not set")
                } else {
                    format!("{key} = {value}")
                };
                writeln!(io::stdout(), "{line}")?;
            }
        }
        ConfigCommand::Get { key } => {
            let value = config_edit::get(home, &key)?;
            if !value.is_null() {
                writeln!(
                    io::stdout(),
                    "{}",
                    value.as_str().map_or_else(|| value.to_string(), String::from)
                )?;
            }
        }
        ConfigCommand::Set { key, value } => config_edit::set(home, &key, Some(&value))?,
        ConfigCommand::Unset { key } => config_edit::set(home, &key, None)?,
    }
    Ok(())
}

fn serve_privately(install: Install, because: String) -> io::Result<Streams> {
    let (input, output) = daemon::serve_privately(install, because)?;
    Ok((Box::new(input), Box::new(output)))
}
