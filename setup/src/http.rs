//! `--http`: an entry that reaches the daemon by URL, and so holds the token.

use std::env;
use std::path::Path;

use anyhow::bail;
use serde_json::Value;
use tgrepd_client::{Client, http, service};
use tgrepd_proto::{Endpoint, Home};

use crate::agents::Agent;
use crate::document::Document;
use crate::entry::{self, Entry, Launch, NAME};
use crate::place::Place;
use crate::plan::{Plan, SET_UP};

const HEADER: &str = "Authorization";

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
