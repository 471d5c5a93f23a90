//! Keeps one child process running: starts it, probes it, and restarts it after a pause.
//!
//! A child is only ever signalled through its handle, which cannot name another process.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tgrepd_proto::printable;
use tgrepd_proto::status::{ChildHealth, ChildStatus};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// A child that ran for this long has its earlier failures forgotten.
const STABLE_AFTER: Duration = Duration::from_secs(30);
const MAX_LOG_LINE: u64 = 4096;

/// A kind of child.
pub(crate) trait Program: Send + Sync + 'static {
    /// The means of talking to a running child.
    type Link: Send + Sync + 'static;
    const KIND: &'static str;

    fn command(&self) -> io::Result<Command>;

    /// Returns once the child is ready for work.
    fn connect(&self, child: &mut Child) -> impl Future<Output = io::Result<Self::Link>> + Send;

    fn probe(link: &Self::Link) -> impl Future<Output = io::Result<()>> + Send;

    /// The pause before a restart, after this many failures in a row.
    fn backoff(failures: u32) -> Duration;
}

struct State<L> {
    status: ChildStatus,
    link: Option<Arc<L>>,
}

pub(crate) struct Supervised<P: Program> {
    state: watch::Receiver<State<P::Link>>,
    doubt: Arc<Notify>,
    stop: CancellationToken,
    task: parking_lot::Mutex<Option<JoinHandle<()>>>,
}

impl<P: Program> Supervised<P> {
    /// `label` names the child in the log. `patience` is how long it may take to become ready.
    pub(crate) fn start(program: P, label: String, patience: Duration) -> Supervised<P> {
        let status = ChildStatus { kind: P::KIND.into(), ..ChildStatus::default() };
        let (publish, state) = watch::channel(State { status, link: None });
        let (doubt, stop) = (Arc::new(Notify::new()), CancellationToken::new());
        let supervisor = Supervisor {
            program,
            label,
            patience,
            publish,
            doubt: Arc::clone(&doubt),
            stop: stop.clone(),
        };
        Supervised { state, doubt, stop, task: Some(tokio::spawn(supervisor.run())).into() }
    }

    /// The link to the child, after waiting if it is starting. `None` while it is down.
    pub(crate) async fn link(&self) -> Option<Arc<P::Link>> {
        let mut state = self.state.clone();
        state
            .wait_for(|state| state.status.health != ChildHealth::Starting)
            .await
            .ok()?
            .link
            .clone()
    }

    pub(crate) fn running(&self) -> Option<Arc<P::Link>> {
        self.state.borrow().link.clone()
    }

    pub(crate) fn status(&self) -> ChildStatus {
        self.state.borrow().status.clone()
    }

    /// Asks for a probe now, because the child is slow to answer.
    pub(crate) fn doubt(&self) {
        self.doubt.notify_one();
    }

    /// Returns once the child has ended.
    pub(crate) async fn stop(&self) {
        self.stop.cancel();
        let task = self.task.lock().take();
        if let Some(task) = task {
            let _ = task.await;
        }
    }
}

impl<P: Program> Drop for Supervised<P> {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Supervisor<P: Program> {
    program: P,
    label: String,
    patience: Duration,
    publish: watch::Sender<State<P::Link>>,
    doubt: Arc<Notify>,
    stop: CancellationToken,
}

impl<P: Program> Supervisor<P> {
    async fn run(self) {
        let mut failures = 0;
        loop {
            let started = Instant::now();
            let Some(failure) = self.run_once().await else { break };
            failures = if started.elapsed() > STABLE_AFTER { 1 } else { failures + 1 };
            let pause = P::backoff(failures);
            tracing::warn!(kind = P::KIND, root = self.label, failure, ?pause, "a child failed");
            self.set(ChildHealth::Backoff, None, |status| {
                status.backoff_ms = pause.as_millis() as u64;
                status.last_failure = Some(failure);
            });
            if self.stop.run_until_cancelled(sleep(pause)).await.is_none() {
                break;
            }
            self.set(ChildHealth::Starting, None, |status| status.restarts += 1);
        }
        self.set(ChildHealth::Stopped, None, |_| {});
    }

    /// Returns how the child failed, or `None` if it was told to stop. Either way it has ended.
    async fn run_once(&self) -> Option<String> {
        let mut child = match self.program.command().and_then(spawn) {
            Ok(child) => child,
            Err(error) => return Some(format!("it could not be started: {error}")),
        };
        let pid = child.id();
        tracing::info!(kind = P::KIND, root = self.label, pid, "started a child");
        self.set(ChildHealth::Starting, None, |status| status.pid = pid);
        if let Some(stderr) = child.stderr.take() {
            tokio::spawn(copy_to_log(stderr, P::KIND, pid));
        }
        let failure = self.stop.run_until_cancelled(self.watch(&mut child)).await;
        let _ = child.kill().await;
        failure
    }

    async fn watch(&self, child: &mut Child) -> String {
        let link = match timeout(self.patience, self.program.connect(child)).await {
            Ok(Ok(link)) => Arc::new(link),
            Ok(Err(error)) => return format!("it did not become ready: {error}"),
            Err(_) => return format!("it was not ready within {:?}", self.patience),
        };
        let pid = child.id();
        self.set(ChildHealth::Healthy, Some(Arc::clone(&link)), |status| status.pid = pid);
        let probing = async {
            loop {
                let _ = timeout(PROBE_INTERVAL, self.doubt.notified()).await;
                match timeout(PROBE_TIMEOUT, P::probe(&link)).await {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => return format!("its health probe failed: {error}"),
                    Err(_) => return format!("it did not answer a probe within {PROBE_TIMEOUT:?}"),
                }
            }
        };
        tokio::select! {
            biased;
            exit = child.wait() => exit.map_or_else(|error| error.to_string(), |exit| format!("it ended ({exit})")),
            failure = probing => failure,
        }
    }

    fn set(
        &self,
        health: ChildHealth,
        link: Option<Arc<P::Link>>,
        change: impl FnOnce(&mut ChildStatus),
    ) {
        self.publish.send_modify(|state| {
            state.link = link;
            state.status = ChildStatus {
                health,
                pid: None,
                port: None,
                backoff_ms: 0,
                ..state.status.clone()
            };
            change(&mut state.status);
        });
    }
}

fn spawn(mut command: Command) -> io::Result<Child> {
    command.stderr(Stdio::piped()).kill_on_drop(true);
    // Ctrl-C at `tgrepd run` is for the daemon, which then stops its children itself.
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
        let daemon = getpid();
        let die_with_daemon = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if getppid() == Some(daemon) { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(die_with_daemon) };
    }
    command.spawn()
}

/// Always drains the pipe, since a child that cannot write to it would hang.
async fn copy_to_log(stderr: ChildStderr, kind: &'static str, pid: Option<u32>) {
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = (&mut stderr).take(MAX_LOG_LINE).read_until(b'\n', &mut line).await {
        tracing::info!(kind, pid, "child: {}", printable(String::from_utf8_lossy(&line).trim()));
        line.clear();
    }
}
