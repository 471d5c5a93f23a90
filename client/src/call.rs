//! `tgrepd call` and `tgrepd index`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use tgrepd_proto::{Dialect, Failure, Reply, Request, ToolReply};

use crate::connect::{Client, Connection};

/// Prints the tool's text, or its structured result. Exits with 1 if the tool failed.
pub fn call(
    client: &Client,
    tool: &str,
    arguments_json: &str,
    as_json: bool,
) -> anyhow::Result<ExitCode> {
    let outcome =
        where_readable(client, |connection| ask(client, connection, tool, arguments_json))?;
    match (&outcome, as_json) {
        (Ok(reply), false) => writeln!(io::stdout(), "{}", reply.text)?,
        (Ok(reply), true) => writeln!(io::stdout(), "{}", reply.structured_json)?,
        (Err(failure), false) => eprintln!("tgrepd: {failure}"),
        (Err(failure), true) => writeln!(io::stdout(), "{}", failure.to_json())?,
    }
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn index(client: &Client, path: &Path, rebuild: bool) -> anyhow::Result<ExitCode> {
    let path = path
        .to_str()
        .context("a root whose name is not UTF-8 cannot be indexed; searches scan it")?;
    call(client, "tgrep_index", &json!({"path": path, "rebuild": rebuild}).to_string(), false)
}

impl Client {
    /// Stops a root's children, if a daemon is running.
    pub fn close_root(&self, root: &str) -> anyhow::Result<()> {
        let Some(connection) = self.connect_if_running()? else { return Ok(()) };
        match ask(self, connection, "close_repository", &json!({"path": root}).to_string())? {
            Ok(_) => Ok(()),
            Err(failure) => bail!("{failure}"),
        }
    }
}

/// Has the daemon answer, or this process if the system keeps the folder from the daemon.
pub(crate) fn where_readable<T>(
    client: &Client,
    ask: impl Fn(Connection) -> anyhow::Result<Result<T, Failure>>,
) -> anyhow::Result<Result<T, Failure>> {
    let hello = client.hello(Dialect::Cli);
    match ask(client.connect_or_stand_in(&hello)?)? {
        Err(failure) if failure.is_denied_to_daemon => {
            ask(client.stand_in(&hello, failure.message)?)
        }
        outcome => Ok(outcome),
    }
}

fn ask(
    client: &Client,
    mut connection: Connection,
    tool: &str,
    arguments_json: &str,
) -> anyhow::Result<Result<ToolReply, Failure>> {
    connection.send(&Request::Call { tool: tool.into(), arguments_json: arguments_json.into() })?;
    let mut bar = None;
    let outcome = loop {
        match client.receive(&mut connection)? {
            Reply::Progress { done, total } => {
                let bar = bar.get_or_insert_with(|| progress_bar(total));
                bar.set_length(total);
                bar.set_position(done);
            }
            Reply::Tool(reply) => break Ok(reply),
            Reply::Failed(failure) => break Err(failure),
            _ => bail!("the daemon gave the wrong kind of reply"),
        }
    };
    bar.inspect(ProgressBar::finish_and_clear);
    Ok(outcome)
}

/// It is drawn only on a terminal.
fn progress_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(
        "Indexing {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
    );
    ProgressBar::new(total).with_style(style.expect("the template is valid"))
}
