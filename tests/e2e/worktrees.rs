//! Linked worktrees share a saved index, and never each other's content.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::mcp::places;
use crate::support::{Mcp, Sandbox, wait_until};

const FILES: usize = 40;

fn fill(sandbox: &Sandbox, tree: &Path, word: &str) {
    for number in 0..FILES {
        sandbox.write(tree.join(format!("src/{number}")), format!("{word} {number}\n").repeat(200));
    }
    sandbox.write(tree.join("binary"), b"\0binary");
    sandbox.write(tree.join("marked"), "\u{feff}main tree\n");
    sandbox.write(tree.join("plain"), "main tree\n");
}

fn indexed_main() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("max_calls_per_minute = 0");
    fill(&sandbox, &sandbox.repo, "alike");
    sandbox.indexed()
}

/// Writes the records and the files that `git worktree add` would.
fn worktree(sandbox: &Sandbox, name: &str) -> PathBuf {
    let (tree, record) = (sandbox.top.join(name), sandbox.repo.join(".git/worktrees").join(name));
    sandbox.write(tree.join(".git"), format!("gitdir: {}\n", record.display()));
    sandbox.write(record.join("gitdir"), format!("{}/.git\n", tree.display()));
    sandbox.write(record.join("commondir"), "../..\n");
    fill(sandbox, &tree, "alike");
    tree
}

fn index(sandbox: &Sandbox, tree: &Path) {
    sandbox.ok(&["index", tree.to_str().unwrap()]);
}

fn base_of(sandbox: &Sandbox, name: &str) -> PathBuf {
    let mut folders = fs::read_dir(sandbox.state.join("index")).unwrap().flatten();
    let folder = folders.find(|folder| folder.file_name().to_string_lossy().starts_with(name));
    folder.unwrap().path().join("base.idx")
}

fn links(sandbox: &Sandbox, name: &str) -> u64 {
    base_of(sandbox, name).metadata().unwrap().nlink()
}

fn logged(sandbox: &Sandbox, text: &str) -> usize {
    sandbox.log().matches(text).count()
}

/// The answer of the index. Every answer before it must be the same.
#[track_caller]
fn assert_finds(mcp: &mut Mcp, tree: &Path, pattern: &str, expected: &[&str]) {
    wait_until("an answer from the index", || {
        let result = mcp.search(json!({"pattern": pattern, "path": tree}));
        assert_eq!(places(&result), expected);
        result["engine"] == "index"
    });
}

#[test]
fn a_worktree_shares_the_base_and_is_answered_from_its_own_files() {
    let sandbox = indexed_main();
    let tree = worktree(&sandbox, "linked");
    // The same sizes, so that only the content tells.
    sandbox.write(tree.join("binary"), "linked\n");
    sandbox.write(tree.join("marked"), "\u{feff}linked up\n");
    sandbox.write(tree.join("plain"), "linked up\n");
    sandbox.write(tree.join("added"), "linked\n");
    fs::remove_file(tree.join("src/7")).unwrap();
    let mut mcp = sandbox.mcp();
    let stamps = || base_of(&sandbox, "linked").with_extension("stamps");
    let restarts: [&dyn Fn(); 4] =
        [&|| {}, &|| {}, &|| fs::remove_file(stamps()).unwrap(), &|| {
            fs::write(stamps(), vec![1; stamps().metadata().unwrap().len() as usize]).unwrap()
        }];
    for (while_stopped, verified) in restarts.into_iter().zip([1, 1, 2, 3]) {
        sandbox.ok(&["stop"]);
        while_stopped();
        assert_finds(
            &mut mcp,
            &tree,
            "linked ?(up)?$",
            &["added:1", "binary:1", "marked:1", "plain:1"],
        );
        assert_finds(&mut mcp, &tree, "main tree|alike 7", &[]);
        assert_finds(&mut mcp, &sandbox.repo, "main tree|linked", &["marked:1", "plain:1"]);
        index(&sandbox, &tree);
        wait_until("the log", || logged(&sandbox, "from a sibling's index") == verified);
        assert_eq!((links(&sandbox, "linked"), logged(&sandbox, "built the index")), (2, 1));
    }
    let roots = sandbox.status()["roots"].take();
    let bytes = |at: usize| roots[at]["indexBytes"].as_u64().unwrap();
    assert!(roots[0]["path"] == json!(tree) && bytes(0) < bytes(1) / 10, "{roots}");
}

#[test]
fn binary_and_marked_files_are_recognized_too() {
    let sandbox = indexed_main();
    let tree = worktree(&sandbox, "linked");
    for tree in [&tree, &sandbox.repo] {
        sandbox.write(tree.join("late"), "text\n".repeat(60_000) + "\0" + &"more".repeat(60_000));
        sandbox.write(tree.join("large"), vec![0; 300_000]);
    }
    sandbox.ok(&["index", "--rebuild"]);
    index(&sandbox, &tree);
    // That is the `.git` file.
    assert_eq!(sandbox.status()["roots"][0]["pendingFiles"], 1);
    assert_eq!(links(&sandbox, "linked"), 2);
}

#[test]
fn a_tree_that_differs_too_much_builds_its_own_which_the_next_can_share() {
    let sandbox = indexed_main();
    for (name, word, shared) in
        [("same-sizes", "other", 1), ("longer", "another", 1), ("third", "other", 2)]
    {
        let tree = worktree(&sandbox, name);
        fill(&sandbox, &tree, word);
        index(&sandbox, &tree);
        assert_finds(&mut sandbox.mcp(), &tree, "alike", &[]);
        assert_eq!((links(&sandbox, name), links(&sandbox, "repo")), (shared, 1), "{name}");
    }
}

#[test]
fn rebuilding_or_deleting_one_tree_leaves_the_others_their_index() {
    let sandbox = indexed_main();
    let [gone, kept] = ["gone", "kept"].map(|name| worktree(&sandbox, name));
    [&gone, &kept].iter().for_each(|tree| index(&sandbox, tree));
    assert_eq!(links(&sandbox, "kept"), 3);
    let folder = base_of(&sandbox, "gone").parent().unwrap().to_owned();
    fs::remove_dir_all(&gone).unwrap();
    let mut mcp = sandbox.mcp();
    wait_until("its index to be deleted", || {
        assert_finds(&mut mcp, &sandbox.repo, "main tree", &["marked:1", "plain:1"]);
        !folder.exists()
    });
    sandbox.ok(&["index", "--rebuild"]);
    sandbox.ok(&["remove", ".", "--delete-data"]);
    assert_finds(&mut mcp, &kept, "main tree", &["marked:1", "plain:1"]);
    sandbox.ok(&["stop"]);
    assert_finds(&mut mcp, &kept, "main tree", &["marked:1", "plain:1"]);
    assert_eq!((links(&sandbox, "kept"), logged(&sandbox, "built the index")), (1, 2));
}

#[test]
fn a_damaged_base_is_used_by_no_tree() {
    let sandbox = indexed_main();
    let [early, late] = ["early", "late"].map(|name| worktree(&sandbox, name));
    index(&sandbox, &early);
    sandbox.ok(&["close"]);
    let base = File::options().write(true).open(base_of(&sandbox, "repo")).unwrap();
    base.write_all_at(&vec![0; base.metadata().unwrap().len() as usize / 2], 0).unwrap();
    for tree in [&late, &early, &sandbox.repo] {
        assert_finds(&mut sandbox.mcp(), tree, "main tree", &["marked:1", "plain:1"]);
    }
    assert_eq!(base.metadata().unwrap().nlink(), 0);
}

#[test]
fn a_shared_base_counts_once_against_the_size_of_the_cache() {
    let sandbox = indexed_main();
    let trees: Vec<_> =
        (0..12).map(|number| worktree(&sandbox, &format!("tree{number}"))).collect();
    for tree in &trees {
        index(&sandbox, tree);
        sandbox.ok(&["close", tree.to_str().unwrap()]);
    }
    assert!(12 * base_of(&sandbox, "repo").metadata().unwrap().len() > 1_000_000);
    sandbox.configure("max_calls_per_minute = 0\nmax_cache_mb = 1");
    sandbox.ok(&["stop"]);
    fs::remove_dir_all(&trees[0]).unwrap();
    sandbox.ok(&["start"]);
    wait_until("the deleted tree's index to go", || links(&sandbox, "repo") < 13);
    sandbox.ok(&["stop"]);
    assert_eq!(links(&sandbox, "repo"), 12);
}
