//! Opens files below a folder, quickly and without being led astray.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

pub(crate) use system::Folder;

/// Reads until `buffer` is full or the file ends, and returns how much was read.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut done = 0;
    while done < buffer.len() {
        match system::read_some_at(file, &mut buffer[done..], offset + done as u64) {
            Ok(0) => break,
            Ok(read) => done += read,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

/// Whether a file failed to open only because it is no longer there.
pub(crate) fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

#[cfg(unix)]
mod system {
    use std::os::fd::OwnedFd;
    use std::os::unix::fs::FileExt;

    use rustix::fs::{Mode, OFlags};

    use super::*;

    /// Held open, so that the kernel resolves the way to it once.
    pub(crate) struct Folder(OwnedFd);

    impl Folder {
        pub(crate) fn new(path: &Path) -> io::Result<Folder> {
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
            Ok(Folder(rustix::fs::open(path, flags, Mode::empty())?))
        }

        /// Never blocks on a FIFO that has taken a file's place.
        pub(crate) fn open(&self, path: &[u8], follow_links: bool) -> io::Result<File> {
            let mut flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
            flags.set(OFlags::NOFOLLOW, !follow_links);
            // A folder on the way may have been swapped for a link since it was listed.
            #[cfg(target_os = "linux")]
            if !follow_links {
                use rustix::io::Errno;
                match rustix::fs::openat2(
                    &self.0,
                    path,
                    flags,
                    Mode::empty(),
                    rustix::fs::ResolveFlags::NO_SYMLINKS,
                ) {
                    // Before Linux 5.6, and in sandboxes that do not know the call.
                    Err(Errno::NOSYS | Errno::PERM) => {}
                    Err(Errno::LOOP) => return Err(ErrorKind::NotFound.into()),
                    opened => return Ok(opened?.into()),
                }
            }
            Ok(rustix::fs::openat(&self.0, path, flags, Mode::empty())?.into())
        }
    }

    pub(super) fn read_some_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.read_at(buffer, offset)
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::fs::FileExt;
    use std::path::PathBuf;

    use super::*;

    /// Not held open, which would keep the folder from being removed.
    pub(crate) struct Folder(PathBuf);

    impl Folder {
        pub(crate) fn new(path: &Path) -> io::Result<Folder> {
            match path.metadata()?.is_dir() {
                true => Ok(Folder(path.to_owned())),
                false => Err(ErrorKind::NotADirectory.into()),
            }
        }

        pub(crate) fn open(&self, path: &[u8], _follow_links: bool) -> io::Result<File> {
            File::open(crate::path::under(&self.0, path))
        }
    }

    pub(super) fn read_some_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.seek_read(buffer, offset)
    }
}
