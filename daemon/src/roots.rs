//! Which root serves a path, and the roots that have children.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use crate::access::shown;
use crate::children::{Supervised, Tgrep, TgrepBinary, Worker};
use crate::git;
use crate::settings::DaemonSettings;
use crate::state::Daemon;

static HOME: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| dunce::canonicalize(std::env::home_dir()?).ok());

#[derive(Default)]
pub(crate) struct Roots(Mutex<BTreeMap<PathBuf, Arc<Root>>>);

pub(crate) struct Root {
    pub(crate) path: PathBuf,
    pub(crate) worker: Arc<Supervised<Worker>>,
    tgrep: Mutex<Option<Arc<Supervised<Tgrep>>>>,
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

    /// Starts the root's worker if it has none. `None` if the daemon is stopping.
    pub(crate) fn open_root(&self, path: &Path) -> Option<Arc<Root>> {
        if self.stopping.is_cancelled() {
            return None;
        }
        let mut roots = self.roots.0.lock();
        let root = roots.entry(path.to_owned()).or_insert_with(|| {
            let settings = self.settings();
            let index_file = index_file(&settings.index_root, path);
            let worker = Worker {
                install: self.install.clone(),
                root: path.to_owned(),
                index_file,
                patience: settings.child_wait,
            };
            let worker = Arc::new(Supervised::start(worker, shown(path)));
            Arc::new(Root { path: path.to_owned(), worker, tgrep: Mutex::default() })
        });
        root.worker.note_use();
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
            root.stop().await;
        }
    }
}

impl Root {
    pub(crate) fn tgrep(&self) -> Option<Arc<Supervised<Tgrep>>> {
        self.tgrep.lock().clone()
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
                cache_folder: cache_folder(&settings.index_root, &self.path),
                patience: settings.child_wait,
                worker: Arc::clone(&self.worker),
                folder: Mutex::default(),
            };
            Arc::new(Supervised::start(program, shown(&self.path)))
        });
        tgrep.note_use();
        Arc::clone(tgrep)
    }

    pub(crate) async fn stop_tgrep(&self) {
        let tgrep = self.tgrep.lock().take();
        if let Some(tgrep) = tgrep {
            tgrep.stop().await;
        }
    }

    pub(crate) async fn stop(&self) {
        self.stop_tgrep().await;
        self.worker.stop().await;
    }
}
