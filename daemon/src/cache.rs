//! The folder of each root's indexes. Only what is recognisably ours is ever deleted, since
//! `index_root` may hold other things.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::{ByteSlice, ByteVec};
use tgrepd_engine::remove_saved_index;
use tgrepd_proto::make_private_folder;

use crate::access::shown;

/// Holds the root's path. It is written whenever the root is opened, so its time is the last use.
const MARKER: &str = "root";
const INDEX: &str = "base.idx";
pub(crate) const TGREP_PREFIX: &str = "tgrep-";

/// A readable name, and a hash so that no two roots share one.
pub(crate) fn folder_of(index_root: &Path, root: &Path) -> PathBuf {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().take(32).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let hash = xxhash_rust::xxh3::xxh3_64(root.as_os_str().as_encoded_bytes());
    index_root.join(format!("{name}-{hash:016x}"))
}

pub(crate) fn index_file(folder: &Path) -> PathBuf {
    folder.join(INDEX)
}

pub(crate) fn prepare(folder: &Path, root: &Path) -> io::Result<()> {
    make_private_folder(folder)?;
    fs::write(folder.join(MARKER), Vec::from_path_lossy(root))
}

pub(crate) fn is_deleted(root: &Path) -> bool {
    fs::metadata(root).map_or_else(
        |error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        |root| !root.is_dir(),
    )
}

pub fn has_indexes(index_root: &Path) -> bool {
    !recognized(index_root).is_empty()
}

pub fn delete_indexes(index_root: &Path) {
    collect(index_root, 0, &[]);
}

/// The last use, size and root of each index.
fn recognized(index_root: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let recognize = |entry: fs::DirEntry| {
        let marker = entry.path().join(MARKER);
        let used: SystemTime =
            marker.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?;
        let root = fs::read(marker).ok()?.to_path_lossy().into_owned();
        (folder_of(index_root, &root) == entry.path()).then(|| (used, size_of(&entry.path()), root))
    };
    entries(index_root).filter_map(recognize).collect()
}

/// Deletes the indexes of deleted roots, and then the least recently used until the rest fit.
pub(crate) fn collect(index_root: &Path, max_bytes: u64, open: &[PathBuf]) {
    let mut caches = recognized(index_root);
    caches.sort_by_cached_key(|(used, _, root)| (!is_deleted(root), *used));
    let mut total: u64 = caches.iter().map(|(_, size, _)| size).sum();
    for (_, size, root) in caches {
        if !open.contains(&root) && (total > max_bytes || is_deleted(&root)) {
            tracing::info!(root = shown(&root), bytes = size, "deleting an index");
            delete(&folder_of(index_root, &root));
            total -= size;
        }
    }
}

/// Deletes what we keep in one root's folder, and then the folder if that leaves it empty.
pub(crate) fn delete(folder: &Path) {
    remove_abandoned_tgreps(folder);
    remove_saved_index(&index_file(folder));
    let _ = fs::remove_file(folder.join(MARKER));
    let _ = fs::remove_dir(folder);
}

/// Removes what a crashed daemon left. A server that holds its lock is not ours, and is left alone.
pub(crate) fn remove_abandoned_tgreps(folder: &Path) {
    for entry in entries(folder) {
        let is_held = || {
            File::open(entry.path().join("index/serve.lock"))
                .is_ok_and(|lock| lock.try_lock().is_err())
        };
        if entry.file_name().to_string_lossy().starts_with(TGREP_PREFIX) && !is_held() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn size_of(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of(&entry.path()),
        metadata => metadata.map_or(0, |file| file.len()),
    };
    entries(folder).map(size).sum()
}
