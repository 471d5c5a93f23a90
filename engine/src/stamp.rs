//! Tells from metadata alone whether a file is still the one that was read.

use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// A hash of a file's inode, size, modification time and change time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Stamp(u64);

impl Stamp {
    /// For a file that may have changed without its metadata showing it. It vouches for nothing.
    pub(crate) const UNSURE: Stamp = Stamp(0);

    /// For a folder of which only the existence matters.
    pub(crate) const FOLDER: Stamp = Stamp(2);

    /// The stamp to compare with one that was recorded.
    pub(crate) fn of(metadata: &Metadata) -> Stamp {
        Stamp(xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&fields(metadata))) | 1)
    }

    /// The stamp to record, given a time from before `metadata` was read.
    ///
    /// File times advance in ticks, so a second write within the tick of the first leaves them
    /// as they are. A stamp only vouches for the content once that tick has passed.
    pub(crate) fn settled(metadata: &Metadata, now: SystemTime) -> Stamp {
        let changed = change_time(metadata);
        let whole_seconds = changed.subsec_nanos() == 0;
        let tick = Duration::from_millis(if whole_seconds { 2100 } else { 25 });
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default();
        if now.abs_diff(changed) > tick { Stamp::of(metadata) } else { Stamp::UNSURE }
    }

    /// Whether the two stamps show that the file did not change between them.
    pub(crate) fn vouches_for(self, other: Stamp) -> bool {
        self == other && self != Stamp::UNSURE
    }
}

/// Which file this is, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId(u64, u64);

#[cfg(unix)]
mod system {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    impl FileId {
        pub fn of(metadata: &Metadata) -> Option<FileId> {
            Some(FileId(metadata.dev(), metadata.ino()))
        }

        pub(crate) fn device(self) -> u64 {
            self.0
        }
    }

    pub(super) fn fields(m: &Metadata) -> [i64; 6] {
        [m.ino() as i64, m.len() as i64, m.mtime(), m.mtime_nsec(), m.ctime(), m.ctime_nsec()]
    }

    pub(super) fn change_time(metadata: &Metadata) -> Duration {
        Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::fs::MetadataExt;

    use super::*;

    impl FileId {
        pub fn of(_: &Metadata) -> Option<FileId> {
            None
        }

        pub(crate) fn device(self) -> u64 {
            self.0
        }
    }

    pub(super) fn fields(metadata: &Metadata) -> [u64; 3] {
        [metadata.len(), metadata.creation_time(), metadata.last_write_time()]
    }

    pub(super) fn change_time(metadata: &Metadata) -> Duration {
        let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
        modified.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

use system::{change_time, fields};
