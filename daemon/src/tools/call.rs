//! What every call goes through: limits, deadlines, cancellation, counters and the audit record.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tgrepd_proto::{AskEvent, ErrorCode, Failure};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::counters::milliseconds;
use crate::session::{MAX_CALLS_UNDER_WAY, Session};
use crate::settings::{ClientSettings, LogLevel};
use crate::state::Daemon;

pub(crate) struct Call {
    pub(crate) daemon: Arc<Daemon>,
    pub(crate) session: Arc<Session>,
    pub(crate) settings: Arc<ClientSettings>,
    pub(crate) access: Access,
    workspace: Vec<PathBuf>,
    cancel: CancellationToken,
    progress: watch::Sender<(u64, u64)>,
    listener: Option<mpsc::UnboundedSender<AskEvent>>,
    /// For the audit record.
    path: OnceLock<PathBuf>,
}

impl Call {
    /// Also returns the call's progress, as an amount done and a total.
    pub(crate) fn new(
        daemon: &Arc<Daemon>,
        session: &Arc<Session>,
        workspace: &[PathBuf],
        cancel: CancellationToken,
    ) -> (Call, watch::Receiver<(u64, u64)>) {
        let settings = session.settings(daemon);
        let access = Access::new(session, &settings, workspace, daemon);
        let (progress, updates) = watch::channel((0, 0));
        let (daemon, session) = (Arc::clone(daemon), Arc::clone(session));
        (
            Call {
                daemon,
                session,
                settings,
                access,
                workspace: workspace.to_vec(),
                cancel,
                progress,
                listener: None,
                path: OnceLock::new(),
            },
            updates,
        )
    }

    /// Another call by the same client, with its settings and access as they are now.
    pub(crate) fn step(&self) -> Call {
        Call::new(&self.daemon, &self.session, &self.workspace, self.cancel.clone()).0
    }

    /// A step that reaches nothing outside `folder`, and whose reply is at most so long.
    pub(crate) fn step_within(&self, folder: &Path, max_output_bytes: usize) -> Call {
        let mut step = self.step();
        let config = self.daemon.config.latest();
        let mut settings = ClientSettings::read(&self.session.hello.settings, &config);
        settings.max_output_bytes = settings.max_output_bytes.min(max_output_bytes);
        step.settings = Arc::new(settings);
        step.access.confine_to(folder);
        step
    }

    /// The limits on an answer bound this queue. It ends when the call is dropped.
    pub(crate) fn listen(&mut self) -> mpsc::UnboundedReceiver<AskEvent> {
        let (sender, events) = mpsc::unbounded_channel();
        self.listener = Some(sender);
        events
    }

    pub(crate) fn tell(&self, event: AskEvent) {
        if let Some(listener) = &self.listener {
            let _ = listener.send(event);
        }
    }

    pub(crate) fn note_path(&self, path: &Path) {
        self.path.get_or_init(|| path.to_owned());
    }

    /// MCP requires progress to rise, so anything else is dropped.
    pub(crate) fn report_progress(&self, done: u64, total: u64) {
        self.progress.send_if_modified(|last| {
            let has_risen = done > last.0;
            *last = (done.max(last.0), total);
            has_risen
        });
    }

    /// Runs `work` until the client cancels the call or its time is up.
    pub(crate) async fn bounded<T, E: From<Failure>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let limit = self.settings.tool_timeout;
        match self.cancel.run_until_cancelled(timeout(limit, work)).await {
            Some(Ok(result)) => result,
            Some(Err(_)) => Err(timed_out(limit, "TGREP_TOOL_TIMEOUT_MS").into()),
            None => Err(ErrorCode::Cancelled.because("the client cancelled the call").into()),
        }
    }

    /// Runs the whole of a call, and records how it went.
    pub(crate) async fn accounted<T, E: From<Failure>>(
        &self,
        name: &'static str,
        work: impl Future<Output = Result<T, E>>,
        failure: impl Fn(&E) -> &Failure,
    ) -> Result<T, E> {
        let started = Instant::now();
        let result = self.bounded(work).await;
        let (took, error) =
            (started.elapsed(), result.as_ref().err().map(|error| failure(error).code));
        self.daemon.tally.lock().record_call(name, error, took);
        self.session.calls.fetch_add(1, Ordering::Relaxed);
        let has_failed = error.is_some_and(|code| code != ErrorCode::Cancelled);
        self.session.errors.fetch_add(has_failed.into(), Ordering::Relaxed);
        if self.settings.log_level >= LogLevel::Normal {
            let outcome = error.map_or_else(|| "ok".into(), |code| code.to_string());
            let path = self.path.get().map(tracing::field::debug);
            tracing::info!(client = self.session.id, tool = name, %outcome, ms = milliseconds(took), path, "audit");
        }
        result
    }

    /// Spends one call of the shared budget.
    pub(crate) fn spend(&self) -> Result<(), Failure> {
        let limit = self.daemon.settings().max_calls_per_minute;
        self.daemon.rate.lock().take(self.session.party(), limit, Instant::now()).map_err(|wait| {
            let message = format!(
                "all clients share {limit} calls a minute, and this client's part is used up. \
                 Wait {:.0} s, or raise max_calls_per_minute in tgrepd's config.toml.",
                wait.as_secs_f64().ceil().max(1.0),
            );
            ErrorCode::RateLimited.because(message).retry_after(wait)
        })
    }

    /// Spends one call, and runs `work` in a slot.
    pub(crate) async fn limited<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.spend()?;
        self.in_slot(work).await
    }

    /// Runs `work` once one of the shared slots is free.
    pub(crate) async fn in_slot<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let (daemon, party) = (&self.daemon, self.session.party());
        let _place = self.session.calls_under_way.try_acquire().map_err(|_| {
            let message = format!(
                "this client has {MAX_CALLS_UNDER_WAY} calls under way; wait for their answers"
            );
            ErrorCode::RateLimited.because(message).retry_after(Duration::ZERO)
        })?;
        let is_alone = daemon.sessions.lock().values().all(|session| session.party() == party);
        let _slot = daemon.slots.acquire(party, daemon.settings().max_concurrency, is_alone).await;
        work.await
    }

    /// Gives one operation `factor` times the client's timeout.
    pub(crate) async fn timed<T>(
        &self,
        factor: u32,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let limit = self.settings.timeout * factor;
        timeout(limit, work).await.unwrap_or_else(|_| Err(timed_out(limit, "TGREP_TIMEOUT_MS")))
    }
}

fn timed_out(limit: Duration, setting: &str) -> Failure {
    let advice = "Narrow the pattern, add a glob or a path, or raise";
    ErrorCode::Timeout
        .because(format!("no answer within {} ms. {advice} {setting}.", limit.as_millis()))
        .retry_after(Duration::from_secs(1))
}
