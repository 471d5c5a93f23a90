//! The limits that all clients share, and each client's deadlines.

use rustix::process::Signal;
use serde_json::json;

use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox, signal, wait_until};

fn calls_until_refused(mcp: &mut Mcp) -> usize {
    (0..100)
        .take_while(|_| mcp.call("tgrep_search", json!({"pattern": "hit"}))["isError"] == false)
        .count()
}

#[test]
fn the_rate_limit_is_shared_and_says_when_to_retry() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    sandbox.configure("max_calls_per_minute = 3");
    let mut first = sandbox.mcp();
    assert_eq!(calls_until_refused(&mut first), 3);
    let mut second = sandbox.mcp();
    let refusal = second.refused("RATE_LIMITED", json!({"pattern": "hit"}));
    assert!((1..=20).contains(&refusal["retryAfterSeconds"].as_u64().unwrap()), "{refusal}");
    assert_eq!(sandbox.ok(&["search", "hit"]), "a:hit\n");
    assert_eq!(second.succeed("tgrep_status", json!({}))["counters"]["rateLimited"], 3);
}

#[test]
fn a_busy_client_cannot_spend_anothers_share() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    sandbox.configure("max_calls_per_minute = 8");
    let (mut busy, mut quiet) = (sandbox.mcp(), sandbox.mcp());
    assert_eq!((calls_until_refused(&mut busy), calls_until_refused(&mut quiet)), (6, 2));
}

#[test]
fn a_client_with_stuck_calls_cannot_take_every_slot() {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("../other/b", "hit\n")]);
    sandbox.configure("max_concurrency = 2");
    let sandbox = sandbox.indexed();
    let (mut busy, worker) = (sandbox.mcp(), sandbox.worker_pid());
    let mut quiet = sandbox.mcp_with(&[("TGREP_DEFAULT_ROOT", "../other")]);
    signal(worker, Signal::STOP);
    (0..20).for_each(|_| _ = busy.send_search(json!({"pattern": "hit"})));
    busy.request("ping", json!({}));
    assert_eq!(quiet.find("hit"), ["b:1"]);
    // Only the index and the quiet client's search have ended.
    assert_eq!(sandbox.log().matches(" audit ").count(), 2);
    signal(worker, Signal::CONT);
    assert!((0..20).all(|_| busy.receive()["result"]["structuredContent"]["returned"] == 1));
}

#[test]
fn a_call_past_its_deadline_fails_with_the_setting_to_raise() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let worker = sandbox.worker_pid();
    signal(worker, Signal::STOP);
    for setting in ["TGREP_TIMEOUT_MS", "TGREP_TOOL_TIMEOUT_MS"] {
        let error =
            sandbox.mcp_with(&[(setting, "20")]).refused("TIMEOUT", json!({"pattern": "hit"}));
        assert_mentions(&error["message"], setting);
        assert_eq!(error["retryAfterSeconds"], 1);
    }
    signal(worker, Signal::CONT);
}

#[test]
fn the_calls_of_a_client_that_vanishes_are_cancelled() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let (mut mcp, worker) = (sandbox.mcp(), sandbox.worker_pid());
    signal(worker, Signal::STOP);
    mcp.send_search(json!({"pattern": "hit"}));
    mcp.request("ping", json!({}));
    drop(mcp);
    wait_until("the audit record", || sandbox.log().contains("outcome=CANCELLED"));
    signal(worker, Signal::CONT);
}
