//! Searches through an entry as it stands in the agent's file.

mod http;
mod stdio;

use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tgrepd_client::Client;
use tgrepd_proto::say;

use crate::document::Document;
use crate::entry::{Entry, NAME};
use crate::place::Place;

const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) fn search_through(client: &Client, place: &Place) -> anyhow::Result<()> {
    let document = Document::read(&place.config)?;
    let entry = Entry::at(&document, place.agent, &[place.agent.servers_key, NAME]);
    match crate::http::address(&entry) {
        Some(address) => http::search(address),
        None => stdio::search(client, place, &entry),
    }
}

/// A call that finds any one file with text in it.
fn any_search() -> Value {
    let arguments = json!({"pattern": r"\S", "output": "files", "maxResults": 1});
    json!({"name": "tgrep_search", "arguments": arguments})
}

fn text_of(result: &Value) -> anyhow::Result<String> {
    let text = result["content"][0]["text"].as_str().context("the reply has no text")?;
    ensure!(result["isError"] != true, "{text}");
    Ok(text.into())
}

fn report(reply: &str) {
    say!("A search through the entry works.");
    reply.lines().filter(|line| line.starts_with("Warning")).for_each(|line| say!("{line}"));
}
