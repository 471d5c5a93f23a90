//! One recursive watch on the root, for systems that promise no order of events.
//!
//! A watch is believed only while markers come back through it. Without one, every folder counts
//! as unwatched, and the catalog lists it again for each search.

mod inbox;
mod marker;
mod mount;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use self::inbox::Inbox;
use super::{Event, WatchId};
use crate::path::{RelPath, under};
use crate::stamp::{FileId, Stat};

const MARKER_WAIT: Duration = Duration::from_millis(100);
/// For this long after an event, others may still be on their way behind the marker.
const BUSY: Duration = Duration::from_secs(1);
/// How long a watch that failed is done without.
const RETRY: Duration = Duration::from_secs(10);

pub(crate) struct Watcher {
    root: PathBuf,
    inbox: Arc<Inbox>,
    watch: Mutex<Watch>,
}

enum Watch {
    None,
    Running { _events: RecommendedWatcher, root: FileId },
    Failed { why: String, at: Instant },
}

impl Watch {
    fn failed(why: impl ToString) -> Watch {
        Watch::Failed { why: why.to_string(), at: Instant::now() }
    }
}

impl Watcher {
    /// An event may name a file in another letter case, or by its short name.
    pub(in crate::catalog) const SPELLS_EXACTLY: bool = false;

    pub(crate) fn new(root: &Path, _max_watches: usize) -> Watcher {
        let inbox = Arc::new(Inbox::new(root));
        Watcher { root: root.to_owned(), inbox, watch: Mutex::new(Watch::None) }
    }

    /// Whether the root's watch hears all changes on the file system that holds `path`.
    pub(in crate::catalog) fn hears(&self, path: &Path) -> bool {
        let device = |path| Stat::of_path(path).ok().map(|stat| stat.id().device());
        mount::is_local(path) && device(path) == device(&self.root)
    }

    /// Starts the watch if `folder` is the root. The error says why the folder is not watched.
    pub(in crate::catalog) fn add(&self, _: &Path, folder: &RelPath) -> Result<WatchId, String> {
        let mut watch = self.watch.lock();
        if folder.is_root() {
            self.renew(&mut watch);
        }
        match &*watch {
            Watch::Running { .. } => Ok(WatchId(0)),
            Watch::Failed { why, .. } => Err(why.clone()),
            Watch::None => Err("the root holds no Git folder for a marker file".into()),
        }
    }

    fn renew(&self, watch: &mut Watch) {
        let id = Stat::of_path(&self.root).ok().map(|stat| stat.id());
        match watch {
            Watch::Running { root, .. } if Some(*root) == id => return,
            Watch::Failed { at, .. } if at.elapsed() < RETRY => return,
            _ => *watch = Watch::None,
        }
        // The marker's folder must be older than the watch. Wine, for one, hears only the
        // folders made since, and a marker in one of those would vouch for the others.
        if let Some(root) = id.filter(|_| marker::prepare(&self.root)) {
            *watch = self.start().map_or_else(
                |error| Watch::failed(format!("it cannot be watched ({error})")),
                |events| Watch::Running { _events: events, root },
            );
        }
    }

    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let inbox = Arc::clone(&self.inbox);
        let config =
            Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut events = RecommendedWatcher::new(move |event| inbox.post(event), config)?;
        events.watch(&self.root, RecursiveMode::Recursive)?;
        Ok(events)
    }

    pub(in crate::catalog) fn remove(&self, _: WatchId, folder: &RelPath) {
        if folder.is_root() {
            self.stop();
        }
    }

    fn stop(&self) {
        let mut watch = self.watch.lock();
        if matches!(*watch, Watch::Running { .. }) {
            *watch = Watch::None;
        }
    }

    /// Whether the next `drain` accounts for every write that has finished.
    pub(in crate::catalog) fn catch_up(&self) -> bool {
        let mut watch = self.watch.lock();
        let is_quiet = || self.inbox.is_quiet_for(BUSY);
        if !matches!(*watch, Watch::Running { .. }) || !is_quiet() {
            return false;
        }
        let name = self.inbox.expect_marker();
        *watch = match marker::touch(&self.root, &name) {
            Ok(()) if self.inbox.wait_for_marker(MARKER_WAIT) => return is_quiet(),
            Ok(()) => Watch::failed("the system did not report a change in time"),
            Err(error) => Watch::failed(format!("no marker file can be written in .git ({error})")),
        };
        false
    }

    /// Reports the events that have arrived.
    pub(in crate::catalog) fn drain(&self, mut report: impl FnMut(Event)) {
        let news = self.inbox.take();
        if news.is_watch_void {
            // That lets go of a deleted root. Listing it again starts a new watch if it can.
            self.stop();
            report(Event::Changed(RelPath::default()));
        }
        if news.has_overflowed {
            report(Event::Overflow);
        }
        for (path, is_vague) in news.paths {
            // Windows reports a folder whenever an entry of it changes, and the entry as well.
            if !is_vague
                || !under(&self.root, path.as_bytes())
                    .symlink_metadata()
                    .is_ok_and(|entry| entry.is_dir())
            {
                report(Event::Changed(path));
            }
        }
    }

    /// Returns when there are events, or after `timeout`.
    pub(crate) fn wait(&self, timeout: Duration) {
        self.inbox.wait_for_news(timeout);
    }
}

#[cfg(test)]
impl Watcher {
    /// Silences the watch without its knowing.
    pub(in crate::catalog) fn deafen(&self) {
        if let Watch::Running { _events: events, .. } = &mut *self.watch.lock() {
            events.unwatch(&self.root).unwrap();
        }
    }
}
