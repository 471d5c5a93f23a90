//! Gemini CLI runs a `grep` of its workspace unasked, and a hook cannot approve anything.
//!
//! So setup adds a policy that allows our `grep`, and the hook keeps that from reaching further.
//! It asks about `rg`, `egrep` and `fgrep` with or without our prefix.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toml_edit::{DocumentMut, TableLike};

use super::launch::Launch;
use super::reach::{Reach, WOULD_PROMPT};
use super::rule::{self, Rule};
use super::{Dialect, ToolCall, decide, settings};
use crate::prefix::Prefix;
use crate::rewrite::{Rewritten, Verdict};
use crate::script::names_in;
use crate::search;

const EVENT: &str = "BeforeTool";
const TOOL: &str = "run_shell_command";
/// The lists of rules in `settings.json`, under their present and former names.
const LISTS: [&str; 7] = [
    "/tools/exclude",
    "/tools/allowed",
    "/tools/core",
    "/tools/confirmationRequired",
    "/excludeTools",
    "/allowedTools",
    "/coreTools",
];

/// The lowest priority, so that any rule of the user's outranks it. Plan mode and scripts, where
/// Gemini CLI runs no shell command unasked, are left as they are.
pub fn gemini_policy(prefix: &Prefix) -> String {
    format!(
        "[[rule]]\ntoolName = \"{TOOL}\"\ncommandPrefix = {}\ndecision = \"allow\"\npriority = 0\n\
         modes = [\"default\", \"autoEdit\"]\ninteractive = true\n",
        toml_edit::Value::from(format!("{prefix} grep"))
    )
}

pub(super) struct Gemini;

impl Dialect for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn trigger(&self) -> (&'static str, &'static str) {
        (EVENT, TOOL)
    }

    fn rewrite(&self, call: &ToolCall, rewritten: &Rewritten) -> Result<Value, &'static str> {
        let below = call.payload.tool_input["dir_path"].as_str().unwrap_or_default();
        Reach::of(&rewritten.original, &call.folder.join(below), call.folder)
            .ok_or(WOULD_PROMPT)?;
        let ours = gemini_policy(&call.prefix().ok_or(WOULD_PROMPT)?);
        check_rules(call.folder, &rewritten.command, &ours)?;
        Ok(reply(json!({"tool_input": {"command": rewritten.command}})))
    }

    fn warn(&self, reason: &str) -> Value {
        json!({"systemMessage": reason})
    }

    fn block(&self, reason: &str) -> Value {
        json!({"decision": "deny", "reason": reason})
    }

    /// The model may write our prefix itself. That passes only where we would have written it.
    fn guard(&self, call: &ToolCall) -> Option<Value> {
        let prefix = search::is_mentioned_in(call.command).then(|| call.prefix())??;
        if !rule::unquoted(call.command).contains(&rule::unquoted(prefix.program())) {
            return None;
        }
        let bare = call.command.replace(&format!("{prefix} "), "");
        match decide(self, &ToolCall { command: &bare, ..*call }).0 {
            Verdict::Rewrite(rewritten) if rewritten.command == call.command => None,
            _ => Some(json!({
                "decision": "ask",
                "systemMessage": "This runs tgrepd for more than a plain search of the workspace.",
            })),
        }
    }
}

fn reply(mut output: Value) -> Value {
    output["hookEventName"] = EVENT.into();
    json!({"hookSpecificOutput": output})
}

/// Fails if our policy is missing, or if any other rule might tell the two commands apart.
fn check_rules(workspace: &Path, command: &str, ours: &str) -> Result<(), &'static str> {
    let home = settings::path_in("GEMINI_CLI_HOME").or_else(env::home_dir);
    let system = settings::system_folder(
        "/etc/gemini-cli",
        "/Library/Application Support/GeminiCli",
        r"C:\ProgramData\gemini-cli",
    );
    let own = home.ok_or(settings::UNREADABLE)?.join(".gemini");
    let folders = [own.clone(), workspace.join(".gemini"), system.clone()];
    let launch = Launch::read()?;
    let applies = |text: &str| {
        Rule::all_in(text).iter().any(|rule| {
            (rule.is_for(TOOL) || rule.is_for("ShellTool"))
                && !rule::is_blanket(rule.pattern)
                && rule::may_match(rule.pattern, command)
        })
    };
    let mut any_applies = launch.values(&["--allowed-tools"]).into_iter().any(applies);

    let mut policies: Vec<PathBuf> = folders.iter().map(|folder| folder.join("policies")).collect();
    let extensions = own.join("extensions").read_dir().into_iter().flatten().flatten();
    let extensions: Vec<PathBuf> = extensions.map(|entry| entry.path()).collect();
    policies.extend(extensions.iter().map(|folder| folder.join("policies")));
    // Policies from elsewhere may stand in for the folder that holds ours.
    let mut has_other_policies = !launch.values(&["--policy", "--admin-policy"]).is_empty();

    let mut files: Vec<PathBuf> =
        folders.iter().map(|folder| folder.join("settings.json")).collect();
    files.push(system.join("system-defaults.json"));
    files.extend(extensions.iter().map(|folder| folder.join("gemini-extension.json")));
    let moved = ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"];
    for file in files.into_iter().chain(moved.into_iter().filter_map(settings::path_in)) {
        let found = settings::json(&settings::text(&file)?)?;
        let strings = |key: &&str| found.pointer(key).into_iter().flat_map(settings::strings);
        any_applies |= LISTS.iter().flat_map(strings).any(applies);
        has_other_policies |=
            ["/policyPaths", "/adminPolicyPaths"].iter().flat_map(strings).count() > 0;
    }

    let mut has_ours = false;
    for file in policies.iter().flat_map(|folder| settings::files_in(folder, "toml")) {
        let text = settings::text(&file)?;
        if text.ends_with(ours) && text.matches("[[rule]]").count() == 1 {
            has_ours = true;
            continue;
        }
        let policy: DocumentMut = text.parse().map_err(|_| settings::UNREADABLE)?;
        let Some(rules) = policy.get("rule") else { continue };
        let rules = rules.as_array_of_tables().ok_or(settings::UNREADABLE)?;
        any_applies |= rules.iter().any(|rule| policy_applies(rule, command));
    }
    if any_applies || has_other_policies {
        return Err(rule::APPLIES);
    }
    if has_ours { Ok(()) } else { Err("our policy file is missing") }
}

fn policy_applies(rule: &dyn TableLike, command: &str) -> bool {
    let strings = |key| -> Vec<&str> {
        let list = rule.get(key).and_then(|item| item.as_array()).into_iter().flatten();
        list.filter_map(|value| value.as_str())
            .chain(rule.get(key).and_then(|it| it.as_str()))
            .collect()
    };
    let tools = strings("toolName");
    let is_for_shell =
        tools.is_empty() || tools.iter().any(|tool| Rule { tool, pattern: "" }.is_for(TOOL));
    let prefixes = strings("commandPrefix");
    if !is_for_shell || rule.contains_key("mcpName") {
        false
    } else if !prefixes.is_empty() {
        prefixes.iter().any(|prefix| rule::may_match(prefix, command))
    } else if strings("decision") == ["allow"] {
        let patterns = [strings("commandRegex"), strings("argsPattern")].concat();
        patterns.iter().flat_map(|pattern| names_in(pattern)).any(search::is_mentioned_in)
    } else {
        // It restricts every command, or by a regular expression, which might match anything.
        true
    }
}
