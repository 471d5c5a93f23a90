//! Reading and replacing files that belong to the user.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use tempfile::NamedTempFile;
use tgrepd_proto::line_at;

/// A file without these words is the user's.
pub(crate) const MARK: &str = "Written by `tgrepd setup`";

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> anyhow::Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => match fs::read_link(path) {
            Ok(target) => bail!("it is a link to {}, which does not exist", target.display()),
            Err(_) => return Ok(None),
        },
        metadata => ensure!(metadata?.is_file(), "it is not a file"),
    }
    String::from_utf8(fs::read(path)?).map(Some).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        anyhow::anyhow!("line {line} is not UTF-8; save the file as UTF-8")
    })
}

pub(crate) fn mentions(path: &Path, word: &str) -> bool {
    path.is_file()
        && fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(word))
}

/// A rename would replace even a file that its owner has protected.
pub(crate) fn ensure_writable(path: &Path) -> anyhow::Result<()> {
    let is_read_only = fs::metadata(path).is_ok_and(|file| file.permissions().readonly());
    ensure!(!is_read_only, "it is read-only");
    Ok(())
}

/// The folders that writing this file would make.
pub(crate) fn missing_folders(path: &Path) -> Vec<PathBuf> {
    let is_missing = |folder: &&Path| folder.symlink_metadata().is_err();
    path.ancestors().skip(1).take_while(is_missing).map(PathBuf::from).collect()
}

/// Writes atomically, with the permissions of the file `like`, or else for the owner alone.
pub(crate) fn replace(path: &Path, text: &str, like: &Path) -> anyhow::Result<()> {
    // A link to a file elsewhere stays a link.
    let path = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    if let Ok(model) = like.metadata() {
        copy_access(&model, file.as_file())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// The file's permissions without other users' rights, if they have any.
#[cfg(unix)]
pub(crate) fn narrowed_access(path: &Path) -> Option<fs::Permissions> {
    use std::os::unix::fs::PermissionsExt;

    let mode = path.metadata().ok()?.permissions().mode();
    (mode & 0o077 != 0).then(|| fs::Permissions::from_mode(mode & 0o700))
}

/// A user's profile is private to them already.
#[cfg(not(unix))]
pub(crate) fn narrowed_access(_: &Path) -> Option<fs::Permissions> {
    None
}

#[cfg(unix)]
fn copy_access(model: &Metadata, file: &fs::File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let _ = fchown(file, Some(model.uid()), None);
    // Rights that were meant for one group must not pass to another.
    let mask = if fchown(file, None, Some(model.gid())).is_ok() { 0o777 } else { 0o707 };
    file.set_permissions(fs::Permissions::from_mode(model.mode() & mask))
}

#[cfg(not(unix))]
fn copy_access(model: &Metadata, file: &fs::File) -> io::Result<()> {
    file.set_permissions(model.permissions())
}
