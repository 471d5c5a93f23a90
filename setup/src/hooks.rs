//! Our command hook in the settings of Claude Code or Gemini CLI.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tgrepd_shell::Harness;

use crate::agents::Hook;
use crate::document::Document;
use crate::entry::{Launch, NAME};
use crate::files::{self, MARK};
use crate::place::Place;
use crate::plan::{Plan, REMOVE, SET_UP};

const WHAT: &str = "tgrepd's hook";

pub(crate) fn file(place: &Place, hook: &Hook) -> PathBuf {
    // Claude Code's other file in a project is one to commit, and the hook names this machine's paths.
    let is_local = hook.harness == Harness::Claude && place.is_project();
    place.folder.join(if is_local { "settings.local.json" } else { "settings.json" })
}

fn policy_file(place: &Place) -> PathBuf {
    place.folder.join("policies").join("tgrepd.toml")
}

pub(crate) fn command(place: &Place, launch: &Launch) -> String {
    format!("{} hook {}", launch.prefix(), place.agent.name)
}

fn is_ours(handler: &Value, place: &Place) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    command.contains(NAME) && command.ends_with(&format!(" hook {}", place.agent.name))
}

/// The command of the hook that is installed.
pub(crate) fn installed(place: &Place, hook: &Hook) -> Option<String> {
    let document = Document::read(&file(place, hook)).ok()?;
    let groups = document.get(&["hooks", hook.event]).as_array()?;
    let mut handlers = groups.iter().filter_map(|group| group["hooks"].as_array()).flatten();
    Some(handlers.find(|handler| is_ours(handler, place))?["command"].as_str()?.into())
}

pub(crate) fn add(
    plan: &mut Plan,
    place: &Place,
    hook: &Hook,
    launch: &Launch,
) -> anyhow::Result<()> {
    let is_gemini = hook.harness == Harness::Gemini;
    ensure!(
        !(is_gemini && cfg!(windows)),
        "Gemini CLI runs PowerShell, which the hook cannot read"
    );
    ensure!(
        !(is_gemini && place.is_project()),
        "the hook needs a policy, and Gemini CLI reads none from a project; leave out --project"
    );
    let command = command(place, launch);
    if installed(place, hook).as_ref() != Some(&command) {
        let handler = json!({"type": "command", "command": command, "timeout": hook.timeout});
        let group = json!({"matcher": hook.tool, "hooks": [handler]});
        plan.edit((SET_UP, WHAT), &file(place, hook), |document| {
            let mut groups = others(document, place, hook)?;
            groups.push(group.clone());
            document.set_items(&["hooks", hook.event], groups)
        })?;
        plan.preview(format!("{group:#}"));
    }
    if is_gemini {
        let policy = tgrepd_shell::gemini_policy(&launch.prefix());
        plan.put_marked(&policy_file(place), &format!("# {MARK}.\n{policy}"))?;
    }
    Ok(())
}

pub(crate) fn remove(plan: &mut Plan, place: &Place, hook: &Hook) -> anyhow::Result<()> {
    // First, since the hook is what keeps the policy narrow.
    plan.remove_marked(&policy_file(place))?;
    let path = file(place, hook);
    if !files::mentions(&path, &format!(" hook {}", place.agent.name)) {
        return Ok(());
    }
    plan.edit((REMOVE, WHAT), &path, |document| {
        let (keys, groups) = (["hooks", hook.event], others(document, place, hook)?);
        if groups.is_empty() { document.remove(&keys) } else { document.set_items(&keys, groups) }
    })?;
    Ok(())
}

/// The event's groups of handlers, without ours.
fn others(document: &Document, place: &Place, hook: &Hook) -> anyhow::Result<Vec<Value>> {
    let mut groups = match document.get(&["hooks", hook.event]) {
        Value::Null => Vec::new(),
        list => list
            .as_array()
            .with_context(|| format!("`hooks.{}` must be a list", hook.event))?
            .clone(),
    };
    groups.retain_mut(|group| {
        let Some(handlers) = group.get_mut("hooks").and_then(Value::as_array_mut) else {
            return true;
        };
        let had_ours = handlers.extract_if(.., |handler| is_ours(handler, place)).count() > 0;
        !(had_ours && handlers.is_empty())
    });
    Ok(groups)
}
