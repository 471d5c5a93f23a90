//! Widening seeds along the edges, on the whole graph and by walks.

use tgrepd_engine::Cancel;
use tgrepd_symbols::Scope;

use crate::fixture::Fixture;

const APP: &str = "\
from util.log import log
def main():
    serve()
def serve():
    log()
    route()
def route():
    match_path()
def match_path():
    too_far()
def too_far():
    pass
";

/// Padding makes the scope too large for its whole graph to be built for the purpose.
fn project(padding: usize) -> Fixture {
    let users: String = (0..40).map(|n| format!("def user{n}():\n    log()\n")).collect();
    let padding: String = (0..padding).map(|n| format!("def pad{n}(): pass\n")).collect();
    let mut files = vec![
        ("app/main.py".to_owned(), APP),
        ("util/log.py".into(), "def log():\n    pass\n"),
        ("padding.py".into(), &padding),
    ];
    let users = format!("from util.log import log\n{users}");
    files.extend((0..3).map(|n| (format!("users{n}.py"), &*users)));
    Fixture::new(&files.iter().map(|(path, text)| (&**path, *text)).collect::<Vec<_>>())
}

fn around(fixture: &Fixture, path: &str, line: u32, scope: &Scope, limit: usize) -> Vec<String> {
    let found = fixture.analyzer.widen(&[(path, line, 1.0)], scope, limit, &Cancel::default());
    found
        .iter()
        .map(|it| {
            format!("{} {} {} {:?} {}", it.symbol.name, it.hops, it.kind, it.direction, it.via.name)
        })
        .collect()
}

#[test]
fn near_symbols_come_before_far_ones_and_hubs_with_or_without_a_whole_graph() {
    for padding in [0, 21_000] {
        let found = around(&project(padding), "app/main.py", 5, &Scope::default(), 200);
        assert_eq!(found[..2], ["main 1 calls Incoming serve", "route 1 calls Outgoing serve"]);
        let at = |row: &str| found.iter().position(|it| it == row).expect(row);
        assert!(at("match_path 2 calls Outgoing route") < at("user0 2 calls Incoming log"));
        assert!(at("log 1 calls Outgoing serve") < at("user0 2 calls Incoming log"));
        assert!(!found.iter().any(|it| it.starts_with("too_far") || it.starts_with("serve")));
    }
}

#[test]
fn nothing_outside_the_scope_is_a_seed_or_is_reached() {
    let (fixture, scope) = (project(0), Scope { folder: "app/".into(), ..Scope::default() });
    assert_eq!(around(&fixture, "app/main.py", 5, &scope, 200).len(), 3);
    for (path, line) in [("util/log.py", 1), ("app/gone.py", 1), ("app/main.py", 999)] {
        assert!(around(&fixture, path, line, &scope, 200).is_empty(), "{path}");
    }
    let best =
        &fixture.analyzer.widen(&[("app/main.py", 5, 1.0)], &scope, 1, &Cancel::default())[0];
    assert_eq!((&*best.path, &*best.symbol.path), ("app/main.py", "main.py"));
}
