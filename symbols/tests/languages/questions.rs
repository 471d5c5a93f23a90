//! What holds for a question in any language.

use std::collections::BTreeSet;

use tgrepd_symbols::{Direction, Edge, EdgeKind, Question};

use crate::fixture::Fixture;

fn fixture(files: &[(String, String)]) -> Fixture {
    Fixture::new(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>())
}

fn graph(symbol: &str, kinds: &[EdgeKind], depth: u32) -> Question {
    Question::Edges {
        symbol: symbol.into(),
        direction: Direction::Both,
        kinds: kinds.into(),
        depth,
    }
}

fn rows(edges: &[Edge]) -> Vec<String> {
    edges.iter().map(|it| format!("{} {} {}", it.source.name, it.kind, it.target.name)).collect()
}

#[test]
fn a_large_graph_stops_past_its_page_and_the_pages_make_the_whole() {
    let user =
        |n| (format!("user{n}.py"), format!("from hub import log\ndef user{n}():\n    log()\n"));
    let mut files: Vec<_> = (0..700).map(user).collect();
    files.push((
        "hub.py".into(),
        "def log(): pass\ndef rare(): pass\ndef start():\n    log()\n    rare()\n".into(),
    ));
    files.push(("z.py".into(), "import hub\ndef last():\n    hub.rare()\n".into()));
    let project = fixture(&files);
    for (symbol, depth, total) in [("start", 2, 703), ("log", 1, 701)] {
        let question = || graph(symbol, &[EdgeKind::Calls], depth);
        let (whole, first) = (project.ask(question()), project.page(question(), 0, 10));
        assert_eq!((whole.total, whole.is_total_cut), (total, false));
        assert!(first.is_total_cut && (11..100).contains(&first.total), "{}", first.total);
        let mut paged = Vec::new();
        while paged.len() < total {
            let page = project.page(question(), paged.len(), 66);
            paged.extend(rows(&page.edges));
            assert_eq!(page.total > paged.len(), paged.len() < total);
        }
        assert_eq!(paged, rows(&whole.edges));
    }
    let first = project.page(graph("start", &[EdgeKind::Calls], 2), 0, 66);
    assert!(rows(&first.edges).contains(&"last calls rare".into()), "a rare name comes first");
}

#[test]
fn every_symbol_of_a_graph_is_tied_to_its_subject() {
    let text = "def far(): pass\nclass Box:\n    def open(self):\n        def inner():\n            far()\ndef start():\n    Box()\n";
    let project = Fixture::new(&[("a.py", text)]);
    let calls = project.ask(graph("start", &[EdgeKind::Calls, EdgeKind::Constructs], 4));
    assert_eq!(rows(&calls.edges), ["start constructs Box"]);
    for depth in 1..=4 {
        let mut tied = BTreeSet::from(["start".to_owned()]);
        for Edge { source, target, .. } in project.ask(graph("start", &EdgeKind::ALL, depth)).edges
        {
            assert!(tied.contains(&source.name) || tied.contains(&target.name), "{}", source.name);
            tied.extend([source.name, target.name]);
        }
        assert_eq!(tied.contains("far"), depth == 4);
    }
}

#[test]
fn a_search_that_stops_counting_still_finds_the_best() {
    let file = |n| {
        (
            format!("f{n}.py"),
            (0..400)
                .map(|m| format!("def an_item_{n}_{m}(): pass\ndef item_{n}_{m}(): pass\n"))
                .collect(),
        )
    };
    let mut files: Vec<_> = (10..40).map(file).collect();
    files.push(("tests/a.py".into(), "def item(): pass\ndef item0(): pass\n".into()));
    files.push(("z/latest.py".into(), "def items(): pass\ndef item_2(): pass\n".into()));
    let project = fixture(&files);
    let search = |query: &str| {
        project.page(
            Question::Search { query: query.into(), kind: None, path_contains: None },
            0,
            4,
        )
    };
    let found = search("item");
    let names: Vec<_> = found.symbols.iter().map(|it| &*it.name).collect();
    assert_eq!(names, ["item", "items", "item_2", "item_10_0"]);
    assert_eq!((found.total, found.is_total_cut), (10_000, true));
    assert_eq!((search("item_11_").total, search("item_11_").is_total_cut), (800, false));
}

#[test]
fn a_type_names_the_members_that_it_inherits() {
    let project = Fixture::new(&[
        ("base.py", "class Base:\n    def save(self): pass\n"),
        ("store.py", "from base import Base\nclass Store(Base): pass\nclass Other: pass\n"),
    ]);
    let meant = |symbol: &str| {
        let subjects = project.ask(Question::Describe { symbol: symbol.into() }).subjects;
        subjects.into_iter().map(|it| it.id).collect::<Vec<_>>()
    };
    for symbol in ["Store.save", "Store::save()", "store.py#Store.save"] {
        assert_eq!(meant(symbol), ["base.py#Base.save"], "{symbol}");
    }
    assert!(meant("Other.save").is_empty());
}

#[test]
fn signatures_leave_out_comments() {
    for (path, text, expected) in [
        ("a.py", "def f(a,  # first\n      b='#'):\n    # Why.\n    pass\n", "def f(a, b='#')"),
        ("a.rs", "fn f(a: u8, // first\n b: /* size */ u8) {}\n", "fn f(a: u8, b: u8)"),
        ("a.c", "int f(int a /* first */) // why\n{ }\n", "int f(int a)"),
    ] {
        let outline = Fixture::new(&[(path, text)]).ask(Question::Outline { file: path.into() });
        assert_eq!(outline.symbols[0].signature, expected);
    }
}

#[test]
fn a_change_affects_whoever_imports_its_file_by_any_spelling() {
    let project = Fixture::new(&[
        ("shop/__init__.py", "def front(): pass\n"),
        ("shop/cart.py", "def add(): pass\n"),
        ("shop/near.py", "from . import *\n"),
        ("dotted.py", "import shop.cart\n"),
        ("web/cart.store.ts", "export function put() {}\n"),
        ("web/plain.ts", "import * as cart from './cart.store.js';\n"),
        ("web/aliased.ts", "import * as cart from '#basket';\n"),
        (
            "web/tsconfig.json",
            r##"{"compilerOptions": {"paths": {"#basket": ["cart.store.ts"]}}}"##,
        ),
    ]);
    for (symbol, expected) in
        [("front", "shop/near.py"), ("add", "dotted.py"), ("put", "web/aliased.ts web/plain.ts")]
    {
        let impacts =
            project.ask(Question::BlastRadius { symbol: symbol.into(), depth: 1 }).impacts;
        assert_eq!(impacts.into_iter().map(|it| it.path).collect::<Vec<_>>().join(" "), expected);
    }
}
