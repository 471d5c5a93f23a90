//! The analyzer: a process of its own, so that a parser's crash never stops a search.

use std::io;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use tgrepd_engine::Cancel;
use tgrepd_ranking::Ranker;
use tgrepd_symbols::{Analyzer, Options, Progress, Question};

use crate::jobs;
use crate::protocol::{Answer, Job};

/// A question waits this long for files to be parsed, and is then answered from those that are.
const BUILD_WAIT: Duration = Duration::from_secs(5);
const MAX_SIBLINGS: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// The parser gives up by itself long before this, unless it is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(30);

pub struct AnalyzerOptions {
    pub root: PathBuf,
    /// What it saves is reused only by the same build.
    pub build: String,
    /// The root's folder in the cache, and those of the repository's other work trees.
    pub folder: PathBuf,
    pub sibling_folders: Vec<PathBuf>,
    pub models: PathBuf,
}

/// Each of the analyzer's files in a root's folder begins so.
pub const ANALYZER_PREFIX: &str = "symbols.";

/// Serves the daemon on standard input and output.
pub fn analyze(options: AnalyzerOptions) -> io::Result<()> {
    jobs::prepare_process();
    let AnalyzerOptions { root, build, folder, sibling_folders, models } = options;
    let saved = |name: &str| {
        let own = folder.join(format!("{ANALYZER_PREFIX}{name}"));
        let theirs = sibling_folders.iter().map(|it| it.join(format!("{ANALYZER_PREFIX}{name}")));
        let theirs: Vec<_> =
            theirs.filter(|file| !own.exists() && file.exists()).take(MAX_SIBLINGS).collect();
        (own, theirs)
    };
    let ((store, sibling_stores), (vectors, sibling_vectors)) = (saved("pack"), saved("vectors"));
    let analyzer = Analyzer::open(Options {
        root: root.clone(),
        store,
        sibling_stores,
        build: build.clone(),
    })?;
    let options = tgrepd_ranking::Options {
        root,
        folder: saved("ranking").0,
        build,
        vectors,
        sibling_vectors,
        models,
    };
    let ranker = Ranker::new(options, analyzer.clone());
    thread::scope(|threads| {
        threads.spawn(|| {
            while analyzer.longest_parse() < STUCK_AFTER {
                thread::sleep(STUCK_AFTER / 3);
            }
            tracing::error!("the parser is stuck");
            std::process::exit(1);
        });
        jobs::serve(|job, cancel, report_progress| match job {
            Job::Update(manifest) => {
                let (is_full, paths): (_, Vec<_>) =
                    (manifest.is_full, manifest.into_paths().collect());
                analyzer.update(is_full, paths.iter().cloned());
                ranker.update(is_full, paths.into_iter());
                Answer::Pong
            }
            Job::Inquire(inquiry) => {
                if !matches!(inquiry.question, Question::Outline { .. }) {
                    await_build(|it| analyzer.wait_until_level(it), cancel, report_progress);
                }
                Answer::Report(analyzer.answer(&inquiry, cancel).map(Box::new))
            }
            Job::Rank(request) => {
                await_build(|it| ranker.wait_until_level(it), cancel, report_progress);
                match ranker.search(&request, cancel) {
                    Ok(ranked) => Answer::Ranked(Box::new(ranked)),
                    Err(error) => Answer::Failed(error.to_string()),
                }
            }
            _ => Answer::Pong,
        })
    })
}

fn await_build(
    wait: impl Fn(Duration) -> Option<Progress>,
    cancel: &Cancel,
    report_progress: &dyn Fn(u64, u64),
) {
    for _ in 0..BUILD_WAIT.as_millis() / PROGRESS_INTERVAL.as_millis() {
        match wait(PROGRESS_INTERVAL) {
            Some(progress) if !cancel.is_cancelled() => {
                report_progress(progress.done, progress.total)
            }
            _ => break,
        }
    }
}
