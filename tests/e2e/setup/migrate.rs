//! `tgrepd setup --migrate`.

use serde_json::json;

use super::*;

#[test]
fn the_folder_and_variables_are_kept_and_the_daemons_are_imported() {
    let sandbox = Sandbox::with(&[("a.txt", "a\n")]);
    sandbox.configure("daemon_wait_ms = 20000\n");
    let mut variables = json!({"TGREP_MAX_CALLS_PER_MINUTE": "900", "TGREP_DAEMON_WAIT_MS": "30000",
        "TGREP_MAX_CONCURRENCY": "many", "TOKEN": "secret"});
    let other = json!({"command": "npx", "args": ["not-tgrep-mcp"]});
    let old = json!({"mcpServers": {"other": other, "tgrep": {"command": "npx",
        "args": ["-y", "tgrep-mcp@0.3.0"], "cwd": sandbox.repo, "env": variables}}});
    let config = write_at_home(&sandbox, ".cursor/mcp.json", old.to_string());
    set_mode(&config, 0o640);
    let earlier_backup = write_at_home(&sandbox, ".cursor/mcp.json.bak", "mine");

    let before = snapshot(&sandbox.top);
    assert!(sandbox.ok(&["setup", "cursor", "--print"]).contains("--migrate replaces it"));
    assert!(!sandbox.ok(&["setup", "cursor", "--migrate", "--print"]).contains("secret"));
    assert_eq!(snapshot(&sandbox.top), before);

    let said = sandbox.ok(&["setup", "cursor", "--migrate"]);
    assert!(said.contains("TGREP_DAEMON_WAIT_MS is not imported"), "{said}");
    assert!(said.contains("Note: cannot import max_concurrency = many"), "{said}");
    variables["TGREP_MAX_OUTPUT_BYTES"] = "16000".into();
    variables["TGREPD_HOME"] = "TOP/state".into();
    assert_eq!(
        read_json(&sandbox, &config),
        json!({"mcpServers": {"other": other, "tgrepd": {"type": "stdio", "command": "PROGRAM",
            "args": ["mcp", "--text", "--root", "TOP/repo"], "cwd": "TOP/repo", "env": variables}}})
    );
    assert_eq!(
        read(&sandbox, &sandbox.state.join("config.toml")),
        "daemon_wait_ms = 20000\nmax_calls_per_minute = 900\n"
    );
    let backup = at_home(&sandbox, ".cursor/mcp.json.bak2");
    assert_eq!((fs::read_to_string(&backup).unwrap(), mode(&backup)), (old.to_string(), 0o640));
    assert_eq!(read(&sandbox, &earlier_backup), "mine");
    assert_eq!(sandbox.status()["roots"][0]["path"], json!(sandbox.repo));

    let after = snapshot(&at_home(&sandbox, ""));
    assert!(sandbox.ok(&["setup", "cursor", "--migrate"]).contains("no tgrep-mcp entry"));
    assert_eq!(snapshot(&at_home(&sandbox, "")), after);
}

#[test]
fn several_entries_and_claudes_per_project_ones_are_all_migrated() {
    let sandbox = Sandbox::new();
    let old = json!({"command": "node", "args": ["/src/tgrep-mcp/server.mjs"]});
    let old = json!({"mcpServers": {"a": old, "b": old},
        "projects": {"/p": {"mcpServers": {"tgrep": old}}}});
    let config = write_at_home(&sandbox, ".claude.json", old.to_string());
    sandbox.ok(&["setup", "claude", "--migrate"]);
    let new = read_json(&sandbox, &config);
    let ours = &new["mcpServers"]["tgrepd"];
    assert_eq!(
        new,
        json!({"mcpServers": {"tgrepd": ours, "tgrepd-a": ours, "tgrepd-b": ours},
            "projects": {"/p": {"mcpServers": {"tgrepd": ours}}}})
    );
    sandbox.ok(&["uninstall"]);
    assert_eq!(
        read_json(&sandbox, &config),
        json!({"mcpServers": {}, "projects": {"/p": {"mcpServers": {}}}})
    );
}

#[test]
fn an_entry_keeps_its_place_and_comments() {
    let sandbox = Sandbox::new();
    let old = "# mine\n[mcp_servers.tgrep]\ncommand = 'tgrep-mcp' # why\n\n\
        [mcp_servers.tgrep.env]\nA = 'b'\n\n[z]\nk = 1\n";
    let config = write_at_home(&sandbox, ".codex/config.toml", old);
    sandbox.ok(&["setup", "codex", "--migrate"]);
    assert_eq!(
        read(&sandbox, &config),
        "# mine\n[mcp_servers.tgrepd]\ncommand = \"PROGRAM\" # why\nargs = [\"mcp\", \"--text\"]\n\n\
         [mcp_servers.tgrepd.env]\nA = 'b'\nTGREP_MAX_OUTPUT_BYTES = \"24000\"\n\
         TGREPD_HOME = \"TOP/state\"\n\n[z]\nk = 1\n"
    );
}

#[test]
fn migrating_after_a_plain_setup_leaves_one_entry() {
    let sandbox = Sandbox::new();
    let old = json!({"mcpServers": {"tgrep": {"command": "tgrep-mcp", "cwd": sandbox.repo}}});
    let config = write_at_home(&sandbox, ".cursor/mcp.json", old.to_string());
    sandbox.ok(&["setup", "cursor"]);
    sandbox.ok(&["setup", "cursor", "--migrate"]);
    let servers = read_json(&sandbox, &config)["mcpServers"].take();
    assert_eq!(servers.as_object().unwrap().len(), 1);
    assert_eq!(servers["tgrepd"]["args"], json!(["mcp", "--text", "--root", "TOP/repo"]));
}
