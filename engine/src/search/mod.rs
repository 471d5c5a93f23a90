//! The matcher: reads candidates on all cores and reports in path order.

mod collector;
mod reader;
mod scan;
mod sink;

use std::fs::File;
use std::io::{self, Read};
use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use grep_matcher::Matcher;
use itertools::Either;

pub(crate) use self::reader::READ_BUFFER;
pub(crate) use self::scan::files_below;
pub use self::sink::{FileSummary, Flow, Line, Problem, Sink};
use self::{collector::Output, reader::Reader, sink::Batch};
use crate::candidate::{Candidate, Extent};
use crate::filter::{Filter, FolderTest};
use crate::folder::Folder;
use crate::helpers;
use crate::ordered::{self, Pace, Turn};
use crate::path::under;
use crate::pattern::Pattern;
use crate::query::{Query, QueryError};
use crate::stamp::FileId;

/// GNU grep and ugrep see a NUL within this many bytes before they match anything.
pub const EARLY_BYTES: u64 = READ_BUFFER;
/// Opening a file costs about as much as reading this many bytes.
const OPEN_COST: u64 = 20 << 10;
/// Small enough that little is wasted when a page fills, large enough to pay for the hand-over.
const JOB_COST: u64 = 160 << 10;
/// About what it costs to wake a helper, and to start one and end it with the process.
const WAKE_COST: Duration = Duration::from_micros(50);
const START_COST: Duration = Duration::from_micros(400);

/// Stops a search from another thread.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How much the sink wants to know of each file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Existence,
    Count,
    CountMatches,
    Lines { numbered: bool, spans: Spans },
}

/// Which matches within a line to locate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spans {
    None,
    First,
    All,
}

/// A compiled query.
pub struct Search {
    query: Query,
    pattern: Pattern,
    filter: Filter,
    detail: Detail,
    cancel: Cancel,
    output_file: Option<FileId>,
    replacement: Option<Vec<u8>>,
    shows_binary_lines: bool,
}

impl Search {
    pub fn new(query: Query, detail: Detail, cancel: Cancel) -> Result<Search, QueryError> {
        let (pattern, filter) = (Pattern::new(&query.pattern)?, Filter::new(&query)?);
        Ok(Search {
            query,
            pattern,
            filter,
            detail,
            cancel,
            output_file: None,
            replacement: None,
            shows_binary_lines: false,
        })
    }

    /// The same search of another target, without compiling the pattern again.
    pub fn retarget(&mut self, target: &std::path::Path) -> Result<(), QueryError> {
        if self.query.target != target {
            target.clone_into(&mut self.query.target);
            self.filter = Filter::new(&self.query)?;
        }
        Ok(())
    }

    /// Leaves out the file that results are written to, which would otherwise grow without end.
    pub fn skip_output_file(&mut self, file: Option<FileId>) {
        self.output_file = file;
    }

    /// Reports lines with each match replaced, where `$1` and `$name` stand for its groups.
    pub fn replace_matches_with(&mut self, template: Option<Vec<u8>>) {
        self.replacement = template;
    }

    /// Reports a binary file's lines too, where it is searched at all.
    pub fn show_binary_lines(&mut self, shows: bool) {
        self.shows_binary_lines = shows;
    }

    /// Keeps walks of the current target out of the folders that `enters` refuses.
    pub fn enter_only(&mut self, enters: FolderTest) {
        self.filter.enters = Some(enters);
    }

    /// Searches `candidates`, which must be in path order. Returns `Break` if the sink stopped
    /// the search or it was cancelled. A target that is not a folder is searched whole.
    pub fn run(
        &self,
        candidates: impl Iterator<Item = Candidate> + Send,
        sink: &mut impl Sink,
    ) -> Flow {
        let target = match Folder::new(&self.query.target) {
            Ok(folder) => folder,
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                return self.run_named(File::open(&self.query.target), false, sink);
            }
            Err(error) => return sink.problem(&Problem::Unreadable { path: Vec::new(), error }),
        };
        let work =
            |reader: &mut Reader, job: Vec<Result<Candidate, Problem>>, turn: &Turn<Batch>| {
                let mut output = Output { batch: Batch::default(), turn, is_live: false };
                for item in job.into_iter().take_while(|_| !turn.is_stopped()) {
                    match item {
                        Ok(file) => reader.read_candidate(&target, &file, &mut output),
                        Err(problem) => output.batch.push_problem(problem),
                    }
                }
                output.batch
            };
        let mut files = self.files(candidates);
        self.run_jobs(iter::from_fn(|| next_job(&mut files)), work, sink)
    }

    /// Searches a stream, and reports each line as soon as it is found.
    pub fn run_stream(&self, input: impl Read + Send, sink: &mut impl Sink) -> Flow {
        self.run_named(Ok(input), true, sink)
    }

    /// Whether one record can hold several lines.
    pub fn spans_lines(&self) -> bool {
        let breaks = self.pattern.non_matching_bytes().is_none_or(|bytes| !bytes.contains(b'\n'));
        self.query.pattern.multiline && breaks
    }

    /// The files that [`Search::run`] would search.
    pub fn list(
        &self,
        candidates: impl Iterator<Item = Candidate> + Send,
    ) -> impl Iterator<Item = Result<Candidate, Problem>> {
        self.files(candidates).filter(|file| {
            let (Ok(file), Some(max)) = (file, self.query.files.max_size) else { return true };
            let metadata = under(&self.query.target, &file.path).metadata();
            file.path.is_empty() || metadata.is_ok_and(|metadata| metadata.len() <= max)
        })
    }

    fn files(
        &self,
        candidates: impl Iterator<Item = Candidate> + Send,
    ) -> impl Iterator<Item = Result<Candidate, Problem>> + Send {
        let walk = |folder: &[u8], filter: &Filter| {
            Either::Left(Box::new(files_below(folder, filter, &self.cancel)))
        };
        candidates.flat_map(move |candidate| match candidate.extent {
            Extent::Walk => walk(&candidate.path, &self.filter),
            Extent::Rest => walk(b"", &self.filter.starting_at(&candidate.path)),
            _ => Either::Right(iter::once(Ok(candidate))),
        })
    }

    fn run_named<R: Read + Send>(
        &self,
        input: io::Result<R>,
        is_live: bool,
        sink: &mut impl Sink,
    ) -> Flow {
        let work = |reader: &mut Reader, input: io::Result<R>, turn: &Turn<Batch>| {
            let mut output = Output { batch: Batch::default(), turn, is_live };
            reader.read_named(input, &mut output);
            output.batch
        };
        self.run_jobs(iter::once(input), work, sink)
    }

    fn run_jobs<J>(
        &self,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(&mut Reader, J, &Turn<Batch>) -> Batch + Sync,
        sink: &mut impl Sink,
    ) -> Flow {
        let unless_cancelled =
            || if self.cancel.is_cancelled() { Flow::Break(()) } else { Flow::Continue(()) };
        let consume = |batch: Batch| {
            unless_cancelled()?;
            batch.replay(sink)
        };
        let alone_for = if helpers::are_started() { WAKE_COST } else { START_COST };
        ordered::run(jobs, Pace { alone_for, lead: 128 }, || Reader::new(self), work, consume)?;
        unless_cancelled()
    }
}

fn next_job(
    files: &mut impl Iterator<Item = Result<Candidate, Problem>>,
) -> Option<Vec<Result<Candidate, Problem>>> {
    let (mut job, mut cost) = (Vec::new(), 0);
    while cost < JOB_COST
        && let Some(item) = files.next()
    {
        cost += OPEN_COST + item.as_ref().map_or(0, Candidate::size);
        job.push(item);
    }
    (!job.is_empty()).then_some(job)
}
