//! `tgrepd start`, `stop` and `restart`.

use std::fs;
use std::io::ErrorKind;

use anyhow::Context;
use tgrepd_proto::{Dialect, Request, make_private_folder};

use crate::connect::Client;
use crate::launch::Variables;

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
    println!("The daemon {state} (pid {pid}).");
    Ok(())
}

/// Returns when the daemon and its children have ended. With `hold`, no client starts another.
pub fn stop(client: &Client, hold: bool) -> anyhow::Result<()> {
    if hold {
        make_private_folder(&client.install.home.run_folder())?;
        fs::write(client.install.home.hold_file(), "")?;
    }
    match client.connect_if_running() {
        Ok(None) => println!("The daemon is not running."),
        Ok(Some(mut connection)) => {
            connection.send(&Request::Stop)?;
            connection.wait_until_closed()?;
            println!("The daemon stopped (pid {}).", connection.daemon.pid);
        }
        Err(error) if error.kind() == ErrorKind::TimedOut => {
            println!("The daemon did not answer, and was killed (pid {}).", client.kill_daemon()?);
        }
        Err(error) => return Err(error.into()),
    }
    if hold {
        println!("Searches scan until `tgrepd start`.");
    }
    Ok(())
}

pub fn restart(client: &Client) -> anyhow::Result<()> {
    stop(client, false)?;
    start(client)
}
