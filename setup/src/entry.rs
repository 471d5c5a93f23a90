//! Our entry in an agent's list of MCP servers.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::Value;
use tgrepd_proto::Install;
use tgrepd_shell::Prefix;

use crate::agents::Agent;
use crate::document::Document;
use crate::place::Place;
use crate::plan::{Plan, REMOVE, SET_UP};
use crate::plugin::PluginFiles;
use crate::{http, migrate};

pub(crate) const NAME: &str = "tgrepd";
const WORKSPACE: &str = "${workspaceFolder}";
const REPLY_LIMIT: &str = "TGREP_MAX_OUTPUT_BYTES";

/// What an entry needs to reach this installation.
pub(crate) struct Launch {
    pub(crate) program: String,
    pub(crate) custom_home: Option<String>,
    pub(crate) plugin_files: PluginFiles,
}

impl Launch {
    pub(crate) fn of(install: &Install, plugin_files: PluginFiles) -> anyhow::Result<Launch> {
        let text = |path: &Path| {
            let why =
                || format!("{} is not Unicode, so no config file can name it", path.display());
            path.to_str().map(String::from).with_context(why)
        };
        Ok(Launch {
            program: text(&tgrepd_client::stable_program(install))?,
            custom_home: install.home.custom.as_deref().map(text).transpose()?,
            plugin_files,
        })
    }

    pub(crate) fn prefix(&self) -> Prefix {
        Prefix::new(&self.program, self.custom_home.as_deref())
    }
}

/// Any server's entry.
pub(crate) struct Entry {
    pub(crate) agent: &'static Agent,
    keys: Vec<String>,
    pub(crate) value: Value,
}

impl Entry {
    pub(crate) fn at(document: &Document, agent: &'static Agent, keys: &[&str]) -> Entry {
        let value = document.get(keys).clone();
        Entry { agent, keys: keys.iter().map(|key| key.to_string()).collect(), value }
    }

    pub(crate) fn all(document: &Document, agent: &'static Agent) -> Vec<Entry> {
        let names = |keys: &[&str]| {
            let table = document.get(keys).as_object();
            table.into_iter().flat_map(|table| table.keys()).map(String::as_str)
        };
        let mut tables = vec![vec![agent.servers_key]];
        if let Some(key) = agent.projects_key {
            tables.extend(names(&[key]).map(|project| vec![key, project, agent.servers_key]));
        }
        let entries = tables.iter().flat_map(|table| {
            names(table).map(|name| Entry::at(document, agent, &[&table[..], &[name]].concat()))
        });
        entries.collect()
    }

    pub(crate) fn keys(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    pub(crate) fn name(&self) -> &str {
        &self.keys[self.keys.len() - 1]
    }

    pub(crate) fn table(&self) -> Vec<&str> {
        self.keys()[..self.keys.len() - 1].to_vec()
    }

    /// The program, and then its arguments.
    pub(crate) fn command_line(&self) -> Vec<String> {
        let words = [&self.value["command"], &self.value["args"]]
            .into_iter()
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        words.filter_map(Value::as_str).map(String::from).collect()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.variables().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let table = self.value[self.agent.variables_key].as_object().into_iter().flatten();
        table.map(move |(name, value)| (name.as_str(), text(value)))
    }

    pub(crate) fn runs_tgrepd(&self, launch: &Launch) -> bool {
        http::address(self).is_some()
            || self.command_line().first().is_some_and(|program| {
                let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
                *program == launch.program || name.starts_with(NAME)
            })
    }

    /// Migration names an entry `tgrepd-OLD` where there are several.
    pub(crate) fn is_ours(&self, launch: &Launch) -> bool {
        self.name().split('-').next() == Some(NAME) && self.runs_tgrepd(launch)
    }
}

pub(crate) fn add(plan: &mut Plan, place: &Place, launch: &Launch) -> anyhow::Result<()> {
    let (agent, keys) = (place.agent, [place.agent.servers_key, NAME]);
    let is_changed = plan.edit((SET_UP, NAME), &place.config, |document| {
        for entry in Entry::all(document, agent).iter().filter(|entry| entry.is_ours(launch)) {
            write(document, agent, &entry.keys(), launch)?;
        }
        ensure_free(document, agent, &keys, launch)?;
        write(document, agent, &keys, launch)
    })?;
    if is_changed {
        let mut alone = Document::parse(&place.config, "")?;
        write(&mut alone, agent, &keys, launch)?;
        plan.preview(alone.text());
    }
    for entry in Entry::all(&plan.document(&place.config)?, agent) {
        if let Some(advice) = advice(&entry, launch) {
            plan.note(format!("`{}` {advice}", entry.keys().join(".")));
        }
    }
    Ok(())
}

fn advice(entry: &Entry, launch: &Launch) -> Option<String> {
    let Agent { title, reply_bytes, .. } = entry.agent;
    if migrate::is_tgrep_mcp(entry, launch) {
        return Some(
            "runs tgrep-mcp, whose tools have the same names; --migrate replaces it".into(),
        );
    }
    if !entry.is_ours(launch) {
        return entry.runs_tgrepd(launch).then(|| "runs tgrepd too; one entry is enough".into());
    }
    if entry.value["enabled"] == false || entry.value["disabled"] == true {
        return Some(format!("is switched off, so {title} will not start it"));
    }
    let limit: u32 = entry.variable(REPLY_LIMIT)?.parse().ok()?;
    (limit > *reply_bytes)
        .then(|| format!("sets {REPLY_LIMIT} above {reply_bytes}, so {title} may cut replies"))
}

pub(crate) fn ensure_free(
    document: &Document,
    agent: &'static Agent,
    keys: &[&str],
    launch: &Launch,
) -> anyhow::Result<()> {
    let entry = Entry::at(document, agent, keys);
    let is_remote = ["url", "httpUrl"].iter().any(|key| !entry.value[key].is_null());
    ensure!(
        entry.runs_tgrepd(launch) || entry.command_line().is_empty() && !is_remote,
        "`{}` is there already and does not run tgrepd; rename or remove it",
        keys.join(".")
    );
    Ok(())
}

/// Sets the program and the home. All else is added only where the user has no value of their own.
pub(crate) fn write(
    document: &mut Document,
    agent: &'static Agent,
    keys: &[&str],
    launch: &Launch,
) -> anyhow::Result<()> {
    let key = |name| [keys, &[name]].concat();
    let variable = |name| [keys, &[agent.variables_key, name]].concat();
    http::strip(document, agent, keys)?;
    let arguments = arguments(&Entry::at(document, agent, keys));
    set_command(document, agent, keys, launch, arguments)?;
    for (name, json) in agent.extras {
        document.suggest(&key(name), json.parse::<Value>()?)?;
    }
    document.suggest(&variable(REPLY_LIMIT), agent.reply_bytes.to_string())?;
    // Agents pass on few variables, and without this one the shim would start a second daemon.
    if let Some(home) = &launch.custom_home {
        document.set(&variable("TGREPD_HOME"), home.as_str())?;
    }
    Ok(())
}

pub(crate) fn set_command(
    document: &mut Document,
    agent: &Agent,
    keys: &[&str],
    launch: &Launch,
    arguments: Vec<String>,
) -> anyhow::Result<()> {
    let key = |name| [keys, &[name]].concat();
    if agent.command_is_list {
        return document.set(&key("command"), [vec![launch.program.clone()], arguments].concat());
    }
    document.set(&key("command"), launch.program.as_str())?;
    document.set(&key("args"), arguments)
}

/// Lets [`write`] choose the root afresh, since `--root` would outrank a migrated folder.
pub(crate) fn forget_workspace(
    document: &mut Document,
    agent: &'static Agent,
    keys: &[&str],
    launch: &Launch,
) -> anyhow::Result<()> {
    let mut line = Entry::at(document, agent, keys).command_line();
    if let Some(at) = line.windows(2).position(|pair| pair == ["--root", WORKSPACE]) {
        line.drain(at..at + 2);
    }
    set_command(document, agent, keys, launch, line.into_iter().skip(1).collect())
}

fn arguments(old: &Entry) -> Vec<String> {
    let mut arguments: Vec<String> = old.command_line().into_iter().skip(1).collect();
    if arguments.first().is_none_or(|first| first != "mcp") {
        arguments.insert(0, "mcp".into());
    }
    let has = |flag| arguments.iter().any(|word| word.split('=').next() == Some(flag));
    let (has_text, has_root) = (has("--text"), has("--root"));
    if old.agent.needs_text && !has_text {
        arguments.push("--text".into());
    }
    if old.agent.needs_root && !has_root && old.variable("TGREP_DEFAULT_ROOT").is_none() {
        let root = old.value["cwd"].as_str().unwrap_or(WORKSPACE);
        arguments.extend(["--root", root].map(String::from));
    }
    arguments
}

pub(crate) fn remove(plan: &mut Plan, place: &Place, launch: &Launch) -> anyhow::Result<()> {
    let entries = Entry::all(&plan.document(&place.config)?, place.agent);
    let (ours, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_ours(launch));
    plan.edit((REMOVE, "tgrepd's entry"), &place.config, |document| {
        ours.iter().try_for_each(|entry| document.remove(&entry.keys()))
    })?;
    for entry in others.iter().filter(|entry| entry.name() == NAME || entry.runs_tgrepd(launch)) {
        let (name, file) = (entry.keys().join("."), place.config.display());
        plan.note(format!("`{name}` in {file} stays, since setup did not write it"));
    }
    Ok(())
}
