//! The files for which tgrep's word counts. Our own index nominates among all the others.
//!
//! A file is covered only if tgrep lists it, every release indexes files of its kind, and it has
//! not changed since before tgrep began to read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use serde::de::IgnoredAny;
use tgrepd_engine::{Generation, RelPath, Tree};

use super::wire::Server;

/// 1.x lists these without indexing them. It takes `svg` and `raw`, which 0.1.x does not.
const SKIPPED_EXTENSIONS: &str = "7z a aac avi beam bin bmp bz2 cab class dat db dll doc docx dylib \
    eot exe flac gif gz ico jar jpeg jpg lib lz4 lzma m4a mkv mov mp3 mp4 o obj ogg otf pdb pdf png \
    ppt pptx psd pyc pyo rar raw so sqlite sqlite3 svg tar tif tiff ttf wasm wav webm webp wma woff \
    woff2 xls xlsx xz zip zst";

/// tgrep's index is rebuilt when this many files have changed, and a tenth of all.
const MANY_CHANGES: usize = 200;

/// Cheap to clone, as a snapshot.
#[derive(Clone)]
pub(super) struct Coverage {
    /// In path order.
    pub(super) indexed: Arc<Vec<RelPath>>,
    changed: Arc<BTreeSet<RelPath>>,
    /// How far `changed` goes.
    generation: Generation,
}

impl Coverage {
    /// `None` while the server has not finished saving its index.
    pub(super) fn find(
        tree: &Tree,
        baseline: Generation,
        server: &Server,
        index_folder: &Path,
        max_size: u64,
    ) -> io::Result<Option<Coverage>> {
        let listed: HashSet<Vec<u8>> = match server.files() {
            Ok(files) => files.into_iter().map(String::into_bytes).collect(),
            Err(error) if error.kind() == ErrorKind::ResourceBusy => return Ok(None),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                let stamps = fs::read(index_folder.join("filestamps.json")).unwrap_or_default();
                let Ok(stamps) = serde_json::from_slice::<HashMap<String, IgnoredAny>>(&stamps)
                else {
                    return Ok(None);
                };
                stamps.into_keys().map(String::into_bytes).collect()
            }
            Err(error) => return Err(error),
        };
        let Some((generation, mut indexed)) = tree.plain_files(baseline, max_size) else {
            return Ok(None);
        };
        let skipped: HashSet<&[u8]> = SKIPPED_EXTENSIONS.split(' ').map(str::as_bytes).collect();
        indexed.retain(|path| {
            listed.contains(path.as_bytes()) && is_indexable(path.as_bytes(), &skipped)
        });
        if indexed.len() as u64 > server.status()?.num_files {
            return Err(io::Error::other("it lists more files than it has indexed"));
        }
        Ok(Some(Coverage { indexed: Arc::new(indexed), changed: Arc::default(), generation }))
    }

    /// Takes in every write that has finished.
    pub(super) fn update(&mut self, tree: &Tree) {
        let (generation, changes) = tree.changes_since(self.generation);
        self.generation = generation;
        match changes {
            Some(changes) if changes.is_empty() => {}
            Some(changes) => Arc::make_mut(&mut self.changed).extend(changes),
            None => self.changed = Arc::new(self.indexed.iter().cloned().collect()),
        }
    }

    pub(super) fn covers(&self, path: &RelPath) -> bool {
        self.indexed.binary_search(path).is_ok() && !self.changed.contains(path)
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.changed.len() >= MANY_CHANGES.max(self.indexed.len() / 10)
    }
}

/// A backslash in a name is turned into a separator, so the name may stand for another file.
fn is_indexable(path: &[u8], skipped_extensions: &HashSet<&[u8]>) -> bool {
    let extension = path.rsplit_once_str(".").map(|(_, extension)| extension.to_ascii_lowercase());
    !path.split_str("/").any(|name| name.starts_with(b"."))
        && !path.contains(&b'\\')
        && extension.is_none_or(|extension| !skipped_extensions.contains(&extension[..]))
}
