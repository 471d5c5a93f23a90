//! The user's own files that the daemon follows and changes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use tgrepd_engine::FileId;

type Version = Option<(u64, Option<SystemTime>, Option<FileId>)>;

/// A file that is read again whenever it changes.
pub(crate) struct Followed<T> {
    path: PathBuf,
    read: fn(&Path) -> T,
    latest: Mutex<Option<(Version, Arc<T>)>>,
}

impl<T> Followed<T> {
    pub(crate) fn new(path: PathBuf, read: fn(&Path) -> T) -> Followed<T> {
        Followed { path, read, latest: Mutex::default() }
    }

    /// As of the last call to [`Followed::current`], which every client's call begins with.
    pub(crate) fn latest(&self) -> Arc<T> {
        let latest = self.latest.lock().as_ref().map(|(_, content)| Arc::clone(content));
        latest.unwrap_or_else(|| self.current())
    }

    /// The same `Arc` for as long as the file is unchanged.
    pub(crate) fn current(&self) -> Arc<T> {
        let version = fs::metadata(&self.path)
            .ok()
            .map(|file| (file.len(), file.modified().ok(), FileId::of(&file)));
        let mut latest = self.latest.lock();
        latest.take_if(|(known, _)| *known != version);
        Arc::clone(&latest.get_or_insert_with(|| (version, Arc::new((self.read)(&self.path)))).1)
    }

    /// After a write of our own, which may fall within one tick of the file system's clock.
    pub(crate) fn forget(&self) {
        self.latest.lock().take();
    }
}

/// In one step, and for good. A link to a file elsewhere stays a link, and a new file is private.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    #[cfg(unix)]
    fs::File::open(folder)?.sync_all()?;
    Ok(())
}
