//! Prints the call edges of a folder as JSON lines, for measuring the resolver without a daemon.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use tgrepd_engine::{Cancel, Candidate, Detail, Query, Search};
use tgrepd_symbols::{Analyzer, Direction, EdgeKind, Inquiry, Options, Question, Scope};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root =
        PathBuf::from(std::env::args_os().nth(1).ok_or("usage: edges FOLDER [--build-only]")?)
            .canonicalize()?;
    let walk = Search::new(
        Query { target: root.clone(), ..Query::default() },
        Detail::Existence,
        Cancel::default(),
    )?;
    let files = walk.list([Candidate::everything()].into_iter()).flatten();
    let files: Vec<String> = files.filter_map(|file| String::from_utf8(file.path).ok()).collect();

    let (cache, started) = (tempfile::tempdir()?, Instant::now());
    let store = cache.path().join("symbols.pack");
    let analyzer =
        Analyzer::open(Options { root, store, sibling_stores: Vec::new(), build: String::new() })?;
    analyzer.update(true, files.iter().cloned());
    while analyzer.wait_until_level(Duration::from_secs(1)).is_some() {}
    eprintln!("built in {:?}", started.elapsed());

    for file in files.into_iter().filter(|_| std::env::args().len() == 2) {
        let kinds = vec![EdgeKind::Calls, EdgeKind::Constructs];
        let question = Question::Edges {
            symbol: format!("{file}#"),
            direction: Direction::Outgoing,
            kinds,
            depth: 1,
        };
        let inquiry = Inquiry {
            question,
            scope: Scope::default(),
            offset: 0,
            limit: usize::MAX,
            evidence: None,
        };
        let Ok(report) = analyzer.answer(&inquiry, &Cancel::default()) else { continue };
        for edge in report.edges {
            let (source, target) = (edge.source, edge.target);
            println!(
                "{}",
                json!({"source": source, "target": target, "kind": edge.kind, "resolution": edge.how, "path": edge.path, "lines": edge.lines})
            );
        }
    }
    Ok(())
}
