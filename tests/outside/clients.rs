//! The official MCP clients, over stdio and over HTTP. Each script asserts for itself.

use std::process::Command;

use crate::support::{Sandbox, TGREPD, run};

pub const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/clients");

/// A script that is given `ENDPOINT` uses HTTP.
fn drive(interpreter: &str, script: &str, mode: &str, revision: &str) {
    for is_http in [false, true] {
        let sandbox = Sandbox::with(&[
            ("a.txt", "one hit\ntwo hits\n"),
            ("../declared/b.txt", "a declared hit\n"),
        ]);
        sandbox.ok(&["open", "--alias", "app"]);
        let mut command = Command::new(interpreter);
        command.arg(format!("{SCRIPTS}/{script}")).args([TGREPD, mode]).arg(&sandbox.top);
        command
            .env("ENDPOINT", if is_http { sandbox.ok(&["http", "--json"]) } else { String::new() });
        let ran = run(command.current_dir(SCRIPTS));
        let outcome = (ran.code, ran.stdout.trim(), ran.stderr.as_str());
        assert_eq!(outcome, (0, revision, ""), "over HTTP: {is_http}");
    }
}

#[test]
fn typescript_sdk_1() {
    drive("node", "client.mjs", "sdk", "2025-11-25");
}

#[test]
fn typescript_client_2_with_a_handshake() {
    drive("node", "client.mjs", "legacy", "2025-11-25");
}

#[test]
fn typescript_client_2_without_one() {
    drive("node", "client.mjs", "auto", "2026-07-28");
}

#[test]
fn python_with_a_handshake() {
    drive("python3", "client.py", "legacy", "2025-11-25");
}

#[test]
fn python_without_one() {
    drive("python3", "client.py", "auto", "2026-07-28");
}
