//! The login service: `tgrepd service`, and starting and stopping the daemon through it.
//!
//! A service counts as installed while its definition is on disk, so there is no record to go stale.

mod definition;
mod launchd;
mod manager;
mod systemd;
mod task;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use tgrepd_proto::{Dialect, Home, make_private_folder, say};

pub use self::definition::Templates;
use self::definition::{Definition, Invocation};
pub use self::manager::Kind;
pub(crate) use self::manager::{Manager, installed};
use crate::connect::Client;
use crate::launch::Variables;
use crate::{control, program};

pub fn is_installed(home: &Home) -> bool {
    installed(home).is_some()
}

pub fn install(
    client: &Client,
    templates: &Templates,
    kind: Kind,
    print: bool,
) -> anyhow::Result<()> {
    let home = &client.install.home;
    if !print {
        // The socket's path is final only once this exists.
        make_private_folder(&home.run_folder())?;
    }
    let manager = kind.manager(home)?;
    let definitions = manager.definitions(templates, &Invocation::of(&client.install)?)?;
    if print {
        for Definition { path, text, .. } in &definitions {
            eprintln!("# {}", path.display());
            io::stdout().write_all(text.as_bytes())?;
        }
        return Ok(());
    }
    manager.check().context("nothing was installed; searches start the daemon by themselves")?;

    let is_current = definitions.iter().all(Definition::is_on_disk)
        && manager.is_registered().is_ok()
        && client.connect_if_running().ok().flatten().is_some_and(|connection| {
            connection.daemon.is_service && connection.daemon.build == client.install.build
        });
    if is_current {
        say!("The {} is already installed and running.", manager.describe());
        return Ok(());
    }
    let pid = take_over(client, &*manager, &definitions)
        .inspect_err(|_| drop(remove(client, &*manager)))
        .context("no service is installed; searches start the daemon by themselves")?;
    definitions.iter().for_each(|definition| say!("Wrote {}", definition.path.display()));
    say!("The {} is running (pid {pid}), and starts at each login.", manager.describe());
    Ok(())
}

/// The definitions come first, so that no client starts a daemon of its own in between.
fn take_over(
    client: &Client,
    manager: &dyn Manager,
    definitions: &[Definition],
) -> anyhow::Result<u32> {
    let install = &client.install;
    program::forget_placed(&install.home);
    program::place_program(install)?;
    definitions.iter().try_for_each(Definition::write)?;
    // This fails where an earlier definition was never registered.
    let _ = manager.stop(true);
    control::stop_unmanaged(client)?;
    let _ = fs::remove_file(install.home.hold_file());
    manager.register()?;
    let daemon = client.connect_or_start(&client.hello(Dialect::Cli), &[], Variables::None)?.daemon;
    ensure!(daemon.is_service, "process {} is the daemon, and not the service", daemon.pid);
    Ok(daemon.pid)
}

/// Says nothing if there is no service.
pub fn uninstall(client: &Client, print: bool) -> anyhow::Result<()> {
    let Some(manager) = installed(&client.install.home) else { return Ok(()) };
    if !print {
        remove(client, &*manager)?;
    }
    let verb = if print { "Would remove" } else { "Removed" };
    say!("{verb} the {}", manager.describe());
    manager.files().iter().for_each(|file| say!("{verb} {}", file.display()));
    Ok(())
}

/// The files go even if the manager is out of reach, since clients cannot start a daemon while
/// they are there.
fn remove(client: &Client, manager: &dyn Manager) -> anyhow::Result<()> {
    let unregistered = manager.unregister();
    for file in manager.files() {
        match fs::remove_file(&file) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(error).with_context(|| format!("cannot remove {}", file.display()));
            }
            _ => {}
        }
    }
    unregistered
        .and_then(|()| manager.reload())
        .context("the service's files were removed, but its manager was not told")?;
    control::stop_unmanaged(client).map(drop)
}

/// Exits with 1 unless a service is installed and will start at login.
pub fn status(client: &Client) -> anyhow::Result<ExitCode> {
    let Some(manager) = installed(&client.install.home) else {
        say!("No login service is installed. `tgrepd service install` adds one.");
        return Ok(ExitCode::FAILURE);
    };
    let health = health(&*manager);
    say!("{}", health.as_ref().unwrap_or_else(|problem| problem));
    manager.files().iter().for_each(|file| say!("  {}", file.display()));
    match client.connect_if_running()? {
        Some(connection) => say!(
            "The daemon is running (pid {}, build {}){}.",
            connection.daemon.pid,
            connection.daemon.build,
            if connection.daemon.is_service { "" } else { ", but not as the service" }
        ),
        None if client.install.home.hold_file().exists() => {
            say!("The daemon is on hold until `tgrepd start`.");
        }
        None => say!("The daemon is not running; the next search starts it."),
    }
    Ok(if health.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(crate) fn health(manager: &dyn Manager) -> Result<String, String> {
    let service = manager.describe();
    match manager.is_registered() {
        Ok(()) => Ok(format!("The {service} is installed, and starts at each login.")),
        Err(error) => Err(format!(
            "The {service} is on disk, but {error}. Run `tgrepd service install`, or `uninstall`."
        )),
    }
}
