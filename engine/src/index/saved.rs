//! The file in which a root's base segment is kept.
//!
//! Work trees share one by hard links. It is never written again, only replaced, so each of them
//! can replace or delete its own name without the others noticing.
//!
//! Windows neither deletes nor replaces a file that is mapped, but it renames one. So an index
//! that searches still use is retired under another name, and deleted once they have let go.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use super::build::Build;
use super::saved_stamps::stamps_file;
use super::segment::{Segment, origin, saved_origin};
use crate::stamp::link_count;

const PARTIAL: &str = "partial";
const RETIRED: &str = "retired-";

/// Deletes the index that is saved at `path`, and whatever its builds left beside it.
pub fn remove_saved_index(path: &Path) {
    vacate(path);
    vacate(&path.with_extension(PARTIAL));
    let _ = fs::remove_file(stamps_file(path));
    SavedFile::remove_retired(path);
}

/// The disk that the index at `path` costs `root`. A shared base counts for the root that built it.
pub fn saved_index_bytes(path: &Path, root: &Path) -> u64 {
    let len = |path: &Path| path.metadata().map_or(0, |file| file.len());
    let built_by = || saved_origin(&File::open(path).ok()?);
    let is_borrowed = link_count(path) > 1 && built_by() != Some(origin(root));
    len(&stamps_file(path)) + if is_borrowed { 0 } else { len(path) }
}

fn vacate(path: &Path) {
    // Even where deleting succeeds, Windows may keep the name taken until the last handle closes.
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let retired = path.with_extension(format!("{RETIRED}{now:x}"));
    let is_retired = cfg!(windows) && fs::rename(path, &retired).is_ok();
    let _ = fs::remove_file(if is_retired { &retired } else { path });
}

/// Held open to notice whether anyone writes to the mapped file.
pub(crate) struct SavedFile {
    file: File,
    len: u64,
    pub(crate) written: SystemTime,
}

impl SavedFile {
    pub(crate) fn load(path: &Path) -> io::Result<(Segment, SavedFile)> {
        SavedFile::remove_retired(path);
        SavedFile::map(File::open(path)?, true)
    }

    /// Makes `path` another name for the index at `sibling`, if that is sound.
    pub(crate) fn link(sibling: &Path, path: &Path) -> io::Result<(Segment, SavedFile)> {
        vacate(path);
        fs::hard_link(sibling, path)?;
        SavedFile::load(path).inspect_err(|_| vacate(path))
    }

    /// Builds beside `path` and then takes its place. There is no `fsync`: the checksum catches
    /// what a power cut leaves, and the index can always be built again.
    pub(crate) fn build(path: &Path, build: &Build) -> io::Result<(Segment, SavedFile)> {
        let partial = path.with_extension(PARTIAL);
        vacate(&partial);
        // Someone may have emptied the cache since the process began.
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        path.parent().map_or(Ok(()), |folder| folders.recursive(true).create(folder))?;
        let mut options = File::options();
        options.read(true).write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let saved = options.open(&partial).and_then(|file| {
            let file = build.write(file)?;
            // Windows may otherwise set the time later, which would look like a stranger's write.
            #[cfg(windows)]
            file.set_modified(SystemTime::now())?;
            // Renaming over a file makes ext4 write the new one out at once.
            vacate(path);
            let _ = fs::remove_file(stamps_file(path));
            fs::rename(&partial, path)?;
            SavedFile::map(file, false)
        });
        saved.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// Deletes the earlier indexes of `path` that are no longer mapped.
    pub(crate) fn remove_retired(path: &Path) {
        let Some(folder) = path.parent().filter(|_| cfg!(windows)) else { return };
        let prefix = path.with_extension(RETIRED).into_os_string();
        for file in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if file.as_os_str().as_encoded_bytes().starts_with(prefix.as_encoded_bytes()) {
                let _ = fs::remove_file(file);
            }
        }
    }

    fn map(file: File, verify: bool) -> io::Result<(Segment, SavedFile)> {
        let metadata = file.metadata()?;
        let segment = Segment::open(&file, verify)?;
        Ok((segment, SavedFile { file, len: metadata.len(), written: metadata.modified()? }))
    }

    /// The change time is left out: a sibling that links to the file, or lets go of it, moves that.
    pub(crate) fn is_untouched(&self) -> bool {
        let is_same =
            |now: fs::Metadata| now.len() == self.len && now.modified().ok() == Some(self.written);
        self.file.metadata().is_ok_and(is_same)
    }
}
