//! `tgrepd searches`, which a plugin keeps running.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Sandbox;

struct Helper<'a> {
    sandbox: &'a Sandbox,
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Helper<'_> {
    fn start(sandbox: &Sandbox) -> Helper<'_> {
        let mut command = sandbox.command(&["searches", "plugin"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        Helper { sandbox, child, output }
    }

    fn ask(&mut self, folder: &str, arguments: &[&str], matches: u64) -> Vec<Value> {
        let folder = self.sandbox.repo.join(folder);
        let request = json!({"folder": folder, "arguments": arguments, "matches": matches});
        writeln!(self.child.stdin.as_mut().unwrap(), "{request}").unwrap();
        let lines = self.output.by_ref().map(Result::unwrap);
        let events = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap());
        events.take_while(|event| event["type"] != "ready").collect()
    }

    fn lines(&mut self, folder: &str, arguments: &[&str], matches: u64) -> Vec<String> {
        let events = self.ask(folder, arguments, matches);
        let place = |data: &Value| {
            Some(format!("{}:{}", data["path"]["text"].as_str()?, data["line_number"].as_u64()?))
        };
        events.iter().filter_map(|event| place(&event["data"])).collect()
    }

    /// The exit code, and what it complained of.
    fn end(self) -> (i32, String) {
        let output = self.child.wait_with_output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn one_process_answers_many_searches_and_sees_each_write() {
    let sandbox = Sandbox::with(&[("a", "a hit\n"), ("sub/b", "none\n")]).indexed();
    let mut helper = Helper::start(&sandbox);
    let events = helper.ask("", &["hit", "."], 9);
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["engine", "begin", "match", "end"]);
    assert_eq!(events[0]["data"]["engine"], "index");
    assert_eq!(events[2]["data"]["submatches"][0]["start"], 2);

    sandbox.write("sub/b", "HIT\n");
    assert_eq!(helper.lines("sub", &["-i", "hit", "."], 9), ["./b:1"]);
    assert_eq!(helper.lines("sub", &["hit", "."], 9), [""; 0]);
    assert_eq!(helper.lines("", &["hit", "a"], 9), ["a:1"]);
    assert_eq!(helper.lines("", &["HIT", "."], 9), ["./sub/b:1"]);
    assert_eq!(helper.end(), (0, String::new()));
}

#[test]
fn a_search_ends_with_the_context_of_its_last_match() {
    let sandbox = Sandbox::with(&[("a", "hit\nx\nhit\nx\n"), ("b", "x\nhit\n")]).indexed();
    let mut helper = Helper::start(&sandbox);
    assert_eq!(helper.lines("", &["hit", "."], 2), ["./a:1", "./a:3"]);
    assert_eq!(helper.lines("", &["-C2", "hit", "."], 1), ["./a:1", "./a:2", "./a:3"]);
    assert_eq!(helper.lines("", &["-C2", "hit", "."], 2), ["./a:1", "./a:2", "./a:3", "./a:4"]);
    assert_eq!(helper.lines("", &["hit", "."], 3), ["./a:1", "./a:3", "./b:2"]);
    assert_eq!(helper.end().0, 0);
}

#[test]
fn no_file_is_lost_or_repeated_between_batches_of_candidates() {
    let sandbox = Sandbox::new();
    let matching = [0, 199, 200, 201, 3399, 3400, 3401];
    for number in 0..3500 {
        // The index cannot tell the two apart.
        let text = if matching.contains(&number) { "one two\n" } else { "two one\n" };
        sandbox.write(format!("{number:04}"), text);
    }
    let sandbox = sandbox.indexed();
    let mut helper = Helper::start(&sandbox);
    let expected = matching.map(|number| format!("./{number:04}:1"));
    assert_eq!(helper.lines("", &["one.*two", "."], 9), expected);
    assert_eq!(helper.end().0, 0);
}

#[test]
fn a_failure_or_a_scan_ends_the_process_as_it_would_a_command() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]).indexed();
    let ending = |folder: &str, arguments: &[&str]| {
        let mut helper = Helper::start(&sandbox);
        helper.ask(folder, arguments, 9);
        assert!(helper.output.next().is_none());
        helper.end()
    };
    for (folder, arguments, cause) in [
        ("", ["hit(", "."], "regex parse error"),
        ("", ["hit", "gone"], "gone: No such file"),
        ("gone", ["hit", "."], "gone: No such file"),
    ] {
        let (code, complaint) = ending(folder, &arguments);
        assert!(code == 2 && complaint.contains(cause), "{code} {complaint}");
    }
    sandbox.ok(&["stop", "--hold"]);
    assert_eq!([ending("", &["hit", "."]).0, ending("", &["miss", "."]).0], [0, 1]);
}
