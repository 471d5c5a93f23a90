//! Sends a search to a root's children, with the engine that the client and the config choose.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tgrepd_engine::RelPath;
use tgrepd_proto::Failure;
use tgrepd_proto::status::Engine;
use tgrepd_worker::protocol::{Answer, Job, Route, Scope, TgrepUse};
use tokio::time::timeout_at;

use crate::children::{Supervised, Tgrep, TgrepBinary};
use crate::git;
use crate::roots::RootInUse;
use crate::tools::{Call, invalid_query};

/// A small tree is indexed sooner than this, so its first search waits for tgrep.
const TGREP_START_WAIT: Duration = Duration::from_millis(250);
const TGREP_REPLY_TIMEOUT: Duration = Duration::from_secs(6);

impl Call {
    pub(crate) fn engine_of(&self, root: &Path) -> Engine {
        let settings = &self.settings;
        let (shared, registry) = (self.daemon.settings(), self.daemon.registry.latest());
        let inherited =
            || shared.engine_of(git::main_work_tree(&git::repository_of_linked(root)?)?);
        settings
            .engine
            .or_else(|| registry.engine_of(root))
            .or_else(|| shared.engine_of(root))
            .or_else(|| shared.has_root_engines().then(inherited)?)
            .unwrap_or(settings.default_engine)
    }

    /// The tgrep that this client's calls on `root` use, if they use one.
    pub(crate) async fn tgrep_binary(&self, root: &Path) -> Result<Option<TgrepBinary>, Failure> {
        if self.engine_of(root) != Engine::Tgrep {
            return Ok(None);
        }
        let daemon = &self.daemon;
        let choice = self.settings.tgrep.clone().unwrap_or_else(|| daemon.settings().tgrep.clone());
        daemon.tgrep_finder.find(&choice, &daemon.install).await.map(Some)
    }

    /// Starts whichever of the root's children this client needs. `None` if there can be none.
    pub(crate) async fn open_root(
        &self,
        path: &Path,
    ) -> Result<Option<(RootInUse, Option<Arc<Supervised<Tgrep>>>)>, Failure> {
        if self.daemon.private_because.is_some() {
            return Ok(None);
        }
        let binary = self.tgrep_binary(path).await?;
        let Some(root) = self.daemon.open_root(path) else { return Ok(None) };
        let tgrep = binary.map(|binary| root.open_tgrep(binary, &self.daemon.settings()));
        Ok(Some((root, tgrep)))
    }

    /// The worker's answer to a search of `folder`, and which engine nominated for it.
    /// `None` if the caller must scan.
    pub(crate) async fn dispatch(
        &self,
        root: &Path,
        folder: &Path,
        job: impl FnOnce(Scope) -> Job,
    ) -> Result<Option<(Answer, Engine)>, Failure> {
        if self.settings.always_scans {
            return Ok(None);
        }
        let Some((root, tgrep)) = self.open_root(root).await? else { return Ok(None) };
        let fall_back = |reason| self.daemon.tally.lock().record_fallback(reason);
        let mut server = None;
        if let Some(tgrep) = &tgrep {
            let started = tgrep.state().borrow().since;
            server = timeout_at(started + TGREP_START_WAIT, tgrep.link()).await.ok().flatten();
            if server.is_none() {
                fall_back("tgrep not ready");
                return Ok(None);
            }
        }
        let scope = Scope {
            folder: RelPath::from_path(folder.strip_prefix(&root.path).unwrap_or(folder))
                .as_bytes()
                .to_vec(),
            max_age: self.settings.index_max_age,
            // Half of the client's time is kept for a scan.
            tgrep: server
                .as_ref()
                .map(|server| (server.port, TGREP_REPLY_TIMEOUT.min(self.settings.timeout / 2))),
        };
        let answer = root.worker.ask(job(scope), |_, _| {}).await;
        let Route { scanned_because, tgrep: tgrep_use } = match &answer {
            Ok(
                Answer::Page(route, _) | Answer::Listing(route, _) | Answer::Nominated(route, _),
            ) => route.clone(),
            Ok(Answer::Invalid(error)) => return Err(invalid_query(error.clone())),
            _ => {
                fall_back("worker down");
                return Ok(None);
            }
        };
        match (tgrep.zip(server), &tgrep_use) {
            (Some((tgrep, server)), TgrepUse::Answered) => tgrep.report(&server, Ok(())),
            (Some((tgrep, server)), TgrepUse::Failed(why)) => {
                tgrep.report(&server, Err(why.clone()))
            }
            (Some((tgrep, _)), TgrepUse::Outdated) => tgrep.doubt(),
            _ => {}
        }
        let engine = match (scanned_because, tgrep_use) {
            (None, TgrepUse::Answered) => Engine::Tgrep,
            (None, _) => Engine::Index,
            (Some(reason), tgrep_use) => {
                fall_back(if matches!(tgrep_use, TgrepUse::Failed(_)) {
                    "tgrep failed"
                } else {
                    reason.name()
                });
                Engine::Scan
            }
        };
        Ok(answer.ok().map(|answer| (answer, engine)))
    }
}
