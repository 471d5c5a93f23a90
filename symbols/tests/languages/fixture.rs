//! A project on disk, seen through the analyzer.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use tempfile::TempDir;
use tgrepd_engine::Cancel;
use tgrepd_symbols::{
    Analyzer, Direction, Edge, EdgeKind, Inquiry, Options, Question, Report, Scope, Symbol,
};

pub const CALLS: &[EdgeKind] = &[EdgeKind::Calls, EdgeKind::Constructs];
pub const BASES: &[EdgeKind] = &[EdgeKind::Inherits, EdgeKind::Implements];

pub struct Fixture {
    pub analyzer: Analyzer,
    paths: Vec<String>,
    _folder: TempDir,
}

impl Fixture {
    /// From paths and their texts.
    pub fn new(files: &[(&str, &str)]) -> Fixture {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("root");
        for (path, text) in files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        }
        let store = folder.path().join("symbols.pack");
        let options = Options { root, store, sibling_stores: Vec::new(), build: String::new() };
        let analyzer = Analyzer::open(options).unwrap();
        let paths: Vec<String> = files.iter().map(|(path, _)| (*path).into()).collect();
        analyzer.update(true, paths.iter().cloned());
        assert!(analyzer.wait_until_level(Duration::from_secs(60)).is_none());
        Fixture { analyzer, paths, _folder: folder }
    }

    /// A manifest is refused, which gives an empty report.
    pub fn ask(&self, question: Question) -> Report {
        self.page(question, 0, usize::MAX)
    }

    pub fn page(&self, question: Question, offset: usize, limit: usize) -> Report {
        let inquiry = Inquiry { question, scope: Scope::default(), offset, limit, evidence: None };
        self.analyzer.answer(&inquiry, &Cancel::default()).unwrap_or_default()
    }

    /// Each is `kind qualified.name`, in the order of the file.
    #[track_caller]
    pub fn declares(&self, file: &str, expected: &str) {
        let symbols = self.ask(Question::Outline { file: file.into() }).symbols;
        let found: Vec<_> =
            symbols.iter().map(|it| format!("{} {}", it.kind, it.qualified_name)).collect();
        assert_eq!(found, expected.split(',').map(str::trim).collect::<Vec<_>>());
    }

    /// All the project's edges of these kinds, a line for each: `source kind target@file:line`.
    /// The target's place may be left out.
    #[track_caller]
    pub fn has_edges(&self, kinds: &[EdgeKind], expected: &str) {
        let expected: BTreeSet<String> = expected
            .lines()
            .map(|line| line.trim().into())
            .filter(|line: &String| !line.is_empty())
            .collect();
        let show = |edge: &Edge| {
            let Symbol { qualified_name, path, line, .. } = &edge.target;
            let short = format!("{} {} {qualified_name}", edge.source.qualified_name, edge.kind);
            let long = format!("{short}@{path}:{line}");
            if expected.contains(&short) { short } else { long }
        };
        let edges = self
            .paths
            .iter()
            .flat_map(|path| self.edges(&format!("{path}#"), Direction::Outgoing, kinds));
        let found: BTreeSet<String> = edges.map(|edge| show(&edge)).collect();
        let (missing, surplus): (Vec<_>, Vec<_>) =
            (expected.difference(&found).collect(), found.difference(&expected).collect());
        assert!(
            missing.is_empty() && surplus.is_empty(),
            "missing {missing:#?}, surplus {surplus:#?}"
        );
    }

    /// The sources of the edges into a symbol, between commas.
    #[track_caller]
    pub fn is_used_by(&self, symbol: &str, kinds: &[EdgeKind], expected: &str) {
        let edges = self.edges(symbol, Direction::Incoming, kinds);
        let found: BTreeSet<&str> = edges.iter().map(|edge| &*edge.source.qualified_name).collect();
        assert_eq!(found, expected.split(',').map(str::trim).collect());
    }

    fn edges(&self, symbol: &str, direction: Direction, kinds: &[EdgeKind]) -> Vec<Edge> {
        self.ask(Question::Edges {
            symbol: symbol.into(),
            direction,
            kinds: kinds.into(),
            depth: 1,
        })
        .edges
    }
}
