//! `batch`.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::mcp::assert_mentions;

fn search(pattern: &str) -> Value {
    json!({"tool": "tgrep_search", "arguments": {"pattern": pattern}})
}

fn outcomes(reply: &Value) -> Vec<&str> {
    let results = reply["results"].as_array().unwrap().iter();
    results.map(|result| result["error"]["code"].as_str().unwrap_or("ok")).collect()
}

#[test]
fn each_call_succeeds_or_fails_by_itself() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let mut mcp = sandbox.mcp();
    let others = ["batch", "tgrep_index", "list_repositories"].map(|tool| json!({"tool": tool}));
    let calls = [&[search("("), search("hit")][..], &others].concat();
    let reply = mcp.succeed("batch", json!({"calls": calls}));
    assert_eq!(
        outcomes(&reply),
        ["VALIDATION_ERROR", "ok", "VALIDATION_ERROR", "VALIDATION_ERROR", "VALIDATION_ERROR"]
    );
    assert_eq!(reply["results"][1]["result"]["matches"][0]["text"], "hit");
    assert_mentions(&mcp.call("batch", json!({"calls": vec![search("a"); 11]})), "1 to 10");
}

#[test]
fn each_call_counts_against_the_rate_limit() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    sandbox.configure("max_calls_per_minute = 2");
    let reply = sandbox.mcp().succeed("batch", json!({"calls": vec![search("hit"); 3]}));
    assert_eq!(outcomes(&reply), ["ok", "ok", "RATE_LIMITED"]);
}

#[test]
fn a_full_reply_says_where_to_go_on() {
    let sandbox = Sandbox::with(&[("a", &"a line with a hit\n".repeat(40))]);
    let mut mcp = sandbox.mcp_with(&[("TGREP_MAX_OUTPUT_BYTES", "2000")]);
    let reply = mcp.succeed("batch", json!({"calls": vec![search("hit"); 5]}));
    assert_eq!(
        json!([outcomes(&reply), reply["truncated"], reply["nextIndex"]]),
        json!([["ok", "ok"], true, 2])
    );
}
