//! The analyzer: a process of its own, so that a parser's crash never stops a search.

use std::io;
use std::thread;
use std::time::Duration;

use tgrepd_engine::Cancel;
use tgrepd_symbols::{Analyzer, Inquiry, Options, Question};

use crate::jobs;
use crate::protocol::{Answer, Job};

/// A question waits this long for files to be parsed, and is then answered from those that are.
const BUILD_WAIT: Duration = Duration::from_secs(5);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// The parser gives up by itself long before this, unless it is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(30);

/// Serves the daemon on standard input and output.
pub fn analyze(options: Options) -> io::Result<()> {
    jobs::prepare_process();
    let analyzer = Analyzer::open(options)?;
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
                let paths = manifest
                    .entries
                    .into_iter()
                    .filter_map(|(path, _)| String::from_utf8(path).ok());
                analyzer.update(manifest.is_full, paths);
                Answer::Pong
            }
            Job::Inquire(inquiry) => inquire(&analyzer, &inquiry, cancel, report_progress),
            _ => Answer::Pong,
        })
    })
}

fn inquire(
    analyzer: &Analyzer,
    inquiry: &Inquiry,
    cancel: &Cancel,
    report_progress: &dyn Fn(u64, u64),
) -> Answer {
    let needs_project = !matches!(inquiry.question, Question::Outline { .. });
    for _ in 0..BUILD_WAIT.as_millis() / PROGRESS_INTERVAL.as_millis() {
        let is_waiting = needs_project && !cancel.is_cancelled();
        let Some(progress) =
            is_waiting.then(|| analyzer.wait_until_level(PROGRESS_INTERVAL)).flatten()
        else {
            break;
        };
        report_progress(progress.done, progress.total);
    }
    Answer::Report(analyzer.answer(inquiry, cancel).map(Box::new))
}
