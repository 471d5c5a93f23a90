//! A root's analyzer, as the daemon sees it. It watches nothing itself: before each question it is
//! told what the root's worker has seen change.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tgrepd_engine::Generation;
use tgrepd_proto::status::ChildHealth;
use tgrepd_ranking::{Ranked, Request};
use tgrepd_symbols::{Inquiry, Refusal, Report};
use tgrepd_worker::protocol::{Answer, Job};
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::supervisor::{Condition, Program, Starting, Supervised};
use super::worker::{Worker, WorkerLink};
use crate::cache;

/// A file that crashes the parser does so twice before it is left out.
const ATTEMPTS: usize = 4;
const RESTART_WAIT: Duration = Duration::from_secs(3);

pub(crate) struct Analyzer {
    pub(crate) worker: Arc<Supervised<Worker>>,
}

pub(crate) struct AnalyzerLink {
    link: WorkerLink,
    /// How far this analyzer has been told. Held meanwhile, so that updates arrive in order.
    told: Mutex<Option<Generation>>,
}

impl Program for Analyzer {
    type Link = AnalyzerLink;
    const KIND: &'static str = "analyzer";
    const TOLERATED_FAILURES: u32 = 1;

    async fn command(&self) -> io::Result<Command> {
        let worker = self.worker.program();
        let mut command = worker.own_command(Self::KIND);
        command
            .arg(&worker.cache_folder)
            .args(cache::sibling_folders(&worker.cache_folder, &worker.root));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Ok(command)
    }

    async fn connect(&self, child: Starting<'_>) -> io::Result<AnalyzerLink> {
        Ok(AnalyzerLink {
            link: self.worker.program().connect(child).await?,
            told: Mutex::default(),
        })
    }

    async fn probe(&self, link: &AnalyzerLink) -> io::Result<Condition> {
        self.worker.program().probe(&link.link).await
    }

    fn backoff(failures: u32) -> Duration {
        Worker::backoff(failures)
    }
}

/// Its questions see every write that finished before them. Dropping a future cancels it.
impl Supervised<Analyzer> {
    pub(crate) async fn inquire(
        &self,
        inquiry: &Inquiry,
        on_progress: impl Fn(u64, u64),
    ) -> io::Result<Result<Box<Report>, Refusal>> {
        match self.insist(|| Job::Inquire(Box::new(inquiry.clone())), on_progress).await? {
            Answer::Report(report) => Ok(report),
            _ => Err(io::Error::other("it gave the wrong kind of answer")),
        }
    }

    pub(crate) async fn rank(
        &self,
        request: &Request,
        on_progress: impl Fn(u64, u64),
    ) -> io::Result<Ranked> {
        match self.insist(|| Job::Rank(Box::new(request.clone())), on_progress).await? {
            Answer::Ranked(ranked) => Ok(*ranked),
            _ => Err(io::Error::other("it gave the wrong kind of answer")),
        }
    }

    /// Asks its successor if it ends.
    async fn insist(
        &self,
        job: impl Fn() -> Job,
        on_progress: impl Fn(u64, u64),
    ) -> io::Result<Answer> {
        let mut failure = io::Error::other("it does not start");
        for _ in 0..ATTEMPTS {
            let mut states = self.state();
            let is_up = states.wait_for(|state| {
                matches!(state.status.health, ChildHealth::Healthy | ChildHealth::Stopped)
            });
            let _ = timeout(RESTART_WAIT, is_up).await;
            let Some(link) = self.link().await else { break };
            match self.doubting(self.ask(&link, &job, &on_progress)).await {
                Ok(answer) => return Ok(answer),
                Err(error) => failure = error,
            }
            // The supervisor may not have seen it end yet.
            let _ = timeout(Worker::backoff(2), self.state().changed()).await;
        }
        Err(self.status().last_failure.map_or(failure, io::Error::other))
    }

    /// Most often nothing has changed. So the job is sent while the worker is asked, and only sent
    /// again if something has.
    async fn ask(
        &self,
        analyzer: &AnalyzerLink,
        job: impl Fn() -> Job,
        on_progress: impl Fn(u64, u64),
    ) -> io::Result<Answer> {
        let mut told = analyzer.told.lock().await;
        let early = told.map(|_| analyzer.link.send(job())).transpose()?;
        let changes = self.program().worker.changes_since(*told).await?;
        let generation = changes.generation;
        let is_level = !changes.is_full && changes.entries.is_empty();
        let early = early.filter(|_| is_level);
        if !is_level {
            analyzer.link.ask(Job::Update(changes), |_, _| {}).await?;
        }
        *told = Some(generation);
        drop(told);
        early.map_or_else(|| analyzer.link.send(job()), Ok)?.answer(on_progress).await
    }
}
