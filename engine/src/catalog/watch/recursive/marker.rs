//! A file that is made and removed in Git's own folder, as Git's fsmonitor does. Its event shows
//! that the watch works, and has got as far as that moment.

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub(super) const FOLDER: &str = ".git";
pub(super) const PREFIX: &str = "tgrepd-marker-";

/// Whether the root has a folder for markers. Removes any that a killed process left in it.
pub(super) fn prepare(root: &Path) -> bool {
    if !has_folder(root) {
        return false;
    }
    for entry in fs::read_dir(root.join(FOLDER)).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
    true
}

pub(super) fn touch(root: &Path, name: &str) -> io::Result<()> {
    if !has_folder(root) {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let path = root.join(FOLDER).join(name);
    File::create_new(&path)?;
    let _ = fs::remove_file(path);
    Ok(())
}

/// A link would lead out of the watched tree.
fn has_folder(root: &Path) -> bool {
    root.join(FOLDER).symlink_metadata().is_ok_and(|entry| entry.is_dir())
}
