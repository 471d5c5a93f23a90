//! Linux queues an inotify event before the write that caused it returns. Reading the queue until
//! it is empty therefore accounts for every finished write, with no marker file and no waiting.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::{Event, WatchId};
use crate::path::RelPath;

/// File systems that others can change with no event here: NFS, SMB (three kinds), FUSE, 9P,
/// Ceph, AFS, Coda, VirtualBox, Parallels, Lustre, GPFS, GFS2, OCFS2, and proc and sys.
const SILENT_FILE_SYSTEMS: [u32; 17] = [
    0x6969,
    0x517B,
    0xFF53_4D42,
    0xFE53_4D42,
    0x6573_5546,
    0x0102_1997,
    0x00C3_6400,
    0x5346_414F,
    0x7375_7245,
    0x786F_4256,
    0x7C7C_6673,
    0x0BD0_0BD0,
    0x4750_4653,
    0x0116_1970,
    0x7461_636F,
    0x9FA0,
    0x6265_6572,
];

pub(crate) struct Watcher {
    queue: Result<OwnedFd, Errno>,
    max_watches: usize,
    /// A bind mount, or a move that is not yet processed, gives one folder two paths.
    folders: Mutex<HashMap<WatchId, Vec<RelPath>>>,
}

impl Watcher {
    pub(in crate::catalog) const SPELLS_EXACTLY: bool = true;

    pub(crate) fn new(_root: &Path, max_watches: usize) -> Watcher {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
        Watcher { queue, max_watches, folders: Mutex::default() }
    }

    /// Whether all changes on the file system that holds `path` raise events.
    pub(in crate::catalog) fn hears(&self, path: &Path) -> bool {
        rustix::fs::statfs(path).is_ok_and(|fs| !SILENT_FILE_SYSTEMS.contains(&(fs.f_type as u32)))
    }

    /// Watches one folder. The error says why it cannot be watched.
    pub(in crate::catalog) fn add(&self, path: &Path, folder: &RelPath) -> Result<WatchId, String> {
        let events = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::MOVE
            | WatchFlags::ONLYDIR
            | WatchFlags::DONT_FOLLOW;
        let queue = self.queue.as_ref().map_err(|error| {
            format!("inotify is unavailable ({error}); see fs.inotify.max_user_instances")
        })?;
        let id = inotify::add_watch(queue, path, events).map_err(|error| match error {
            Errno::NOSPC => "no inotify watches are left; raise fs.inotify.max_user_watches".into(),
            error => error.to_string(),
        })?;
        let mut folders = self.folders.lock();
        if folders.len() >= self.max_watches && !folders.contains_key(&WatchId(id)) {
            let _ = inotify::remove_watch(queue, id);
            return Err("the root has more folders than max_watches".into());
        }
        let paths = folders.entry(WatchId(id)).or_default();
        if !paths.contains(folder) {
            paths.push(folder.clone());
        }
        Ok(WatchId(id))
    }

    pub(in crate::catalog) fn remove(&self, id: WatchId, folder: &RelPath) {
        let mut folders = self.folders.lock();
        let (Some(paths), Ok(queue)) = (folders.get_mut(&id), &self.queue) else { return };
        paths.retain(|path| path != folder);
        if paths.is_empty() {
            folders.remove(&id);
            // It is gone already if the folder was deleted.
            let _ = inotify::remove_watch(queue, id.0);
        }
    }

    /// Whether the next `drain` accounts for every write that has finished.
    pub(in crate::catalog) fn catch_up(&self) -> bool {
        true
    }

    /// Reports every event up to now.
    pub(in crate::catalog) fn drain(&self, mut report: impl FnMut(Event)) {
        let Ok(queue) = &self.queue else { return };
        // A busy writer could keep the queue from ever being empty.
        let Ok(mut unread) = rustix::io::ioctl_fionread(queue) else {
            return report(Event::Overflow);
        };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(queue, &mut buffer);
        let folders = self.folders.lock();
        while unread > 0 || !events.is_buffer_empty() {
            let event = match events.next() {
                Ok(event) => event,
                Err(Errno::INTR) => continue,
                Err(Errno::AGAIN) => return,
                Err(_) => return report(Event::Overflow),
            };
            let name = event.file_name().map_or(&[][..], |name| name.to_bytes());
            unread = unread.saturating_sub(16 + name.len() as u64);
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                report(Event::Overflow);
            }
            for folder in folders.get(&WatchId(event.wd())).into_iter().flatten() {
                report(Event::Changed(folder.join(name)));
            }
        }
    }

    /// Returns when there are events, or after `timeout`.
    pub(crate) fn wait(&self, timeout: Duration) {
        let Ok(queue) = &self.queue else { return std::thread::sleep(timeout) };
        let timeout = Timespec::try_from(timeout).ok();
        let _ = poll(&mut [PollFd::new(queue, PollFlags::IN)], timeout.as_ref());
    }
}
