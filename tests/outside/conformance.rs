//! The official conformance suite's scenarios that apply to any server. The others call tools,
//! prompts and resources that only its own reference server has.

use crate::clients::SCRIPTS;
use crate::support::{Sandbox, run};

const SCENARIOS: [&str; 6] = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
];

#[test]
fn the_general_scenarios_pass() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    sandbox.ok(&["open"]);
    let endpoint = sandbox.ok(&["http", "--json"]);
    for scenario in SCENARIOS {
        let mut command = sandbox.program("node");
        command.arg(format!("{SCRIPTS}/conformance.mjs")).arg(scenario).env("ENDPOINT", &endpoint);
        let ran = run(command.current_dir(&sandbox.top));
        let has_passed = ran.stdout.contains(", 0 failed") && !ran.stdout.contains("Passed: 0/");
        assert!(ran.code == 0 && has_passed, "{scenario}:\n{}{}", ran.stdout, ran.stderr);
    }
}
