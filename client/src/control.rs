//! `tgrepd start`, `stop` and `restart`.

use std::time::Duration;

use anyhow::Context;
use tgrepd_proto::{Dialect, Request};

use crate::connect::Client;
use crate::launch::Variables;

const REPLY_TIMEOUT: Duration = Duration::from_secs(5);

pub fn start(client: &Client) -> anyhow::Result<()> {
    let before = client.connect_if_running()?.map(|connection| connection.daemon.pid);
    let connection =
        client.connect_or_start(&client.hello(Dialect::Cli), &[], Variables::Inherited);
    let pid = connection.context("the daemon could not be started")?.daemon.pid;
    let state = if before == Some(pid) { "was already running" } else { "started" };
    println!("The daemon {state} (pid {pid}).");
    Ok(())
}

/// Returns when the daemon and its children have ended.
pub fn stop(client: &Client) -> anyhow::Result<()> {
    let Some(mut connection) = client.connect_if_running()? else {
        println!("The daemon is not running.");
        return Ok(());
    };
    connection.send(&Request::Stop)?;
    connection.receive(Some(REPLY_TIMEOUT))?;
    connection.wait_until_closed()?;
    println!("The daemon stopped (pid {}).", connection.daemon.pid);
    Ok(())
}

pub fn restart(client: &Client) -> anyhow::Result<()> {
    stop(client)?;
    start(client)
}
