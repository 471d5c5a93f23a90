//! The grep tool, with pi's own as the reference.

use serde_json::{Value, json};

use super::model::Call;
use super::session::{Outcome, Session, pi_with_plugin, plain_pi};
use crate::support::Sandbox;

fn tree() -> Sandbox {
    let sandbox = Sandbox::with(&[
        (".gitignore", "*.log\nbuild/\n"),
        (".hidden/h.txt", "needle hidden\n"),
        (".git/note", "needle in git\n"),
        ("ignored.log", "needle ignored\n"),
        ("build/out.txt", "needle built\n"),
        ("src/a.rs", "one\nneedle a\nthree\nfour\nfive\nNEEDLE b\ncall(x)\n--flag\n"),
        ("src/deep/b.ts", "needle without an ending"),
        ("docs/it’s here.md", "needle in docs\n"),
        ("crlf.txt", "before\r\nneedle\rinside\r\nafter\r\n"),
        ("binary.bin", "needle\0binary\n"),
        ("steps.txt", "step\nx\nstep\nstep\nx\nx\nx\nstep\nx\n"),
        ("../home/notes.txt", "needle at home\n"),
    ]);
    sandbox.write("latin1.txt", b"needle caf\xe9\n");
    sandbox.write("long.txt", format!("long {}\nlong {}\n", "x".repeat(600), "😀".repeat(300)));
    sandbox.write("many.txt", "many\n".repeat(50_000));
    sandbox.write("wide.txt", format!("wide {}\n", "é".repeat(400)).repeat(150));
    std::os::unix::fs::symlink("src", sandbox.repo.join("link")).unwrap();
    sandbox
}

fn greps(inputs: Value) -> Vec<Call> {
    inputs.as_array().unwrap().iter().map(|input| ("grep", input.clone())).collect()
}

fn ours(sandbox: &Sandbox, calls: &[Call]) -> Vec<Outcome> {
    Session::start(sandbox, &mut pi_with_plugin(sandbox), calls).warmed().outcomes()
}

/// Files are put in order; the lines of each stay as they came.
fn comparable(outcome: &Outcome) -> (Vec<&str>, bool, [&Value; 3]) {
    let mut lines: Vec<_> = outcome.text.split('\n').collect();
    lines.sort_by_key(|line| line.split([':', '-']).next());
    let cuts = ["matchLimitReached", "truncation", "linesTruncated"];
    (lines, outcome.is_error, cuts.map(|name| &outcome.details[name]))
}

#[test]
fn answers_as_the_built_in_does() {
    let sandbox = tree();
    let calls = greps(json!([
        {"pattern": "needle"},
        {"pattern": "many"},
        {"pattern": "nowhere"},
        {"pattern": "needle", "ignoreCase": true, "context": 1},
        {"pattern": "needle", "path": "src", "context": 1e30},
        {"pattern": "needle", "path": "", "context": -1},
        {"pattern": "call(x)", "literal": true},
        {"pattern": "--flag"},
        {"pattern": "", "path": "src"},
        {"pattern": "needle", "glob": "*.log"},
        {"pattern": "needle", "glob": "./src/**/*.ts"},
        {"pattern": "needle", "glob": "!./src/**"},
        {"pattern": "needle", "glob": "deep/*", "path": "src"},
        {"pattern": "needle", "glob": "deep/*", "path": "link"},
        {"pattern": "needle", "glob": "*.ts", "path": "src/a.rs"},
        {"pattern": "needle", "path": "build"},
        {"pattern": "needle", "path": "ignored.log"},
        {"pattern": "needle", "path": "binary.bin"},
        {"pattern": "needle", "path": "docs/it's here.md"},
        {"pattern": "needle", "path": "~/notes.txt"},
        {"pattern": "needle", "path": sandbox.repo.join("src/deep")},
        {"pattern": "needle", "path": format!("file://{}/src", sandbox.repo.display())},
        {"pattern": "needle", "path": "crlf.txt", "context": 1},
        {"pattern": "^long"},
        {"pattern": "^wide"},
        {"pattern": "^wide", "limit": 1000},
        {"pattern": "step", "limit": 0},
        {"pattern": "step", "limit": 2.5},
        {"pattern": "step", "limit": 4, "context": 2},
        {"pattern": "step", "limit": 3, "context": 2},
        {"pattern": "step", "limit": 2, "context": 3},
        {"pattern": "step", "limit": 1, "context": 2},
        {"pattern": "needle", "path": "src/a.rs/below"},
    ]));
    let reference =
        Session::start(&sandbox, plain_pi(&sandbox).args(["--tools", "grep"]), &calls).outcomes();
    let ours = ours(&sandbox, &calls);
    assert_eq!((ours.len(), reference.len()), (calls.len(), calls.len()));
    for ((ours, reference), (_, input)) in ours.iter().zip(&reference).zip(&calls) {
        assert_eq!(comparable(ours), comparable(reference), "{input}");
        assert!(ours.is_error || ours.details["engine"] != "builtin", "{input}: {ours:?}");
    }
    assert_eq!(ours[0].details, json!({"engine": "index", "fallback": null, "truncated": false}));
    assert_eq!(ours[1].details["truncated"], true);
}

#[test]
fn recovers_from_mistakes() {
    let sandbox = tree();
    (0..25).for_each(|number| sandbox.write(format!("full/{number:02}"), ""));
    sandbox.write("separator.txt", "one\u{2028}line\n");
    let calls = greps(json!([
        {"pattern": "call("},
        {"pattern": "needle", "path": "src/deep .hidden"},
        {"pattern": "needle", "path": "src/gone/further"},
        {"pattern": "needle", "path": "full/gone"},
        {"pattern": "needle", "glob": "[a"},
        {"pattern": "one.line"},
    ]));
    let [regex, several, missing, crowded, glob, separator] = &ours(&sandbox, &calls)[..] else {
        panic!("an outcome is missing")
    };
    let notice = "[tgrepd] pattern is not a valid regex; searched literally";
    assert_eq!(regex.text, format!("src/a.rs:7: call(x)\n\n{notice}"));
    assert_eq!(regex.details["regexFallback"], true);

    let found = [".hidden/h.txt:1: needle hidden", "src/deep/b.ts:1: needle without an ending"];
    assert_eq!(comparable(several).0, found);
    assert_eq!(several.details["searchPaths"], json!(["src/deep", ".hidden"]));

    let src = sandbox.repo.join("src").display().to_string();
    let hint = format!("Nearest existing directory: {src}\nEntries: a.rs, deep/");
    assert_eq!(missing.text, format!("Path not found: {src}/gone/further\n{hint}"));
    assert!(missing.is_error && crowded.text.ends_with("18, 19, and 5 more"), "{crowded:?}");
    assert!(glob.is_error && glob.text.contains("[a"), "{glob:?}");
    assert_eq!(separator.text, "separator.txt:1: one\u{2028}line");
}
