//! The folder of each root's indexes. Only what is recognisably ours is ever deleted, since
//! `index_root` may hold other things.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::{ByteSlice, ByteVec};
use tgrepd_engine::{link_count, remove_saved_index};
use tgrepd_proto::make_private_folder;
use tgrepd_worker::ANALYZER_PREFIX;

use crate::access::shown;
use crate::{git, mounts};

/// Holds the root's path. It is written whenever the root is opened, so its time is the last use.
const MARKER: &str = "root";
const INDEX: &str = "base.idx";
/// Holds a folder for each language server.
const SERVERS: &str = "language-servers";
/// How many indexes of its siblings a new work tree tries.
const MAX_SIBLING_INDEXES: usize = 4;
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

/// The indexes that `root` may start from if `folder` has none, the latest built first.
pub(crate) fn sibling_indexes(folder: &Path, root: &Path) -> Vec<PathBuf> {
    let Some(index_root) = folder.parent().filter(|_| !index_file(folder).exists()) else {
        return Vec::new();
    };
    let saved = |sibling: PathBuf| {
        let file = index_file(&folder_of(index_root, &sibling));
        let metadata = file.metadata().ok()?;
        Some((Reverse((metadata.modified().ok()?, metadata.len())), file))
    };
    let mut files: Vec<_> = git::siblings(root).into_iter().filter_map(saved).collect();
    files.sort();
    // Those alike in time and size are names of one file.
    files.dedup_by_key(|(built, _)| *built);
    files.into_iter().take(MAX_SIBLING_INDEXES).map(|(_, file)| file).collect()
}

/// The folders of the repository's other work trees.
pub(crate) fn sibling_folders(folder: &Path, root: &Path) -> Vec<PathBuf> {
    let of_sibling =
        |sibling: PathBuf| Some(folder_of(folder.parent()?, &sibling)).filter(|it| it.exists());
    git::siblings(root).into_iter().filter_map(of_sibling).collect()
}

pub(crate) fn prepare(folder: &Path, root: &Path) -> io::Result<()> {
    make_private_folder(folder)?;
    fs::write(folder.join(MARKER), Vec::from_path_lossy(root))
}

/// The folder for a language server's own files, made if need be.
pub(crate) fn prepare_server_folder(folder: &Path, root: &Path, name: &str) -> io::Result<PathBuf> {
    prepare(folder, root)?;
    let own = folder_of(&folder.join(SERVERS), Path::new(name));
    fs::create_dir_all(&own).map(|()| own)
}

pub(crate) fn is_deleted(root: &Path) -> bool {
    mounts::metadata(root).map_or_else(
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

/// The last use, size and root of each index. The sizes add up to the disk that they take.
fn recognized(index_root: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let recognize = |entry: fs::DirEntry| {
        let marker = entry.path().join(MARKER);
        let used: SystemTime =
            marker.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?;
        let root = fs::read(marker).ok()?.to_path_lossy().into_owned();
        (folder_of(index_root, &root) == entry.path())
            .then(|| (used, size_of(&entry.path(), u64::div_ceil), root))
    };
    entries(index_root).filter_map(recognize).collect()
}

/// Deletes the indexes of deleted roots, and then the least recently used until the rest fit.
pub(crate) fn collect(index_root: &Path, max_bytes: u64, open: &[PathBuf]) {
    let mut caches = recognized(index_root);
    caches.sort_by_cached_key(|(used, _, root)| (!is_deleted(root), *used));
    let mut total: u64 = caches.iter().map(|(_, size, _)| size).sum();
    for (_, _, root) in caches {
        if !open.contains(&root) && (total > max_bytes || is_deleted(&root)) {
            let folder = folder_of(index_root, &root);
            let freed = size_of(&folder, |len, names| if names == 1 { len } else { 0 });
            tracing::info!(root = shown(&root), bytes = freed, "deleting an index");
            delete(&folder);
            total = total.saturating_sub(freed);
        }
    }
}

/// Deletes what we keep in one root's folder, and then the folder if that leaves it empty.
pub(crate) fn delete(folder: &Path) {
    remove_abandoned_tgreps(folder);
    remove_saved_index(&index_file(folder));
    for entry in entries(folder)
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(ANALYZER_PREFIX))
    {
        let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
    }
    let _ = fs::remove_dir_all(folder.join(SERVERS));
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

/// `share` takes a file's length and how many names it has, since work trees share their base.
fn size_of(folder: &Path, share: fn(u64, u64) -> u64) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of(&entry.path(), share),
        metadata => metadata.map_or(0, |file| share(file.len(), link_count(&entry.path()))),
    };
    entries(folder).map(size).sum()
}
