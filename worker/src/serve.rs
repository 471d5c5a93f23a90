//! The worker's main loop. It ends when its standard input does, so it cannot outlive the daemon.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope as Threads};
use std::time::Duration;

use parking_lot::Mutex;
use tgrepd_engine::{Cancel, Nomination, Query, QueryError, RelPath, Tree, TreeOptions};
use tgrepd_proto::codec;

use crate::protocol::{Answer, Job, JobId, Route, Scope, TgrepUse};
use crate::tgrep::{Server, Tgrep};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// How often a subscribed root is checked for the changes that raise no event.
const CHANGE_POLL: Duration = Duration::from_secs(2);
/// Threads beyond this many end when they run out of work.
const MAX_IDLE_THREADS: usize = 4;

struct Worker {
    tree: Tree,
    tgrep: Tgrep,
    /// Held while a job is read and noted, so that its cancellation cannot overtake it.
    input: Mutex<io::Stdin>,
    output: Mutex<Box<dyn Write + Send>>,
    running: Mutex<HashMap<JobId, Cancel>>,
    idle_threads: AtomicUsize,
}

/// Serves the daemon on standard input and output.
pub fn run(
    root: PathBuf,
    store: PathBuf,
    sibling_stores: Vec<PathBuf>,
    build_queue: PathBuf,
    max_watches: usize,
) -> io::Result<()> {
    tracing_subscriber::fmt().with_writer(io::stderr).without_time().with_target(false).init();
    // Whatever panicked may have left the catalog half updated. A new worker starts clean, and
    // the daemon scans meanwhile.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "a bug");
        std::process::exit(101);
    }));
    let worker = Worker {
        tree: Tree::open(root, TreeOptions { store, sibling_stores, build_queue, max_watches }),
        tgrep: Tgrep::default(),
        input: Mutex::new(io::stdin()),
        output: Mutex::new(unbuffered_stdout()?),
        running: Mutex::default(),
        idle_threads: AtomicUsize::new(1),
    };
    thread::scope(|threads| worker.take_jobs(threads));
    Ok(())
}

/// The standard handle would split a frame at its last line feed, and wake the daemon twice.
fn unbuffered_stdout() -> io::Result<Box<dyn Write + Send>> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
    Ok(Box::new(std::fs::File::from(handle)))
}

impl Worker {
    /// The thread that reads a job also does it, while another takes over the reading. That
    /// keeps a hand-over between threads out of every call's latency.
    fn take_jobs<'s>(&'s self, threads: &'s Threads<'s, '_>) {
        loop {
            let (id, job, cancel) = self.next_job();
            if self.idle_threads.fetch_sub(1, Ordering::SeqCst) == 1 {
                self.idle_threads.fetch_add(1, Ordering::SeqCst);
                threads.spawn(|| self.take_jobs(threads));
            }
            let answer = self.answer(id, job, &cancel).unwrap_or_else(Answer::Invalid);
            self.running.lock().remove(&id);
            let idle = self.idle_threads.fetch_add(1, Ordering::SeqCst);
            self.send(id, &answer);
            let leave = |idle| (idle > MAX_IDLE_THREADS).then(|| idle - 1);
            if idle >= MAX_IDLE_THREADS
                && self.idle_threads.fetch_update(Ordering::SeqCst, Ordering::SeqCst, leave).is_ok()
            {
                return;
            }
        }
    }

    fn next_job(&self) -> (JobId, Job, Cancel) {
        let mut input = self.input.lock();
        loop {
            match codec::read_frame(&mut *input) {
                Ok((id, Job::Cancel)) => {
                    self.running.lock().get(&id).into_iter().for_each(Cancel::cancel)
                }
                Ok((id, job)) => {
                    let cancel = Cancel::default();
                    self.running.lock().insert(id, cancel.clone());
                    return (id, job, cancel);
                }
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => std::process::exit(0),
                Err(error) => {
                    tracing::error!(%error, "the daemon's message makes no sense");
                    std::process::exit(1)
                }
            }
        }
    }

    fn send(&self, id: JobId, answer: &Answer) {
        let frame = codec::frame(&(id, answer))
            .or_else(|error| codec::frame(&(id, Answer::Failed(error.to_string()))));
        if frame.and_then(|frame| self.output.lock().write_all(&frame)).is_err() {
            std::process::exit(0);
        }
    }

    fn answer(&self, id: JobId, job: Job, cancel: &Cancel) -> Result<Answer, QueryError> {
        Ok(match job {
            Job::Ping | Job::Cancel => Answer::Pong,
            Job::Status => Answer::Status(self.tree.status()),
            Job::Index { rebuild } => self.index(id, rebuild, cancel),
            Job::Page(scope, request) => {
                let search = request.compile(cancel.clone())?;
                let (route, nomination) = self.nominate(&scope, &request.query, cancel)?;
                Answer::Page(route, request.fill(&search, nomination))
            }
            Job::List(scope, request) => {
                let folder = RelPath::new(&scope.folder);
                let (listing, scanned_because) =
                    self.tree.list(&request, &folder, scope.max_age, cancel)?;
                Answer::Listing(Route { scanned_because, tgrep: TgrepUse::NotAsked }, listing)
            }
            Job::Nominate(scope, query) => match codec::decode(&mut &query[..]) {
                Ok(query) => {
                    let (route, nomination) = self.nominate(&scope, &query, cancel)?;
                    Answer::Nominated(route, encode(nomination))
                }
                Err(error) => Answer::Failed(error.to_string()),
            },
            Job::Manifest(query) => Answer::Manifest(self.tree.manifest(&query)),
            Job::AwaitChange(known) => {
                Answer::Generation(self.tree.wait_for_change(known, CHANGE_POLL))
            }
            Job::TgrepBaseline => {
                self.tgrep.mark_baseline(&self.tree);
                Answer::Status(self.tree.status())
            }
            Job::TgrepCheck(server) => Answer::Tgrep(
                self.tgrep.check(&self.tree, &server, cancel).map_err(|error| error.to_string()),
            ),
        })
    }

    fn nominate(
        &self,
        scope: &Scope,
        query: &Query,
        cancel: &Cancel,
    ) -> Result<(Route, Nomination), QueryError> {
        let folder = RelPath::new(&scope.folder);
        let nomination = self.tree.nominate(query, &folder, scope.max_age)?;
        let (nomination, tgrep) = match scope.tgrep {
            Some((port, timeout)) => self.tgrep.narrow(
                &self.tree,
                nomination,
                query,
                &folder,
                Server { port, timeout, cancel },
            ),
            None => (nomination, TgrepUse::NotAsked),
        };
        Ok((Route { scanned_because: nomination.index.as_ref().err().copied(), tgrep }, nomination))
    }

    fn index(&self, id: JobId, rebuild: bool, cancel: &Cancel) -> Answer {
        if rebuild {
            self.tree.rebuild();
        }
        loop {
            let status = self.tree.wait_until_ready(PROGRESS_INTERVAL);
            match status.building {
                Some((done, total)) if !cancel.is_cancelled() => {
                    self.send(id, &Answer::Progress { done, total })
                }
                _ => return Answer::Status(status),
            }
        }
    }
}

fn encode(nomination: Nomination) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let facts = nomination.index.ok()?;
    codec::encode(&(&*facts.global_ignore, facts.census), &mut bytes).ok()?;
    for candidate in nomination.candidates {
        codec::encode(&candidate, &mut bytes).ok()?;
    }
    Some(bytes)
}
