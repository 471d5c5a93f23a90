//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};
use tgrepd_client::{self as client, service};
use tgrepd_daemon as daemon;

use crate::settings::ConfigCommand;

/// One indexed code-search service per user, shared by every coding agent and terminal
#[derive(Parser)]
#[command(name = "tgrepd", version)]
pub struct Cli {
    /// Keep all of tgrepd's files in this folder, as TGREPD_HOME does
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

// Building every command's arguments takes as long as a small search.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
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
    Searches { source: String },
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

// Only for the help: `words::shortcut` takes these commands first, since clap would swallow a `--`.
#[derive(clap::Args)]
pub struct Verbatim {
    #[arg(value_name = "ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Subcommand)]
pub enum ServiceCommand {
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
