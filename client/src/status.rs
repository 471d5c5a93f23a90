//! `tgrepd status`.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, bail};
use indicatif::{DecimalBytes, HumanCount, HumanDuration};
use tgrepd_proto::status::{ChildStatus, Health, RootStatus, Status};
use tgrepd_proto::{Reply, Request, printable};

use crate::connect::{Client, Connection};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Starts nothing.
pub fn status(client: &Client, as_json: bool) -> anyhow::Result<()> {
    Ok(io::stdout().write_all(render(client, as_json)?.as_bytes())?)
}

/// Prints the status each second until it is interrupted, and outlasts the daemon.
pub fn watch_status(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let before = match (as_json, io::stdout().is_terminal()) {
        (true, _) => "",
        (false, true) => CLEAR_SCREEN,
        (false, false) => "\n",
    };
    loop {
        match render(client, as_json) {
            Ok(text) => io::stdout().write_all(format!("{before}{text}").as_bytes())?,
            Err(error) => eprintln!("tgrepd: {error:#}"),
        }
        std::thread::sleep(WATCH_INTERVAL);
    }
}

fn render(client: &Client, as_json: bool) -> anyhow::Result<String> {
    let json = match client.connect_if_running().context("no status; try `tgrepd doctor`")? {
        Some(mut connection) => ask(client, &mut connection)?,
        None if !as_json && client.install.home.hold_file().exists() => {
            return Ok("The daemon is on hold. Searches scan until `tgrepd start`.\n".into());
        }
        None => serde_json::to_string(&Status { status: Health::Stopped, ..Status::default() })?,
    };
    Ok(if as_json { format!("{json}\n") } else { describe(&serde_json::from_str(&json)?) })
}

impl Client {
    /// `None` if no daemon is running.
    pub fn running_status(&self) -> anyhow::Result<Option<Status>> {
        let Some(mut connection) = self.connect_if_running()? else { return Ok(None) };
        Ok(Some(serde_json::from_str(&ask(self, &mut connection)?)?))
    }
}

/// The status, as JSON.
pub(crate) fn ask(client: &Client, connection: &mut Connection) -> anyhow::Result<String> {
    connection.send(&Request::Status)?;
    match client.receive(connection)? {
        Reply::Status(json) => Ok(json),
        _ => bail!("the daemon gave the wrong kind of reply"),
    }
}

fn describe(status: &Status) -> String {
    let Some(daemon) = &status.daemon else {
        return "The daemon is not running. The next search starts it.\n".into();
    };
    let counters = &status.counters;
    let summary = format!(
        "tgrepd {} is {}: pid {}, up {}, {}\n{} calls, {} errors, {} rate-limited, {} scanned\n",
        daemon.version,
        status.status,
        daemon.pid,
        HumanDuration(Duration::from_secs(daemon.uptime_seconds)),
        DecimalBytes(daemon.rss_bytes),
        HumanCount(counters.calls),
        HumanCount(counters.errors),
        HumanCount(counters.rate_limited),
        HumanCount(counters.fallbacks),
    );
    let roots = table(
        [
            "ROOT", "ENGINE", "STATE", "FILES", "INDEX", "CHILD", "PID", "PORT", "HEALTH",
            "RESTARTS", "MEMORY",
        ],
        status.roots.iter().flat_map(root_rows),
    );
    let clients = table(
        ["CLIENT", "PID", "CALLS", "ERRORS", "FOLDER"],
        status.clients.iter().map(|client| {
            let cwd = client.cwd.clone().unwrap_or_default();
            [
                client.name.clone(),
                client.pid.to_string(),
                client.calls.to_string(),
                client.errors.to_string(),
                cwd,
            ]
        }),
    );
    let tools = table(
        ["TOOL", "CALLS", "ERRORS", "P50", "P95", "P99"],
        counters.tools.iter().map(|(name, tool)| {
            let [p50, p95, p99] =
                [tool.p50_ms, tool.p95_ms, tool.p99_ms].map(|ms| format!("{ms:.1} ms"));
            [name.clone(), tool.calls.to_string(), tool.errors.to_string(), p50, p95, p99]
        }),
    );
    let scans = table(
        ["SCANNED BECAUSE", "SEARCHES"],
        counters.fallback_reasons.iter().map(|(reason, count)| [reason.clone(), count.to_string()]),
    );
    let problems = status.checks.iter().filter(|check| check.status != Health::Healthy);
    let problems = problems
        .map(|check| format!("{} {}: {}\n", check.status, check.name, printable(&check.message)));
    let sections = [summary, roots, clients, tools, scans, problems.collect()];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A row for each child, with the root's own columns on the first.
fn root_rows(root: &RootStatus) -> Vec<[String; 11]> {
    let percent = root.progress.map(|done| format!(" {:.0}%", 100.0 * done)).unwrap_or_default();
    let because = root.idle_because.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
    let mut own = [
        root.path.clone(),
        root.engine.to_string(),
        format!("{}{percent}{because}", root.state),
        HumanCount(root.files).to_string(),
        DecimalBytes(root.index_bytes).to_string(),
    ];
    let mut row = |child: Option<&ChildStatus>| {
        let mut cells =
            std::mem::take(&mut own).into_iter().chain(child.into_iter().flat_map(child_cells));
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    };
    match &root.children[..] {
        [] => vec![row(None)],
        children => children.iter().map(Some).map(row).collect(),
    }
}

fn child_cells(child: &ChildStatus) -> [String; 6] {
    let or_dash = |value: Option<String>| value.unwrap_or_else(|| "-".into());
    let pause =
        (child.backoff_ms > 0).then(|| format!(" {:?}", Duration::from_millis(child.backoff_ms)));
    [
        child.name.clone().unwrap_or_else(|| child.kind.clone()),
        or_dash(child.pid.map(|pid| pid.to_string())),
        or_dash(child.port.map(|port| port.to_string())),
        format!("{}{}", child.health, pause.unwrap_or_default()),
        child.restarts.to_string(),
        or_dash(child.pid.map(|_| DecimalBytes(child.rss_bytes).to_string())),
    ]
}

/// Empty if there are no rows.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows = rows.map(|row| row.map(|cell| printable(&cell).into_owned()));
    let rows: Vec<[String; N]> = std::iter::once(header.map(String::from)).chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    if rows.len() > 1 { rows.iter().map(line).collect() } else { String::new() }
}
