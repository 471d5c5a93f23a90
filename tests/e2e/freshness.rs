//! A search sees every write that finished before it was sent.

use std::fs::{self, File};

use rustix::process::Signal;
use serde_json::json;

use crate::support::mcp::places;
use crate::support::{Mcp, Sandbox, signal, wait_until};

fn unlimited(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with(files);
    sandbox.configure("max_calls_per_minute = 0");
    sandbox.indexed()
}

#[track_caller]
fn assert_indexed(mcp: &mut Mcp, pattern: &str, expected: &[&str]) {
    let result = mcp.search(json!({"pattern": pattern}));
    assert_eq!(places(&result), expected, "{pattern}");
    assert_eq!(result["engine"], "index");
}

#[test]
fn no_write_is_missed_however_it_is_made() {
    let filler: String = (0..40_000).map(|number| format!("filler {number}\n")).collect();
    let sandbox = unlimited(&[("a.txt", "word00000\n"), ("filler", &filler)]);
    let (mut mcp, repo) = (sandbox.mcp(), &sandbox.repo);
    let mut place = "a.txt".to_owned();
    for round in 1..=10_000 {
        let (text, old) = (format!("word{round:05}\n"), repo.join(&place));
        match round % 8 {
            0 | 1 => fs::write(&old, &text).unwrap(),
            2 => {
                sandbox.write("../staged", &text);
                fs::rename(sandbox.top.join("staged"), &old).unwrap();
            }
            3 => {
                let modified = old.metadata().unwrap().modified().unwrap();
                fs::write(&old, &text).unwrap();
                File::options().write(true).open(&old).unwrap().set_modified(modified).unwrap();
            }
            4 => {
                fs::remove_file(&old).unwrap();
                place = "new/deep/b.txt".into();
                sandbox.write(&place, &text);
            }
            5 => {
                fs::rename(repo.join("new"), repo.join("moved")).unwrap();
                place = "moved/deep/b.txt".into();
                sandbox.write(&place, &text);
            }
            6 => {
                fs::remove_dir_all(repo.join("moved")).unwrap();
                sandbox.write(&place, &text);
            }
            _ => {
                fs::remove_dir_all(repo.join("moved")).unwrap();
                place = "a.txt".into();
                sandbox.write(&place, &text);
            }
        }
        assert_indexed(
            &mut mcp,
            &format!("{}|word{:05}", text.trim(), round - 1),
            &[&format!("{place}:1")],
        );
    }
}

#[test]
fn a_change_to_any_ignore_file_applies_to_the_next_search() {
    let sandbox = unlimited(&[("web/gen/x.js", "needle\n")]);
    std::os::unix::fs::symlink("../../linked", sandbox.repo.join("web/.rgignore")).unwrap();
    let mut mcp = sandbox.mcp();
    let rule_files = [
        "web/.ignore",
        "web/.gitignore",
        ".gitignore",
        ".rgignore",
        ".git/info/exclude",
        "../.ignore",
        "../home/.config/git/ignore",
        "../linked",
    ];
    for file in rule_files {
        sandbox.write(file, "\u{FEFF}# built\r\n\r\ngen/\r\n");
        assert_indexed(&mut mcp, "needle", &[]);
        sandbox.write(file, "\u{FEFF}# built\r\n\r\nneg/\r\n");
        assert_indexed(&mut mcp, "needle", &["web/gen/x.js:1"]);
    }
}

#[test]
fn changes_made_while_stopped_show_in_the_first_answer_with_no_rebuild() {
    let filler: String = (0..40_000).map(|number| format!("filler {number}\n")).collect();
    let sandbox = unlimited(&[("a", "old word\n"), ("b", "old word\n"), ("filler", &filler)]);
    sandbox.ok(&["stop"]);
    sandbox.write("a", "new word\n");
    fs::remove_file(sandbox.repo.join("b")).unwrap();
    sandbox.write("sub/c", "new word\n");
    let mut mcp = sandbox.mcp();
    assert_indexed(&mut mcp, "new word", &["a:1", "sub/c:1"]);
    assert_indexed(&mut mcp, "old word", &[]);
    assert_eq!(sandbox.log().matches("built the index").count(), 1);
}

#[test]
fn changed_files_are_indexed_in_the_background_and_answers_stay_right() {
    let filler: String = (0..400_000).map(|number| format!("filler {number}\n")).collect();
    let sandbox = unlimited(&[("filler", &filler)]);
    let mut mcp = sandbox.mcp();
    let settle = || {
        wait_until("no pending files", || {
            sandbox.status()["roots"][0]["pendingFiles"].as_u64() < Some(9)
        })
    };
    (0..100).for_each(|number| sandbox.write(format!("new/{number}"), format!("first{number}x\n")));
    settle();
    sandbox.write("new/7", "second\n");
    assert_indexed(&mut mcp, "first(7|8)x|second", &["new/7:1", "new/8:1"]);
    assert_eq!(sandbox.log().matches("built the index").count(), 1);

    sandbox.write("more", &filler);
    wait_until("a merge into a new base", || sandbox.log().matches("built the index").count() == 2);
    assert_indexed(&mut mcp, "second|filler 399999", &["filler:400000", "more:400000", "new/7:1"]);
}

#[test]
fn a_search_during_the_first_build_is_complete() {
    let sandbox = Sandbox::new();
    (0..20_000).for_each(|number| sandbox.write(format!("{}/{number}", number / 500), "filler\n"));
    sandbox.write("z/last", "needle\n");
    let mut mcp = sandbox.mcp();
    let mut round = 0;
    wait_until("the index", || {
        round += 1;
        sandbox.write("0/0", format!("edit{round}x\n"));
        let result = mcp.search(json!({"pattern": format!("needle|edit{round}x")}));
        assert_eq!(places(&result), ["0/0:1", "z/last:1"]);
        result["engine"] == "index"
    });
}

#[test]
fn no_write_is_missed_while_the_index_is_being_rebuilt() {
    let sandbox = unlimited(&[("a", "start\n"), ("filler", &"some filler text\n".repeat(500_000))]);
    let (mut mcp, mut round) = (sandbox.mcp(), 0);
    std::thread::scope(|scope| {
        let builds =
            scope.spawn(|| (0..10).for_each(|_| drop(sandbox.ok(&["index", "--rebuild"]))));
        while !builds.is_finished() {
            round += 1;
            sandbox.write("a", format!("edit{round}x\n"));
            assert_indexed(&mut mcp, &format!("edit{round}x"), &["a:1"]);
        }
    });
    assert_indexed(&mut mcp, &format!("edit{round}x"), &["a:1"]);
}

#[test]
fn lost_events_cost_a_new_listing_and_no_result() {
    let sandbox = unlimited(&[("src/old.txt", "needle\n")]);
    let (mut mcp, worker) = (sandbox.mcp(), sandbox.worker_pid());
    signal(worker, Signal::STOP);
    (0..20_000).for_each(|number| sandbox.write(number.to_string(), "filler\n"));
    fs::remove_dir_all(sandbox.repo.join("src")).unwrap();
    sandbox.write("src/m.txt", "needle\n");
    signal(worker, Signal::CONT);
    sandbox.write("src/n.txt", "needle\n");
    assert_indexed(&mut mcp, "needle", &["src/m.txt:1", "src/n.txt:1"]);
    assert_eq!(mcp.search(json!({"pattern": "filler", "output": "count"}))["totalMatches"], 20_000);
}

#[test]
fn a_client_can_have_the_disk_checked_before_each_search() {
    let sandbox = unlimited(&[("a", "old\n")]);
    let mut careful = sandbox.mcp_with(&[("TGREP_INDEX_STALE_MS", "0")]);
    fs::hard_link(sandbox.repo.join("a"), sandbox.top.join("outside")).unwrap();
    sandbox.write("../outside", "written through another name\n");
    assert_indexed(&mut careful, "another name", &["a:1"]);
}
