//! A root's worker, as the daemon sees it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tgrepd_engine::{Generation, Manifest, ManifestQuery};
use tgrepd_proto::{Install, codec};
use tgrepd_worker::protocol::{Answer, Job, JobId};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::timeout;

use super::supervisor::{Condition, Program, Starting, Supervised, doubled};
use crate::{cache, wire};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// A worker that takes this long over a job is probed, in case it is frozen.
const DOUBT_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct Worker {
    pub(crate) install: Install,
    pub(crate) root: PathBuf,
    pub(crate) cache_folder: PathBuf,
    pub(crate) max_watches: usize,
    /// How long it may take to start.
    pub(crate) patience: Duration,
}

impl Worker {
    /// Runs this program as one of the root's children.
    pub(super) fn own_command(&self, kind: &str) -> Command {
        let mut command = Command::new(&self.install.program);
        // An upgrade may have replaced the file. This is still our own build.
        #[cfg(target_os = "linux")]
        if std::env::current_exe().is_ok_and(|now| now != self.install.program) {
            command = Command::new("/proc/self/exe");
            command.arg0(&self.install.program);
        }
        command.args([kind, "--build", &self.install.build.to_string(), "--"]).arg(&self.root);
        // Never inside the root, where it would keep a worktree from being removed.
        command.current_dir(self.root.ancestors().last().unwrap_or(Path::new("/")));
        command
    }
}

impl Program for Worker {
    type Link = WorkerLink;
    const KIND: &'static str = "worker";
    const TOLERATED_FAILURES: u32 = 1;

    fn probe_timeout(&self) -> Duration {
        Duration::from_secs(3)
    }

    async fn command(&self) -> io::Result<Command> {
        if let Err(error) = cache::prepare(&self.cache_folder, &self.root) {
            tracing::warn!(%error, "the index will be kept in memory only");
        }
        let mut command = self.own_command(Self::KIND);
        command
            .args([&cache::index_file(&self.cache_folder), &self.install.home.build_queue_file()]);
        command.arg(self.max_watches.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.args(cache::sibling_indexes(&self.cache_folder, &self.root));
        Ok(command)
    }

    async fn connect(&self, child: Starting<'_>) -> io::Result<WorkerLink> {
        let (input, output) = child.pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let link = WorkerLink::new(input, output);
        timeout(self.patience, self.probe(&link)).await??;
        Ok(link)
    }

    async fn probe(&self, link: &WorkerLink) -> io::Result<Condition> {
        link.ask(Job::Ping, |_, _| {}).await.map(|_| Condition::Fit)
    }

    fn backoff(failures: u32) -> Duration {
        doubled(FIRST_BACKOFF, failures - 1, MAX_BACKOFF)
    }
}

impl Supervised<Worker> {
    /// Dropping the future cancels the job.
    pub(crate) async fn ask(&self, job: Job, on_progress: impl Fn(u64, u64)) -> io::Result<Answer> {
        let link = self.link().await.ok_or_else(|| {
            let why = self.status().last_failure.unwrap_or_else(|| "it was stopped".into());
            io::Error::other(format!("the worker is down: {why}"))
        })?;
        self.doubting(link.ask(job, on_progress)).await
    }

    /// Or every file, if that cannot be told.
    pub(crate) async fn changes_since(&self, since: Option<Generation>) -> io::Result<Manifest> {
        let query = ManifestQuery { since, max_entries: usize::MAX, ..ManifestQuery::default() };
        match self.ask(Job::Manifest(query), |_, _| {}).await? {
            Answer::Manifest(changes) => Ok(changes),
            _ => Err(io::Error::other("the worker gave the wrong kind of answer")),
        }
    }
}

impl<P: Program> Supervised<P> {
    /// Has the child probed for as long as its answer is awaited.
    pub(super) async fn doubting<T>(&self, answer: impl Future<Output = T>) -> T {
        let mut answer = std::pin::pin!(answer);
        loop {
            match timeout(DOUBT_AFTER, &mut answer).await {
                Ok(answer) => return answer,
                Err(_) => self.doubt(),
            }
        }
    }
}

/// `None` once the worker's output has ended.
type Waiting = Mutex<Option<HashMap<JobId, UnboundedSender<Answer>>>>;

/// The channels are bounded by the daemon's limit on running calls.
pub(crate) struct WorkerLink {
    frames: UnboundedSender<Vec<u8>>,
    waiting: Arc<Waiting>,
    last_id: AtomicU64,
}

impl WorkerLink {
    fn new(input: ChildStdin, output: ChildStdout) -> WorkerLink {
        let (frames, to_write) = mpsc::unbounded_channel();
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        tokio::spawn(write_jobs(input, to_write));
        tokio::spawn(read_answers(output, Arc::clone(&waiting)));
        WorkerLink { frames, waiting, last_id: 0.into() }
    }

    /// Dropping the future cancels the job.
    pub(crate) async fn ask(&self, job: Job, on_progress: impl Fn(u64, u64)) -> io::Result<Answer> {
        self.send(job)?.answer(on_progress).await
    }

    pub(super) fn send(&self, job: Job) -> io::Result<Sent<'_>> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        let frame = codec::frame(&(id, job))?;
        let (sender, answers) = mpsc::unbounded_channel();
        self.waiting.lock().as_mut().ok_or_else(ended)?.insert(id, sender);
        let sent = Sent { link: self, id, answers };
        self.frames.send(frame).map(|()| sent).map_err(|_| ended())
    }
}

fn ended() -> io::Error {
    io::Error::new(io::ErrorKind::BrokenPipe, "the worker ended")
}

/// A job under way. Dropping it cancels that.
pub(super) struct Sent<'a> {
    link: &'a WorkerLink,
    id: JobId,
    answers: UnboundedReceiver<Answer>,
}

impl Sent<'_> {
    pub(super) async fn answer(mut self, on_progress: impl Fn(u64, u64)) -> io::Result<Answer> {
        loop {
            match self.answers.recv().await.ok_or_else(ended)? {
                Answer::Progress { done, total } => on_progress(done, total),
                Answer::Failed(why) => return Err(io::Error::other(why)),
                answer => return Ok(answer),
            }
        }
    }
}

impl Drop for Sent<'_> {
    fn drop(&mut self) {
        let was_waiting =
            self.link.waiting.lock().as_mut().and_then(|jobs| jobs.remove(&self.id)).is_some();
        if was_waiting && let Ok(frame) = codec::frame(&(self.id, Job::Cancel)) {
            let _ = self.link.frames.send(frame);
        }
    }
}

async fn write_jobs(mut input: ChildStdin, mut frames: UnboundedReceiver<Vec<u8>>) {
    while let Some(frame) = frames.recv().await
        && input.write_all(&frame).await.is_ok()
    {}
}

async fn read_answers(output: ChildStdout, waiting: Arc<Waiting>) {
    let mut output = BufReader::with_capacity(64 << 10, output);
    while let Ok((id, answer)) =
        wire::read_frame::<(JobId, Answer)>(&mut output, codec::MAX_FRAME).await
    {
        let mut waiting = waiting.lock();
        let Some(jobs) = waiting.as_mut() else { break };
        let is_last = !matches!(answer, Answer::Progress { .. });
        if let Some(asker) = jobs.get(&id) {
            let _ = asker.send(answer);
        }
        if is_last {
            jobs.remove(&id);
        }
    }
    waiting.lock().take();
}
