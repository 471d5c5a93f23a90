//! Installing and removing the hooks and plugins.

use std::fs;

use serde_json::json;

use super::{at_home, general, read, read_json, snapshot, write_at_home};
use crate::support::Sandbox;

#[test]
fn a_hook_joins_the_users_own_and_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let own = "{\n  \"hooks\": {\n    \"PreToolUse\": [\n      // mine\n      \
               {\"hooks\": [{\"command\": \"audit\"}]}\n    ]\n  }\n}\n";
    let file = write_at_home(&sandbox, ".claude/settings.json", own);
    let before = snapshot(&sandbox.top.join("home"));
    assert!(sandbox.ok(&["setup", "claude"]).contains("`tgrepd setup claude --hooks` adds that"));
    assert_eq!(read(&sandbox, &file), own);

    for client in ["claude", "gemini", "opencode", "pi"] {
        let said = sandbox.ok(&["setup", client, "--hooks"]);
        assert!(said.contains("and grep and rg in the shell. Not:"), "{said}");
        assert!(!said.contains("left alone"), "{said}");
        assert!(sandbox.ok(&["setup", client, "--hooks"]).contains("already set up"));
    }
    let text = read(&sandbox, &file);
    assert!(
        text.contains("// mine") && text.contains("PROGRAM --home TOP/state hook claude"),
        "{text}"
    );
    for plugin in [".config/opencode/plugins/tgrepd.ts", ".pi/agent/extensions/tgrepd/binary.ts"] {
        let text = read(&sandbox, &at_home(&sandbox, plugin));
        assert!(text.contains(r#""program":"PROGRAM""#) && text.contains(r#""home":"TOP/state""#));
    }
    assert!(sandbox.ok(&["setup", "codex", "--hooks"]).contains("sandbox blocks"));
    assert_eq!(sandbox.run(&["doctor"]).stdout.matches("Accelerated: ").count(), 5);

    sandbox.ok(&["setup", "claude", "--hooks", "--remove"]);
    assert_eq!(read(&sandbox, &file), own);
    assert!(at_home(&sandbox, ".claude.json").exists());
    sandbox.ok(&["rewrite", "rg x"]);
    sandbox.ok(&["uninstall"]);
    assert_eq!(snapshot(&sandbox.top.join("home")), before);
    assert_eq!(snapshot(&sandbox.state), Default::default());
}

#[test]
fn a_projects_hook_is_in_the_file_that_is_not_committed() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["setup", "claude", "--hooks", "--project"]);
    let settings = read_json(&sandbox, &sandbox.repo.join(".claude/settings.local.json"));
    assert_eq!(settings["hooks"]["PreToolUse"][0]["matcher"], "Bash");
    assert_eq!(sandbox.run(&["setup", "gemini", "--hooks", "--project"]).code, 2);
    sandbox.ok(&["uninstall"]);
    assert_eq!(fs::read_dir(&sandbox.repo).unwrap().count(), 1, "more than .git is left");
}

#[test]
fn a_plugins_files_are_reported_in_one_line() {
    let sandbox = Sandbox::new();
    for (flags, verb) in
        [(&["--print"][..], "Would set up"), (&[], "Set up"), (&["--remove"], "Removed")]
    {
        let said = general(&sandbox, &sandbox.ok(&[&["setup", "pi"], flags].concat()));
        let lines: Vec<&str> = said.lines().filter(|line| line.contains("extensions")).collect();
        assert_eq!(lines, [format!("{verb} the plugin in TOP/home/.pi/agent/extensions/tgrepd")]);
    }
}

#[test]
fn pi_never_gets_two_grep_tools() {
    let sandbox = Sandbox::new();
    let packages =
        json!({"packages": ["npm:other", "npm:@danielmarbach/pi-tgrep@1", {"source": "../fork"}]});
    let settings = write_at_home(&sandbox, ".pi/agent/settings.json", packages.to_string());
    write_at_home(&sandbox, ".pi/fork/package.json", r#"{"name": "@danielmarbach/pi-tgrep"}"#);
    write_at_home(&sandbox, ".pi/agent/extensions/pi-tgrep/index.ts", "");
    let plugin = at_home(&sandbox, ".pi/agent/extensions/tgrepd/index.ts");
    let in_project = sandbox.repo.join(".pi/extensions/tgrepd/index.ts");

    assert!(sandbox.ok(&["setup", "pi"]).contains("--migrate replaces it"));
    sandbox.ok(&["setup", "pi", "--project", "--migrate"]);
    assert!(!plugin.exists() && !in_project.exists());

    sandbox.ok(&["setup", "pi", "--migrate"]);
    assert_eq!(read_json(&sandbox, &settings), json!({"packages": ["npm:other"]}));
    assert!(plugin.exists() && at_home(&sandbox, ".pi/agent/pi-tgrep.bak/index.ts").exists());
    assert!(sandbox.ok(&["setup", "pi", "--project"]).contains("serves this project too"));
    assert!(!in_project.exists());

    fs::write(&settings, packages.to_string()).unwrap();
    let doctor = sandbox.run(&["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("setup pi --migrate"), "{doctor:?}");
}

#[test]
fn pi_tgrep_is_noticed_in_settings_that_do_not_parse() {
    let sandbox = Sandbox::new();
    write_at_home(&sandbox, ".pi/agent/settings.json", "{\n\"packages\": [\"npm:pi-tgrep\" 1]}");
    assert!(sandbox.ok(&["setup", "pi"]).contains("clashes with pi-tgrep"));
    let ran = sandbox.run(&["setup", "pi", "--migrate"]);
    assert!(ran.code == 2 && ran.stderr.contains("is left as it is: line 2"), "{ran:?}");
    assert!(!at_home(&sandbox, ".pi/agent/extensions").exists());
}
