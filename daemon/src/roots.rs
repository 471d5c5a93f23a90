//! Which root serves a path, and the roots that have children.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use tgrepd_engine::real_path;
use tgrepd_proto::{ErrorCode, Failure};
use tgrepd_worker::protocol::{Answer, Job};
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::access::shown;
use crate::children::{Analyzer, Supervised, Tgrep, TgrepBinary, Worker};
use crate::language_servers::LanguageServers;
use crate::settings::DaemonSettings;
use crate::state::Daemon;
use crate::{cache, git};

const REMEMBERED_CLOSINGS: usize = 32;

static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(|| real_path(std::env::home_dir()?).ok());

#[derive(Default)]
pub(crate) struct Roots {
    open: Mutex<BTreeMap<PathBuf, Arc<Root>>>,
    /// The latest first, each with the reason, for status.
    closed: Mutex<VecDeque<(PathBuf, &'static str)>>,
    /// Wakes the housekeeping.
    pub(crate) used: Notify,
}

pub(crate) struct Root {
    pub(crate) path: PathBuf,
    pub(crate) worker: Arc<Supervised<Worker>>,
    tgrep: Mutex<Option<Arc<Supervised<Tgrep>>>>,
    analyzer: Mutex<Option<Arc<Supervised<Analyzer>>>>,
    pub(crate) language_servers: LanguageServers,
    /// Counts each [`RootInUse`]. It is closed from the start, so waiting on it ends at zero.
    uses: TaskTracker,
}

/// Keeps a root from being closed.
#[derive(Clone)]
pub(crate) struct RootInUse {
    root: Arc<Root>,
    _use: TaskTrackerToken,
}

impl Deref for RootInUse {
    type Target = Root;

    fn deref(&self) -> &Root {
        &self.root
    }
}

/// Home, `/`, and a folder above home that is no repository hold too much to index or to search
/// by accident.
pub(crate) fn is_too_broad(folder: &Path) -> bool {
    let holds_home =
        |home: &PathBuf| home == folder || (home.starts_with(folder) && !git::is_work_tree(folder));
    folder.parent().is_none() || HOME.as_ref().is_some_and(holds_home)
}

impl Daemon {
    /// The work tree that holds a resolved folder, else the indexed folder or else `otherwise`.
    pub(crate) fn serving_root(&self, folder: &Path, otherwise: Option<&Path>) -> Option<PathBuf> {
        let eligible = || folder.ancestors().take_while(|folder| !is_too_broad(folder));
        let indexed = || {
            let (index_root, roots) = (&self.settings().index_root, self.roots.open.lock());
            eligible().find(|folder| {
                roots.contains_key(*folder)
                    || self.registry.latest().repositories.iter().any(|entry| entry.path == *folder)
                    || cache::folder_of(index_root, folder).exists()
            })
        };
        let root = git::work_tree_of(folder).or_else(indexed);
        root.or(otherwise.filter(|root| !is_too_broad(root))).map(Path::to_owned)
    }

    /// Whether it has neither a worker nor a saved index.
    pub(crate) fn is_new_root(&self, root: &Path) -> bool {
        !self.roots.open.lock().contains_key(root) && !self.index_file(root).exists()
    }

    pub(crate) fn index_file(&self, root: &Path) -> PathBuf {
        cache::index_file(&cache::folder_of(&self.settings().index_root, root))
    }

    /// For what only a worker can answer. It does not keep the root from being closed.
    pub(crate) async fn ask_worker(&self, root: &Path, job: Job) -> Result<Answer, Failure> {
        let unavailable = |why: &str| ErrorCode::BackendUnavailable.because(why);
        self.require_children("a resource")?;
        let root = Some(root)
            .filter(|root| !cache::is_deleted(root))
            .ok_or_else(|| unavailable("the root is gone"))?;
        let worker = Arc::clone(
            &self.open_root(root).ok_or_else(|| unavailable("the daemon is stopping"))?.worker,
        );
        worker.ask(job, |_, _| {}).await.map_err(|error| unavailable(&error.to_string()))
    }

    /// Starts the root's worker if it has none. `None` if the daemon is stopping.
    pub(crate) fn open_root(&self, path: &Path) -> Option<RootInUse> {
        if self.stopping.is_cancelled() {
            return None;
        }
        let settings = self.settings();
        let (cache_folder, max_watches) =
            (cache::folder_of(&settings.index_root, path), settings.max_watches);
        let mut roots = self.roots.open.lock();
        let is_current = |root: &&Arc<Root>| {
            let worker = root.worker.program();
            worker.cache_folder == cache_folder && worker.max_watches == max_watches
        };
        let root = roots.get(path).filter(is_current).cloned().unwrap_or_else(|| {
            let (install, patience) = (self.install.clone(), settings.child_wait);
            let worker = Worker {
                install,
                root: path.to_owned(),
                cache_folder: cache_folder.clone(),
                max_watches,
                patience,
            };
            let worker = Arc::new(Supervised::start(worker, shown(path)));
            let root = Arc::new(Root {
                path: path.to_owned(),
                worker,
                tgrep: Mutex::default(),
                analyzer: Mutex::default(),
                language_servers: LanguageServers::default(),
                uses: TaskTracker::new(),
            });
            root.uses.close();
            roots.insert(path.to_owned(), Arc::clone(&root));
            self.roots.closed.lock().retain(|(closed, _)| closed != path);
            root
        });
        root.worker.note_use();
        self.roots.used.notify_one();
        Some(RootInUse { _use: root.uses.token(), root })
    }
}

impl Roots {
    pub(crate) fn all(&self) -> Vec<Arc<Root>> {
        self.open.lock().values().cloned().collect()
    }

    pub(crate) fn recently_closed(&self) -> Vec<(PathBuf, &'static str)> {
        self.closed.lock().iter().cloned().collect()
    }

    /// Stops a root's children unless a call is using them, and returns whether it did.
    /// With no reason, the root was deleted, and status forgets it.
    pub(crate) async fn close(&self, root: &Arc<Root>, reason: Option<&'static str>) -> bool {
        let is_listed =
            self.open.lock().get(&root.path).is_some_and(|listed| Arc::ptr_eq(listed, root));
        if !is_listed || !root.uses.is_empty() {
            return false;
        }
        self.open.lock().remove(&root.path);
        tracing::info!(
            root = shown(&root.path),
            reason = reason.unwrap_or("it was deleted"),
            "closing a root"
        );
        if let Some(reason) = reason {
            let mut closed = self.closed.lock();
            closed.truncate(REMEMBERED_CLOSINGS - 1);
            closed.push_front((root.path.clone(), reason));
        }
        root.stop().await;
        true
    }

    /// Waits for the calls that are using the root, so that none of them fails. Returns whether
    /// it was open.
    pub(crate) async fn close_when_free(&self, path: &Path) -> bool {
        let open = || self.open.lock().get(path).cloned();
        let was_open = open().is_some();
        while let Some(root) = open()
            && !self.close(&root, Some("it was closed")).await
        {
            root.uses.wait().await;
        }
        was_open
    }

    pub(crate) async fn stop_all(&self) {
        let roots = std::mem::take(&mut *self.open.lock());
        for root in roots.values() {
            root.stop().await;
        }
    }
}

impl Root {
    pub(crate) fn tgrep(&self) -> Option<Arc<Supervised<Tgrep>>> {
        self.tgrep.lock().clone()
    }

    /// When the child that has been idle longest was last used.
    pub(crate) fn first_idle_since(&self) -> Instant {
        let others =
            [self.tgrep().map(|it| it.last_used()), self.analyzer().map(|it| it.last_used())];
        let servers = self.language_servers.all().into_iter().map(|it| it.last_used());
        others.into_iter().flatten().chain(servers).fold(self.worker.last_used(), Instant::min)
    }

    pub(crate) fn analyzer(&self) -> Option<Arc<Supervised<Analyzer>>> {
        self.analyzer.lock().clone()
    }

    pub(crate) fn open_analyzer(&self) -> Arc<Supervised<Analyzer>> {
        let start = || {
            Arc::new(Supervised::start(
                Analyzer { worker: Arc::clone(&self.worker) },
                shown(&self.path),
            ))
        };
        let analyzer = Arc::clone(self.analyzer.lock().get_or_insert_with(start));
        analyzer.note_use();
        analyzer
    }

    /// A root has one tgrep, whichever binary later clients name.
    pub(crate) fn open_tgrep(
        &self,
        binary: TgrepBinary,
        settings: &DaemonSettings,
    ) -> Arc<Supervised<Tgrep>> {
        let mut tgrep = self.tgrep.lock();
        tgrep.take_if(|running| running.program().arguments != settings.tgrep_args);
        let tgrep = tgrep.get_or_insert_with(|| {
            let program = Tgrep {
                binary,
                arguments: settings.tgrep_args.clone(),
                root: self.path.clone(),
                cache_folder: self.worker.program().cache_folder.clone(),
                patience: settings.child_wait,
                worker: Arc::clone(&self.worker),
                folder: Mutex::default(),
            };
            Arc::new(Supervised::start(program, shown(&self.path)))
        });
        tgrep.note_use();
        Arc::clone(tgrep)
    }

    /// Stops the children other than the worker that have not been used for this long.
    pub(crate) async fn stop_helpers(&self, idle_for: Duration) {
        let tgrep = self.tgrep.lock().take_if(|it| it.last_used().elapsed() >= idle_for);
        if let Some(tgrep) = tgrep {
            tgrep.stop().await;
        }
        let analyzer = self.analyzer.lock().take_if(|it| it.last_used().elapsed() >= idle_for);
        if let Some(analyzer) = analyzer {
            analyzer.stop().await;
        }
        self.language_servers.stop_those(|it| it.last_used().elapsed() >= idle_for).await;
    }

    pub(crate) async fn stop(&self) {
        self.stop_helpers(Duration::ZERO).await;
        self.worker.stop().await;
    }
}
