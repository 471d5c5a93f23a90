//! Opens files below a folder, quickly and without being led astray.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

pub(crate) use system::Folder;

/// Follows no link below `folder`.
pub fn open_below(folder: &Path, file: &[u8]) -> io::Result<File> {
    Folder::new(folder)?.open(file, false)
}

/// Reads until `buffer` is full or the file ends, and returns how much was read.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    fill(buffer, |rest, done| system::read_some_at(file, rest, offset + done as u64))
}

/// The same, from where `input` is.
pub(crate) fn read_on(input: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    fill(buffer, |rest, _| input.read(rest))
}

fn fill(
    buffer: &mut [u8],
    mut read_some: impl FnMut(&mut [u8], usize) -> io::Result<usize>,
) -> io::Result<usize> {
    let mut done = 0;
    while done < buffer.len() {
        match read_some(&mut buffer[done..], done) {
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
            #[cfg(target_os = "macos")]
            if !follow_links {
                // The system refuses the two flags together.
                let flags = (flags - OFlags::NOFOLLOW)
                    | OFlags::from_bits_retain(libc::O_NOFOLLOW_ANY as u32);
                return match rustix::fs::openat(&self.0, path, flags, Mode::empty()) {
                    Err(rustix::io::Errno::LOOP) => Err(ErrorKind::NotFound.into()),
                    opened => Ok(opened?.into()),
                };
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
    use std::ffi::OsString;
    use std::os::windows::ffi::OsStringExt;
    use std::os::windows::fs::{FileExt, OpenOptionsExt};
    use std::os::windows::io::AsRawHandle;
    use std::path::PathBuf;

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_FLAG_BACKUP_SEMANTICS, GetFinalPathNameByHandleW,
    };

    use super::*;
    use crate::path::{RelPath, under};
    use crate::stamp::Stat;

    /// Not held open, which would keep the folder from being removed.
    pub(crate) struct Folder(PathBuf);

    impl Folder {
        pub(crate) fn new(path: &Path) -> io::Result<Folder> {
            match path.metadata()?.is_dir() {
                true => Ok(Folder(path.canonicalize().unwrap_or_else(|_| path.to_owned()))),
                false => Err(ErrorKind::NotADirectory.into()),
            }
        }

        pub(crate) fn open(&self, path: &[u8], follow_links: bool) -> io::Result<File> {
            let full = under(&self.0, path);
            // The flag lets a folder that has taken a file's place be opened, and recognised.
            let file =
                File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(&full)?;
            // Opening with links forbidden would also bypass cloud and deduplicated files' drivers.
            let is_direct = follow_links
                || final_path(&file).is_some_and(|real| real == full)
                || self.leads_without_links(&RelPath::new(path), &file)?;
            if is_direct { Ok(file) } else { Err(ErrorKind::NotFound.into()) }
        }

        /// The slow proof, for a file that the system names in another way or not at all.
        fn leads_without_links(&self, path: &RelPath, file: &File) -> io::Result<bool> {
            let stat = |path: &RelPath| Stat::of_path(&under(&self.0, path.as_bytes()));
            for folder in path.ancestors().filter(|folder| !folder.is_root()) {
                if stat(&folder)?.is_symlink() {
                    return Ok(false);
                }
            }
            let named = stat(path)?;
            if !named.is_symlink() && named.id() != Stat::of_file(file)?.id() {
                return Err(io::Error::other("it was replaced while it was being opened"));
            }
            Ok(!named.is_symlink())
        }
    }

    /// Where an open file is, with every link and junction resolved.
    fn final_path(file: &File) -> Option<PathBuf> {
        let mut name = [0; 1024];
        // SAFETY: the handle is open, and the buffer is as long as the call is told.
        let len = unsafe {
            GetFinalPathNameByHandleW(file.as_raw_handle(), name.as_mut_ptr(), name.len() as u32, 0)
        } as usize;
        (1..name.len()).contains(&len).then(|| OsString::from_wide(&name[..len]).into())
    }

    pub(super) fn read_some_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.seek_read(buffer, offset)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn link_folder(target: &Path, link: &Path) {
        #[cfg(unix)]
        std::os::unix::fs::symlink(target, link).unwrap();
        // A junction needs no privilege.
        #[cfg(windows)]
        {
            let mut mklink = std::process::Command::new("cmd");
            assert!(
                mklink
                    .args(["/c", "mklink", "/J"])
                    .args([link, target])
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }

    #[test]
    fn a_link_on_the_way_is_followed_only_when_asked() {
        let top = tempfile::tempdir().unwrap();
        let real = top.path().join("real");
        fs::create_dir(&real).unwrap();
        fs::write(real.join("file"), "").unwrap();
        link_folder(&real, &top.path().join("link"));
        let folder = Folder::new(top.path()).unwrap();
        assert!(
            folder.open(b"real/file", false).is_ok() && folder.open(b"link/file", true).is_ok()
        );
        assert!(folder.open(b"link/file", false).is_err_and(|error| is_gone(&error)));
    }
}
