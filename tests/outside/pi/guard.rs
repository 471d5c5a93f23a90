//! Shell commands, wherever a tool's input holds them.

use serde_json::json;

use super::model::Call;
use super::session::{Outcome, Session, pi_with_plugin};
use crate::support::Sandbox;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/pi/context-tools.mjs");
const SEARCH: &str = "grep -rn needle src";
const FOUND: &str = "src/a.txt:1:it's a \"needle\" $1";
const INTERPOLATED: &str = "const word = 'needle';
    console.log(`${require('child_process').execSync(`grep -rn ${word} src`)}`)";

/// Returns the outcomes and the notices.
fn run(variables: &[(&str, &str)], calls: &[Call]) -> (Vec<Outcome>, Vec<String>) {
    let sandbox = Sandbox::with(&[("src/a.txt", "it's a \"needle\" $1\n")]);
    let mut pi = pi_with_plugin(&sandbox);
    pi.args(["-e", TOOLS]).envs(variables.iter().copied());
    let mut session = Session::start(&sandbox, &mut pi, calls).warmed();
    let outcomes = session.outcomes();
    assert_eq!(outcomes.len(), calls.len());
    (outcomes, session.notices())
}

fn bash(command: &str) -> Call {
    ("bash", json!({"command": command}))
}

fn javascript(code: &str) -> Call {
    ("ctx_execute", json!({"language": "javascript", "code": code}))
}

fn batch() -> Call {
    let commands = [("first", "true"), ("second", SEARCH)];
    let commands = commands.map(|(label, command)| json!({"label": label, "command": command}));
    ("ctx_batch_execute", json!({"commands": commands}))
}

fn is_rewritten(outcome: &Outcome) -> bool {
    outcome.details["engine"] == "tgrepd"
}

#[test]
fn rewrites_searches_and_keeps_their_meaning() {
    let calls = [
        bash(SEARCH),
        bash("cd src && rg -n needle . | sed 's,^\\.,src,'"),
        ("ctx_execute", json!({"language": "shell", "code": format!("# a note\n{SEARCH}\n")})),
        ("mcp__context_mode__ctx_execute_file", json!({"language": "shell", "code": SEARCH})),
        ("my_shell", json!({"command": SEARCH})),
        batch(),
        javascript(
            r#"const { execSync: run } = require("node:child_process"); // it's "quoted
            if (true) /['"]/.exec("grep -r x ."); run('grep -rq needle src');
            console.log(`${run('grep -rnF \'"needle" \x241\' src')}`)"#,
        ),
        javascript(
            r#"import * as cp from "child_process";
            console.log(cp.execFileSync("grep", ["-rn", "it's a", `src`], { encoding: "utf8" }))"#,
        ),
        javascript(
            r#"import { exec } from "child_process"; import { promisify } from "util";
            const run = promisify(exec);
            console.log((await run(`grep -rn needle src`)).stdout)"#,
        ),
        javascript(
            r#"console.log("" + require("child_process").spawnSync("sh", ["-c", "grep -rn $0 src", "needle"]).stdout)"#,
        ),
    ];
    let (outcomes, _) = run(&[("PI_TGREP_WATCH_TOOLS", "other, my_shell")], &calls);
    for (outcome, call) in outcomes.iter().zip(&calls) {
        assert!(is_rewritten(outcome) && outcome.text.trim() == FOUND, "{call:?}: {outcome:?}");
        let ran = outcome.details["input"].to_string();
        assert!(call.0 == "bash" || ran.contains("tgrepd"), "{ran}");
    }
    assert_eq!(outcomes[0].details["rewrites"][0]["original"], SEARCH);
    assert_eq!(outcomes[6].details["rewrites"].as_array().unwrap().len(), 2);
}

#[test]
fn leaves_alone_what_it_cannot_be_sure_of() {
    let printing = |rest: &str| {
        javascript(&format!(
            "const {{ execSync, spawnSync }} = require('child_process');\nconsole.log('' + {rest})"
        ))
    };
    let calls = [
        bash("cat src/a.txt | grep -n needle | sed s,^,src/a.txt:,"),
        ("unwatched", json!({"command": SEARCH})),
        javascript(INTERPOLATED),
        printing("execSync('grep -rn needle ' + 'src')"),
        printing("spawnSync('grep', ['-rn', 'needle', 'sr*'], { shell: true }).stdout"),
        printing("execSync('grep -rn needle \\163rc')"),
        printing("(run => ((execSync) => execSync('grep -rn needle src'))(run))(execSync)"),
        printing("execSync(/.*/.exec('grep -rn needle src')[0]) /* execSync('rg x .') */"),
    ];
    for (outcome, call) in run(&[], &calls).0.iter().zip(&calls) {
        assert!(!is_rewritten(outcome) && outcome.text.trim() == FOUND, "{call:?}: {outcome:?}");
    }
}

#[test]
fn says_what_ran_when_it_fails_or_prints_nothing() {
    let commands = ["grep -rn nowhere src", "grep -rq needle src"];
    let (outcomes, _) = run(&[], &commands.map(bash));
    assert_eq!((outcomes[0].is_error, outcomes[1].is_error), (true, false));
    for (outcome, command) in outcomes.iter().zip(commands) {
        let ran = outcome.details["rewrites"][0]["command"].as_str().unwrap();
        let note = format!("[tgrepd] ran `{ran}` in place of `{command}`");
        assert!(outcome.text.ends_with(&note), "{outcome:?}");
    }
}

#[test]
fn blocks_on_request() {
    let calls = [bash(SEARCH), batch(), javascript(INTERPOLATED), bash("echo fine")];
    let (outcomes, _) = run(&[("PI_TGREP_BASH_POLICY", "block")], &calls);
    let blocked: Vec<_> = outcomes.iter().map(|outcome| outcome.is_error).collect();
    assert_eq!(blocked, [true, true, true, false], "{outcomes:?}");
    assert_eq!(outcomes[1].text, format!("second: {}", outcomes[0].text));
    assert!(outcomes[2].text.contains("child_process"));
}

#[test]
fn warns_or_stands_aside_on_request() {
    for (policy, rewrites, notice_count) in [("warn", false, 1), ("off", false, 0), ("no", true, 1)]
    {
        let (outcomes, notices) = run(&[("PI_TGREP_BASH_POLICY", policy)], &[bash(SEARCH)]);
        let seen = (outcomes[0].text.trim(), is_rewritten(&outcomes[0]), notices.len());
        assert_eq!(seen, (FOUND, rewrites, notice_count), "{policy}: {notices:?}");
    }
}
