//! `tgrep_search`: its parameters, its reply, and the files that people really have.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::mcp::{assert_mentions, places};

#[test]
fn the_reply_has_compact_text_and_the_documented_structure() {
    let sandbox =
        Sandbox::with(&[("src/a.rs", "one\nlet needle = 1;\n"), ("b.rs", "needle\n")]).indexed();
    let result = sandbox.mcp().call("tgrep_search", json!({"pattern": "needle", "path": "src"}));
    let expected = json!({
        "root": sandbox.repo, "target": sandbox.repo.join("src"), "engine": "index",
        "matches": [{"path": "src/a.rs", "line": 2, "column": 5, "text": "let needle = 1;"}],
        "returned": 1, "totalMatches": 1, "totalIsExact": true,
        "truncated": false, "nextCursor": null, "warnings": [],
    });
    assert_eq!(result["structuredContent"], expected);
    let text = format!("1 match in {}\nsrc/a.rs\n2:let needle = 1;", sandbox.repo.display());
    assert_eq!(result["content"], json!([{"type": "text", "text": text}]));
}

#[test]
fn each_parameter_does_what_it_says() {
    let sandbox = Sandbox::with(&[
        (".gitignore", "dist/\n"),
        (".github/ci.yml", "needle\n"),
        (".git/notes", "needle\n"),
        ("dist/a.js", "needle\n"),
        ("src/a.js", "Needle\nneedles\nneedle(\nx)\n"),
        ("src/b.py", "needle --force\n"),
    ]);
    let sandbox = sandbox.indexed();
    let mut mcp = sandbox.mcp();
    let cases = [
        (json!({}), ".github/ci.yml:1 src/a.js:2 src/a.js:3 src/b.py:1"),
        (json!({"includeHidden": false, "maxPerFile": 1}), "src/a.js:2 src/b.py:1"),
        (json!({"includeGitIgnored": true, "glob": "*.js"}), "dist/a.js:1 src/a.js:2 src/a.js:3"),
        (json!({"glob": "*.js", "ignoreCase": true, "wholeWord": true}), "src/a.js:1 src/a.js:3"),
        (json!({"glob": "!src"}), ".github/ci.yml:1"),
        (json!({"path": "src/a.js", "maxPerFile": 1, "context": 2}), "src/a.js:2"),
        (json!({"type": "py"}), "src/b.py:1"),
        (json!({"path": "dist"}), "dist/a.js:1"),
        (json!({"path": "src/b.py"}), "src/b.py:1"),
        (json!({"pattern": "needle(", "literal": true}), "src/a.js:3"),
        (json!({"pattern": r"\(\s+x", "multiline": true}), "src/a.js:3 src/a.js:4"),
        (json!({"pattern": "--force"}), "src/b.py:1"),
        (json!({"pattern": "absent"}), ""),
    ];
    for (mut arguments, expected) in cases {
        arguments.as_object_mut().unwrap().entry("pattern").or_insert("needle".into());
        assert_eq!(mcp.places(arguments.clone()).join(" "), expected, "{arguments}");
    }
    let files = mcp.search(json!({"pattern": "needle", "path": "src", "output": "files"}));
    assert_eq!(files["files"], json!([{"path": "src/a.js"}, {"path": "src/b.py"}]));
    let counts =
        mcp.search(json!({"pattern": "needle", "path": "src", "output": "count", "maxResults": 1}));
    assert_eq!(
        (&counts["files"], &counts["totalMatches"]),
        (&json!([{"path": "src/a.js", "count": 2}]), &json!(3))
    );
    let around = &mcp.search(json!({"pattern": "needles", "context": 1}))["matches"][0];
    assert_eq!(around["before"], json!([{"line": 1, "text": "Needle"}]));
    assert_eq!(around["after"], json!([{"line": 3, "text": "needle("}]));
}

#[test]
fn no_text_file_is_left_out_for_its_encoding_size_or_name() {
    let sandbox = Sandbox::new();
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        "\u{FEFF}alpha\r\n".encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    sandbox.write("bom", "\u{FEFF}alpha\n");
    sandbox.write("crlf", "alpha\r\n");
    sandbox.write("huge.svg", "filler text\n".repeat(1_000_000) + "alpha");
    sandbox.write("latin1", b"caf\xE9\nalpha\n");
    sandbox.write(OsStr::from_bytes(b"name\xFF\\"), "alpha\n");
    sandbox.write("utf16be", utf16(u16::to_be_bytes));
    sandbox.write("utf16le", utf16(u16::to_le_bytes));
    sandbox.write("z.bin", "\0alpha\nalpha\n");
    let sandbox = sandbox.indexed();
    let result = sandbox.mcp().search(json!({"pattern": "^alpha$"}));
    let expected = [
        "bom:1",
        "crlf:1",
        "huge.svg:1000001",
        "latin1:2",
        "name\u{FFFD}\\:1",
        "utf16be:1",
        "utf16le:1",
    ];
    assert_eq!(
        (places(&result), &result["engine"]),
        (expected.map(String::from).into(), &json!("index"))
    );
}

#[test]
fn case_is_ignored_outside_ascii_too() {
    let sandbox =
        Sandbox::with(&[("a", "ÉCOLE\n"), ("b", "ПРИВЕТ\n"), ("c", "\u{212A}elvin\n")]).indexed();
    let mut mcp = sandbox.mcp();
    for (word, place) in [("école", "a:1"), ("привет", "b:1"), ("kelvin", "c:1")] {
        assert_eq!(mcp.places(json!({"pattern": word, "ignoreCase": true})), [place]);
        assert_eq!(mcp.find(&format!("(?i){word}")), [place]);
        assert_eq!(mcp.find(word), [""; 0]);
    }
}

#[test]
fn a_huge_line_is_cut_to_a_window_around_the_match() {
    let half = "é".repeat(500_000);
    let sandbox = Sandbox::with(&[("min.js", &format!("start{half}needle{half}end\n"))]).indexed();
    let mut mcp = sandbox.mcp();
    let found = &mcp.search(json!({"pattern": "needle"}))["matches"][0];
    let text = found["text"].as_str().unwrap();
    assert!(text.starts_with("…é") && text.contains("needle") && text.ends_with("é…"), "{text}");
    assert_eq!((text.chars().count(), &found["column"]), (512, &json!(1_000_006)));
    assert_eq!(mcp.find("start.*needle.*end"), ["min.js:1"]);
}

#[test]
fn paging_gives_each_match_once_and_says_where_it_ends() {
    let sandbox =
        Sandbox::with(&[("a", &"hit\n".repeat(130)), ("b", &"hit\n".repeat(120))]).indexed();
    let mut mcp = sandbox.mcp();
    let pages = mcp.pages(json!({"pattern": "hit", "maxResults": 100}));
    let summary = |page: &Value| json!([page["returned"], page["truncated"], page["totalMatches"]]);
    assert_eq!(
        json!(pages.iter().map(summary).collect::<Vec<_>>()),
        json!([[100, true, 250], [100, true, 250], [50, false, 250]])
    );
    let expected =
        (1..=130).map(|line| format!("a:{line}")).chain((1..=120).map(|line| format!("b:{line}")));
    assert!(pages.iter().flat_map(places).eq(expected));
    assert_mentions(&pages[0]["warnings"], "maxResults");

    let first = mcp.call("tgrep_search", json!({"pattern": "hit", "maxResults": 100}));
    assert_mentions(&first["content"], pages[0]["nextCursor"].as_str().unwrap());
    sandbox.write("b", "");
    let beyond =
        mcp.call("tgrep_search", json!({"pattern": "hit", "cursor": pages[1]["nextCursor"]}));
    assert_mentions(&beyond["content"], "past the last one");
}

#[test]
fn on_a_large_root_a_full_page_ends_the_search_but_a_count_is_exact() {
    let sandbox = Sandbox::new();
    (0..100).for_each(|number| {
        sandbox.write(number.to_string(), "a hit on each line\n".repeat(10_000))
    });
    let sandbox = sandbox.indexed();
    let mut mcp = sandbox.mcp();
    let page = mcp.search(json!({"pattern": "hit"}));
    assert_eq!(
        json!([page["returned"], page["totalIsExact"], page["totalMatches"]]),
        json!([200, false, 201])
    );
    let count = mcp.search(json!({"pattern": "hit", "output": "count", "maxResults": 5}));
    assert_eq!(json!([count["totalIsExact"], count["totalMatches"]]), json!([true, 1_000_000]));
}

#[test]
fn a_page_ends_at_the_byte_limit() {
    let sandbox = Sandbox::with(&[("a", &format!("{}\n", "x".repeat(90)).repeat(50))]);
    let page =
        sandbox.mcp_with(&[("TGREP_MAX_OUTPUT_BYTES", "1000")]).search(json!({"pattern": "x"}));
    assert_eq!(
        json!([page["returned"], page["truncated"], page["totalMatches"]]),
        json!([10, true, 50])
    );
    assert_mentions(&page["warnings"], "TGREP_MAX_OUTPUT_BYTES");
}

#[test]
fn a_file_that_turns_binary_is_named_in_the_warnings() {
    let sandbox =
        Sandbox::with(&[("late", &format!("needle\n{}\0needle\n", "text\n".repeat(50_000)))])
            .indexed();
    let result = sandbox.mcp().search(json!({"pattern": "needle"}));
    assert_eq!(places(&result), ["late:1"]);
    assert_mentions(&result["warnings"], "late is binary");
}

#[test]
fn bad_input_gets_its_code_and_cause_and_the_connection_lives_on() {
    let sandbox = Sandbox::with(&[("a", "hit\nhit\n")]);
    let mut mcp = sandbox.mcp();
    let cursor = mcp.search(json!({"pattern": "hit", "maxResults": 1}))["nextCursor"].take();
    let invalid = [
        (json!({}), "missing field `pattern`"),
        (json!({"pattern": ""}), "pattern must be from 1 to 2048"),
        (json!({"pattern": "x".repeat(2049)}), "not 2049"),
        (json!({"pattern": "("}), "regex parse error: unclosed group. Escape"),
        (json!({"pattern": "a", "context": "2"}), "expected a whole number"),
        (json!({"pattern": "a\nb"}), "set multiline"),
        (json!({"pattern": r"\w{1000}{1000}"}), "size limit"),
        (json!({"pattern": "a", "maxResults": 5001}), "maxResults must be from 1 to 5000"),
        (json!({"pattern": "a", "maxPerFile": 0}), "maxPerFile"),
        (json!({"pattern": "a", "ignoreCase": "yes"}), "ignoreCase: invalid type"),
        (
            json!({"pattern": "a", "regex": true}),
            "tgrep_search: unknown field `regex`, expected one of pattern, path",
        ),
        (json!({"pattern": "a", "glob": "{a"}), "unclosed alternate group"),
        (json!({"pattern": "a", "type": "klingon"}), "unrecognized file type"),
        (json!({"pattern": "a", "path": "a\0"}), "NUL"),
        (json!({"pattern": "hit", "cursor": "nonsense"}), "leave it out"),
        (json!({"pattern": "other", "cursor": cursor}), "another search"),
    ];
    for (arguments, cause) in invalid {
        assert_mentions(&mcp.refused("VALIDATION_ERROR", arguments)["message"], cause);
    }
    assert_mentions(
        &mcp.refused("NOT_FOUND", json!({"pattern": "a", "path": "missing"})),
        &format!("there is no missing in {}", sandbox.repo.display()),
    );
    assert_eq!(mcp.find("hit"), ["a:1", "a:2"]);
}

#[test]
fn a_glob_that_can_match_no_file_gets_one_that_can() {
    let sandbox =
        Sandbox::with(&[("src/utils/a.py", "hit\n"), ("docs/b.md", ""), ("../other/c", "")]);
    let (mut mcp, absolute) = (sandbox.mcp(), format!("{}/src/**", sandbox.repo.display()));
    for (glob, better) in [
        ("utils/*.py", "**/utils/*.py"),
        ("src/", "src/**"),
        ("*.py, *.rs", "{*.py,*.rs}"),
        (&absolute, "src/**"),
    ] {
        let missed = mcp.search(json!({"pattern": "hit", "glob": glob}));
        assert!(
            missed["warnings"][0].as_str().unwrap().ends_with(&format!("try {better}")),
            "{missed}"
        );
        assert_eq!(
            mcp.succeed("list_files", json!({"glob": glob}))["warnings"],
            missed["warnings"]
        );
        assert_eq!(mcp.places(json!({"pattern": "hit", "glob": better})), ["src/utils/a.py:1"]);
    }
    assert_eq!(mcp.places(json!({"pattern": "hit", "glob": "./src/**"})), ["src/utils/a.py:1"]);
    for glob in ["docs/*.md", "*.md", "!src/**", "**/docs/*"] {
        assert_eq!(
            mcp.search(json!({"pattern": "hit", "glob": glob}))["warnings"],
            json!([]),
            "{glob}"
        );
    }
    let [existing, missing] = ["../other/*", "../ghost/*"]
        .map(|glob| mcp.search(json!({"pattern": "hit", "glob": glob}))["warnings"].to_string());
    assert_eq!(existing.replace("other", "ghost"), missing);
}

#[test]
fn control_characters_in_text_and_names_stay_out_of_the_reply_text_and_the_log() {
    let sandbox = Sandbox::with(&[("odd\n\x1b[2Jname/a", "\x1b]0;title\x07secret\n")]);
    let result = sandbox
        .mcp()
        .call("tgrep_search", json!({"pattern": "secret", "path": "odd\n\x1b[2Jname"}));
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(text.ends_with("\nodd\\n\\u{1b}[2Jname/a\n1:]0;titlesecret"), "{text:?}");
    let log = sandbox.log();
    assert!(
        log.contains("audit") && !log.contains(['\x1b', '\x07']) && !log.contains("secret"),
        "{log}"
    );
    assert!(log.lines().all(|line| line.starts_with("20")), "{log}");
}

/// The index's rows are read a stretch of files at a time, and small files share their blocks.
#[test]
fn no_file_of_thousands_is_missed_or_found_twice() {
    let sandbox = Sandbox::with(&[]);
    (0..9001).for_each(|n| sandbox.write(format!("{n:04}"), format!("needle {n}\n")));
    let sandbox = sandbox.indexed();
    let mut mcp = sandbox.mcp();
    for (pattern, total) in [("needle", 9001), (r"needle 81\d\d$", 100)] {
        let result = mcp.search(json!({"pattern": pattern, "output": "count"}));
        assert_eq!((&result["engine"], &result["totalMatches"]), (&json!("index"), &json!(total)));
    }
}

#[test]
fn greps_alternation_gets_a_hint_only_if_it_finds_nothing() {
    let sandbox = Sandbox::with(&[("a", "one\nx|y\n")]);
    let mut mcp = sandbox.mcp();
    let missed = mcp.search(json!({"pattern": r"one\|two"}));
    assert_mentions(&missed["warnings"][0], "write a|b");
    for pattern in [r"x\|y", r"two\\|three"] {
        assert_eq!(mcp.search(json!({"pattern": pattern}))["warnings"], json!([]), "{pattern}");
    }
}
