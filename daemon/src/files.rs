//! The user's own files that the daemon follows and changes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tgrepd_engine::FileId;
use tgrepd_proto::{Home, make_private_folder};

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

/// Reads JSON that has a `version`, or gives `None` if there is no such file. Errors name a place,
/// and quote nothing: they reach clients with limited access.
pub(crate) fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    known: u32,
) -> Result<Option<T>, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let text = match fs::read_to_string(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        text => text.map_err(|error| error.to_string())?,
    };
    let text = text.trim_start_matches('\u{FEFF}');
    let place = |error: serde_json::Error| {
        let what = if error.is_data() { "a key or value is wrong" } else { "it is not JSON" };
        format!("{what} at line {}, column {}", error.line(), error.column())
    };
    match serde_json::from_str::<Versioned>(text).map_err(place)?.version {
        version if version == known => serde_json::from_str(text).map(Some).map_err(place),
        version => Err(format!("it has version {version}, and this build knows only {known}")),
    }
}

pub(crate) fn unusable(path: &Path, why: &str) -> String {
    format!(
        "{} cannot be used: {why}. It is left as it is; mend it or move it away",
        path.display()
    )
}

/// Other processes wait to change the user's files until the result is dropped.
pub(crate) fn lock_settings(home: &Home) -> io::Result<File> {
    make_private_folder(&home.run_folder())?;
    let lock = File::create(home.settings_lock_file())?;
    lock.lock()?;
    Ok(lock)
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
    File::open(folder)?.sync_all()?;
    Ok(())
}
