//! Registered repositories, their excludes, and searching across them.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::mcp::{assert_mentions, places};
use crate::support::{Mcp, Sandbox, wait_until};

fn repository(sandbox: &Sandbox, name: &str, text: &str) -> PathBuf {
    sandbox.write(format!("../{name}/.git/HEAD"), "");
    sandbox.write(format!("../{name}/a"), text);
    sandbox.top.join(name)
}

/// Writes the records that `git worktree add` would.
fn worktree(sandbox: &Sandbox, name: &str) -> PathBuf {
    let (tree, record) = (sandbox.top.join(name), sandbox.repo.join(".git/worktrees").join(name));
    sandbox.write(tree.join(".git"), format!("gitdir: {}\n", record.display()));
    sandbox.write(record.join("gitdir"), format!("{}/.git\n", tree.display()));
    sandbox.write(record.join("commondir"), "../..\n");
    tree
}

fn manager(sandbox: &Sandbox, allowed: &str) -> Mcp {
    Mcp::start(sandbox.command(&["mcp", "--tools", "all"]).env("TGREP_ALLOWED_ROOTS", allowed))
}

fn error_code(mcp: &mut Mcp, tool: &str, arguments: Value) -> Value {
    mcp.call(tool, arguments)["structuredContent"]["error"]["code"].take()
}

fn aliases(mcp: &mut Mcp) -> Vec<Value> {
    let listed = mcp.succeed("list_repositories", json!({}));
    listed["repositories"].as_array().unwrap().iter().map(|it| it["alias"].clone()).collect()
}

#[test]
fn a_registration_keeps_its_fields_and_comes_back_with_no_rebuild() {
    let sandbox = Sandbox::with(&[("sub/a", "hit\n")]);
    assert!(
        sandbox
            .ok(&["open", "--alias", "app", "--weight", "2"])
            .contains("is ready; 1 files; weight 2")
    );
    sandbox.ok(&["exclude", "/gen/", "--path", "app"]);
    let opened: Value = serde_json::from_str(&sandbox.ok(&["open", "APP", "--json"])).unwrap();
    assert_eq!(
        json!([opened["alias"], opened["weight"], opened["excludes"]]),
        json!(["app", 2.0, ["/gen/"]])
    );

    sandbox.ok(&["restart"]);
    wait_until("the root to come back", || sandbox.status()["roots"][0]["state"] == "ready");
    assert_eq!(sandbox.log().matches("built the index").count(), 1);
    assert_eq!(sandbox.mcp().places(json!({"pattern": "hit", "path": "app/sub"})), ["sub/a:1"]);
}

#[test]
fn an_exclude_holds_at_once_for_tools_is_announced_and_can_be_undone() {
    let sandbox = Sandbox::with(&[
        ("a", "hit\n"),
        ("gen/b", "hit\n"),
        ("engine/gen/c", "hit\n"),
        ("engine/d", "hit\n"),
    ])
    .indexed();
    let (mut mcp, mut scanning) = (sandbox.mcp(), sandbox.mcp_with(&[("TGREP_DIRECT", "off")]));
    sandbox.ok(&["exclude", "/gen/"]);
    for mcp in [&mut mcp, &mut scanning] {
        let result = mcp.search(json!({"pattern": "hit"}));
        assert_eq!(places(&result), ["a:1", "engine/d:1"]);
        assert_mentions(&result["warnings"], "excludes are in force: /gen/");
        assert_eq!(mcp.places(json!({"pattern": "hit", "path": "engine"})), ["engine/d:1"]);
        assert_eq!(mcp.places(json!({"pattern": "hit", "path": "gen"})), ["gen/b:1"]);
    }
    assert_eq!(sandbox.ok(&["search", "-l", "hit"]).lines().count(), 4);
    assert!(sandbox.ok(&["exclude", "--path", "engine"]).ends_with("repo: /gen/\n"));
    assert!(sandbox.run(&["exclude", "--remove", "other"]).stderr.contains("not among"));
    sandbox.ok(&["exclude", "--remove", "/gen/"]);
    assert_eq!(mcp.find("hit").len(), 4);
}

#[test]
fn bad_input_changes_nothing() {
    let sandbox = Sandbox::with(&[("a", "")]);
    let other = repository(&sandbox, "other", "");
    let mut mcp = manager(&sandbox, "*");
    mcp.succeed("open_repository", json!({"alias": "app"}));
    let before = fs::read(sandbox.state.join("registry.json")).unwrap();
    let bad = [
        json!({"alias": "a/b"}),
        json!({"alias": ""}),
        json!({"alias": "*"}),
        json!({"weight": 0}),
        json!({"engine": "scan"}),
        json!({"excludedPaths": ["*.js"]}),
        json!({"excludedPaths": ["/"]}),
        json!({"path": "a"}),
        json!({"path": other, "alias": "App"}),
    ];
    for arguments in bad {
        assert_eq!(
            error_code(&mut mcp, "open_repository", arguments.clone()),
            "VALIDATION_ERROR",
            "{arguments}"
        );
    }
    assert_eq!(error_code(&mut mcp, "open_repository", json!({"path": "/"})), "PATH_NOT_ALLOWED");
    assert_eq!(error_code(&mut mcp, "remove_repository", json!({"path": other})), "NOT_FOUND");
    assert_eq!(fs::read(sandbox.state.join("registry.json")).unwrap(), before);
}

#[test]
fn a_client_sees_and_manages_only_what_it_may_search() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let secret = repository(&sandbox, "secret", "hit\n");
    sandbox.ok(&["open", secret.to_str().unwrap()]);
    let mut mcp = manager(&sandbox, sandbox.repo.to_str().unwrap());
    mcp.succeed("open_repository", json!({}));
    assert_eq!(aliases(&mut mcp), ["repo"]);
    assert_eq!(mcp.search(json!({"pattern": "hit", "repos": ["*"]}))["returned"], 1);
    mcp.refused("NOT_FOUND", json!({"pattern": "hit", "repos": ["secret"]}));
    mcp.refused("NOT_FOUND", json!({"pattern": "hit", "path": "secret"}));
    for tool in ["open_repository", "close_repository", "remove_repository", "exclude_path"] {
        assert_eq!(error_code(&mut mcp, tool, json!({"path": secret})), "PATH_NOT_ALLOWED");
    }
    assert_eq!(aliases(&mut manager(&sandbox, "*")), ["repo", "secret"]);
}

#[test]
fn removing_with_its_data_deletes_that_index_alone() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let (gone, other) = (repository(&sandbox, "gone", ""), repository(&sandbox, "other", "hit\n"));
    for path in [&sandbox.repo, &gone, &other] {
        sandbox.ok(&["open", path.to_str().unwrap()]);
    }
    sandbox.ok(&["remove", "other", "--delete-data"]);
    let indexes =
        fs::read_dir(sandbox.state.join("index")).unwrap().map(|it| it.unwrap().file_name());
    let mut names: Vec<_> = indexes.map(|name| name.to_str().unwrap()[..4].to_owned()).collect();
    names.sort();
    assert!(names == ["gone", "repo"] && other.join("a").exists());
    fs::remove_dir_all(&gone).unwrap();
    assert!(sandbox.ok(&["roots"]).contains("its folder is gone"));
    sandbox.ok(&["remove", gone.to_str().unwrap()]);
    assert_eq!(sandbox.ok(&["roots"]).lines().count(), 1);
}

#[test]
fn a_damaged_registry_is_kept_and_reported_and_one_saved_by_hand_opens() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    let file = sandbox.state.join("registry.json");
    let sound = json!({"version": 1, "repositories": [{"alias": "app", "path": sandbox.repo}]});
    for (text, cause) in [
        ("", "line 1"),
        ("{\"version\": 1,\n\"repositories\": [{\"secret", "line 2"),
        (r#"{"version": 2}"#, "version 2"),
    ] {
        fs::write(&file, text).unwrap();
        let ran = sandbox.run(&["open"]);
        assert!(
            ran.code == 1 && ran.stderr.contains(cause) && !ran.stderr.contains("secret"),
            "{ran:?}"
        );
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
        assert_mentions(&sandbox.mcp().search(json!({"pattern": "hit"}))["warnings"], cause);
        assert_eq!(sandbox.status()["status"], "degraded");
    }
    fs::write(&file, format!("\u{FEFF}{sound:#}\n\n").replace('\n', "\r\n")).unwrap();
    assert!(sandbox.ok(&["roots"]).starts_with("app: "));
}

#[test]
fn pages_across_repositories_give_each_match_once_whatever_their_size() {
    let sandbox = Sandbox::with(&[("a", "hit\nhit\n")]);
    let texts = [
        ("empty", "none\n"),
        ("first", "hit\nhit\nhit\n"),
        ("gone", "hit\n"),
        ("last", "hit\n"),
        ("zero", ""),
    ];
    for (name, text) in texts {
        sandbox.ok(&["open", repository(&sandbox, name, text).to_str().unwrap()]);
    }
    sandbox.ok(&["open"]);
    fs::remove_dir_all(sandbox.top.join("gone")).unwrap();
    let mut mcp = manager(&sandbox, "*");
    for size in 1..8 {
        let pages = mcp.pages(json!({"pattern": "hit", "repos": ["*"], "maxResults": size}));
        let rows = pages.iter().flat_map(|page| page["matches"].as_array().unwrap());
        let rows: Vec<_> =
            rows.map(|row| format!("{}:{}", row["repo"].as_str().unwrap(), row["line"])).collect();
        assert_eq!(rows, ["first:1", "first:2", "first:3", "last:1", "repo:1", "repo:2"]);
        assert!(
            pages.len() == 6usize.div_ceil(size)
                && pages.iter().all(|page| page["totalMatches"] == 6)
        );
        assert_mentions(&pages[0]["warnings"], "gone was not searched");
    }
    assert_eq!(
        mcp.search(json!({"pattern": "hit", "repos": ["last", "repo"], "output": "count"}))["totalMatches"],
        3
    );
    mcp.refused("VALIDATION_ERROR", json!({"pattern": "(", "repos": ["*"]}));
    mcp.refused("VALIDATION_ERROR", json!({"pattern": "hit", "repos": ["*"], "path": "."}));
}

#[test]
fn a_worktree_inherits_excludes_and_its_repository_is_searched_once() {
    let sandbox = Sandbox::with(&[("a", "hit main\n")]);
    sandbox.ok(&["exclude", "/gen/"]);
    let tree = worktree(&sandbox, "side");
    sandbox.write(tree.join("a"), "hit side\n");
    sandbox.write(tree.join("gen/b"), "hit\n");
    let mut inside =
        Mcp::start(sandbox.command(&["mcp"]).current_dir(&tree).env("TGREP_ALLOWED_ROOTS", "*"));
    assert_eq!(inside.find("hit"), ["a:1"]);
    sandbox.ok(&["open", tree.to_str().unwrap()]);
    let texts = |mcp: &mut Mcp| {
        let result = mcp.search(json!({"pattern": "hit", "repos": ["*"]}));
        result["matches"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["text"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(texts(&mut inside), ["hit side"]);
    assert_eq!(texts(&mut sandbox.mcp()), ["hit main"]);
}
