//! `get_source`.

use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::{Mcp, Sandbox};

fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line {number}\n")).collect()
}

fn range(mcp: &mut Mcp, arguments: Value) -> Value {
    let source = mcp.succeed("get_source", arguments);
    json!([source["startLine"], source["endLine"], source["totalLines"], source["truncated"]])
}

#[test]
fn seeded_ranges_give_exactly_those_lines_however_the_file_is_saved() {
    let (sandbox, text, mut random) =
        (Sandbox::new(), numbered(70_000), fastrand::Rng::with_seed(1));
    sandbox.write("plain", &text);
    sandbox.write("windows", format!("\u{FEFF}{}", text.trim_end().replace('\n', "\r\n")));
    sandbox.write(
        "wide",
        format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let (mut mcp, lines) = (sandbox.mcp(), text.lines().collect::<Vec<_>>());
    for start in
        [1, 69_999].into_iter().chain((0..30).map(|_| random.usize(1..70_000)).collect::<Vec<_>>())
    {
        let end = start + random.usize(..400);
        for file in ["plain", "windows", "wide"] {
            let source = mcp.succeed(
                "get_source",
                json!({"filePath": file, "startLine": start, "endLine": end}),
            );
            assert_eq!(source["content"], lines[start - 1..end.min(70_000)].join("\n"), "{file}");
            assert!(source["totalLines"] == 70_000 && source["truncated"] == false);
        }
    }
}

#[test]
fn a_bad_range_is_an_error_unless_it_is_clamped() {
    let sandbox = Sandbox::with(&[("sub/a", &numbered(1000)), ("empty", "")]);
    let mut mcp = sandbox.mcp();
    assert_eq!(
        range(&mut mcp, json!({"filePath": "a", "path": "sub"})),
        json!([1, 61, 1000, false])
    );
    assert_eq!(
        range(&mut mcp, json!({"filePath": "sub/a", "endLine": i64::MAX})),
        json!([1, 400, 1000, true])
    );
    assert_eq!(range(&mut mcp, json!({"filePath": "empty"})), json!([1, 0, 0, false]));
    for (start, end, clamped) in [(0, 2, [1, 2]), (9, 3, [9, 9]), (2000, 2001, [1000, 1000])] {
        let mut arguments = json!({"filePath": "sub/a", "startLine": start, "endLine": end});
        assert_mentions(&mcp.call("get_source", arguments.clone()), "set clamp to true");
        arguments["clamp"] = true.into();
        assert_eq!(range(&mut mcp, arguments), json!([clamped[0], clamped[1], 1000, false]));
    }
}

#[test]
fn it_keeps_to_the_allowed_roots_and_the_byte_limit() {
    let sandbox = Sandbox::with(&[
        ("../secret", "secret\n"),
        ("binary", "a\0b"),
        ("long", &"é".repeat(9000)),
        ("many", &numbered(400)),
    ]);
    std::os::unix::fs::symlink("../secret", sandbox.repo.join("link")).unwrap();
    let mut mcp = sandbox.mcp_with(&[("TGREP_MAX_OUTPUT_BYTES", "2000")]);
    for (file, cause) in [
        ("../secret", "PATH_NOT_ALLOWED"),
        ("link", "PATH_NOT_ALLOWED"),
        ("binary", "binary file"),
        (".", "is a folder"),
        ("none", "NOT_FOUND"),
    ] {
        assert_mentions(&mcp.call("get_source", json!({"filePath": file})), cause);
    }
    for (file, notice) in [("long", "line 1 is cut"), ("many", "Repeat the call with startLine")] {
        let reply = mcp.call("get_source", json!({"filePath": file, "endLine": 400}));
        let text = reply["content"][0]["text"].as_str().unwrap();
        assert!(
            text.len() < 2200
                && text.contains(notice)
                && reply["structuredContent"]["truncated"] == true
        );
    }
}

#[test]
fn a_missing_file_gets_its_namesakes_within_the_allowed_roots() {
    let files = ["src/_client.py", "src/client.pyi", "lib/client.py", "../other/client.py"];
    let sandbox = Sandbox::with(&files.map(|path| (path, "x\n")));
    let mut mcp = sandbox.mcp();
    for (tool, arguments, ending) in [
        ("get_source", json!({"path": "client.py"}), "; try lib/client.py, or src/_client.py"),
        ("file_outline", json!({"path": "src", "filePath": "client.py"}), "; try src/_client.py"),
        ("get_source", json!({"filePath": "server.py"}), "repo"),
    ] {
        let error = &mcp.call(tool, arguments)["structuredContent"]["error"];
        assert!(error["message"].as_str().unwrap().ends_with(ending), "{error}");
    }
}
