//! `tgrepd trust`. What it lets start is tested in `outside/faulty_servers.rs`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Mcp, Sandbox};

fn saved(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&fs::read(sandbox.state.join("trust.json")).unwrap()).unwrap()
}

#[test]
fn any_folder_in_a_repository_trusts_or_revokes_the_whole_of_it() {
    let sandbox = Sandbox::with(&[("src/a.py", ""), ("../other/.git/HEAD", "")]);
    let (repo, other) = (sandbox.repo.to_str().unwrap(), sandbox.top.join("other"));
    symlink(repo, sandbox.top.join("link")).unwrap();
    assert!(!sandbox.ok(&["trust", "--list"]).contains(repo));
    for path in [".", "src", repo, "../link/src"] {
        sandbox.ok(&["trust", path]);
        assert_eq!(saved(&sandbox), json!({"version": 1, "trusted": [repo]}), "{path}");
    }
    sandbox.ok(&["trust", "../other"]);
    let listed = sandbox.ok(&["trust", "--list"]);
    assert!(listed.contains(repo) && listed.contains(other.to_str().unwrap()), "{listed}");
    sandbox.ok(&["trust", "--revoke", "src"]);
    assert_eq!(saved(&sandbox)["trusted"], json!([other]));
}

#[test]
fn a_missing_path_cannot_be_trusted_but_can_be_revoked() {
    let sandbox = Sandbox::with(&[("../other/.git/HEAD", "")]);
    let ran = sandbox.run(&["trust", "nowhere"]);
    assert!(ran.code != 0 && ran.stderr.contains("nowhere"), "{ran:?}");

    let other = sandbox.top.join("other");
    sandbox.ok(&["trust", "../other"]);
    fs::remove_dir_all(&other).unwrap();
    sandbox.ok(&["trust", "--revoke", other.to_str().unwrap()]);
    assert_eq!(saved(&sandbox)["trusted"], json!([]));
}

#[test]
fn commands_at_the_same_time_lose_no_entry() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let (sandbox, path) = (&sandbox, format!("../{number}"));
            sandbox.write(format!("{path}/.git/HEAD"), "");
            scope.spawn(move || sandbox.ok(&["trust", &path]));
        }
    });
    assert_eq!(saved(&sandbox)["trusted"].as_array().unwrap().len(), 8);
}

#[test]
fn a_damaged_file_is_reported_and_left_as_it_is() {
    let sandbox = Sandbox::new();
    let file = sandbox.state.join("trust.json");
    for damaged in ["{", r#"{"version":1,"trusted":7}"#, r#"{"version":99,"trusted":[]}"#] {
        fs::write(&file, damaged).unwrap();
        for arguments in [&["trust", "."][..], &["trust", "--revoke", "."], &["trust", "--list"]] {
            let ran = sandbox.run(arguments);
            assert!(ran.code != 0 && ran.stderr.contains("trust.json"), "{damaged}: {ran:?}");
        }
        assert!(sandbox.run(&["doctor"]).stdout.contains("trust.json"), "{damaged}");
        assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
    }
}

#[test]
fn no_tool_grants_trust() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&mut sandbox.command(&["mcp", "--tools", "all"]));
    let listed = mcp.request("tools/list", json!({}));
    for tool in listed["result"]["tools"].as_array().unwrap() {
        let parameters = tool["inputSchema"]["properties"].as_object();
        let mut names = parameters.into_iter().flatten().map(|(name, _)| name.as_str());
        assert!(!names.any(|name| name.contains("trust")), "{tool}");
        assert!(!tool["name"].as_str().unwrap().contains("trust"), "{tool}");
    }
    mcp.succeed("open_repository", json!({"path": sandbox.repo}));
    assert!(!sandbox.state.join("trust.json").exists());
}
