//! `tgrepd start`, `stop` and `restart`.

use std::fs;
use std::io::ErrorKind;

use anyhow::Context;
use tgrepd_proto::{Dialect, Request, make_private_folder, say};

use crate::connect::Client;
use crate::launch::Variables;
use crate::service::{self, Manager};

pub fn start(client: &Client) -> anyhow::Result<()> {
    let _ = fs::remove_file(client.install.home.hold_file());
    let before = client
        .connect_if_running()
        .context("try `tgrepd restart`")?
        .map(|connection| connection.daemon.pid);
    let connection =
        client.connect_or_start(&client.hello(Dialect::Cli), &[], Variables::Inherited);
    let pid = connection.context("the daemon could not be started")?.daemon.pid;
    let state = if before == Some(pid) { "was already running" } else { "started" };
    say!("The daemon {state} (pid {pid}).");
    Ok(())
}

/// Returns when the daemon and its children have ended. With `hold`, no client starts another.
pub fn stop(client: &Client, hold: bool) -> anyhow::Result<()> {
    if hold {
        make_private_folder(&client.install.home.run_folder())?;
        fs::write(client.install.home.hold_file(), "")?;
    }
    let outcome = match service::installed(&client.install.home) {
        Some(service) => stop_service(client, &*service, hold)?,
        None => stop_unmanaged(client)?,
    };
    say!("{}", outcome.as_deref().unwrap_or("The daemon is not running."));
    if hold {
        say!("Searches scan until `tgrepd start`.");
    }
    Ok(())
}

fn stop_service(
    client: &Client,
    service: &dyn Manager,
    hold: bool,
) -> anyhow::Result<Option<String>> {
    let running = || client.connect_if_running().map(|found| Some(found?.daemon.pid));
    let before = running();
    service.stop(hold)?;
    match (before, running()) {
        // By now a client may have started the next one.
        (Ok(before), Ok(after)) if before != after => Ok(before.map(stopped)),
        (Err(_), Ok(_)) => Ok(Some("The daemon did not answer, and was killed.".into())),
        _ => stop_unmanaged(client),
    }
}

/// Stops the daemon over its socket, and says how that went. `None` if there was none.
pub(crate) fn stop_unmanaged(client: &Client) -> anyhow::Result<Option<String>> {
    match client.connect_if_running() {
        Ok(None) => Ok(None),
        Ok(Some(mut connection)) => {
            connection.send(&Request::Stop)?;
            connection.wait_until_closed()?;
            Ok(Some(stopped(connection.daemon.pid)))
        }
        Err(error) if error.kind() == ErrorKind::TimedOut => {
            let pid = client.kill_daemon()?;
            Ok(Some(format!("The daemon did not answer, and was killed (pid {pid}).")))
        }
        Err(error) => Err(error.into()),
    }
}

fn stopped(pid: u32) -> String {
    format!("The daemon stopped (pid {pid}).")
}

pub fn restart(client: &Client) -> anyhow::Result<()> {
    stop(client, false)?;
    if !service::is_installed(&client.install.home) {
        crate::program::forget_placed(&client.install.home);
    }
    start(client)
}
