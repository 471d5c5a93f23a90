//! `tgrepd ask`. The model's words go to standard output as they come, and all else to standard
//! error.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::bail;
use serde_json::{Value, json};
use tgrepd_proto::{AskEvent, Failure, Reply, Request, printable, printable_lines};

use crate::call::where_readable;
use crate::connect::{Client, Connection};

#[derive(clap::Args)]
pub struct Options {
    question: String,
    /// The folder that the model may read; by default this one, or the session's
    path: Option<String>,
    /// Follow up an earlier answer
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print the structured result, once it is whole
    #[arg(long)]
    json: bool,
}

/// Exits with 1 if there is no answer.
pub fn run(client: &Client, options: &Options) -> anyhow::Result<ExitCode> {
    let Options { question, path, session, json } = options;
    let arguments = json!({"query": question, "path": path, "sessionId": session}).to_string();
    if *json {
        return crate::call(client, "ask_agent", &arguments, true);
    }
    let answer = match where_readable(client, |connection| stream(client, connection, &arguments))?
    {
        Ok(answer) => answer,
        Err(failure) => {
            eprintln!("tgrepd: {failure}");
            return Ok(ExitCode::FAILURE);
        }
    };
    for warning in answer["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        eprintln!("tgrepd: {}", printable(warning));
    }
    if let Some(id) = answer["sessionId"].as_str() {
        eprintln!("Follow up with --session {id}");
    }
    Ok(ExitCode::SUCCESS)
}

fn stream(
    client: &Client,
    mut connection: Connection,
    arguments_json: &str,
) -> anyhow::Result<Result<Value, Failure>> {
    connection.send(&Request::Ask { arguments_json: arguments_json.into() })?;
    let (mut output, mut is_line_open) = (io::stdout(), false);
    loop {
        let reply = client.receive(&mut connection)?;
        if let Reply::Ask(AskEvent::Text(text)) = &reply {
            write!(output, "{}", printable_lines(text))?;
            output.flush()?;
            is_line_open = !text.ends_with('\n');
            continue;
        }
        if std::mem::take(&mut is_line_open) {
            writeln!(output)?;
        }
        match reply {
            Reply::Ask(AskEvent::Tool { name, arguments_json }) if io::stderr().is_terminal() => {
                eprintln!("> {} {:.200}", printable(&name), printable(&arguments_json));
            }
            Reply::Ask(_) | Reply::Progress { .. } => {}
            Reply::Tool(reply) => return Ok(Ok(reply.structured_json.parse()?)),
            Reply::Failed(failure) => return Ok(Err(failure)),
            _ => bail!("the daemon gave the wrong kind of reply"),
        }
    }
}
