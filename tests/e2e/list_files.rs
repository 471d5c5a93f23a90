//! `list_files`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::mcp::assert_mentions;
use crate::support::random::{Random, seeds};
use crate::support::{Mcp, Sandbox};

fn with_files(paths: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("max_calls_per_minute = 0");
    paths.iter().for_each(|path| sandbox.write(path, "text\n"));
    sandbox.indexed()
}

fn paths(page: &Value) -> Vec<String> {
    let files = page["files"].as_array().unwrap();
    files.iter().map(|file| file["path"].as_str().unwrap().to_owned()).collect()
}

/// Follows the cursors to the end.
#[track_caller]
fn list(mcp: &mut Mcp, mut arguments: Value) -> Vec<String> {
    let mut all = Vec::new();
    loop {
        let page = mcp.succeed("list_files", arguments.clone());
        all.extend(paths(&page));
        if page["truncated"] == false {
            assert_eq!(page["total"], all.len(), "{arguments}");
            return all;
        }
        arguments["cursor"] = page["nextCursor"].clone();
    }
}

#[test]
fn each_filter_narrows_with_or_without_a_worker() {
    let sandbox =
        with_files(&[".env", "a.md", "gen/x.rs", "src/a.rs", "src/b.py", "src2/c.rs", "out/d.rs"]);
    sandbox.write(".gitignore", "out/\n");
    sandbox.ok(&["exclude", "/gen/"]);
    for (mut mcp, engine) in
        [(sandbox.mcp(), "index"), (sandbox.mcp_with(&[("TGREP_DIRECT", "off")]), "scan")]
    {
        let cases = [
            (json!({}), ".env .gitignore a.md src/a.rs src/b.py src2/c.rs"),
            (json!({"includeHidden": false, "glob": "!src*"}), "a.md"),
            (json!({"glob": "*.rs"}), "src/a.rs src2/c.rs"),
            (json!({"path": "src"}), "src/a.rs src/b.py"),
            (json!({"path": "src", "glob": "src/*.py"}), "src/b.py"),
            (json!({"path": "src", "contains": "rc/a"}), "src/a.rs"),
            (json!({"type": "py"}), "src/b.py"),
            (json!({"path": "out"}), "out/d.rs"),
            (json!({"path": "gen"}), "gen/x.rs"),
            (json!({"glob": "*.none"}), ""),
        ];
        for (arguments, expected) in cases {
            assert_eq!(list(&mut mcp, arguments.clone()).join(" "), expected, "{arguments}");
        }
        let reply = mcp.call("list_files", json!({"limit": 2}));
        assert_eq!(reply["structuredContent"]["engine"], engine);
        assert_mentions(
            &reply["content"],
            &format!("1-2 of 6 files in {}", sandbox.repo.display()),
        );
        assert_mentions(&reply["content"], "excludes are in force: /gen/");
    }
}

#[test]
fn a_fuzzy_name_puts_the_best_first_across_pages() {
    let sandbox =
        with_files(&["a/domain.rs", "a/math/inner.rs", "deep/er/main.rs", "src/main.rs", "z"]);
    let mut mcp = sandbox.mcp();
    let found = list(&mut mcp, json!({"fuzzy": "Main"}));
    assert_eq!((found[..2].join(" "), found.len()), ("src/main.rs deep/er/main.rs".into(), 4));
    assert_eq!(list(&mut mcp, json!({"fuzzy": "Main", "limit": 1})), found);
    assert_eq!(list(&mut mcp, json!({"fuzzy": "main deep"})), ["deep/er/main.rs"]);
    for longest in ["a".repeat(512), "𝒜".repeat(512), "a ".repeat(256)] {
        assert!(!list(&mut mcp, json!({"fuzzy": longest})).contains(&"z".into()));
    }
    assert!(!sandbox.log().contains("a child failed"));
}

#[test]
fn a_page_ends_at_the_byte_limit_and_bad_input_is_refused() {
    let names: Vec<String> = (100..200).map(|number| format!("{number:x<100}")).collect();
    let sandbox = with_files(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let mut mcp = sandbox.mcp_with(&[("TGREP_MAX_OUTPUT_BYTES", "4096")]);
    let page = mcp.succeed("list_files", json!({}));
    assert!((30..41).contains(&paths(&page).len()), "{page}");
    assert_eq!(list(&mut mcp, json!({})), names);
    let bad = [
        json!({"limit": 0}),
        json!({"limit": 2001}),
        json!({"glob": "{a"}),
        json!({"type": "nothing"}),
        json!({"path": names[0]}),
        json!({"fuzzy": "a".repeat(513)}),
        json!({"contains": "1", "cursor": page["nextCursor"]}),
    ];
    for arguments in bad {
        assert_mentions(&mcp.call("list_files", arguments), "VALIDATION_ERROR");
    }
    assert_mentions(&mcp.call("list_files", json!({"path": ".."})), "PATH_NOT_ALLOWED");
}

/// The files below `folder`, in path order.
fn walk(root: &Path, folder: &Path) -> Vec<String> {
    let mut entries: Vec<_> = fs::read_dir(root.join(folder)).unwrap().flatten().collect();
    entries.sort_by_key(fs::DirEntry::file_name);
    let files_of = |entry: fs::DirEntry| match folder.join(entry.file_name()) {
        path if entry.path().is_dir() => walk(root, &path),
        path => vec![path.to_str().unwrap().to_owned()],
    };
    entries.into_iter().filter(|entry| entry.file_name() != ".git").flat_map(files_of).collect()
}

#[test]
fn parts_and_fuzzy_names_select_what_a_plain_walk_does() {
    for seed in seeds(0..2) {
        let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
        sandbox.configure("max_calls_per_minute = 0");
        let mut word = |letters: &str, most: usize| -> String {
            let letters: Vec<char> = letters.chars().collect();
            (0..random.usize(..=most)).map(|_| letters[random.usize(..letters.len())]).collect()
        };
        let mut mcp = sandbox.mcp();
        let mut found = 0;
        for round in 0..150 {
            sandbox.write(
                format!("d{}/d{}/f{}", word("aB", 1), word("ab-", 1), word("abC_1é.", 6)),
                "",
            );
            if round == 80 {
                sandbox.ok(&["index", "--rebuild"]);
            }
            let mut expected = walk(&sandbox.repo, Path::new(""));
            if round % 5 == 4 {
                fs::remove_file(sandbox.repo.join(expected.remove(round % expected.len())))
                    .unwrap();
            }
            let (contains, fuzzy) = (word("abCf/", 2), word("aBcd/1", 3));
            expected.retain(|path| {
                let mut letters = path.chars();
                path.contains(&contains)
                    && fuzzy
                        .chars()
                        .all(|wanted| letters.any(|it| it.eq_ignore_ascii_case(&wanted)))
            });
            let mut listed =
                list(&mut mcp, json!({"contains": contains, "fuzzy": fuzzy, "limit": 17}));
            if !fuzzy.is_empty() {
                listed.sort_by(|a, b| Path::new(a).cmp(Path::new(b)));
            }
            assert_eq!(listed, expected, "seed {seed}, round {round}: {contains} {fuzzy}");
            found += listed.len();
        }
        assert!(found > 500, "seed {seed} tested little: {found}");
    }
}

#[test]
fn whatever_the_tree_and_its_rules_the_index_lists_what_a_scan_does() {
    for seed in seeds(0..3) {
        let sandbox = Sandbox::new();
        sandbox.configure("max_calls_per_minute = 0");
        let mut random = Random::new(seed, &sandbox.repo);
        random.fill(50);
        let sandbox = sandbox.indexed();
        let (mut indexed, mut scanning) =
            (sandbox.mcp(), sandbox.mcp_with(&[("TGREP_DIRECT", "off")]));
        let mut found = 0;
        for round in 0..150 {
            if round % 4 == 3 {
                random.edit();
            }
            let arguments = json!({
                "path": random.one_in(3).then(|| random.folder()),
                "glob": random.one_in(2).then(|| random.glob()),
                "type": random.one_in(6).then(|| random.pick(&["rust", "c", "txt"])),
                "fuzzy": random.one_in(4).then(|| random.pick(&["a", "rs", "s t"])),
                "includeHidden": !random.one_in(3),
                "limit": random.pick(&[7, 200]),
            });
            let listed = list(&mut indexed, arguments.clone());
            assert_eq!(
                listed,
                list(&mut scanning, arguments.clone()),
                "seed {seed}, round {round}: {arguments}"
            );
            found += listed.len();
        }
        assert!(found > 200, "seed {seed} tested little: {found}");
    }
}
