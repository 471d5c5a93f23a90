//! The commands that manage the registry. Each is one of the tools.

use std::process::ExitCode;

use serde_json::json;

use crate::connect::Client;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Register a repository and index it, or change its registration
    Open {
        /// A folder or an alias
        #[arg(default_value = ".")]
        path: String,
        /// Its name in tools and commands; by default, the folder's
        #[arg(long)]
        alias: Option<String>,
        /// Its weight in ranked searches across repositories
        #[arg(long, value_parser = parse_weight)]
        weight: Option<f64>,
        #[arg(long, value_parser = ["index", "tgrep"])]
        engine: Option<String>,
        /// The solution or project that C# is compiled from; "" finds them all again
        #[arg(long, value_name = "FILE")]
        solution: Option<String>,
        /// Read every file again
        #[arg(long)]
        reindex: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List the registered repositories
    Roots(Format),
    /// Stop a root's children; the next search starts them again
    Close {
        #[arg(default_value = ".")]
        path: String,
        #[command(flatten)]
        format: Format,
    },
    /// Unregister a repository; its files are never touched
    Remove {
        path: String,
        /// Delete its index too
        #[arg(long)]
        delete_data: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Hide paths from the tools' results, or list what is hidden
    Exclude {
        /// Part of a path, such as /generated/ or .min.js
        pattern: Option<String>,
        /// The repository's folder or alias
        #[arg(long, default_value = ".")]
        path: String,
        /// Undo it
        #[arg(long, requires = "pattern")]
        remove: bool,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(clap::Args)]
pub struct Format {
    /// Print the structured result instead of the text
    #[arg(long)]
    pub(crate) json: bool,
}

/// JSON has no way to write the other floats.
fn parse_weight(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|weight: &f64| weight.is_finite()).ok_or("it is not a number")
}

pub fn run(client: &Client, command: Command) -> anyhow::Result<ExitCode> {
    let (tool, arguments, format) = match command {
        Command::Open { path, alias, weight, engine, solution, reindex, format } => {
            let arguments = json!({
                "path": path, "alias": alias, "weight": weight, "engine": engine,
                "solutionPath": solution, "reindex": reindex,
            });
            ("open_repository", arguments, format)
        }
        Command::Roots(format) => ("list_repositories", json!({}), format),
        Command::Close { path, format } => ("close_repository", json!({"path": path}), format),
        Command::Remove { path, delete_data, format } => {
            ("remove_repository", json!({"path": path, "deleteData": delete_data}), format)
        }
        Command::Exclude { pattern, path, remove, format } => {
            ("exclude_path", json!({"path": path, "pattern": pattern, "remove": remove}), format)
        }
    };
    crate::call(client, tool, &arguments.to_string(), format.json)
}
