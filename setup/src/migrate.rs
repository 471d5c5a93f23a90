//! `--migrate`: a tgrep-mcp entry becomes ours.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::document::Document;
use crate::entry::{self, Entry, Launch, NAME};
use crate::pi_tgrep;
use crate::place::Place;
use crate::plan::{Plan, REPLACE};

/// The settings of tgrep-mcp that the daemon takes from no client.
const DAEMON_WIDE: [&str; 4] =
    ["index_root", "daemon_wait_ms", "max_concurrency", "max_calls_per_minute"];

/// It may be run by npx, with a version, as an installed command, or from a checkout.
pub(crate) fn is_tgrep_mcp(entry: &Entry, launch: &Launch) -> bool {
    let names_it = |word: &str| {
        let mut parts = word.rsplit(['/', '\\']);
        let last = parts.next().unwrap_or_default();
        let package = if last == "server.mjs" { parts.next().unwrap_or_default() } else { last };
        package.split(['@', '.', '#']).next() == Some("tgrep-mcp")
    };
    // Another server may merely be given a checkout's folder to work on.
    let is_folder = |word: &str| Path::new(word).is_absolute() && Path::new(word).is_dir();
    let line = entry.command_line();
    let mut words = line.iter().filter(|word| !is_folder(word)).flat_map(|word| word.split(' '));
    !entry.runs_tgrepd(launch) && words.any(names_it)
}

pub(crate) fn migrate(plan: &mut Plan, place: &Place, launch: &Launch) -> anyhow::Result<()> {
    let mut entries = Entry::all(&plan.document(&place.config)?, place.agent);
    entries.retain(|entry| is_tgrep_mcp(entry, launch));
    if entries.is_empty() {
        if pi_tgrep::find(place).is_none() {
            plan.note(format!("{} has no tgrep-mcp entry to migrate", place.config.display()));
        }
        return Ok(());
    }
    plan.back_up(&place.config)?;
    for old in &entries {
        let is_alone = entries.iter().filter(|other| other.table() == old.table()).count() == 1;
        let name = if is_alone { NAME.into() } else { format!("{NAME}-{}", old.name()) };
        let keys = [old.table(), vec![&name]].concat();
        let what = format!("`{}` with `{name}`", old.keys().join("."));
        plan.edit((REPLACE, &what), &place.config, |document| {
            if old.name() == name || document.get(&keys).is_null() {
                document.rename(&old.keys(), &name)?;
                entry::set_command(document, place.agent, &keys, launch, Vec::new())?;
            } else {
                // Setup has run before, without --migrate.
                entry::ensure_free(document, place.agent, &keys, launch)?;
                document.remove(&old.keys())?;
                let mut kept = old.value.as_object().cloned().unwrap_or_default();
                kept.retain(|key, _| key != "command" && key != "args");
                merge(document, &keys, &kept.into())?;
                entry::forget_workspace(document, place.agent, &keys, launch)?;
            }
            entry::write(document, place.agent, &keys, launch)
        })?;
        if old.variable("TGREP_BIN").is_some() {
            plan.note("TGREP_BIN selects the tgrep engine; remove it for the built-in one".into());
        }
    }
    import_settings(plan, &entries)
}

fn merge(document: &mut Document, keys: &[&str], value: &Value) -> anyhow::Result<()> {
    let Some(table) = value.as_object() else { return document.set(keys, value.clone()) };
    table.iter().try_for_each(|(key, value)| merge(document, &[keys, &[key]].concat(), value))
}

fn import_settings(plan: &mut Plan, entries: &[Entry]) -> anyhow::Result<()> {
    let config = plan.document(&plan.home.config_file())?;
    let set = config.get(&[]).as_object().into_iter().flat_map(|table| table.keys());
    let mut set: BTreeSet<String> = set.map(|key| key.to_lowercase()).collect();
    for (entry, key) in entries.iter().flat_map(|entry| DAEMON_WIDE.map(|key| (entry, key))) {
        let variable = format!("TGREP_{}", key.to_uppercase());
        let Some(value) = entry.variable(&variable) else { continue };
        if set.insert(key.into()) {
            plan.import(key, value.trim());
        } else {
            plan.note(format!("{variable} is not imported, since config.toml sets {key} already"));
        }
    }
    Ok(())
}
