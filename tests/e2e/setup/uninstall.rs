//! `tgrepd uninstall`.

use super::*;
use crate::support::{is_running, run};

#[test]
fn only_what_tgrepd_made_is_removed() {
    let sandbox = Sandbox::with(&[("a.txt", "a\n"), (".mcp.json", "{ }")]);
    write_at_home(&sandbox, ".codex/config.toml", "model = 'o3'");
    write_at_home(&sandbox, ".cursor/mcp.json", "broken, and not ours");
    for mine in ["state/notes", "state/logs/mine.log", "state/run/program-x", "indexes/mine/root"] {
        sandbox.write(sandbox.top.join(mine), "mine");
    }
    sandbox.configure("max_roots = 9\n");
    let mut before = snapshot(&sandbox.top);

    let mut start = sandbox.command(&["start"]);
    assert_eq!(run(start.env("TGREP_INDEX_ROOT", sandbox.top.join("indexes"))).code, 0);
    for arguments in [&["index"][..], &["setup", "codex"], &["setup", "claude", "--project"]] {
        sandbox.ok(arguments);
    }
    let (daemon, set_up) = (sandbox.daemon_pid(), snapshot(&sandbox.repo));
    let said = general(&sandbox, &sandbox.ok(&["uninstall", "--print", "--purge"]));
    for line in [
        "Would remove tgrepd's entry in TOP/repo/.mcp.json",
        "Would stop the daemon",
        "Would remove the indexes in TOP/indexes",
        "Would remove TOP/state/config.toml",
    ] {
        assert!(said.lines().any(|said| said == line), "{said}");
    }
    assert!(is_running(daemon) && snapshot(&sandbox.repo) == set_up);

    let ran = run(sandbox.command(&["uninstall"]).current_dir("/"));
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    assert!(!is_running(daemon));
    assert_eq!(snapshot(&sandbox.top), before);

    sandbox.ok(&["uninstall", "--purge"]);
    before.remove(&sandbox.state.join("config.toml"));
    assert_eq!(snapshot(&sandbox.top), before);
}

#[test]
fn the_default_folders_go_too() {
    let sandbox = Sandbox::with(&[("a.txt", "a\n")]);
    let codes =
        [&["setup", "pi"][..], &["config", "set", "max_roots", "9"], &["uninstall", "--purge"]]
            .map(|arguments| run(sandbox.command(arguments).env_remove("TGREPD_HOME")).code);
    assert_eq!(codes, [0; 3]);
    let left = snapshot(&at_home(&sandbox, ""));
    assert!(left.keys().all(|path| path.is_dir() && !path.ends_with("tgrepd")), "{left:?}");
}

#[test]
fn a_broken_file_fails_alone_and_is_remembered() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["setup", "claude", "--project"]);
    sandbox.ok(&["setup", "pi"]);
    let config = sandbox.repo.join(".mcp.json");
    let good = fs::read_to_string(&config).unwrap();
    fs::write(&config, format!("{good}}}")).unwrap();
    let ran = sandbox.run(&["uninstall"]);
    assert!(ran.code == 2 && ran.stderr.contains(".mcp.json is left as it is: line "), "{ran:?}");
    assert!(!at_home(&sandbox, ".pi").exists());

    fs::write(&config, good).unwrap();
    sandbox.ok(&["uninstall"]);
    assert!(!config.exists());
}

#[test]
fn an_unrecorded_entry_goes_unless_it_is_for_another_home() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["setup", "pi"]);
    fs::remove_file(sandbox.state.join("setup.json")).unwrap();
    let other = r#"{"mcpServers": {"tgrepd": {"command": "tgrepd", "args": ["mcp"]}}}"#;
    let config = write_at_home(&sandbox, ".cursor/mcp.json", other);
    assert!(sandbox.ok(&["uninstall"]).contains("is for another TGREPD_HOME"));
    assert_eq!(read(&sandbox, &config), other);
    assert!(!read(&sandbox, &at_home(&sandbox, ".pi/agent/mcp.json")).contains("tgrepd"));
}
