//! Manifests, statistics and subscriptions, in both eras of MCP.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox, signal, wait_until};

const MANIFEST: &str = "tgrepd://repo/app/manifest";
const UPDATED: &str = "notifications/resources/updated";

fn registered(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with(files);
    sandbox.ok(&["open", "--alias", "app"]);
    sandbox
}

#[track_caller]
fn read(mcp: &mut Mcp, uri: &str) -> Value {
    let reply = mcp.request("resources/read", json!({"uri": uri}));
    serde_json::from_str(
        reply["result"]["contents"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")),
    )
    .unwrap()
}

fn subscribe(mcp: &mut Mcp, uri: &str) -> Value {
    mcp.request("resources/subscribe", json!({"uri": uri}))["error"].take()
}

fn listen(sandbox: &Sandbox, uri: &str) -> (Mcp, u64) {
    let mut mcp = Mcp::spawn(&mut sandbox.command(&["mcp"]));
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let id = mcp.send(
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": [uri]}, "_meta": meta}),
    );
    mcp.notification("notifications/subscriptions/acknowledged");
    (mcp, id)
}

#[test]
fn the_manifest_pages_through_files_and_then_names_what_changed() {
    let sandbox = Sandbox::with(&[(".gitignore", "*.log\n"), ("a.log", "")]);
    (0..44).for_each(|number| sandbox.write(format!("f {number:02}"), "text"));
    // A file that is listed within a tick of its writing may be named once more.
    let written = sandbox.repo.join("f 43").metadata().unwrap().modified().unwrap();
    wait_until("the stamps to settle", || written.elapsed().is_ok_and(|age| age.as_millis() > 50));
    sandbox.ok(&["open", "--alias", "app"]);
    let mut mcp = sandbox.mcp_with(&[("TGREP_MAX_OUTPUT_BYTES", "2000")]);
    let listed = mcp.request("resources/list", json!({}));
    assert_eq!(listed["result"]["resources"][0]["uri"], MANIFEST);
    let first = read(&mut mcp, MANIFEST);
    let pages = std::iter::successors(Some(first.clone()), |page| {
        Some(read(&mut mcp, page["next"].as_str()?))
    });
    assert_eq!(
        pages.map(|page| page["files"].as_array().unwrap().len()).collect::<Vec<_>>(),
        [20, 20, 5]
    );

    sandbox.write("new", "12345");
    sandbox.write("b.log", "");
    fs::remove_file(sandbox.repo.join("f 00")).unwrap();
    let since = format!("{MANIFEST}?since={}", first["generation"]);
    assert_eq!(
        read(&mut mcp, &since)["changed"],
        json!([{"path": "f 00", "deleted": true}, {"path": "new", "size": 5}])
    );
    assert_eq!(read(&mut mcp, "tgrepd://repo/app/stats")["files"], 45);
    sandbox.ok(&["restart"]);
    assert_eq!(read(&mut mcp, &since)["full"], true);
}

#[test]
fn resources_beyond_the_allowed_roots_do_not_exist() {
    let sandbox = registered(&[("../other/.git/HEAD", "")]);
    sandbox.ok(&["open", "../other"]);
    let mut mcp = sandbox.mcp();
    for uri in [
        "tgrepd://repo/other/stats",
        "tgrepd://repo/..%2Fother/manifest",
        "tgrepd://repo/app/manifest?since=x",
        "file:///",
    ] {
        assert_eq!(
            mcp.request("resources/read", json!({"uri": uri}))["error"]["code"],
            -32002,
            "{uri}"
        );
        assert_eq!(subscribe(&mut mcp, uri)["code"], -32002, "{uri}");
    }
    assert!(!mcp.request("resources/list", json!({})).to_string().contains("other"));
}

#[test]
fn a_write_reaches_subscribers_of_both_eras_even_after_a_crash() {
    let sandbox = registered(&[("a", "")]);
    let (mut old, (mut new, id)) = (sandbox.mcp(), listen(&sandbox, MANIFEST));
    assert!(subscribe(&mut old, MANIFEST).is_null());
    let expect_both = |old: &mut Mcp, new: &mut Mcp| {
        assert_eq!(old.notification(UPDATED)["params"]["uri"], MANIFEST);
        assert_eq!(
            new.notification(UPDATED)["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
            id
        );
    };
    sandbox.write("a", "1");
    expect_both(&mut old, &mut new);
    for round in 0..2 {
        signal(sandbox.daemon_pid(), Signal::KILL);
        new.notification("notifications/subscriptions/acknowledged");
        new.notifications.clear();
        new.notification(UPDATED);
        old.request("ping", json!({}));
        sandbox.write("a", round.to_string());
        expect_both(&mut old, &mut new);
    }
    assert!(new.close().success());
}

#[test]
fn changes_are_coalesced_and_those_out_of_sight_are_not_announced() {
    let sandbox = registered(&[("sub/a", "")]);
    let mut narrow = Mcp::start(sandbox.command(&["mcp"]).current_dir(sandbox.repo.join("sub")));
    let mut wide = sandbox.mcp();
    let uri = narrow.request("resources/list", json!({}))["result"]["resources"][0]["uri"].take();
    assert!(
        subscribe(&mut narrow, uri.as_str().unwrap()).is_null()
            && subscribe(&mut wide, MANIFEST).is_null()
    );
    (0..2000).for_each(|number| sandbox.write(format!("outside/{number}"), ""));
    wide.notification(UPDATED);
    read(&mut wide, MANIFEST);
    read(&mut narrow, uri.as_str().unwrap());
    assert!(wide.notifications.len() < 500 && narrow.notifications.is_empty());
    sandbox.write("sub/a", "1");
    narrow.notification(UPDATED);
}

#[test]
fn subscriptions_are_capped_and_end_by_request_with_their_client_or_in_time() {
    let sandbox = registered(&[]);
    sandbox.configure("max_subscriptions = 1\nmax_calls_per_minute = 0");
    let (mut first, mut second) = (sandbox.mcp(), sandbox.mcp());
    assert!(subscribe(&mut first, MANIFEST).is_null() && subscribe(&mut first, MANIFEST).is_null());
    assert_mentions(&subscribe(&mut second, MANIFEST), "RATE_LIMITED");
    first.request("resources/unsubscribe", json!({"uri": MANIFEST}));
    assert!(subscribe(&mut second, MANIFEST).is_null());
    second.close();
    sandbox.configure("max_subscriptions = 1\nmax_calls_per_minute = 0\nsubscription_ttl_ms = 50");
    wait_until("the client's to end", || subscribe(&mut first, MANIFEST).is_null());
    let mut third = sandbox.mcp();
    wait_until("it to expire", || subscribe(&mut third, MANIFEST).is_null());
    sandbox.configure("subscription_ttl_ms = 50");
    let (mut listener, id) = listen(&sandbox, MANIFEST);
    let ended = listener.receive();
    assert!(ended["id"] == id && ended["result"].is_object(), "{ended}");
}
