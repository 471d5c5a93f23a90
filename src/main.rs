//! Which crate does each command.

mod commands;
mod manual;
mod settings;
mod words;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::{CommandFactory, Parser};
use tgrepd_client::front::{self, Program};
use tgrepd_client::{self as client, Client, Streams, service};
use tgrepd_daemon::{self as daemon, Started, Starter};
use tgrepd_proto::{Build, Install, McpOptions, say};

use crate::commands::{Cli, Command, ServiceCommand};
use crate::words::Shortcut;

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
        Command::Searches { source } => return client::search::plugin::serve(&client, &source),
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
        Command::Config(command) => settings::config(&client.install.home, command)?,
        Command::Trust { list: true, .. } => settings::list_trusted(&client.install.home)?,
        Command::Trust { path, revoke, .. } => {
            settings::trust(&client.install.home, &path, revoke)?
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
            say!("No login service is installed.");
        }
        ServiceCommand::Uninstall { print } => service::uninstall(client, print)?,
        ServiceCommand::Status => return service::status(client),
    }
    Ok(ExitCode::SUCCESS)
}

fn serve_privately(install: Install, because: String) -> io::Result<Streams> {
    let (input, output) = daemon::serve_privately(install, because)?;
    Ok((Box::new(input), Box::new(output)))
}
