//! A root's `tgrep serve`.
//!
//! Each server gets a new, private folder and builds its index afresh. So no `serve.json` or index
//! of an earlier server is ever trusted, and the worker knows exactly what changed since.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use tempfile::TempDir;
use tgrepd_worker::protocol::{Answer, Job, TgrepServer, TgrepState};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::supervisor::{Condition, Program, Starting, Supervised, doubled};
use super::{TgrepBinary, Worker, process};
use crate::cache;

/// 0.1.x indexes nothing larger, so no release is relied on for more.
const MAX_FILE_SIZE: u64 = 1 << 20;
/// With more files than this, the index is built before the server starts.
const MANY_FILES: u64 = 2000;
const MAX_BUILD_TIME: Duration = Duration::from_secs(2 * 60 * 60);
const QUICK_RESTART: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const MAX_PAUSE: Duration = Duration::from_secs(5 * 60);

pub(crate) struct Tgrep {
    pub(crate) binary: TgrepBinary,
    pub(crate) arguments: Vec<String>,
    pub(crate) root: PathBuf,
    pub(crate) cache_folder: PathBuf,
    /// How long it may take to say where it listens.
    pub(crate) patience: Duration,
    pub(crate) worker: Arc<Supervised<Worker>>,
    /// The running server's. tgrep stages files beside its index, so that is one level down.
    pub(crate) folder: Mutex<Option<TempDir>>,
}

impl Program for Tgrep {
    type Link = TgrepServer;
    const KIND: &'static str = "tgrep";
    const TOLERATED_FAILURES: u32 = 3;

    async fn command(&self) -> io::Result<Command> {
        cache::prepare(&self.cache_folder, &self.root)?;
        cache::remove_abandoned_tgreps(&self.cache_folder);
        let folder =
            tempfile::Builder::new().prefix(cache::TGREP_PREFIX).tempdir_in(&self.cache_folder)?;
        let baseline = self.worker.ask(Job::TgrepBaseline, |_, _| {}).await?;
        if self.arguments.is_empty()
            && matches!(baseline, Answer::Status(tree) if tree.files > MANY_FILES)
        {
            self.build_first(folder.path()).await;
        }

        let mut command = Command::new(&self.binary.path);
        command.arg("serve").arg(&self.root).arg("--index-path").arg(folder.path().join("index"));
        command
            .arg("--no-watch")
            .args(self.arguments.iter().filter(|argument| *argument != "--no-watch"));
        command.current_dir(folder.path()).stdin(Stdio::null()).stdout(Stdio::null());
        *self.folder.lock() = Some(folder);
        Ok(command)
    }

    async fn connect(&self, child: Starting<'_>) -> io::Result<TgrepServer> {
        let index = self.index_folder().ok_or(io::ErrorKind::NotFound)?;
        let late = |what: &str, limit| io::Error::other(format!("{what} within {limit:?}"));
        let port = timeout(self.patience, announced_port(&index, child.pid)).await;
        let port =
            port.map_err(|_| late("it wrote no serve.json with its own PID", self.patience))?;
        let server =
            TgrepServer { port, index_folder: index.into(), max_file_size: self.max_file_size() };
        let building = async {
            let mut pause = Duration::from_millis(2);
            (child.report)(Some(port), (0, 0));
            while let TgrepState::Building { done, total } = self.check(&server).await? {
                (child.report)(Some(port), (done, total));
                sleep(pause).await;
                pause = (pause * 3 / 2).min(Duration::from_millis(200));
            }
            io::Result::Ok(())
        };
        timeout(MAX_BUILD_TIME, building)
            .await
            .map_err(|_| late("it built no index", MAX_BUILD_TIME))??;
        Ok(server)
    }

    async fn probe(&self, server: &TgrepServer) -> io::Result<Condition> {
        Ok(if self.check(server).await? == TgrepState::Ready {
            Condition::Fit
        } else {
            Condition::Outdated
        })
    }

    fn backoff(failures: u32) -> Duration {
        match failures.checked_sub(Self::TOLERATED_FAILURES) {
            None => QUICK_RESTART,
            Some(more) => doubled(FIRST_PAUSE, more, MAX_PAUSE),
        }
    }

    /// Its trace lines quote each search.
    fn is_worth_logging(line: &str) -> bool {
        !line.starts_with("[trace]")
    }

    fn clean_up(&self) {
        self.folder.lock().take();
    }
}

impl Tgrep {
    fn index_folder(&self) -> Option<PathBuf> {
        Some(self.folder.lock().as_ref()?.path().join("index"))
    }

    /// `tgrep index` is several times faster than the server's own build, but takes other flags.
    /// If it fails, the server builds.
    async fn build_first(&self, folder: &Path) {
        let (mut command, index) = (Command::new(&self.binary.path), folder.join("index"));
        command.arg("index").arg(&self.root).arg("--index-path").arg(&index);
        command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null());
        let building = async { process::spawn(command, Self::KIND, |_| false, None)?.wait().await };
        if !matches!(timeout(MAX_BUILD_TIME, building).await, Ok(Ok(exit)) if exit.success()) {
            let _ = fs::remove_dir_all(index);
        }
    }

    async fn check(&self, server: &TgrepServer) -> io::Result<TgrepState> {
        match self.worker.ask(Job::TgrepCheck(server.clone()), |_, _| {}).await {
            Ok(Answer::Tgrep(state)) => state.map_err(io::Error::other),
            // That is no fault of tgrep's, but what the worker knew of it is lost.
            _ => Ok(TgrepState::Outdated),
        }
    }

    /// 1.x lists the files that `--max-filesize` keeps out of its index.
    fn max_file_size(&self) -> u64 {
        let words = self.arguments.iter().flat_map(|argument| argument.split('='));
        let limit = words.skip_while(|word| *word != "--max-filesize").nth(1);
        let parse =
            |text: &str| grep_cli::parse_human_readable_size(&text.to_uppercase()).unwrap_or(0);
        limit.map_or(MAX_FILE_SIZE, parse).min(MAX_FILE_SIZE)
    }
}

/// The file is not written atomically, so one that does not parse is read again.
async fn announced_port(index: &Path, pid: u32) -> u16 {
    #[derive(Deserialize)]
    struct Announcement {
        pid: u32,
        port: u16,
    }
    loop {
        let text = fs::read(index.join("serve.json")).unwrap_or_default();
        match serde_json::from_slice::<Announcement>(&text) {
            Ok(found) if found.pid == pid => return found.port,
            _ => sleep(Duration::from_millis(2)).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_third_failure_in_a_row_starts_pauses_that_double_to_five_minutes() {
        let pauses = [1, 2, 3, 4, 5, 6, 7, 99].map(|failures| Tgrep::backoff(failures).as_secs());
        assert_eq!(pauses, [0, 0, 30, 60, 120, 240, 300, 300]);
    }
}
