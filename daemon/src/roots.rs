//! Which root serves a path, and the roots that have children.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use tgrepd_engine::RelPath;
use tgrepd_worker::protocol::{Answer, Job, Scope};

use crate::access::shown;
use crate::children::{Supervised, Worker, WorkerLink};
use crate::git;
use crate::settings::ClientSettings;
use crate::state::Daemon;

/// A worker that takes this long over a job is probed, in case it is frozen.
const DOUBT_AFTER: Duration = Duration::from_secs(1);

static HOME: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| dunce::canonicalize(std::env::home_dir()?).ok());

#[derive(Default)]
pub(crate) struct Roots(Mutex<BTreeMap<PathBuf, Arc<Root>>>);

pub(crate) struct Root {
    pub(crate) path: PathBuf,
    pub(crate) worker: Supervised<Worker>,
}

/// Home, `/`, and a folder above home that is no repository hold too much to index or to search
/// by accident.
pub(crate) fn is_too_broad(folder: &Path) -> bool {
    let holds_home =
        |home: &PathBuf| home == folder || (home.starts_with(folder) && !git::is_work_tree(folder));
    folder.parent().is_none() || HOME.as_ref().is_some_and(holds_home)
}

/// The folder of a root's caches: a readable name, and a hash so that no two roots share one.
pub(crate) fn cache_folder(index_root: &Path, root: &Path) -> PathBuf {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().take(32).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let hash = xxhash_rust::xxh3::xxh3_64(root.as_os_str().as_encoded_bytes());
    index_root.join(format!("{name}-{hash:016x}"))
}

pub(crate) fn index_file(index_root: &Path, root: &Path) -> PathBuf {
    cache_folder(index_root, root).join("base.idx")
}

impl Daemon {
    /// The work tree that holds a resolved folder, else the indexed folder or else `otherwise`.
    pub(crate) fn serving_root(&self, folder: &Path, otherwise: Option<&Path>) -> Option<PathBuf> {
        let eligible = || folder.ancestors().take_while(|folder| !is_too_broad(folder));
        let indexed = || {
            let (index_root, roots) = (&self.settings().index_root, self.roots.0.lock());
            eligible().find(|folder| {
                roots.contains_key(*folder) || cache_folder(index_root, folder).exists()
            })
        };
        let root = eligible().find(|folder| git::is_work_tree(folder)).or_else(indexed);
        root.or(otherwise.filter(|root| !is_too_broad(root))).map(Path::to_owned)
    }

    /// Starts the root's worker if it has none. `None` if this daemon starts no children.
    pub(crate) fn open_root(&self, path: &Path) -> Option<Arc<Root>> {
        if self.private_because.is_some() || self.stopping.is_cancelled() {
            return None;
        }
        let mut roots = self.roots.0.lock();
        let root = roots.entry(path.to_owned()).or_insert_with(|| {
            let settings = self.settings();
            let index_file = index_file(&settings.index_root, path);
            let worker =
                Worker { install: self.install.clone(), root: path.to_owned(), index_file };
            let worker = Supervised::start(worker, shown(path), settings.child_wait);
            Arc::new(Root { path: path.to_owned(), worker })
        });
        Some(Arc::clone(root))
    }
}

impl Roots {
    pub(crate) fn all(&self) -> Vec<Arc<Root>> {
        self.0.lock().values().cloned().collect()
    }

    pub(crate) async fn stop_all(&self) {
        let roots = std::mem::take(&mut *self.0.lock());
        for root in roots.values() {
            root.worker.stop().await;
        }
    }
}

impl Root {
    pub(crate) fn scope(&self, folder: &Path, settings: &ClientSettings) -> Scope {
        let folder = RelPath::from_path(folder.strip_prefix(&self.path).unwrap_or(folder));
        Scope { folder: folder.as_bytes().to_vec(), max_age: settings.index_max_age }
    }

    pub(crate) async fn ask(&self, job: Job, on_progress: impl Fn(u64, u64)) -> io::Result<Answer> {
        let link: Arc<WorkerLink> = self.worker.link().await.ok_or_else(|| {
            let why = self.worker.status().last_failure.unwrap_or_else(|| "it was stopped".into());
            io::Error::other(format!("the worker is down: {why}"))
        })?;
        let mut answer = std::pin::pin!(link.ask(job, on_progress));
        loop {
            match tokio::time::timeout(DOUBT_AFTER, &mut answer).await {
                Ok(answer) => return answer,
                Err(_) => self.worker.doubt(),
            }
        }
    }
}
