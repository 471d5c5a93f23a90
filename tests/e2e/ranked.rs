//! `search_code`, `graph_search` and `tgrepd find`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox, wait_for};

const ROUTER: &str = "\
class Router:
    # Adds a handler to the table.
    def registerRoute(self, path, handler):
        check_path(path)

    def dispatch(self, request):
        return None


def check_path(path):
    return path
";

fn sample() -> Sandbox {
    Sandbox::with(&[
        ("app/router.py", ROUTER),
        ("app/cfg.py", "def load_cfg(file):\n    return open(file).read()\n"),
        (
            "app/main.py",
            "from app.router import Router\n\n\ndef start():\n    Router().registerRoute('/', None)\n",
        ),
        (
            "tests/test_router.py",
            "def test_register_route():\n    # register a route, and routes\n    pass\n",
        ),
        (
            "Cart.kt",
            "import x\n\nprivate fun emptyBasket() {\n    clear()\n}\n\nfun pay() {\n    bill()\n}\n",
        ),
        ("README.md", "# App\n\n## Deploying\n\nCopy it to the lighthouse.\n"),
        (".env", "LIGHTHOUSE_KEY=1\n"),
    ])
}

/// Each result as `path symbol`.
pub fn rows(reply: &Value) -> Vec<String> {
    let row = |it: &Value| {
        format!("{} {}", it["path"].as_str().unwrap(), it["symbol"].as_str().unwrap_or("-"))
    };
    reply["results"].as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn find(mcp: &mut Mcp, query: &str) -> Vec<String> {
    rows(&mcp.succeed("search_code", json!({"query": query})))
}

#[test]
fn a_test_beside_the_code_comes_after_it_unless_tests_are_asked_for() {
    let source = "/// Drops what has expired.\npub fn sweep(cache: &mut Cache) {\n    cache.clear()\n}\n
        mod tests {\n    fn expired_entries_are_dropped() {\n        drop(expired(entries))\n    }\n}\n";
    let sandbox = Sandbox::with(&[("cache.rs", source)]);
    let mut mcp = sandbox.mcp();
    let [code, test] = ["cache.rs sweep", "cache.rs tests.expired_entries_are_dropped"];
    assert_eq!(find(&mut mcp, "where are expired entries dropped"), [code, test]);
    assert_eq!(find(&mut mcp, "tests for dropping expired entries")[0], test);
}

#[test]
fn words_find_the_chunk_that_does_it() {
    let sandbox = sample();
    let mut mcp = sandbox.mcp();
    let reply = mcp.succeed("search_code", json!({"query": "how are routes registered?"}));
    let best = &reply["results"][0];
    assert_eq!(rows(&reply)[0], "app/router.py Router.registerRoute");
    assert_eq!(
        [&best["startLine"], &best["endLine"], &best["kind"]],
        [&json!(2), &json!(4), &json!("method")]
    );
    assert_eq!(best["body"], ROUTER.lines().skip(1).take(3).collect::<Vec<_>>().join("\n"));
    assert_eq!(find(&mut mcp, "Router")[0], "app/router.py Router");
    assert_eq!(find(&mut mcp, "loading the configuration")[0], "app/cfg.py load_cfg");
    assert_eq!(
        find(&mut mcp, "tests for registering routes")[0],
        "tests/test_router.py test_register_route"
    );
    assert_eq!(find(&mut mcp, "empty the basket"), ["Cart.kt emptyBasket"]);
    assert_eq!(find(&mut mcp, "lighthouse"), ["README.md Deploying"]);
    assert!(find(&mut mcp, "zeppelin ???").is_empty());
    for tool in ["search_code", "search_symbols"] {
        let reply = mcp.succeed(tool, json!({"query": "key", "path": ".env"}));
        assert_mentions(&reply["warnings"], "use tgrep_search");
    }
    let printed = sandbox.ok(&["find", "dispatch", "-k", "1"]);
    assert!(
        printed.contains("app/router.py:6-7 method Router.dispatch")
            && printed.contains("\n7:        return None"),
        "{printed}"
    );
}

#[test]
fn files_as_people_save_them_give_the_same_results() {
    let utf16: Vec<u8> =
        format!("\u{FEFF}{ROUTER}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let mut best = |content: &[u8]| {
        sandbox.write("router.py", content);
        let mut best =
            mcp.succeed("search_code", json!({"query": "dispatch"}))["results"][0].take();
        ["symbol", "startLine", "endLine", "body"].map(|key| best[key].take())
    };
    let clean = best(ROUTER.as_bytes());
    assert_eq!(best(format!("\u{FEFF}{}", ROUTER.replace('\n', "\r\n")).as_bytes()), clean);
    assert_eq!(best(&utf16), clean);
}

#[test]
fn each_search_sees_the_writes_before_it() {
    let sandbox = Sandbox::new();
    let (mut mcp, mut random, mut words) = (sandbox.mcp(), fastrand::Rng::with_seed(7), [None; 6]);
    let vocabulary = ["walrus", "heron", "lemur", "otter"];
    for _ in 0..60 {
        let file = random.usize(..words.len());
        words[file] = vocabulary.get(random.usize(..=vocabulary.len())).copied();
        match words[file] {
            Some(word) => {
                sandbox.write(format!("f{file}.py"), format!("def feed_{word}():\n    pass\n"))
            }
            None => _ = fs::remove_file(sandbox.repo.join(format!("f{file}.py"))),
        }
        let sought = vocabulary[random.usize(..vocabulary.len())];
        let holders = words.iter().enumerate().filter(|(_, word)| **word == Some(sought));
        let expected: Vec<_> =
            holders.map(|(file, _)| format!("f{file}.py feed_{sought}")).collect();
        assert_eq!(find(&mut mcp, sought), expected);
    }
}

#[test]
fn pages_repeat_and_skip_nothing_across_an_edit_and_a_restart() {
    let sandbox = Sandbox::new();
    (0..25).for_each(|n| {
        sandbox.write(format!("f{n}.py"), format!("def f():\n{}", "    walrus()\n".repeat(n + 1)))
    });
    let (mut mcp, mut arguments, mut seen) =
        (sandbox.mcp(), json!({"query": "walrus"}), Vec::new());
    assert_eq!(
        rows(&mcp.succeed("search_code", json!({"query": "walrus", "cursor": 3})))[0],
        find(&mut mcp, "walrus")[3]
    );
    loop {
        let page = mcp.succeed("search_code", arguments.clone());
        assert_eq!(page["totalAvailable"], 25);
        seen.extend(rows(&page));
        arguments["cursor"] = page["nextCursor"].clone();
        if seen.len() == 10 {
            sandbox.write("f0.py", format!("\n\ndef f():\n{}", "    walrus()\n".repeat(40)));
            sandbox.ok(&["restart"]);
            let other =
                mcp.call("search_code", json!({"query": "heron", "cursor": page["nextCursor"]}));
            assert_mentions(&other, "belongs to another search");
        } else if page["nextCursor"].is_null() {
            break;
        }
    }
    assert_eq!((seen.len(), BTreeSet::from_iter(&seen).len()), (25, 25));
}

#[test]
fn what_a_client_may_not_see_changes_no_result_or_score() {
    let (whole, part) = (sample(), Sandbox::new());
    for file in ["router.py", "cfg.py"] {
        part.write(format!("app/{file}"), fs::read(whole.repo.join("app").join(file)).unwrap());
    }
    whole.ok(&["exclude", "main.py"]);
    let results = |sandbox: &Sandbox, tool: &str| {
        let mut shim = sandbox.command(&["mcp", "--tools", "all", "--root", "app"]);
        Mcp::start(&mut shim).succeed(tool, json!({"query": "register a route"}))["results"].take()
    };
    for tool in ["search_code", "graph_search"] {
        assert_eq!(results(&whole, tool), results(&part, tool));
        assert_eq!(results(&whole, tool)[0]["path"], "router.py");
    }
    let one_file = whole
        .mcp()
        .succeed("search_code", json!({"query": "route", "path": "tests/test_router.py"}));
    assert_eq!(rows(&one_file), ["tests/test_router.py test_register_route"]);
    let folder = whole.mcp().call("search_code", json!({"query": "route", "path": "tests"}));
    let heading = folder["content"][0]["text"].as_str().unwrap().lines().next().unwrap();
    assert!(heading.ends_with(whole.repo.join("tests").to_str().unwrap()), "{heading}");
}

#[test]
fn a_client_with_one_file_learns_nothing_of_its_neighbours() {
    let sandbox = sample();
    let mut shim = sandbox.command(&["mcp", "--tools", "all"]);
    let mut mcp = Mcp::start(shim.env("TGREP_ALLOWED_ROOTS", sandbox.repo.join("app/main.py")));
    for (tool, query) in
        [("graph_search", Some("start")), ("search_symbols", Some("r")), ("repo_overview", None)]
    {
        let reply = mcp.succeed(tool, json!({"query": query, "path": "app/main.py"})).to_string();
        assert!(reply.contains("main.py") && !reply.contains("router.py"), "{tool}: {reply}");
    }
}

#[test]
fn repositories_are_merged_by_weight_and_one_that_fails_is_named() {
    let sandbox = Sandbox::new();
    for (alias, weight) in [("light", "1"), ("heavy", "2"), ("gone", "1")] {
        sandbox.write(format!("../{alias}/router.py"), ROUTER);
        sandbox.ok(&["open", &format!("../{alias}"), "--weight", weight]);
    }
    fs::remove_dir_all(sandbox.top.join("gone")).unwrap();
    let page = |more: &[&str]| -> Value {
        serde_json::from_str(
            &sandbox
                .ok(&[&["find", "dispatch", "--repos", "*", "-k", "1", "--json"], more].concat()),
        )
        .unwrap()
    };
    let first = page(&[]);
    let second = page(&["--cursor", first["nextCursor"].as_str().unwrap()]);
    assert_eq!([&first["results"][0]["repo"], &second["results"][0]["repo"]], ["heavy", "light"]);
    assert_mentions(&first["warnings"], "gone: not searched");
}

#[test]
fn graph_search_adds_neighbours_that_share_no_word() {
    let printed = sample().ok(&["find", "--graph", "adds a handler to the table", "-k", "6"]);
    for tie in [
        "check_path",
        "called by Router.registerRoute",
        "function start",
        "calls Router.registerRoute",
    ] {
        assert!(printed.contains(tie), "{printed}");
    }
}

#[test]
fn a_large_index_is_saved_and_made_anew_when_damaged() {
    let sandbox = sample();
    (0..3000).for_each(|n| sandbox.write(format!("notes/{n}.txt"), "filler"));
    let mut mcp = sandbox.mcp();
    let mut complete = || {
        let mut ask = || Some(mcp.succeed("search_code", json!({"query": "dispatch"})));
        rows(&wait_for("the index", || ask().filter(|reply| reply["building"].is_null())))
    };
    assert_eq!(complete(), ["app/router.py Router.dispatch"]);
    sandbox.ok(&["stop"]);
    fs::rename(sandbox.repo.join("app/router.py"), sandbox.repo.join("app/moved.py")).unwrap();
    assert_eq!(complete(), ["app/moved.py Router.dispatch"]);
    sandbox.ok(&["stop"]);
    let folder = sandbox.index_file().with_file_name("symbols.ranking");
    for file in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|it| it == "idx" || it == "store") {
            let mut bytes = fs::read(&file).unwrap();
            bytes[20] ^= 0xFF;
            fs::write(file, bytes).unwrap();
        }
    }
    assert_eq!(complete(), ["app/moved.py Router.dispatch"]);
    sandbox.ok(&["remove", ".", "--delete-data"]);
    assert!(!folder.parent().unwrap().exists());
}

#[test]
fn bad_input_is_named() {
    let sandbox = sample();
    let mut mcp = sandbox.mcp();
    for (arguments, cause) in [
        (json!({"query": " "}), "query"),
        (json!({"query": "a", "k": 0}), "k must be"),
        (json!({"query": "a", "cursor": -1}), "cursor"),
        (json!({"query": "a", "intentHint": "guess"}), "symbol_lookup"),
        (json!({"query": "a", "path": "/"}), "PATH_NOT_ALLOWED"),
    ] {
        let reply = mcp.call("search_code", arguments);
        assert_eq!(reply["isError"], true);
        assert_mentions(&reply, cause);
    }
}
