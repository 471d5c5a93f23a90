//! Communities and hubs, through the shim and the command.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::random::seeds;
use crate::support::{Mcp, Sandbox};

const TOOL: &str = "build_knowledge_graph";
const STEPS: [&str; 5] = ["open", "check", "store", "send", "close"];

/// Five functions, of which each calls all before it.
fn cluster(topic: &str) -> String {
    let function = |(at, step)| {
        let calls: String = STEPS[..at].iter().map(|it| format!("    {it}_{topic}()\n")).collect();
        format!("def {step}_{topic}():\n{calls}    pass\n")
    };
    STEPS.iter().enumerate().map(function).collect()
}

fn shop() -> Sandbox {
    let bridge = "from mail.letters import open_letter\ndef remind():\n    open_invoice()\n    check_invoice()\n    open_letter()\n";
    Sandbox::with(&[
        ("billing/invoices.py", &(cluster("invoice") + bridge)),
        ("mail/letters.py", &cluster("letter")),
        ("stock/crates.py", &cluster("pallet")),
        ("stock/empty.py", ""),
    ])
}

fn client(sandbox: &Sandbox) -> Mcp {
    Mcp::start(&mut sandbox.command(&["mcp", "--tools", "graph"]))
}

fn column(graph: &Value, key: &str) -> Vec<Value> {
    graph["communities"].as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

fn counts(graph: &Value) -> [u64; 5] {
    ["node", "edge", "community", "singleton", "omitted"]
        .map(|it| graph[format!("{it}Count")].as_u64().unwrap())
}

#[test]
fn planted_clusters_are_found_and_named() {
    let sandbox = shop();
    let mut mcp = client(&sandbox);
    let ids =
        ["mail/letters.py#send_letter", "mail/letters.py#", "mail/letters.py#letter", "nonsense"];
    let graph = mcp.succeed(TOOL, json!({"symbols": ids}));
    assert_eq!(counts(&graph), [20, 51, 4, 1, 1]);
    assert_eq!(column(&graph, "size"), [7, 6, 6]);
    let mail = json!({"id": 2, "name": "mail/letters: open_letter, check_letter, store_letter"});
    assert_eq!(
        ids.map(|id| graph["membership"][id].clone()),
        [mail.clone(), mail, Value::Null, Value::Null]
    );
    assert_eq!(graph["hubs"][0]["symbol"]["name"], "open_letter");

    let text = sandbox.ok(&["communities", "--limit", "1", "--concepts"]);
    let expected = "\n#1 billing/invoices: open_invoice, check_invoice, store_invoice (7 nodes in 1 file)\n  files: billing/invoices.py\n";
    assert!(text.contains(expected) && text.contains("words: invoice\n3 more omitted."), "{text}");
    assert_eq!(column(&mcp.succeed(TOOL, json!({"minCommunitySize": 7})), "id"), [1]);
}

#[test]
fn tests_do_not_name_the_code_that_they_test() {
    let sandbox = shop();
    let tests: String =
        (0..30).map(|n| format!("def test_{n}():\n    helper()\n    send_letter()\n")).collect();
    sandbox.write(
        "tests/test_mail.py",
        format!("from mail.letters import send_letter\ndef helper():\n    pass\n{tests}"),
    );
    let graph = client(&sandbox).succeed(TOOL, json!({"symbols": ["mail/letters.py#open_letter"]}));
    assert_mentions(
        &graph["membership"]["mail/letters.py#open_letter"]["name"],
        "mail/letters: open_letter",
    );
    assert!(!graph["hubs"].to_string().contains("helper"));
}

#[test]
fn nothing_beyond_the_scope_or_excluded_is_named_or_counted() {
    let sandbox = shop();
    let mut wide = client(&sandbox);
    assert_eq!(counts(&wide.succeed(TOOL, json!({})))[0], 20);
    let mut narrow = Mcp::start(
        sandbox.command(&["mcp", "--tools", "graph"]).current_dir(sandbox.repo.join("billing")),
    );
    for reply in [narrow.call(TOOL, json!({})), wide.call(TOOL, json!({"path": "billing"}))] {
        assert_eq!(counts(&reply["structuredContent"]), [7, 18, 1, 0, 0]);
        assert!(!reply.to_string().contains("letter"), "{reply}");
    }
    let ids = ["invoices.py#remind", "../mail/letters.py#open_letter"];
    let known = narrow.succeed(TOOL, json!({"symbols": ids}))["membership"].take();
    assert_eq!(ids.map(|id| known[id].is_null()), [false, true]);
    assert_eq!(narrow.call(TOOL, json!({"path": "../mail"}))["isError"], true);

    sandbox.ok(&["exclude", "/mail/"]);
    let reply = wide.call(TOOL, json!({}));
    assert_eq!(counts(&reply["structuredContent"]), [14, 33, 3, 1, 1]);
    assert!(!reply.to_string().contains("letter"), "{reply}");
    let id = "mail/letters.py#open_letter";
    assert!(wide.succeed(TOOL, json!({"symbols": [id]}))["membership"][id].is_null());
}

#[test]
fn the_next_call_sees_an_edit_and_the_same_sources_give_the_same_answer() {
    let sandbox = shop();
    let mut mcp = client(&sandbox);
    let before = mcp.call(TOOL, json!({}));
    sandbox.write("audit/trails.py", cluster("trail"));
    assert_mentions(&mcp.succeed(TOOL, json!({}))["communities"], "audit/trails: open_trail");
    fs::remove_file(sandbox.repo.join("audit/trails.py")).unwrap();
    sandbox.write("mail/letters.py", "");
    assert_eq!(counts(&mcp.succeed(TOOL, json!({})))[0], 15);
    sandbox.write("mail/letters.py", cluster("letter"));
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| assert_eq!(client(&sandbox).call(TOOL, json!({})), before));
        }
    });
}

#[test]
fn bad_input_and_too_large_a_scope_are_refused_with_advice() {
    let sandbox = shop();
    let mut mcp = client(&sandbox);
    let cases = [
        (json!({"minCommunitySize": 0}), "at least 1"),
        (json!({"maxCommunities": 501}), "from 1 to 500"),
        (json!({"symbols": vec!["a.py#a"; 1001]}), "at most 1000"),
        (json!({"symbols": [" "]}), "an id in symbols"),
        (json!({"extractConcepts": "yes"}), "extractConcepts"),
        (json!({"path": "mail/letters.py"}), "must be a folder"),
    ];
    for (arguments, advice) in cases {
        assert_mentions(
            &mcp.request("tools/call", json!({"name": TOOL, "arguments": arguments})),
            advice,
        );
    }
    sandbox.write("notes/readme.txt", "No code here.");
    assert_eq!(counts(&mcp.succeed(TOOL, json!({"path": "notes"}))), [0; 5]);
    (0..10_000).for_each(|n| sandbox.write(format!("many/{n}.py"), ""));
    assert_mentions(&mcp.call(TOOL, json!({})), "Pass one of its folders as `path`");
    assert_eq!(mcp.call(TOOL, json!({"path": "mail"}))["isError"], false);
}

#[test]
fn the_counts_agree_with_random_sources() {
    let sandbox = Sandbox::with(&[("m0.py", "")]);
    let mut mcp = client(&sandbox);
    for seed in seeds(0..12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let sizes: Vec<usize> = (0..6).map(|_| random.usize(..8)).collect();
        let functions: Vec<(usize, usize)> =
            (0..6).flat_map(|file| (0..sizes[file]).map(move |n| (file, n))).collect();
        let (mut ids, mut edges) = (Vec::new(), BTreeSet::new());
        for (file, size) in sizes.iter().enumerate() {
            let mut text = String::new();
            ids.push(format!("m{file}.py#"));
            for n in 0..*size {
                ids.push(format!("m{file}.py#f{file}_{n}"));
                text += &format!("def f{file}_{n}():\n    pass\n");
                for _ in 0..random.usize(..4) {
                    let (to_file, to) = functions[random.usize(..functions.len())];
                    if to_file != file {
                        text += &format!("    from m{to_file} import f{to_file}_{to}\n");
                        edges.insert(("imports", file, n, to_file, to));
                        edges.insert(("imports the file", file, n, to_file, 0));
                    }
                    text += &format!("    f{to_file}_{to}()\n");
                    edges.extend(
                        ((to_file, to) != (file, n)).then_some(("calls", file, n, to_file, to)),
                    );
                }
            }
            sandbox.write(format!("m{file}.py"), text);
        }
        let (least, most) = (random.u64(1..6), random.usize(1..8));
        let graph = mcp.succeed(
            TOOL,
            json!({"symbols": ids, "minCommunitySize": least, "maxCommunities": most}),
        );
        let mut members = BTreeMap::<u64, u64>::new();
        for id in &ids {
            *members.entry(graph["membership"][id]["id"].as_u64().unwrap()).or_default() += 1;
        }
        let sizes: Vec<u64> = members.into_values().collect();
        let listed: Vec<u64> =
            sizes.iter().copied().filter(|size| *size >= least).take(most).collect();
        let singletons = sizes.iter().filter(|size| **size == 1).count();
        let expected = [
            ids.len(),
            edges.len() + functions.len(),
            sizes.len(),
            singletons,
            sizes.len() - listed.len(),
        ];
        assert_eq!(counts(&graph), expected.map(|count| count as u64), "seed {seed}");
        assert_eq!(column(&graph, "size"), listed, "seed {seed}");
        assert!(sizes.is_sorted_by(|a, b| a >= b), "seed {seed}");
    }
}
