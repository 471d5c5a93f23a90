//! Variables and `config.toml`.

use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox, run};

fn configuration_check(mcp: &mut Mcp) -> Value {
    mcp.succeed("tgrep_status", json!({}))["checks"][0].take()
}

#[test]
fn a_variable_outranks_the_config_and_a_bad_value_is_reported() {
    let sandbox = Sandbox::with(&[("a", &"0123456789\n".repeat(9))]);
    sandbox
        .configure("max_results = 2\nmax_line_chars = 6\nmax_per_file = 'many'\nmax_resluts = 1\n");
    let mut mcp = sandbox.mcp_with(&[("TGREP_MAX_RESULTS", "3"), ("TGREP_TIMEOUT_MS", "soon")]);
    let result = mcp.search(json!({"pattern": "0"}));
    assert_eq!(json!([result["returned"], result["matches"][0]["text"]]), json!([3, "0123…"]));
    let check = configuration_check(&mut mcp);
    assert_eq!(json!([check["name"], check["status"]]), json!(["configuration", "degraded"]));
    for problem in
        ["TGREP_TIMEOUT_MS must be", "`max_per_file` in config.toml must be", "`max_resluts`"]
    {
        assert_mentions(&check["message"], problem);
    }
    assert_eq!(mcp.succeed("tgrep_status", json!({}))["configuration"]["timeout_ms"], 60_000);
}

#[test]
fn the_first_clients_environment_does_not_govern_the_daemon() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let mut first =
        sandbox.mcp_with(&[("TGREP_MAX_CALLS_PER_MINUTE", "1"), ("TGREP_DIRECT", "off")]);
    assert_mentions(&configuration_check(&mut first), "tgrepd config set max_calls_per_minute 1");
    sandbox.ok(&["index"]);
    assert_eq!(first.search(json!({"pattern": "hit"}))["engine"], "scan");
    assert_eq!(sandbox.mcp().search(json!({"pattern": "hit"}))["engine"], "index");
}

#[test]
fn start_passes_its_environment_to_the_daemon() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let indexes = sandbox.top.join("indexes");
    assert_eq!(run(sandbox.command(&["start"]).env("TGREP_INDEX_ROOT", &indexes)).code, 0);
    sandbox.ok(&["index"]);
    let folder = indexes.read_dir().unwrap().next().unwrap().unwrap();
    assert!(
        folder.file_name().to_str().unwrap().starts_with("repo-")
            && folder.path().join("base.idx").exists()
    );
}

#[test]
fn the_config_may_be_saved_as_people_save_it_and_applies_at_once() {
    let sandbox = Sandbox::with(&[("a", &"hit\n".repeat(9))]);
    let mut mcp = sandbox.mcp();
    sandbox.configure("\u{FEFF}# a comment\r\n\r\nMAX_RESULTS = \"4\"  # four\r\n");
    assert_eq!(mcp.find("hit").len(), 4);
    sandbox.configure("max_results = 2\nnonsense\n");
    assert_eq!(mcp.find("hit").len(), 9);
    assert_mentions(&configuration_check(&mut mcp), "config.toml could not be read: line 2");
    sandbox.configure("max_results =\u{A0}2\n");
    assert_mentions(&configuration_check(&mut mcp), "the line has a no-break space");
}

#[test]
fn an_unreadable_list_of_allowed_roots_allows_nothing() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let mut mcp = sandbox.mcp();
    for config in ["allowed_roots = [7]", "allowed_roots = ['/somewhere"] {
        sandbox.configure(config);
        assert_mentions(&mcp.refused("PATH_NOT_ALLOWED", json!({"pattern": "hit"})), "config.toml");
    }
}

#[test]
fn the_log_level_decides_what_a_clients_calls_leave_in_the_log() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    for (level, audits, has_pattern) in
        [("quiet", 0, false), ("normal", 1, false), ("DEBUG", 2, true)]
    {
        sandbox.mcp_with(&[("TGREP_LOG_LEVEL", level)]).find("peculiar");
        let log = sandbox.log();
        assert_eq!(
            (log.matches(" audit ").count(), log.contains("peculiar")),
            (audits, has_pattern),
            "{log}"
        );
    }
}
