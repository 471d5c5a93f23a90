//! Everything that differs from one agent to the next.

use anyhow::Context;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tgrepd_shell::Harness;

pub(crate) struct Agent {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    /// Its commands, to look for on `PATH`.
    pub(crate) programs: &'static [&'static str],
    /// Its own folder for this user.
    pub(crate) folder: Location,
    /// A variable that moves the folder, and the folder's path below that variable's value.
    pub(crate) moved_by: Option<(&'static str, &'static str)>,
    /// The files that it reads servers from. The first is made if there is none.
    pub(crate) configs: &'static [Location],
    pub(crate) skills: Location,
    /// The same three, relative to a project.
    pub(crate) project_folder: &'static str,
    pub(crate) project_configs: &'static [&'static str],
    pub(crate) project_skills: &'static str,
    pub(crate) project_advice: Option<&'static str>,

    pub(crate) servers_key: &'static str,
    /// A table of projects in the user's file, each with servers of its own.
    pub(crate) projects_key: Option<&'static str>,
    pub(crate) variables_key: &'static str,
    /// Whether `command` is a list that holds the arguments too.
    pub(crate) command_is_list: bool,
    /// More keys of the entry, with their values as JSON.
    pub(crate) extras: &'static [(&'static str, &'static str)],
    /// What opens a placeholder in an entry. `}` closes it.
    pub(crate) placeholder: Option<&'static str>,
    /// Whether it might show the model the JSON instead of the text.
    pub(crate) needs_text: bool,
    /// Whether it starts servers outside the workspace.
    pub(crate) needs_root: bool,
    /// Below the size at which it cuts a reply or moves it to a file.
    pub(crate) reply_bytes: u32,
    pub(crate) http: HttpForm,

    pub(crate) route: Route,
}

/// How an entry names a Streamable HTTP server.
pub(crate) struct HttpForm {
    pub(crate) url_key: &'static str,
    pub(crate) headers_key: &'static str,
    /// Keys that only such an entry has, with their values as JSON.
    pub(crate) extras: &'static [(&'static str, &'static str)],
}

/// How the searches in its shell commands get to us.
pub(crate) enum Route {
    /// They do not, for this reason.
    None(&'static str),
    Hook(Hook),
    Opencode(Plugin),
    Pi(Plugin),
}

pub(crate) struct Hook {
    pub(crate) harness: Harness,
    pub(crate) event: &'static str,
    pub(crate) tool: &'static str,
    /// Five seconds, in the agent's own unit.
    pub(crate) timeout: u32,
}

pub(crate) struct Plugin {
    /// Below the agent's own folder.
    pub(crate) folder: &'static [&'static str],
    pub(crate) entry: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Location {
    Home(&'static str),
    /// Where this system's applications keep their settings.
    Settings(&'static str),
    /// In the agent's own folder.
    Own(&'static str),
    /// In the home folder, unless the agent's folder was moved.
    HomeOrMoved(&'static str),
}

use Location::{Home, HomeOrMoved, Own, Settings};

const USUAL: Agent = Agent {
    name: "",
    title: "",
    programs: &[],
    folder: Home(""),
    moved_by: None,
    configs: &[Own("mcp.json")],
    skills: Own("skills"),
    project_folder: "",
    project_configs: &[],
    project_skills: "",
    project_advice: None,
    servers_key: "mcpServers",
    projects_key: None,
    variables_key: "env",
    command_is_list: false,
    extras: &[],
    placeholder: Some("${"),
    needs_text: false,
    needs_root: false,
    reply_bytes: 16_000,
    http: BY_URL,
    route: Route::None("a hook there could not keep its permissions as they are"),
};

const BY_URL: HttpForm = HttpForm { url_key: "url", headers_key: "headers", extras: &[] };
const BY_TYPE: HttpForm = HttpForm { extras: &[("type", r#""http""#)], ..BY_URL };
const STDIO: (&str, &str) = ("type", r#""stdio""#);

pub(crate) static AGENTS: [Agent; 7] = [
    Agent {
        name: "claude",
        title: "Claude Code",
        programs: &["claude"],
        folder: Home(".claude"),
        moved_by: Some(("CLAUDE_CONFIG_DIR", "")),
        configs: &[HomeOrMoved(".claude.json")],
        project_folder: ".claude",
        project_configs: &[".mcp.json"],
        project_skills: ".claude/skills",
        project_advice: Some("It will ask you to approve the project's server."),
        projects_key: Some("projects"),
        extras: &[STDIO, ("alwaysLoad", "true")],
        needs_text: true,
        // Its limits are 50,000 characters and 25,000 tokens.
        reply_bytes: 40_000,
        http: BY_TYPE,
        route: Route::Hook(Hook {
            harness: Harness::Claude,
            event: "PreToolUse",
            tool: "Bash",
            timeout: 5,
        }),
        ..USUAL
    },
    Agent {
        name: "codex",
        title: "Codex",
        programs: &["codex"],
        folder: Home(".codex"),
        moved_by: Some(("CODEX_HOME", "")),
        configs: &[Own("config.toml")],
        skills: Home(".agents/skills"),
        project_folder: ".codex",
        project_configs: &[".codex/config.toml"],
        project_skills: ".agents/skills",
        project_advice: TRUST,
        servers_key: "mcp_servers",
        placeholder: None,
        needs_text: true,
        // 10,000 tokens.
        reply_bytes: 24_000,
        http: HttpForm { headers_key: "http_headers", ..BY_URL },
        route: Route::None("its sandbox blocks the daemon's socket"),
        ..USUAL
    },
    Agent {
        name: "cursor",
        title: "Cursor",
        programs: &["cursor", "cursor-agent"],
        folder: Home(".cursor"),
        project_folder: ".cursor",
        project_configs: &[".cursor/mcp.json"],
        project_skills: ".cursor/skills",
        extras: &[STDIO],
        needs_text: true,
        needs_root: true,
        ..USUAL
    },
    Agent {
        name: "vscode",
        title: "VS Code",
        programs: &["code"],
        folder: Settings("Code/User"),
        skills: Home(".copilot/skills"),
        project_folder: ".vscode",
        project_configs: &[".vscode/mcp.json"],
        project_skills: ".github/skills",
        servers_key: "servers",
        extras: &[STDIO],
        needs_text: true,
        // 8 KB.
        reply_bytes: 7_000,
        http: BY_TYPE,
        ..USUAL
    },
    Agent {
        name: "gemini",
        title: "Gemini CLI",
        programs: &["gemini"],
        folder: Home(".gemini"),
        moved_by: Some(("GEMINI_CLI_HOME", ".gemini")),
        configs: &[Own("settings.json")],
        project_folder: ".gemini",
        project_configs: &[".gemini/settings.json"],
        project_skills: ".gemini/skills",
        project_advice: TRUST,
        // 40,000 characters.
        reply_bytes: 32_000,
        http: HttpForm { url_key: "httpUrl", ..BY_URL },
        route: Route::Hook(Hook {
            harness: Harness::Gemini,
            event: "BeforeTool",
            tool: "run_shell_command",
            timeout: 5000,
        }),
        ..USUAL
    },
    Agent {
        name: "opencode",
        title: "OpenCode",
        programs: &["opencode"],
        folder: Home(".config/opencode"),
        moved_by: Some(("XDG_CONFIG_HOME", "opencode")),
        configs: &[Own("opencode.json"), Own("opencode.jsonc")],
        project_folder: ".opencode",
        project_configs: &["opencode.json", "opencode.jsonc"],
        project_skills: ".opencode/skills",
        servers_key: "mcp",
        variables_key: "environment",
        command_is_list: true,
        extras: &[("type", r#""local""#)],
        placeholder: Some("{env:"),
        // 51,200 bytes or 2,000 lines.
        reply_bytes: 24_000,
        http: HttpForm { extras: &[("type", r#""remote""#), ("oauth", "false")], ..BY_URL },
        route: Route::Opencode(Plugin { folder: &["plugins"], entry: "tgrepd.ts" }),
        ..USUAL
    },
    Agent {
        name: "pi",
        title: "pi",
        programs: &["pi"],
        folder: Home(".pi/agent"),
        moved_by: Some(("PI_CODING_AGENT_DIR", "")),
        project_folder: ".pi",
        project_configs: &[".pi/mcp.json"],
        project_skills: ".pi/skills",
        project_advice: TRUST,
        // Otherwise the tools are not declared to the model.
        extras: &[("exposure", r#""direct""#)],
        // 20 KB.
        reply_bytes: 16_000,
        route: Route::Pi(Plugin { folder: &["extensions", "tgrepd"], entry: "index.ts" }),
        ..USUAL
    },
];

const TRUST: Option<&str> = Some("It reads a project's servers only once you trust the project.");

impl Agent {
    pub(crate) fn named(name: &str) -> anyhow::Result<&'static Agent> {
        let found = AGENTS.iter().find(|agent| agent.name == name);
        found.with_context(|| format!("{name:?} is not a client that this tgrepd knows"))
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Agent) -> bool {
        self.name == other.name
    }
}

impl Serialize for Agent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for &'static Agent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Agent::named(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
