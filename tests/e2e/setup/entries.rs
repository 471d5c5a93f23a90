//! What each client gets.

use serde_json::json;

use super::*;
use crate::support::run;

const VSCODE: &str = match cfg!(target_os = "macos") {
    true => "Library/Application Support/Code/User/mcp.json",
    false => ".config/Code/User/mcp.json",
};

fn variables(limit: &str) -> Value {
    json!({"TGREP_MAX_OUTPUT_BYTES": limit, "TGREPD_HOME": "TOP/state"})
}

#[test]
fn each_client_gets_its_entry_and_skill_and_loses_them_again() {
    let servers = |entry| json!({"mcpServers": {"tgrepd": entry}});
    let clients = [
        (
            "claude",
            [".claude.json", ".mcp.json"],
            [".claude", ".claude"],
            servers(json!({
            "type": "stdio", "command": "PROGRAM", "args": ["mcp", "--text"],
            "alwaysLoad": true, "env": variables("40000")})),
        ),
        (
            "cursor",
            [".cursor/mcp.json"; 2],
            [".cursor"; 2],
            servers(json!({
            "type": "stdio", "command": "PROGRAM", "env": variables("16000"),
            "args": ["mcp", "--text", "--root", "${workspaceFolder}"]})),
        ),
        (
            "vscode",
            [VSCODE, ".vscode/mcp.json"],
            [".copilot", ".github"],
            json!({"servers": {
            "tgrepd": {"type": "stdio", "command": "PROGRAM", "args": ["mcp", "--text"],
            "env": variables("7000")}}}),
        ),
        (
            "gemini",
            [".gemini/settings.json"; 2],
            [".gemini"; 2],
            servers(json!({
            "command": "PROGRAM", "args": ["mcp"], "env": variables("32000")})),
        ),
        (
            "opencode",
            [".config/opencode/opencode.json", "opencode.json"],
            [".config/opencode", ".opencode"],
            json!({"mcp": {"tgrepd": {
            "type": "local", "command": ["PROGRAM", "mcp"], "environment": variables("24000")}}}),
        ),
        (
            "pi",
            [".pi/agent/mcp.json", ".pi/mcp.json"],
            [".pi/agent", ".pi"],
            servers(json!({
            "command": "PROGRAM", "args": ["mcp"], "exposure": "direct",
            "env": variables("16000")})),
        ),
    ];
    let sandbox = Sandbox::new();
    let scopes = [(at_home(&sandbox, ""), &[][..]), (sandbox.repo.clone(), &["--project"])];
    for (client, configs, skills, expected) in clients {
        for (scope, (top, flags)) in scopes.iter().enumerate() {
            let (before, setup) = (snapshot(top), [&["setup", client], *flags].concat());
            assert!(sandbox.ok(&setup).contains("A search through the entry works.\n"));
            assert_eq!(read_json(&sandbox, &top.join(configs[scope])), expected);
            assert_eq!(mode(&top.join(configs[scope])), 0o600);
            let skill = top.join(skills[scope]).join("skills/tgrepd/SKILL.md");
            assert!(read(&sandbox, &skill).starts_with("---\nname: tgrepd\n"));

            let after = snapshot(top);
            assert!(sandbox.ok(&setup).contains("is already set up"));
            assert_eq!(snapshot(top), after);
            sandbox.ok(&[&setup[..], &["--remove"]].concat());
            assert_eq!(snapshot(top), before);
        }
    }
    assert_eq!(sandbox.status()["counters"]["tools"]["tgrep_search"]["calls"], 24);
}

#[test]
fn codex_is_set_up_from_the_home_folder() {
    let sandbox = Sandbox::new();
    let config = write_at_home(&sandbox, ".codex/config.toml", "model = 'o3' # mine\n");
    let ran = run(sandbox.command(&["setup", "codex"]).current_dir(at_home(&sandbox, "")));
    assert_eq!(
        (ran.code, general(&sandbox, &ran.stdout).as_str(), ran.stderr.as_str()),
        (
            0,
            "Set up tgrepd in TOP/home/.codex/config.toml\n\
             Wrote TOP/home/.agents/skills/tgrepd/SKILL.md\n\
             A search through the entry works.\n\
             Accelerated: the MCP tools. Not: built-in search, and grep and rg in the shell \
             (its sandbox blocks the daemon's socket).\nRestart Codex to use it.\n",
            ""
        )
    );
    assert_eq!(
        read(&sandbox, &config),
        "model = 'o3' # mine\n\n[mcp_servers.tgrepd]\ncommand = \"PROGRAM\"\n\
         args = [\"mcp\", \"--text\"]\n\n[mcp_servers.tgrepd.env]\n\
         TGREP_MAX_OUTPUT_BYTES = \"24000\"\nTGREPD_HOME = \"TOP/state\"\n"
    );
    let mut in_project = sandbox.command(&["setup", "codex", "--project"]);
    let ran = run(in_project.current_dir(at_home(&sandbox, "")));
    assert!(ran.code == 2 && ran.stderr.contains("the home folder is not a project"), "{ran:?}");
}

#[test]
fn a_clients_variable_moves_its_files_and_uninstall_still_finds_them() {
    let sandbox = Sandbox::new();
    let moved = sandbox.top.join("moved");
    for (client, variable, config) in [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("pi", "PI_CODING_AGENT_DIR", "mcp.json"),
    ] {
        assert_eq!(run(sandbox.command(&["setup", client]).env(variable, &moved)).code, 0);
        assert!(read(&sandbox, &moved.join(config)).contains("PROGRAM"));
    }
    sandbox.ok(&["uninstall"]);
    assert!(!moved.exists());
}

#[test]
fn the_users_additions_survive_a_new_program_path() {
    let sandbox = Sandbox::new();
    let entry = |program| {
        json!({"mcpServers": {"tgrepd": {"command": program, "args": ["mcp", "--tools", "all"],
            "trust": true, "env": {"MINE": "1", "TGREP_MAX_OUTPUT_BYTES": "999"}}}})
    };
    let config = write_at_home(&sandbox, ".gemini/settings.json", entry("/old/tgrepd").to_string());
    let skill = write_at_home(&sandbox, ".gemini/skills/tgrepd/SKILL.md", "mine");
    sandbox.ok(&["setup", "gemini"]);
    let mut expected = entry("PROGRAM");
    expected["mcpServers"]["tgrepd"]["env"]["TGREPD_HOME"] = "TOP/state".into();
    assert_eq!(read_json(&sandbox, &config), expected);
    sandbox.ok(&["setup", "gemini", "--remove"]);
    assert_eq!(read_json(&sandbox, &config), json!({"mcpServers": {}}));
    assert_eq!(read(&sandbox, &skill), "mine");
}

#[test]
fn print_writes_nothing_and_shows_only_our_entry() {
    let sandbox = Sandbox::new();
    let others = r#"{"mcpServers": {"other": {"env": {"KEY": "secret"}}}}"#;
    write_at_home(&sandbox, ".gemini/settings.json", others);
    let before = snapshot(&sandbox.top);
    assert_eq!(
        general(&sandbox, &sandbox.ok(&["setup", "gemini", "--print"])),
        r#"Would set up tgrepd in TOP/home/.gemini/settings.json
    {
      "mcpServers": {
        "tgrepd": {
          "command": "PROGRAM",
          "args": ["mcp"],
          "env": {
            "TGREP_MAX_OUTPUT_BYTES": "32000",
            "TGREPD_HOME": "TOP/state"
          }
        }
      }
    }
Would write TOP/home/.gemini/skills/tgrepd/SKILL.md
"#
    );
    assert_eq!(snapshot(&sandbox.top), before);
}

#[test]
fn an_entry_that_cannot_search_fails_loudly() {
    let sandbox = Sandbox::new();
    for (entry, cause) in [
        (json!({"command": "tgrepd", "args": ["mcp", "--nonsense"]}), "ended during initialize"),
        (json!({"cwd": sandbox.top.join("gone")}), "gone, is not a folder"),
        (json!({"env": {"TGREP_BIN": sandbox.top.join("no-tgrep")}}), "no-tgrep"),
    ] {
        let config = json!({"mcpServers": {"tgrepd": entry}}).to_string();
        write_at_home(&sandbox, ".gemini/settings.json", config);
        let ran = sandbox.run(&["setup", "gemini"]);
        assert!(ran.stderr.contains("a search through it failed"), "{ran:?}");
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn the_check_keeps_to_the_allowed_roots() {
    let sandbox = Sandbox::with(&[("a.txt", "a\n")]);
    sandbox.configure(format!("allowed_roots = [{:?}]", sandbox.repo));
    assert!(sandbox.ok(&["setup", "cursor"]).contains("A search through the entry works."));
}

#[test]
fn no_name_lists_the_clients() {
    let sandbox = Sandbox::with(&[("bin/codex", "")]);
    write_at_home(&sandbox, ".cursor/mcp.json", "\n[]");
    let old = r#"{"mcpServers": {"tgrep": {"command": "tgrep-mcp"}}}"#;
    write_at_home(&sandbox, ".claude.json", old);
    sandbox.ok(&["setup", "pi"]);
    let ran = run(sandbox.command(&["setup"]).env("PATH", sandbox.repo.join("bin")));
    assert_eq!(
        general(&sandbox, &ran.stdout),
        "claude    has tgrep-mcp   TOP/home/.claude.json\n\
         codex     not set up      TOP/home/.codex/config.toml\n\
         cursor    unreadable      TOP/home/.cursor/mcp.json: line 2: expected an object\n\
         pi        set up          TOP/home/.pi/agent/mcp.json\n          \
         Accelerated: the MCP tools, the grep tool, and grep and rg in the shell. Not: find and ls.\n\
         Not found: vscode, gemini, opencode\n`tgrepd setup CLIENT` sets one up.\n"
    );
}

#[test]
fn the_entry_names_the_link_that_an_upgrade_would_keep() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(TGREPD, sandbox.top.join("tgrepd")).unwrap();
    assert_eq!(run(sandbox.command(&["setup", "pi"]).env("PATH", &sandbox.top)).code, 0);
    let config = read_json(&sandbox, &at_home(&sandbox, ".pi/agent/mcp.json"));
    assert_eq!(config["mcpServers"]["tgrepd"]["command"], "TOP/tgrepd");
}

#[test]
fn the_check_leaves_no_root_behind() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["setup", "gemini"]);
    assert_eq!(sandbox.status()["roots"], json!([]));
}

#[test]
fn a_closed_pipe_does_not_stop_the_work() {
    let sandbox = Sandbox::new();
    let unheard = |arguments: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = run(sandbox.command(arguments).stdout(writer));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{arguments:?}");
    };
    let before = snapshot(&at_home(&sandbox, ""));
    unheard(&["setup", "pi"]);
    assert!(sandbox.ok(&["setup", "pi"]).contains("is already set up"));
    unheard(&["setup"]);
    unheard(&["service", "uninstall"]);
    unheard(&["uninstall"]);
    assert_eq!(snapshot(&at_home(&sandbox, "")), before);
}

#[test]
fn doctor_goes_by_the_entries() {
    let sandbox = Sandbox::new();
    write_at_home(&sandbox, ".claude.json", r#"{"projects": {"/src/tgrepd": {}}}"#);
    assert!(!sandbox.run(&["doctor"]).stdout.contains("Accelerated"));

    let moved = json!({"mcpServers": {"tgrepd": {"command": sandbox.top.join("old/tgrepd")}}});
    write_at_home(&sandbox, ".claude.json", moved.to_string());
    let ran = sandbox.run(&["doctor"]);
    let advice = "TOP/old/tgrepd, which is gone. Run `tgrepd setup claude`.";
    assert!(ran.code == 1 && general(&sandbox, &ran.stdout).contains(advice), "{ran:?}");
    sandbox.ok(&["setup", "claude"]);
    assert!(sandbox.ok(&["doctor"]).contains("Accelerated"));
}
