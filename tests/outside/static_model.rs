//! Ranked search with a real model2vec model, which `.ci/models` distils from MiniLM.

use serde_json::json;

use crate::support::{Sandbox, ci_tools, wait_for};

#[test]
fn a_static_model_finds_code_that_shares_no_word_with_the_query() {
    let sandbox = Sandbox::with(&[
        ("a.py", "def pay_invoice(price, currency):\n    return price\n"),
        ("b.py", "def forecast(rain, storm, cloud):\n    return rain\n"),
        ("c.py", "def play_song(guitar, melody):\n    return melody\n"),
    ]);
    let mut mcp = sandbox.mcp();
    assert_eq!(mcp.succeed("search_code", json!({"query": "weather"}))["totalAvailable"], 0);
    sandbox.ok(&[
        "config",
        "set",
        "embedding_model",
        ci_tools().join("models/static").to_str().unwrap(),
    ]);
    for (query, symbol) in
        [("weather", "forecast"), ("money", "pay_invoice"), ("music", "play_song")]
    {
        let reply = wait_for("the embeddings", || {
            Some(mcp.succeed("search_code", json!({"query": query})))
                .filter(|it| it["embedding"].is_null())
        });
        assert_eq!(reply["results"][0]["symbol"], symbol, "{reply}");
    }
}
