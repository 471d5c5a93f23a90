//! Which mounts can hang, from the kernel's table. Reading that touches none of them.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use bstr::{ByteSlice, ByteVec};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Mount;

/// Each may have a subtype, as in `fuse.sshfs`.
const REMOTE_KINDS: [&str; 13] = [
    "9p", "afs", "autofs", "beegfs", "ceph", "cifs", "fuse", "gpfs", "lustre", "nfs", "nfs4",
    "smb3", "virtiofs",
];

#[derive(Default)]
struct Table {
    file: Option<File>,
    /// The kernel's, for each of `mounts`. A mount that replaces a hung one has another.
    ids: Vec<u64>,
    mounts: Arc<[Arc<Mount>]>,
}

pub(super) fn remote_mounts() -> Arc<[Arc<Mount>]> {
    static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(|| {
        let mut table = Table { file: File::open("/proc/self/mountinfo").ok(), ..Table::default() };
        table.read();
        Mutex::new(table)
    });
    let mut table = TABLE.lock();
    if table.has_changed() {
        table.read();
    }
    Arc::clone(&table.mounts)
}

impl Table {
    fn has_changed(&self) -> bool {
        self.file.as_ref().is_some_and(|file| {
            poll(&mut [PollFd::new(file, PollFlags::PRI)], Some(&Timespec::default())) != Ok(0)
        })
    }

    fn read(&mut self) {
        let (Some(file), mut text) = (&mut self.file, Vec::new()) else { return };
        let _ = file.rewind().and_then(|()| file.read_to_end(&mut text));
        let mount = |(id, point): (u64, PathBuf)| {
            let mut known = self.ids.iter().zip(&*self.mounts);
            match known.find(|(known, mount)| **known == id && mount.point == point) {
                Some((_, mount)) => (id, Arc::clone(mount)),
                None => (id, Arc::new(Mount { point, stuck: Mutex::default() })),
            }
        };
        let (ids, mounts): (_, Vec<_>) = text.lines().filter_map(remote_mount).map(mount).unzip();
        (self.ids, self.mounts) = (ids, mounts.into());
    }
}

/// Its id and where it is. `/` is left out, since nothing works while that hangs.
fn remote_mount(line: &[u8]) -> Option<(u64, PathBuf)> {
    let mut fields = line.split_str(" ");
    let (id, point) = (fields.next()?.to_str().ok()?.parse().ok()?, fields.nth(3)?);
    let kind = fields.skip_while(|field| *field != b"-").nth(1)?.split_str(".").next()?;
    if point == b"/" || !REMOTE_KINDS.contains(&kind.to_str().ok()?) {
        return None;
    }
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let point = escapes.iter().fold(point.to_vec(), |point, (from, to)| point.replace(from, to));
    Some((id, point.into_path_buf().ok()?))
}
