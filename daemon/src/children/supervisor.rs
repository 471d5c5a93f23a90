//! Keeps one child process running: starts it, probes it, and restarts it after a pause.
//!
//! A child is only ever signalled through its handle, which cannot name another process.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tgrepd_proto::status::{ChildHealth, ChildStatus};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::process;

const PROBE_INTERVAL: Duration = Duration::from_secs(10);
/// A child that was well for this long has its earlier failures forgotten.
const STABLE_AFTER: Duration = Duration::from_secs(30);
/// A child that ends this soon after it failed a call has failed only once.
const SAME_FAILURE: Duration = Duration::from_millis(250);
/// A child that waits on a hung mount may not end until that answers.
const KILL_WAIT: Duration = Duration::from_secs(5);

/// A kind of child.
pub(crate) trait Program: Send + Sync + 'static {
    /// The means of talking to a running child.
    type Link: Send + Sync + 'static;
    const KIND: &'static str;
    /// How many calls in a row a running child may fail before it is ended.
    const TOLERATED_FAILURES: u32;
    /// Whether it starts processes of its own, which must end with it.
    const HAS_DESCENDANTS: bool = false;

    fn probe_timeout(&self) -> Duration {
        Duration::from_secs(10)
    }

    fn command(&self) -> impl Future<Output = io::Result<Command>> + Send;

    /// Returns once the child is ready for work, and fails if that takes too long.
    fn connect(&self, child: Starting) -> impl Future<Output = io::Result<Self::Link>> + Send;

    fn probe(&self, link: &Self::Link) -> impl Future<Output = io::Result<Condition>> + Send;

    /// The pause before a restart, after this many failures in a row.
    fn backoff(failures: u32) -> Duration;

    /// Whether a line of the child's standard error goes to the log.
    fn is_worth_logging(_: &str) -> bool {
        true
    }

    /// Follows the end of each child.
    fn clean_up(&self) {}
}

/// `first`, doubled that many times, up to `most`.
pub(crate) fn doubled(first: Duration, times: u32, most: Duration) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times)).min(most)
}

pub(crate) struct Starting<'a> {
    pub(crate) pid: u32,
    pub(crate) pipes: Option<(ChildStdin, ChildStdout)>,
    /// Takes its port, and how much it has done of how much.
    pub(crate) report: &'a (dyn Fn(Option<u16>, (u64, u64)) + Sync),
}

pub(crate) enum Condition {
    Fit,
    /// It works, but a fresh one would do better.
    Outdated,
}

pub(crate) struct State<L> {
    pub(crate) status: ChildStatus,
    pub(crate) link: Option<Arc<L>>,
    /// While it is starting: how much it has done, and of how much.
    pub(crate) progress: (u64, u64),
    /// When its health last changed.
    pub(crate) since: Instant,
    last_failed: Option<Instant>,
}

/// Dropping it ends the child.
pub(crate) struct Supervised<P: Program> {
    shared: Arc<Shared<P>>,
    last_used: Mutex<Instant>,
}

struct Shared<P: Program> {
    program: P,
    /// Names the child in the log.
    label: String,
    state: watch::Sender<State<P::Link>>,
    doubt: Notify,
    /// Ends the current child, or the pause, for a fresh start.
    renew: Mutex<CancellationToken>,
    stop: CancellationToken,
}

impl<P: Program> Supervised<P> {
    pub(crate) fn start(program: P, label: String) -> Supervised<P> {
        let status = ChildStatus { kind: P::KIND.into(), ..ChildStatus::default() };
        let state = State {
            status,
            link: None,
            progress: (0, 0),
            since: Instant::now(),
            last_failed: None,
        };
        let stop = CancellationToken::new();
        let (state, renew) = (watch::Sender::new(state), Mutex::new(stop.child_token()));
        let shared = Arc::new(Shared { program, label, state, doubt: Notify::new(), renew, stop });
        tokio::spawn(Arc::clone(&shared).run());
        Supervised { shared, last_used: Mutex::new(Instant::now()) }
    }

    pub(crate) fn program(&self) -> &P {
        &self.shared.program
    }

    pub(crate) fn state(&self) -> watch::Receiver<State<P::Link>> {
        self.shared.state.subscribe()
    }

    /// The link to the child, after waiting if it is starting. `None` while it is down.
    pub(crate) async fn link(&self) -> Option<Arc<P::Link>> {
        self.state()
            .wait_for(|state| state.status.health != ChildHealth::Starting)
            .await
            .ok()?
            .link
            .clone()
    }

    pub(crate) fn running(&self) -> Option<Arc<P::Link>> {
        self.shared.state.borrow().link.clone()
    }

    pub(crate) fn status(&self) -> ChildStatus {
        self.shared.state.borrow().status.clone()
    }

    pub(crate) fn note_use(&self) {
        *self.last_used.lock() = Instant::now();
    }

    pub(crate) fn last_used(&self) -> Instant {
        *self.last_used.lock()
    }

    /// Asks for a probe now.
    pub(crate) fn doubt(&self) {
        self.shared.doubt.notify_one();
    }

    /// Counts how a call over `link` went, unless that child is gone already.
    pub(crate) fn report(&self, link: &Arc<P::Link>, outcome: Result<(), String>) {
        if self.running().is_some_and(|current| Arc::ptr_eq(&current, link)) {
            match outcome {
                Ok(()) => drop(
                    self.shared
                        .state
                        .send_if_modified(|state| std::mem::take(&mut state.status.failures) > 0),
                ),
                Err(why) => self.shared.count_failure(why),
            }
        }
    }

    /// Replaces the child now, even during a pause, and forgets its failures.
    pub(crate) fn renew(&self) {
        if !self.shared.stop.is_cancelled() {
            self.shared.renew.lock().cancel();
            self.shared.set(ChildHealth::Starting, |state| state.status.failures = 0);
        }
    }

    /// Returns once the child has ended.
    pub(crate) async fn stop(&self) {
        self.shared.stop.cancel();
        let _ = self.state().wait_for(|state| state.status.health == ChildHealth::Stopped).await;
    }
}

impl<P: Program> Drop for Supervised<P> {
    fn drop(&mut self) {
        self.shared.stop.cancel();
    }
}

impl<P: Program> Shared<P> {
    async fn run(self: Arc<Self>) {
        while !self.stop.is_cancelled() {
            let renew = self.stop.child_token();
            renew.clone_into(&mut self.renew.lock());
            let has_failed = self.run_child(&renew).await;
            self.program.clean_up();
            if has_failed && !renew.is_cancelled() {
                let pause = P::backoff(self.state.borrow().status.failures);
                tracing::warn!(kind = P::KIND, root = self.label, ?pause, "restarting a child");
                self.set(ChildHealth::Backoff, |state| {
                    state.status.backoff_ms = pause.as_millis() as u64
                });
                renew.run_until_cancelled(sleep(pause)).await;
            }
            self.set(ChildHealth::Starting, |state| state.status.restarts += u64::from(has_failed));
        }
        self.set(ChildHealth::Stopped, |_| {});
    }

    /// Returns whether the child failed. Either way it has ended.
    async fn run_child(&self, renew: &CancellationToken) -> bool {
        let Some(command) = renew.run_until_cancelled(self.program.command()).await else {
            return false;
        };
        let mut family = P::HAS_DESCENDANTS.then(process::Family::default);
        let mut child = match command.and_then(|command| {
            process::spawn(command, P::KIND, P::is_worth_logging, family.as_mut())
        }) {
            Ok(child) => child,
            Err(error) => {
                self.count_failure(format!("it could not be started: {error}"));
                return true;
            }
        };
        tracing::info!(kind = P::KIND, root = self.label, pid = child.id(), "started a child");
        let ending = renew.run_until_cancelled(self.watch(&mut child)).await;
        let has_failed = match ending {
            None | Some(Ending::Outdated) => false,
            Some(Ending::TooManyFailures) => true,
            Some(Ending::Failed(why)) => {
                self.state.send_modify(|state| {
                    let is_counted = state.status.health == ChildHealth::Healthy
                        && state.last_failed.is_some_and(|then| {
                            then > state.since && then.elapsed() < SAME_FAILURE
                        });
                    state.status.failures -= u32::from(is_counted && state.status.failures > 0);
                });
                self.count_failure(why);
                true
            }
        };
        self.set(ChildHealth::Starting, |_| {});
        let _ = timeout(KILL_WAIT, child.kill()).await;
        has_failed
    }

    async fn watch(&self, child: &mut Child) -> Ending {
        let (pid, pipes) =
            (child.id().unwrap_or_default(), child.stdin.take().zip(child.stdout.take()));
        self.set(ChildHealth::Starting, |state| state.status.pid = Some(pid));
        let report = |port, progress| {
            self.state.send_modify(|state| (state.status.port, state.progress) = (port, progress))
        };
        let living = async {
            let link = match self.program.connect(Starting { pid, pipes, report: &report }).await {
                Ok(link) => Arc::new(link),
                Err(error) => return Ending::Failed(format!("it did not become ready: {error}")),
            };
            let mut states = self.state.subscribe();
            let port = states.borrow().status.port;
            self.set(ChildHealth::Healthy, |state| {
                (state.status.pid, state.status.port, state.link) =
                    (Some(pid), port, Some(Arc::clone(&link)));
            });
            let has_failed_enough = |state: &State<P::Link>| {
                let has_failed_here = state.last_failed.is_some_and(|then| then > state.since);
                has_failed_here && state.status.failures >= P::TOLERATED_FAILURES
            };
            tokio::select! {
                _ = states.wait_for(has_failed_enough) => Ending::TooManyFailures,
                ending = self.keep_probing(&link) => ending,
            }
        };
        tokio::select! {
            biased;
            exit = child.wait() => {
                Ending::Failed(exit.map_or_else(|error| error.to_string(), |exit| format!("it ended ({exit})")))
            }
            ending = living => ending,
        }
    }

    async fn keep_probing(&self, link: &P::Link) -> Ending {
        loop {
            let _ = timeout(PROBE_INTERVAL, self.doubt.notified()).await;
            match timeout(self.program.probe_timeout(), self.program.probe(link)).await {
                Ok(Ok(Condition::Fit)) => {}
                Ok(Ok(Condition::Outdated)) => return Ending::Outdated,
                Ok(Err(error)) => {
                    return Ending::Failed(format!("its health probe failed: {error}"));
                }
                Err(_) => {
                    return Ending::Failed(format!(
                        "it did not answer a probe within {:?}",
                        self.program.probe_timeout()
                    ));
                }
            }
            self.state.send_if_modified(|state| {
                let is_stable = state.since.elapsed() > STABLE_AFTER
                    && state.last_failed.is_some_and(|then| then < state.since);
                is_stable && std::mem::take(&mut state.status.failures) > 0
            });
        }
    }

    fn count_failure(&self, why: String) {
        tracing::warn!(kind = P::KIND, root = self.label, why, "a child failed");
        self.state.send_modify(|state| {
            state.status.failures += 1;
            (state.status.last_failure, state.last_failed) = (Some(why), Some(Instant::now()));
        });
    }

    fn set(&self, health: ChildHealth, change: impl FnOnce(&mut State<P::Link>)) {
        self.state.send_modify(|state| {
            (state.link, state.progress, state.since) = (None, (0, 0), Instant::now());
            state.status = ChildStatus {
                health,
                pid: None,
                port: None,
                backoff_ms: 0,
                ..state.status.clone()
            };
            change(state);
        });
    }
}

enum Ending {
    Failed(String),
    /// Each of them has been counted.
    TooManyFailures,
    Outdated,
}
