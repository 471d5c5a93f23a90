//! `--http`: an entry that reaches the daemon by URL, and so holds the token.

use std::env;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tgrepd_client::{Client, http, service};
use tgrepd_proto::{Endpoint, Home, say};

use crate::agents::Agent;
use crate::document::Document;
use crate::entry::{self, Entry, Launch, NAME};
use crate::place::Place;
use crate::plan::{Plan, SET_UP};
use crate::{check, files};

const HEADER: &str = "Authorization";
const REVISION: &str = "2026-07-28";

/// The URL and the `Authorization` of an entry that has one of our tokens.
pub(crate) fn address(entry: &Entry) -> Option<(&str, &str)> {
    let form = &entry.agent.http;
    let authorization = entry.value[form.headers_key][HEADER].as_str()?;
    let is_ours = authorization.strip_prefix("Bearer ")?.starts_with(Endpoint::TOKEN_PREFIX);
    Some((entry.value[form.url_key].as_str()?, authorization)).filter(|_| is_ours)
}

pub(crate) fn has_token_of(entry: &Entry, home: &Home) -> bool {
    let known = address(entry).zip(Endpoint::read(home).ok().flatten());
    known.is_some_and(|((_, authorization), endpoint)| authorization.ends_with(&endpoint.token))
}

pub(crate) fn add(
    plan: &mut Plan,
    client: &Client,
    place: &Place,
    launch: &Launch,
    only_prints: bool,
) -> anyhow::Result<()> {
    let (agent, keys) = (place.agent, [place.agent.servers_key, NAME]);
    let edit = |plan: &mut Plan, url: &str, token: &str| {
        plan.edit((SET_UP, NAME), &place.config, |document| {
            entry::ensure_free(document, agent, &keys, launch)?;
            write(document, agent, &keys, url, token)
        })
    };
    ensure_outside_projects(place)?;
    let current = Endpoint::read(plan.home)?;
    let shown_url = current.as_ref().map_or("http://127.0.0.1:PORT".into(), Endpoint::url);
    // A rehearsal, so that no port opens for a file that cannot be edited.
    edit(&mut Plan::new(plan.home, true)?, &shown_url, "TOKEN")?;

    let old = Entry::at(&plan.document(&place.config)?, agent, &keys);
    if !old.command_line().is_empty() {
        plan.note("an HTTP entry has no command, arguments or variables, so those go".into());
    }
    let endpoint = match only_prints {
        true => current,
        false => Some(http::turn_on(client, &http::Options::default())?),
    };
    plan.make_private(&place.config);
    let is_changed = match &endpoint {
        Some(endpoint) => edit(plan, &endpoint.url(), &endpoint.token)?,
        None => {
            plan.note("HTTP is off, and would be turned on".into());
            edit(plan, &shown_url, "TOKEN")?
        }
    };
    if is_changed {
        let mut alone = Document::parse(&place.config, "")?;
        write(&mut alone, agent, &keys, &shown_url, "TOKEN")?;
        plan.preview(alone.text());
    }
    if !service::is_installed(plan.home) {
        let advice = "`tgrepd service install` keeps it running";
        plan.note(format!("an HTTP client cannot start the daemon; {advice}"));
    }
    Ok(())
}

/// A variable or a link can put even the user's own config where it would be committed.
fn ensure_outside_projects(place: &Place) -> anyhow::Result<()> {
    let real = |path: &Path| path.ancestors().find_map(|path| dunce::canonicalize(path).ok());
    let home = env::home_dir().and_then(|home| real(&home)).unwrap_or_default();
    let config = real(&place.config).unwrap_or_default();
    let mut folders = config.ancestors().take_while(|folder| !home.starts_with(folder));
    match folders.find(|folder| folder.join(".git").exists()) {
        Some(project) => bail!(
            "{} is in the Git work tree {}, where the token does not belong; leave out --http",
            place.config.display(),
            project.display()
        ),
        None => Ok(()),
    }
}

/// Sets the address and the token. A query that the user has changed stays.
fn write(
    document: &mut Document,
    agent: &'static Agent,
    keys: &[&str],
    url: &str,
    token: &str,
) -> anyhow::Result<()> {
    let (form, old) = (&agent.http, Entry::at(document, agent, keys));
    let key = |name| [keys, &[name]].concat();
    let query = match address(&old) {
        Some((url, _)) => url.find('?').map_or("", |start| &url[start..]).to_owned(),
        None => {
            remove_keys(document, keys, &["type", "command", "args", "cwd", "env_vars"])?;
            remove_keys(document, keys, &[agent.variables_key])?;
            let text = if agent.needs_text { "text&" } else { "" };
            format!("?{text}maxOutputBytes={}", agent.reply_bytes)
        }
    };
    let for_any_transport = agent.extras.iter().filter(|(name, _)| *name != "type");
    for (name, json) in form.extras.iter().chain(for_any_transport) {
        document.suggest(&key(name), json.parse::<Value>()?)?;
    }
    document.set(&key(form.url_key), format!("{url}/mcp{query}"))?;
    document.set(&[keys, &[form.headers_key, HEADER]].concat(), format!("Bearer {token}"))
}

/// Makes way for a command.
pub(crate) fn strip(
    document: &mut Document,
    agent: &'static Agent,
    keys: &[&str],
) -> anyhow::Result<()> {
    if address(&Entry::at(document, agent, keys)).is_none() {
        return Ok(());
    }
    let form = &agent.http;
    let extras = form.extras.iter().map(|(name, _)| *name);
    remove_keys(document, keys, &Vec::from_iter(extras.chain([form.url_key, form.headers_key])))
}

fn remove_keys(document: &mut Document, keys: &[&str], names: &[&str]) -> anyhow::Result<()> {
    names.iter().try_for_each(|name| document.remove(&[keys, &[name]].concat()))
}

/// Searches by the URL and the token that stand in the file.
pub(crate) fn search_through(place: &Place) -> anyhow::Result<()> {
    let document =
        Document::parse(&place.config, &files::read(&place.config)?.unwrap_or_default())?;
    let entry = Entry::at(&document, place.agent, &[place.agent.servers_key, NAME]);
    let address = address(&entry).context("it has no URL or no token")?;
    if request(address, "resources/list", json!({}))?["resources"][0].is_null() {
        say!("The entry connects, but reaches only registered repositories, and there are none.");
        say!("Run `tgrepd open` in each one that it should search.");
        return Ok(());
    }
    let mut call = check::any_search();
    call["arguments"]["repos"] = json!(["*"]);
    check::report(&check::text_of(&request(address, "tools/call", call)?)?);
    Ok(())
}

/// In the revision without a handshake, a call is one request with a plain JSON answer.
fn request(
    (url, authorization): (&str, &str),
    method: &str,
    mut params: Value,
) -> anyhow::Result<Value> {
    let (host, path) =
        url.strip_prefix("http://").and_then(|url| url.split_once('/')).context("a bad URL")?;
    let name = params["name"].as_str().map(|name| format!("Mcp-Name: {name}\r\n"));
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
    let request = format!(
        "POST /{path} HTTP/1.0\r\nHost: {host}\r\n{HEADER}: {authorization}\r\n\
         Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
         MCP-Protocol-Version: {REVISION}\r\nMcp-Method: {method}\r\n{}\
         Content-Length: {}\r\n\r\n{body}",
        name.unwrap_or_default(),
        body.len(),
    );
    let (mut stream, mut response) = (TcpStream::connect(host)?, String::new());
    stream.set_read_timeout(Some(check::PATIENCE))?;
    stream.write_all(request.as_bytes())?;
    stream.read_to_string(&mut response)?;
    let (_, body) = response.split_once("\r\n\r\n").context("the reply is not HTTP")?;
    let mut message: Value = serde_json::from_str(body).context("the reply is not MCP")?;
    ensure!(message["error"].is_null(), "{method}: {}", message["error"]["message"]);
    Ok(message["result"].take())
}
