//! Ranked search with a provider's embeddings.

use serde_json::{Value, json};

use crate::ranked::rows;
use crate::support::mcp::assert_mentions;
use crate::support::provider::{Provider, Response};
use crate::support::{Mcp, Sandbox, wait_for};

const ANIMALS: &str = "def stroke_kitten():\n    pass\n\n\ndef walk_puppy():\n    pass\n";

/// It knows that a kitten is a cat.
fn provider() -> Provider {
    let meaning = |text: &str| {
        let has = |words: [&str; 2]| f32::from(words.iter().any(|word| text.contains(word)));
        vec![has(["kitten", "cat"]), has(["puppy", "dog"]), 0.1]
    };
    Provider::start(move |request| Response::embeddings(request, meaning))
}

fn sample(provider: &Provider) -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("animals.py", ANIMALS),
        ("tools.py", "def sharpen_axe():\n    pass\n"),
        ("private/plan.py", "def take_over():\n    pass\n"),
        ("secrets.yaml", "password: hunter2\n"),
    ]);
    sandbox.configure(provider.settings("embedding"));
    sandbox.ok(&["exclude", "/private/"]);
    sandbox
}

fn embedded(mcp: &mut Mcp, query: &str) -> Value {
    wait_for("the embeddings", || {
        let reply = mcp.succeed("search_code", json!({"query": query}));
        Some(reply).filter(|it| it["results"][0]["source"] == "hybrid" && it["embedding"].is_null())
    })
}

/// The names of the functions that were sent, in order.
fn sent(provider: &Provider) -> Vec<String> {
    let requests = provider.requests();
    let texts = requests.iter().flat_map(|request| request.inputs()).filter(|it| it.contains('\n'));
    let mut names: Vec<_> =
        texts.map(|it| it.split([' ', '\n']).nth(1).unwrap().to_owned()).collect();
    names.sort();
    names
}

#[test]
fn meaning_is_found_and_only_new_chunks_that_may_be_searched_are_sent() {
    let provider = provider();
    let sandbox = sample(&provider);
    let mut mcp = sandbox.mcp();
    assert_eq!(rows(&embedded(&mut mcp, "cat"))[0], "animals.py stroke_kitten");
    assert_eq!(sent(&provider), ["sharpen_axe", "stroke_kitten", "walk_puppy"]);

    sandbox.write("animals.py", ANIMALS.replace("walk_puppy", "feed_puppy"));
    assert_eq!(rows(&embedded(&mut mcp, "dog"))[0], "animals.py feed_puppy");
    sandbox.ok(&["restart"]);
    embedded(&mut mcp, "cat");
    let once = ["feed_puppy", "sharpen_axe", "stroke_kitten", "walk_puppy"];
    assert_eq!(sent(&provider), once);

    sandbox.git(&["init", "--quiet"]);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "--quiet", "--message", "all"]);
    sandbox.git(&["worktree", "add", "--quiet", "../linked"]);
    embedded(
        &mut Mcp::start(sandbox.command(&["mcp"]).current_dir(sandbox.top.join("linked"))),
        "cat",
    );
    assert_eq!(sent(&provider), once);

    sandbox.configure(provider.settings("embedding").replace("test-model", "another"));
    embedded(&mut mcp, "cat");
    assert_eq!(sent(&provider).len(), once.len() + 3);
}

#[test]
fn a_failing_provider_leaves_the_keyword_ranking_and_says_how_it_failed() {
    let failures = [
        (Response::error(503, "overloaded", ""), "down"),
        (
            Response::error(429, "rate_limit_exceeded", "").header("Retry-After", "600"),
            "rate-limiting",
        ),
        (Response::json(200, json!({"data": [{"index": 9, "embedding": [1.0]}]})), "wrong shape"),
        (Response::raw(200, "application/json", "{").stalling(), "embedded so far"),
    ];
    for (response, said) in failures {
        let provider = Provider::start(move |_| response.clone());
        let sandbox = sample(&provider);
        let mut mcp = sandbox.mcp();
        let reply = wait_for(said, || {
            let reply = mcp.succeed("search_code", json!({"query": "sharpen"}));
            assert_eq!(rows(&reply), ["tools.py sharpen_axe"]);
            Some(reply).filter(|it| it["warnings"].to_string().contains(said))
        });
        assert_eq!(reply["results"][0]["source"], "keyword");
    }
}

#[test]
fn a_query_that_cannot_be_embedded_is_ranked_by_keywords() {
    let provider = provider();
    let sandbox = sample(&provider);
    let mut mcp = sandbox.mcp();
    embedded(&mut mcp, "cat");
    provider.queue([Response::json(200, json!({"data": [{"index": 0, "embedding": [1.0]}]}))]);
    let reply = mcp.succeed("search_code", json!({"query": "sharpen"}));
    assert_eq!(rows(&reply), ["tools.py sharpen_axe"]);
    assert_mentions(&reply["warnings"], "wrong shape");
}
