//! Tells from metadata alone whether a file is still the one that was read.

use std::fs::{DirEntry, File, Metadata};
use std::io;
use std::ops::Deref;
use std::path::Path;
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
    pub(crate) fn of(metadata: &Stat) -> Stamp {
        Stamp(xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&metadata.fields())) | 1)
    }

    /// The stamp to record, given a time from before `metadata` was read.
    ///
    /// File times advance in ticks, so a second write within the tick of the first leaves them
    /// as they are. A stamp only vouches for the content once that tick has passed.
    pub(crate) fn settled(metadata: &Stat, now: SystemTime) -> Stamp {
        let changed = metadata.change_time();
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

impl FileId {
    /// `None` on Windows, where only an open file tells.
    pub fn of(metadata: &Metadata) -> Option<FileId> {
        system::id_in(metadata)
    }

    pub fn of_file(file: &File) -> Option<FileId> {
        Stat::of_file(file).ok().map(|stat| stat.id())
    }

    pub(crate) fn device(self) -> u64 {
        self.0
    }
}

/// How many names the file has. One that cannot be asked has one.
pub fn link_count(path: &Path) -> u64 {
    Stat::of_path(path).map_or(1, |stat| stat.links().max(1))
}

/// A file's metadata, with its identity and change time on every system.
pub(crate) struct Stat {
    metadata: Metadata,
    #[cfg(windows)]
    id: FileId,
    /// In units of 100 ns since 1601.
    #[cfg(windows)]
    changed: u64,
    #[cfg(windows)]
    links: u64,
}

impl Deref for Stat {
    type Target = Metadata;

    fn deref(&self) -> &Metadata {
        &self.metadata
    }
}

#[cfg(unix)]
mod system {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    pub(super) fn id_in(metadata: &Metadata) -> Option<FileId> {
        Some(FileId(metadata.dev(), metadata.ino()))
    }

    impl Stat {
        pub(crate) fn of_file(file: &File) -> io::Result<Stat> {
            file.metadata().map(|metadata| Stat { metadata })
        }

        /// Of a link itself.
        pub(crate) fn of_path(path: &Path) -> io::Result<Stat> {
            path.symlink_metadata().map(|metadata| Stat { metadata })
        }

        /// Of what a link leads to.
        pub(crate) fn following(path: &Path) -> io::Result<Stat> {
            path.metadata().map(|metadata| Stat { metadata })
        }

        pub(crate) fn of_entry(entry: &DirEntry) -> io::Result<Stat> {
            entry.metadata().map(|metadata| Stat { metadata })
        }

        pub(crate) fn id(&self) -> FileId {
            FileId(self.dev(), self.ino())
        }

        pub(super) fn links(&self) -> u64 {
            self.nlink()
        }

        pub(super) fn fields(&self) -> [i64; 6] {
            let m = &self.metadata;
            [m.ino() as i64, m.len() as i64, m.mtime(), m.mtime_nsec(), m.ctime(), m.ctime_nsec()]
        }

        pub(super) fn change_time(&self) -> Duration {
            Duration::new(self.ctime().max(0) as u64, self.ctime_nsec() as u32)
        }
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Storage::FileSystem::{
        BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
        FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo,
        GetFileInformationByHandle, GetFileInformationByHandleEx,
    };

    use super::*;

    const TICKS_PER_SECOND: u64 = 10_000_000;
    const TICKS_BEFORE_1970: u64 = 11_644_473_600 * TICKS_PER_SECOND;

    pub(super) fn id_in(_: &Metadata) -> Option<FileId> {
        None
    }

    impl Stat {
        pub(crate) fn of_file(file: &File) -> io::Result<Stat> {
            let (metadata, handle) = (file.metadata()?, file.as_raw_handle());
            let mut names = BY_HANDLE_FILE_INFORMATION::default();
            let mut times = FILE_BASIC_INFO::default();
            let size = size_of_val(&times) as u32;
            // SAFETY: the handle is open, and each buffer is of the type that its call fills.
            let is_known = unsafe {
                GetFileInformationByHandle(handle, &mut names) != 0
                    && GetFileInformationByHandleEx(
                        handle,
                        FileBasicInfo,
                        (&raw mut times).cast(),
                        size,
                    ) != 0
            };
            if !is_known {
                return Err(io::Error::last_os_error());
            }
            let index = u64::from(names.nFileIndexHigh) << 32 | u64::from(names.nFileIndexLow);
            // FAT keeps no change time.
            let changed = if times.ChangeTime > 0 { times.ChangeTime } else { times.LastWriteTime };
            Ok(Stat {
                metadata,
                id: FileId(names.dwVolumeSerialNumber.into(), index),
                changed: changed as u64,
                links: names.nNumberOfLinks.into(),
            })
        }

        /// Of a link itself.
        pub(crate) fn of_path(path: &Path) -> io::Result<Stat> {
            Stat::open(path, FILE_FLAG_OPEN_REPARSE_POINT)
        }

        /// Of what a link leads to.
        pub(crate) fn following(path: &Path) -> io::Result<Stat> {
            Stat::open(path, 0)
        }

        /// A folder's own copy of a file's size and times lags behind, so the file is asked.
        pub(crate) fn of_entry(entry: &DirEntry) -> io::Result<Stat> {
            Stat::of_path(&entry.path())
        }

        /// Asking for attributes alone conflicts with no other program's way of sharing the file.
        fn open(path: &Path, flags: u32) -> io::Result<Stat> {
            let mut options = File::options();
            options
                .access_mode(FILE_READ_ATTRIBUTES)
                .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags);
            Stat::of_file(&options.open(path)?)
        }

        pub(crate) fn id(&self) -> FileId {
            self.id
        }

        pub(super) fn links(&self) -> u64 {
            self.links
        }

        pub(super) fn fields(&self) -> [u64; 4] {
            [self.id.1, self.len(), self.last_write_time(), self.changed]
        }

        pub(super) fn change_time(&self) -> Duration {
            let ticks = self.changed.saturating_sub(TICKS_BEFORE_1970);
            Duration::new(ticks / TICKS_PER_SECOND, (ticks % TICKS_PER_SECOND) as u32 * 100)
        }
    }
}
