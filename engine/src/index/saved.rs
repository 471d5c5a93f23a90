//! The file in which a root's base segment is kept.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::build::Build;
use super::segment::Segment;

/// Held open to notice whether anyone writes to the mapped file.
pub(crate) struct SavedFile {
    file: File,
    len: u64,
    pub(crate) written: SystemTime,
}

impl SavedFile {
    pub(crate) fn load(path: &Path) -> io::Result<(Segment, SavedFile)> {
        SavedFile::map(File::open(path)?, true)
    }

    /// Builds beside `path` and then takes its place. There is no `fsync`: the checksum catches
    /// what a power cut leaves, and the index can always be built again.
    pub(crate) fn build(path: &Path, build: &Build) -> io::Result<(Segment, SavedFile)> {
        let partial = path.with_extension("partial");
        let _ = fs::remove_file(&partial);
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
            // Renaming over a file makes ext4 write the new one out at once.
            let _ = fs::remove_file(path);
            fs::rename(&partial, path)?;
            SavedFile::map(file, false)
        });
        saved.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    fn map(file: File, verify: bool) -> io::Result<(Segment, SavedFile)> {
        let metadata = file.metadata()?;
        let segment = Segment::open(&file, verify)?;
        Ok((segment, SavedFile { file, len: metadata.len(), written: metadata.modified()? }))
    }

    pub(crate) fn is_untouched(&self) -> bool {
        let is_same =
            |now: fs::Metadata| now.len() == self.len && now.modified().ok() == Some(self.written);
        self.file.metadata().is_ok_and(is_same)
    }
}
