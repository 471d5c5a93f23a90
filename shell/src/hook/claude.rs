//! Claude Code runs a search of its working folder unasked, but would ask about our program.
//!
//! An allow rule for the program would also let it read outside that folder. So there is none: the
//! hook approves a command that only searches there, and leaves any other that would be asked about.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::launch::Launch;
use super::reach::{Reach, WOULD_PROMPT};
use super::rule::{self, Rule};
use super::{Dialect, ToolCall, settings};
use crate::rewrite::Rewritten;
use crate::search::Shell;

const EVENT: &str = "PreToolUse";
const TOOL: &str = "Bash";
/// Rules that a device's management sets here, in a format that we do not read.
const MANAGED_PREFERENCES: &str = "/Library/Managed Preferences/com.anthropic.claudecode.plist";

pub(super) struct Claude;

impl Dialect for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn trigger(&self) -> (&'static str, &'static str) {
        (EVENT, TOOL)
    }

    fn shell(&self) -> Shell {
        Shell::Claude
    }

    fn rewrite(&self, call: &ToolCall, rewritten: &Rewritten) -> Result<Value, &'static str> {
        let project = settings::path_in("CLAUDE_PROJECT_DIR").unwrap_or_else(|| call.folder.into());
        let permissions = Permissions::read(&project, call.folder)?;
        let reach = Reach::of(&rewritten.original, call.folder, &project);
        let applies = |rule: Rule| {
            let may_read = |reach: &Reach| {
                permissions.bases_of(rule.pattern).iter().any(|base| reach.overlaps(base))
            };
            let may_match = |command| rule::may_match(rule.pattern, command);
            rule.is_for(TOOL) && (may_match(call.command) || may_match(&rewritten.command))
                || (rule.is_for("Read") || rule.is_for("Grep"))
                    && reach.as_ref().is_none_or(may_read)
        };
        if permissions.restricting.iter().flat_map(|text| Rule::all_in(text)).any(applies)
            || permissions.blocks_outside_reads && reach.is_none()
        {
            return Err(rule::APPLIES);
        }

        let mut input = call.payload.tool_input.clone();
        let leaves_sandbox = input["dangerouslyDisableSandbox"] == true;
        input["command"] = rewritten.command.as_str().into();
        if reach.is_some() && !leaves_sandbox {
            Ok(reply(json!({"updatedInput": input, "permissionDecision": "allow"})))
        } else if call.payload.permission_mode == "bypassPermissions" || permissions.allow_all() {
            Ok(reply(json!({"updatedInput": input})))
        } else {
            Err(WOULD_PROMPT)
        }
    }

    fn warn(&self, reason: &str) -> Value {
        reply(json!({"additionalContext": reason}))
    }

    fn block(&self, reason: &str) -> Value {
        reply(json!({"permissionDecision": "deny", "permissionDecisionReason": reason}))
    }
}

fn reply(mut output: Value) -> Value {
    output["hookEventName"] = EVENT.into();
    json!({"hookSpecificOutput": output})
}

#[derive(Default)]
struct Permissions {
    /// The deny and ask rules.
    restricting: Vec<String>,
    allowing: Vec<String>,
    blocks_outside_reads: bool,
    /// What the path in a rule may be relative to.
    anchors: Vec<PathBuf>,
}

impl Permissions {
    fn read(project: &Path, folder: &Path) -> Result<Permissions, &'static str> {
        if cfg!(target_os = "macos") && Path::new(MANAGED_PREFERENCES).exists() {
            return Err(settings::UNREADABLE);
        }
        let launch = Launch::read()?;
        let values = |flags| launch.values(flags).into_iter().map(String::from).collect();
        let mut permissions = Permissions {
            restricting: values(&["--disallowedTools", "--disallowed-tools"]),
            allowing: values(&["--allowedTools", "--allowed-tools"]),
            anchors: vec![project.into(), folder.into()],
            blocks_outside_reads: false,
        };
        let mut files = settings_files(project, folder)?;
        for value in launch.values(&["--settings", "--managed-settings"]) {
            if value.trim_start().starts_with('{') {
                permissions.add(&settings::json(value)?);
            } else {
                // The word may also be the prompt.
                files.extend(Some(project.join(value)).filter(|file| file.exists()));
            }
        }
        for file in files {
            let text = settings::text(&file)?;
            if !text.is_empty() {
                permissions.add(&settings::json(&text)?);
                permissions.anchors.extend(file.ancestors().skip(1).take(2).map(PathBuf::from));
            }
        }
        Ok(permissions)
    }

    fn add(&mut self, settings: &Value) {
        let rules = |list| settings::strings(&settings["permissions"][list]).map(String::from);
        self.restricting.extend(rules("deny").chain(rules("ask")));
        self.allowing.extend(rules("allow"));
        self.blocks_outside_reads |=
            settings["permissions"]["blockReadsOutsideWorkingDirectories"] == true;
    }

    fn allow_all(&self) -> bool {
        let mut rules = self.allowing.iter().flat_map(|text| Rule::all_in(text));
        rules.any(|rule| rule.tool == TOOL && rule::is_blanket(rule.pattern))
    }

    /// Paths that between them hold all that a `Read` rule, written as in `.gitignore`, may match.
    fn bases_of(&self, pattern: &str) -> Vec<PathBuf> {
        let names =
            pattern.split('/').take_while(|name| !name.contains(['*', '?', '[', '{', '\\']));
        let base = names.collect::<Vec<_>>().join("/");
        if pattern.starts_with("//") && cfg!(unix) {
            return vec![Path::new("/").join(base.trim_start_matches('/'))];
        }
        if let Some((below, home)) = base.strip_prefix('~').zip(env::home_dir()) {
            return vec![home.join(below.trim_start_matches('/'))];
        }
        // A lone name matches at any depth, even as `./name` or `name/**`.
        let base = base.trim_start_matches("./").trim_matches('/');
        let is_anchored =
            (base.contains('/') || pattern.starts_with('/')) && !pattern.starts_with("//");
        self.anchors.iter().map(|anchor| anchor.join(if is_anchored { base } else { "" })).collect()
    }
}

fn settings_files(project: &Path, folder: &Path) -> Result<Vec<PathBuf>, &'static str> {
    let own =
        settings::path_in("CLAUDE_CONFIG_DIR").or_else(|| Some(env::home_dir()?.join(".claude")));
    let own = own.ok_or(settings::UNREADABLE)?;
    let managed = settings::system_folder(
        "/etc/claude-code",
        "/Library/Application Support/ClaudeCode",
        r"C:\Program Files\ClaudeCode",
    );
    let mut files = settings::files_in(&managed.join("managed-settings.d"), "json");
    files.extend([managed.join("managed-settings.json"), own.join("remote-settings.json")]);
    files.push(own.join("settings.json"));
    let starts = [project, folder].into_iter().flat_map(dunce::canonicalize).collect::<Vec<_>>();
    for folder in starts.iter().flat_map(|start| start.ancestors()) {
        files.extend(
            ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name)),
        );
    }
    files.sort();
    files.dedup();
    Ok(files)
}
