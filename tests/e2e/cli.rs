//! `tgrepd search`, `call`, `index` and `status`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, run};

fn sample() -> Sandbox {
    let files = [
        (".gitignore", "*.log\n"),
        (".hidden", "needle\n"),
        ("a.log", "needle\n"),
        ("src-x.txt", "a Needle\n"),
        ("src/a.rs", "one\nneedle needle\ntwo\nthree\nfour\nneedle\n"),
    ];
    Sandbox::with(&files).indexed()
}

#[test]
fn flags_and_output_are_ripgreps() {
    let sandbox = sample();
    let cases: &[(&[&str], &str)] = &[
        (&["needle"], "src/a.rs:needle needle\nsrc/a.rs:needle\n"),
        (&["-il", "needle"], "src/a.rs\nsrc-x.txt\n"),
        (&["-c", "--hidden", "needle"], ".hidden:1\nsrc/a.rs:2\n"),
        (&["-l", "-g", "*.log", "needle"], "a.log\n"),
        (&["-lu", "needle"], "a.log\nsrc/a.rs\n"),
        (
            &["-n", "-C1", "needle", "src/a.rs"],
            "1-one\n2:needle needle\n3-two\n--\n5-four\n6:needle\n",
        ),
        (
            &["--vimgrep", "-m1", "needle", "./src/"],
            "./src/a.rs:2:1:needle needle\n./src/a.rs:2:8:needle needle\n",
        ),
        (&["-o", "-r", "[$1]", "-I", "t(w|hre)"], "[w]\n[hre]\n"),
        (
            &["-e", "two", "-e", "Needle", "--heading", "-n"],
            "src/a.rs\n3:two\n\nsrc-x.txt\n1:a Needle\n",
        ),
        (&["--files"], "src/a.rs\nsrc-x.txt\n"),
        (
            &["-p", "two"],
            "\x1b[0m\x1b[35msrc/a.rs\x1b[0m\n\x1b[0m\x1b[32m3\x1b[0m:\x1b[0m\x1b[1m\x1b[31mtwo\x1b[0m\n",
        ),
    ];
    for (flags, expected) in cases {
        assert_eq!(sandbox.ok(&[&["search"], *flags].concat()), *expected, "{flags:?}");
    }
}

#[test]
fn the_exit_status_tells_found_from_not_found_from_failed() {
    let sandbox = sample();
    assert_eq!(
        sandbox.run(&["search", "absent"]),
        Ran { code: 1, stdout: "".into(), stderr: "".into() }
    );
    assert_eq!(sandbox.ok(&["search", "-q", "needle"]), "");
    let failures = [
        (&["search", "("][..], "unclosed group"),
        (&["search", "a\nb"], "Use -U"),
        (&["search", "-t", "klingon", "a"], "unrecognized file type"),
        (&["search", "--nonsense", "a"], "--nonsense"),
        (&["search"], "a pattern is needed"),
        (&["search", "needle", "missing", "src"], "missing: No such file"),
    ];
    for (arguments, cause) in failures {
        let ran = sandbox.run(arguments);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{arguments:?}: {ran:?}");
    }
}

#[test]
fn standard_input_is_searched_as_it_arrives() {
    let sandbox = Sandbox::new();
    let mut search = sandbox
        .command(&["search", "hit"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut line) = (search.stdin.take().unwrap(), String::new());
    input.write_all(b"miss\na hit\n").unwrap();
    BufReader::new(search.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "a hit\n");
    drop(input);
    assert!(search.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_the_search_quietly() {
    let sandbox = Sandbox::with(&[("a", &"hit\n".repeat(500_000))]);
    let mut search = sandbox
        .command(&["search", "hit"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(search.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = search.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_file_that_receives_the_output_is_not_searched() {
    let sandbox = Sandbox::with(&[("a", &"hit\n".repeat(50_000))]).indexed();
    let out = sandbox.repo.join("out");
    assert_eq!(
        run(sandbox.command(&["search", "-I", "hit"]).stdout(File::create(&out).unwrap())).code,
        0
    );
    assert_eq!(out.metadata().unwrap().len(), 200_000);
}

#[test]
fn a_folder_outside_git_is_scanned_until_it_is_indexed() {
    let sandbox = Sandbox::with(&[("../plain/sub/a", "hit\n")]);
    let engine = || {
        let reply = sandbox.ok(&[
            "call",
            "tgrep_search",
            r#"{"pattern": "hit", "path": "../plain/sub"}"#,
            "--json",
        ]);
        serde_json::from_str::<Value>(&reply).unwrap()["engine"].take()
    };
    assert_eq!(sandbox.ok(&["search", "hit", "../plain"]), "../plain/sub/a:hit\n");
    assert_eq!((engine(), sandbox.status()["roots"].take()), (json!("scan"), json!([])));
    assert!(sandbox.ok(&["index", "../plain"]).contains("is ready (1 files"));
    sandbox.ok(&["stop"]);
    assert_eq!(engine(), "index");
}

#[test]
fn call_prints_the_text_and_fails_with_the_code() {
    let sandbox = sample();
    assert!(
        sandbox
            .ok(&["call", "tgrep_search", r#"{"pattern": "two"}"#])
            .ends_with("\nsrc/a.rs\n3:two\n")
    );
    for (tool, arguments, cause) in
        [("tgrep_search", "{", "not a JSON object"), ("nothing", "{}", "the tools are")]
    {
        let ran = sandbox.run(&["call", tool, arguments]);
        assert!(
            ran.code == 1 && ran.stderr.contains("VALIDATION_ERROR") && ran.stderr.contains(cause),
            "{ran:?}"
        );
    }
    let ran = sandbox.run(&["call", "tgrep_index", r#"{"path": "missing"}"#, "--json"]);
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["error"]["code"], "NOT_FOUND");
}

#[test]
fn status_starts_nothing_and_then_shows_a_table() {
    let sandbox = Sandbox::with(&[("a", "text\n")]);
    assert!(sandbox.ok(&["status"]).contains("not running"));
    assert_eq!(sandbox.status()["status"], "stopped");
    assert!(!sandbox.state.join("run").exists());

    let sandbox = sandbox.indexed();
    let table = sandbox.ok(&["status"]);
    let row = table.lines().find(|line| line.starts_with(sandbox.repo.to_str().unwrap())).unwrap();
    let cells: Vec<&str> = row.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    assert_eq!(cells[1..4], ["index", "ready", "1"]);
    assert_eq!(cells[5..10], ["worker", &sandbox.worker_pid().to_string(), "-", "healthy", "0"]);
}

#[test]
fn the_json_summary_counts_files_that_the_index_ruled_out() {
    let sandbox = Sandbox::with(&[("a", "a hit\n"), ("b", "none\n")]).indexed();
    let printed = sandbox.ok(&["search", "--json", "hit"]);
    let last: serde_json::Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert!(last["type"] == "summary" && last["data"]["stats"]["searches"] == 2, "{last}");
}

#[test]
fn a_command_is_one_call_however_many_files_and_folders_it_searches() {
    let sandbox = Sandbox::with(&[("other/a", "hit\n")]);
    (0..2500).for_each(|number| sandbox.write(format!("many/{number}"), "hit\n"));
    let sandbox = sandbox.indexed();
    assert_eq!(sandbox.ok(&["search", "hit", "many", "other"]).lines().count(), 2501);
    let counters = &sandbox.status()["counters"];
    assert_eq!([&counters["tools"]["search"]["calls"], &counters["fallbacks"]], [1, 0]);
}

#[test]
fn filters_that_leave_no_file_are_an_error() {
    let ran = Sandbox::with(&[("a", "hit\n")]).indexed().run(&["search", "-g", "*.none", "hit"]);
    assert!(ran.code == 2 && ran.stderr.contains("no file was searched"), "{ran:?}");
}

#[test]
fn usage_counts_commands_and_tool_calls_and_outlasts_the_daemon() {
    let sandbox = Sandbox::with(&[("a", "secret\n")]).indexed();
    sandbox.run(&["search", "absent"]);
    let mut mcp = sandbox.mcp();
    mcp.find("secret");
    let before = sandbox.ok(&["status", "--usage", "--json"]);
    let sources = serde_json::from_str::<serde_json::Value>(&before).unwrap()["sources"].take();
    let counts =
        |source: &str| ["indexed", "empty"].map(|key| sources[source][key].as_u64().unwrap());
    assert_eq!([counts("search"), counts("tgrep_search")], [[1, 1], [1, 0]]);
    sandbox.ok(&["stop"]);
    assert_eq!(sandbox.ok(&["status", "--usage", "--json"]), before);
}

#[test]
fn closing_a_root_stops_its_worker_and_fails_no_client() {
    let sandbox = Sandbox::with(&[("sub/a", "hit\n")]).indexed();
    let (mut mcp, worker) = (sandbox.mcp(), sandbox.worker_pid());
    assert!(sandbox.ok(&["close", "sub"]).starts_with("Closed"));
    assert!(!crate::support::is_running(worker));
    assert_eq!(sandbox.ok(&["close"]), "It is not open.\n");
    assert_eq!(mcp.find("hit"), ["sub/a:1"]);
}

/// A long scan goes on in another way than it began, and a long list of candidates comes in two
/// parts, of which the second may never come.
#[test]
fn thousands_of_files_come_once_each_and_in_order() {
    let sandbox = Sandbox::with(&[(".gitignore", "*7\n"), ("20/.ignore", "?3\n")]);
    let (mut expected, line) = (String::new(), "needle".repeat(50));
    for (folder, file) in (0..40).flat_map(|folder| (0..90).map(move |file| (folder, file))) {
        let path = format!("{folder:02}/{file:02}");
        sandbox.write(&path, &line);
        if folder % 10 != 7 && file % 10 != 7 && (folder, file % 10) != (20, 3) {
            expected += &format!("{path}:{line}\n");
        }
    }
    let scanned = run(sandbox.command(&["search", "needle"]).env("TGREP_DIRECT", "off"));
    assert!(scanned.stdout == expected);
    let sandbox = sandbox.indexed();
    assert!(sandbox.ok(&["search", "needle"]) == expected);

    // The pipe fills long before the first part is used up.
    let mut search = sandbox.command(&["search", "needle"]);
    let mut search = search.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut found) = (BufReader::new(search.stdout.take().unwrap()), String::new());
    output.read_line(&mut found).unwrap();
    sandbox.ok(&["stop", "--hold"]);
    output.read_to_string(&mut found).unwrap();
    assert!(search.wait().unwrap().success() && found == expected);
}
