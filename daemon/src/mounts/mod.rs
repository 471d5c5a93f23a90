//! Keeps a hung network or FUSE mount from freezing the daemon's one thread.
//!
//! A path on a local disk is used at once. One on such a mount is used on a thread that can be left
//! behind, and while that thread is stuck, every other use of the mount fails without being tried.

#[cfg(target_os = "linux")]
mod table;

use std::fs::{self, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;

#[cfg(target_os = "linux")]
use self::table::remote_mounts;

/// Every client waits this long, once, when a mount hangs.
const PATIENCE: Duration = Duration::from_secs(2);
/// As in Linux, which refuses a path with more.
const MAX_LINKS: usize = 40;

struct Mount {
    point: PathBuf,
    stuck: Mutex<Option<JoinHandle<()>>>,
}

#[cfg(not(target_os = "linux"))]
fn remote_mounts() -> Arc<[Arc<Mount>]> {
    Arc::default()
}

/// Runs `work` on a path whose links are resolved. It fails with `TimedOut` if the mount is hung.
pub(crate) fn guarded<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    run_on(holding(path), path, work)
}

pub(crate) fn metadata(path: &Path) -> io::Result<Metadata> {
    guarded(path, Path::metadata)
}

pub(crate) fn is_folder(path: &Path) -> bool {
    metadata(path).is_ok_and(|it| it.is_dir())
}

pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mount = destination(path).and_then(|path| holding(&path));
    run_on(mount, path, |path| tgrepd_engine::real_path(path))
}

pub(crate) fn is_remote(path: &Path) -> bool {
    holding(path).is_some()
}

fn holding(path: &Path) -> Option<Arc<Mount>> {
    let mounts = remote_mounts();
    let above = mounts.iter().filter(|mount| path.starts_with(&mount.point));
    above.max_by_key(|mount| mount.point.as_os_str().len()).cloned()
}

/// Where on a remote mount a path leads, if it does. Only the links on local disks are followed.
pub(crate) fn destination(path: &Path) -> Option<PathBuf> {
    let mounts = Some(remote_mounts()).filter(|mounts| !mounts.is_empty())?;
    let (mut here, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    while links <= MAX_LINKS {
        let mut parts = rest.components();
        match parts.next()? {
            Component::ParentDir => _ = here.pop(),
            part => here.push(part),
        }
        rest = parts.as_path().to_owned();
        if mounts.iter().any(|mount| mount.point == here) {
            return Some(here.components().chain(rest.components()).collect());
        }
        if let Ok(target) = fs::read_link(&here) {
            here.pop();
            (rest, links) = (target.join(rest), links + 1);
        }
    }
    None
}

fn run_on<T: Send + 'static>(
    mount: Option<Arc<Mount>>,
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let Some(mount) = mount else { return work(path) };
    if mount.stuck.lock().as_ref().is_none_or(JoinHandle::is_finished) {
        let (path, (sender, outcome)) = (path.to_owned(), sync_channel(1));
        let thread = thread::Builder::new().spawn(move || drop(sender.send(work(&path))))?;
        if let Ok(outcome) = outcome.recv_timeout(PATIENCE) {
            return outcome;
        }
        tracing::warn!(mount = ?mount.point, "a mount does not answer");
        *mount.stuck.lock() = Some(thread);
    }
    Err(io::Error::new(io::ErrorKind::TimedOut, "its mount does not answer"))
}
