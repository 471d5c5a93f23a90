//! Loading, warming, the commands and the footer.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use super::model::{Call, Model};
use super::session::{PLUGIN, Session, pi_with_plugin, plain_pi, script};
use crate::support::{Sandbox, TGREPD, is_running, run, wait_until};

const FOUND: &str = "a.txt:1: needle";

fn repository() -> Sandbox {
    Sandbox::with(&[("a.txt", "needle\n"), ("src/b.txt", "hay\n")])
}

fn searches() -> [Call; 2] {
    [("grep", json!({"pattern": "needle"})), ("bash", json!({"command": "grep -rn needle ."}))]
}

/// Both searches must work. Returns the engine that each one names.
fn engines(session: &mut Session) -> [Option<String>; 2] {
    let outcomes = session.outcomes();
    assert_eq!([&outcomes[0].text, outcomes[1].text.trim()], [FOUND, "./a.txt:1:needle"]);
    [0, 1].map(|index| outcomes[index].details["engine"].as_str().map(String::from))
}

fn is_served(sandbox: &Sandbox) -> bool {
    sandbox.status()["roots"][0]["state"] == "ready"
}

/// pi with the plugin, and a script in place of the binary.
fn pi_with_stand_in(sandbox: &Sandbox, script: &str) -> Command {
    sandbox.write("../bin/tgrepd", format!("#!/bin/sh\n{script}\n"));
    let folder = sandbox.top.join("bin");
    fs::set_permissions(folder.join("tgrepd"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut pi = pi_with_plugin(sandbox);
    pi.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    pi
}

#[test]
fn commands_and_the_footer() {
    let sandbox = repository();
    let mut pi = pi_with_plugin(&sandbox);
    pi.current_dir(sandbox.repo.join("src")).env("PI_TGREP_INDEX_PATH", "elsewhere");
    let mut session = Session::start(&sandbox, &mut pi, &[]).warmed();
    assert_eq!(session.footers(), ["tgrep: indexing…", "tgrep: 2 files"]);
    assert!(session.notices()[0].contains("PI_TGREP_INDEX_PATH has no effect"));

    let (root, daemon) = (sandbox.repo.display(), sandbox.daemon_pid());
    assert!(session.command("/tgrep-status").starts_with(&format!("{root}: ready, 2 files")));
    assert!(session.command("/tgrep-stop").starts_with(&format!("{root}: stopped")));
    assert_eq!(session.footers().last().unwrap(), "tgrep: stopped");
    assert_eq!((is_served(&sandbox), sandbox.daemon_pid()), (false, daemon));

    sandbox.write("c.txt", "more\n");
    assert!(session.command("/tgrep-reindex").starts_with(&format!("{root}: ready, 3 files")));
    assert_eq!(session.footers().last().unwrap(), "tgrep: 3 files");
    drop(session);
    assert!(is_served(&sandbox));
}

#[test]
fn session_scope_closes_the_root_that_it_opened() {
    let sandbox = repository();
    let mut pi = pi_with_plugin(&sandbox);
    let session = Session::start(&sandbox, pi.env("PI_TGREP_SCOPE", "session"), &[]).warmed();
    assert!(is_served(&sandbox));
    drop(session);
    wait_until("the root to close", || !is_served(&sandbox));
}

#[test]
fn home_is_not_warmed_even_as_a_repository() {
    let sandbox = Sandbox::with(&[("../home/.git/HEAD", ""), ("../home/notes/a.txt", "needle\n")]);
    let mut pi = pi_with_plugin(&sandbox);
    pi.current_dir(sandbox.top.join("home/notes"));
    let mut session = Session::start(&sandbox, &mut pi, &searches());
    assert!(session.command("/tgrep-reindex").ends_with("is not in a Git work tree"));
    assert!(session.footers().is_empty());
    assert_eq!(sandbox.status()["status"], "stopped");
    assert_eq!(engines(&mut session)[0].as_deref(), Some("scan"));
}

#[test]
fn pi_is_left_as_it_was_without_the_binary_or_when_disabled() {
    let sandbox = repository();
    let (mut without, mut disabled) = (plain_pi(&sandbox), pi_with_plugin(&sandbox));
    without.args(["-e", PLUGIN]);
    disabled.env("PI_TGREP_DISABLED", "1");
    for (mut pi, notices) in [(without, 1), (disabled, 0)] {
        let mut session = Session::start(&sandbox, pi.args(["--tools", "grep,bash"]), &searches());
        assert_eq!(engines(&mut session), [None, None]);
        assert_eq!((session.notices().len(), session.footers().len()), (notices, 0));
    }
    assert_eq!(sandbox.status()["status"], "stopped");
}

#[test]
fn a_broken_binary_fails_no_search() {
    let sandbox = repository();
    let mut pi = pi_with_stand_in(&sandbox, "echo broken >&2; exit 101");
    let mut session = Session::start(&sandbox, &mut pi, &searches());
    assert_eq!(engines(&mut session), [Some("builtin".into()), None]);
}

#[test]
fn searches_share_a_process_which_is_replaced_if_killed_and_ends_with_pi() {
    let sandbox = repository().indexed();
    let record = sandbox.top.join("helpers");
    let recording = format!(r#"[ "$1" = searches ] && echo $$ >> '{}'"#, record.display());
    let mut pi = pi_with_stand_in(&sandbox, &format!(r#"{recording}; exec '{TGREPD}' "$@""#));
    let grep = |path: &str| ("grep", json!({"pattern": "needle", "path": path}));
    let bash = |command: &str| ("bash", json!({"command": command}));
    let kill = "pid=$(cat ../helpers); kill $pid && while kill -0 $pid; do sleep 0.01; done";
    let calls =
        [grep("."), bash("echo needle > src/b.txt"), grep("src"), bash(kill), grep("a.txt")];
    let outcomes = Session::start_one_by_one(&sandbox, &mut pi, &calls).warmed().outcomes();
    let answers = [0, 2, 4].map(|at| json!([outcomes[at].text, outcomes[at].details["engine"]]));
    let expected = json!([[FOUND, "index"], ["b.txt:1: needle", "index"], [FOUND, "scan"]]);
    assert_eq!(json!(answers), expected);
    let helpers = fs::read_to_string(record).unwrap();
    let [_, last] = helpers.lines().collect::<Vec<_>>()[..] else { panic!("{helpers}") };
    wait_until("the helper to end", || !is_running(last.parse().unwrap()));
}

#[test]
fn pi_exits_while_the_index_is_still_building() {
    let sandbox = repository();
    // It builds until the test takes the file away, or for a minute if pi waits for it.
    let building = "touch building; for _ in $(seq 600); do [ -e building ] && sleep 0.1; done";
    let mut pi = pi_with_stand_in(&sandbox, &format!("{building}; rm -f building; touch ended"));
    let _model = script(&sandbox, &mut pi, Model::making(&[("read", json!({"path": "a.txt"}))], 1));
    assert_eq!(run(pi.args(["-p", "go"])).stdout, "done\n");
    wait_until("the build to be under way", || {
        assert!(!sandbox.repo.join("ended").exists());
        fs::remove_file(sandbox.repo.join("building")).is_ok()
    });
    wait_until("the build to end", || sandbox.repo.join("ended").exists());
}

#[test]
fn setup_ties_the_plugin_to_this_binary_and_its_state_folder() {
    let sandbox = repository();
    fs::create_dir_all(sandbox.top.join("home/.pi/agent")).unwrap();
    let ran = sandbox.run(&["setup", "pi"]);
    assert_eq!(ran.code, 0, "{ran:?}");

    let mut pi = plain_pi(&sandbox);
    let mut session = Session::start(&sandbox, pi.env_remove("TGREPD_HOME"), &searches()).warmed();
    assert_eq!(engines(&mut session), [Some("index".into()), Some("tgrepd".into())]);
    assert!(is_served(&sandbox));
    let usage = sandbox.ok(&["status", "--usage"]);
    assert!(usage.lines().any(|line| line.starts_with("pi ")), "{usage}");
}
