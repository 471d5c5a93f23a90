//! Signing a browser in, from a bare client. The page itself is tested in Chromium.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::http::{Http, Response};
use crate::support::{Sandbox, run, wait_for};

const SEARCH: &str = "POST /web/tools/tgrep_search";

struct Browser {
    http: Http,
    cookie: String,
    key: String,
}

fn ticket_in(link: &str) -> String {
    link.split_once("#ticket=").unwrap().1.split('&').next().unwrap().trim().into()
}

fn present(http: &Http, ticket: &str) -> Response {
    http.send("POST /web/session", &[("Authorization", "")], &json!({"ticket": ticket}).to_string())
}

impl Browser {
    fn sign_in(sandbox: &Sandbox) -> Browser {
        let (ticket, http) =
            (ticket_in(&sandbox.ok(&["web", "--no-open"])), Http::on(sandbox, &[]));
        let reply = present(&http, &ticket);
        assert!(reply.head.contains("HttpOnly; SameSite=Strict"), "{reply:?}");
        assert_eq!(present(&http, &ticket).status, 401);
        let cookie =
            reply.head.split_once("set-cookie: ").unwrap().1.split(';').next().unwrap().into();
        Browser {
            http,
            cookie,
            key: reply.body.parse::<Value>().unwrap()["key"].as_str().unwrap().into(),
        }
    }

    fn send(&self, line: &str, changes: &[(&str, &str)], body: Value) -> Response {
        let usual = [("Cookie", &*self.cookie), ("X-Tgrepd-Key", &self.key), ("Authorization", "")];
        let kept = usual.iter().filter(|(name, _)| changes.iter().all(|(other, _)| other != name));
        self.http.send(line, &kept.chain(changes).copied().collect::<Vec<_>>(), &body.to_string())
    }

    fn is_signed_in(&self) -> bool {
        self.send("GET /web/status", &[], json!({})).status == 200
    }
}

#[test]
fn a_session_needs_its_cookie_and_its_key_and_is_apart_from_the_token() {
    let sandbox = Sandbox::with(&[("a.txt", "hit\n")]);
    let (browser, search) =
        (Browser::sign_in(&sandbox), json!({"pattern": "hit", "path": sandbox.repo}));
    assert!(browser.send(SEARCH, &[], search.clone()).body.contains("a.txt"));
    let bearer = format!("Bearer {}", browser.http.token);
    for (changes, status) in [
        (&[("Cookie", "")][..], 401),
        (&[("X-Tgrepd-Key", "")], 401),
        (&[("Cookie", ""), ("X-Tgrepd-Key", ""), ("Authorization", &bearer)], 401),
        (&[("Origin", "http://127.0.0.1:1")], 403),
        (&[("Host", "rebound.invalid")], 403),
    ] {
        assert_eq!(browser.send(SEARCH, changes, search.clone()).status, status, "{changes:?}");
    }
    assert_eq!(browser.send("POST /api/tools/tgrep_search", &[], search).status, 401);
    assert_eq!(present(&browser.http, &browser.http.token).status, 401);
    assert!(!sandbox.log().contains(&browser.key));
}

#[test]
fn a_session_ends_with_signing_out_a_new_token_or_the_daemon() {
    let sandbox = Sandbox::new();
    let (one, other) = (Browser::sign_in(&sandbox), Browser::sign_in(&sandbox));
    assert_eq!(one.send("DELETE /web/session", &[], json!({})).status, 200);
    assert_eq!([one.is_signed_in(), other.is_signed_in()], [false, true]);
    Http::on(&sandbox, &["--rotate"]);
    assert!(!other.is_signed_in());
    let last = Browser::sign_in(&sandbox);
    sandbox.ok(&["restart"]);
    Http::on(&sandbox, &[]);
    assert!(!last.is_signed_in());
}

#[test]
fn a_link_expires() {
    let sandbox = Sandbox::new();
    let ticket = ticket_in(&sandbox.ok(&["web", "--no-open"]));
    let proof = sandbox.state.join("run/tickets").read_dir().unwrap().next().unwrap().unwrap();
    fs::File::open(proof.path())
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_mins(11))
        .unwrap();
    assert_eq!(present(&Http::on(&sandbox, &[]), &ticket).status, 401);
}

#[test]
fn the_link_is_in_no_programs_arguments() {
    let sandbox = Sandbox::new();
    for opener in ["xdg-open", "open"].map(|name| sandbox.top.join(name)) {
        fs::write(&opener, "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n").unwrap();
        fs::set_permissions(opener, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let ticket = ticket_in(&run(sandbox.command(&["web"]).env("PATH", &sandbox.top)).stdout);
    let read = || fs::read_to_string(sandbox.top.join("home/opened")).ok();
    let opened = wait_for("the browser", || read().filter(|it| it.ends_with('\n')));
    assert!(
        !opened.contains(&ticket) && fs::read_to_string(opened.trim()).unwrap().contains(&ticket)
    );
}

#[test]
fn only_the_pages_own_files_are_served_and_under_a_strict_policy() {
    let sandbox = Sandbox::new();
    let http = Http::on(&sandbox, &[]);
    let page = http.send("GET /", &[("Authorization", "")], "");
    assert!(
        page.status == 200
            && page.head.contains("default-src 'none'")
            && !page.head.contains("unsafe"),
        "{page:?}"
    );
    for path in ["../Cargo.toml", "%2e%2e/Cargo.toml", "/etc/passwd"] {
        assert_eq!(http.send(&format!("GET /assets/{path}"), &[], "").status, 404, "{path}");
    }
}
