//! `doctor`, `logs`, `status --watch`, `stop --hold` and `config`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use serde_json::json;

use crate::support::mcp::assert_mentions;
use crate::support::{Sandbox, wait_until};

/// Runs a command that goes on printing, until a line after `cause` has `expected` in it.
fn follow(sandbox: &Sandbox, arguments: &[&str], cause: impl FnOnce(), expected: &str) {
    let mut command = sandbox.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(command.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next().unwrap();
    cause();
    let is_seen = lines.take(60).any(|line| line.contains(expected));
    command.kill().unwrap();
    command.wait().unwrap();
    assert!(is_seen && !first.contains(expected), "{first}");
}

#[test]
fn doctor_is_content_with_a_sound_install_and_starts_nothing() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    assert!(sandbox.ok(&["doctor"]).contains("not running"));
    assert_eq!(sandbox.status()["status"], "stopped");
    let sandbox = sandbox.indexed();
    assert!(sandbox.ok(&["doctor"]).lines().all(|line| line.starts_with("ok ")));
}

#[test]
fn doctor_names_each_problem_and_its_remedy() {
    let sandbox = Sandbox::with(&[("../state/index", "not a folder")]);
    sandbox.configure("max_results = 'many'\nengine = 'tgrep'\nbin = '/no/such/tgrep'\n");
    sandbox.ok(&["stop", "--hold"]);
    assert!(
        sandbox.run(&["config", "list"]).stderr.contains("`max_results` in config.toml must be")
    );
    let ran = sandbox.run(&["doctor"]);
    let problems: Vec<&str> = ran.stdout.lines().filter(|line| line.starts_with("FIX")).collect();
    let remedies = [
        "Run `tgrepd start`",
        "Use `tgrepd config set`",
        "Install it from",
        "point index_root elsewhere",
    ];
    assert_eq!((ran.code, problems.len()), (1, remedies.len()), "{ran:?}");
    assert!(problems.iter().zip(remedies).all(|(line, remedy)| line.contains(remedy)), "{ran:?}");
}

#[test]
fn logs_prints_the_end_and_can_follow() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    assert!(sandbox.ok(&["logs"]).contains("listening"));
    assert_eq!(sandbox.ok(&["logs", "-n", "2"]).lines().count(), 2);
    follow(
        &sandbox,
        &["logs", "-f", "-n1"],
        || drop(sandbox.ok(&["search", "hit"])),
        "tool=\"search\"",
    );
}

#[test]
fn status_watch_shows_a_daemon_that_comes_later() {
    let sandbox = Sandbox::new();
    follow(
        &sandbox,
        &["status", "--watch", "--json"],
        || drop(sandbox.ok(&["start"])),
        "uptimeSeconds",
    );
}

#[test]
fn after_stop_hold_clients_scan_until_start() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let mut mcp = sandbox.mcp();
    sandbox.ok(&["stop", "--hold"]);
    assert_mentions(&mcp.search(json!({"pattern": "hit"}))["warnings"], "on hold");
    assert_eq!(sandbox.run(&["search", "hit"]).stdout, "a:hit\n");
    assert!(sandbox.ok(&["status"]).contains("on hold"));
    sandbox.ok(&["start"]);
    wait_until("the shim to go back", || {
        mcp.search(json!({"pattern": "hit"}))["engine"] == "index"
    });
}

#[test]
fn config_set_changes_one_value_and_keeps_the_rest_of_the_file() {
    let sandbox = Sandbox::with(&[("a", &"hit\n".repeat(9))]);
    let real = sandbox.top.join("dotfiles.toml");
    let text = |results, more| {
        format!(
            "\u{FEFF}# mine\r\nMax_Results = {results} # few\r\n{more}\r\n[roots.\"/x\"]\r\nengine = \"index\"\r\n"
        )
    };
    fs::write(&real, text(5, "")).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, sandbox.state.join("config.toml")).unwrap();
    let mut mcp = sandbox.mcp();
    assert_eq!(mcp.find("hit").len(), 5);

    sandbox.ok(&["config", "set", "max_results", "3"]);
    sandbox.ok(&["config", "set", "TGREP_LOG_LEVEL", "quiet"]);
    assert_eq!(fs::read_to_string(&real).unwrap(), text(3, "log_level = \"quiet\"\r\n"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(mcp.find("hit").len(), 3);
    assert_eq!(sandbox.ok(&["config", "get", "log_level"]), "quiet\n");
    assert!(sandbox.ok(&["config", "list"]).contains("\nmax_results = 3\n"));
    sandbox.ok(&["config", "unset", "log_level"]);
    assert_eq!(fs::read_to_string(&real).unwrap(), text(3, ""));
}

#[test]
fn config_set_refuses_a_bad_key_value_or_file_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let cases = [
        ("", "max_result", "3", "is not a setting"),
        ("", "max_results", "0", "from 1 to"),
        ("", "engine", "fast", "one of index, tgrep"),
        ("# mine\nbroken\n", "max_results", "3", "line 2"),
    ];
    for (file, key, value, cause) in cases {
        sandbox.configure(file);
        let ran = sandbox.run(&["config", "set", key, value]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
        assert_eq!(fs::read_to_string(sandbox.state.join("config.toml")).unwrap(), file);
    }
}
