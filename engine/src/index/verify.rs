//! Tells by content which files of a root are as a segment has them.

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3Default;

use super::blocks::BUFFER_BYTES;
use super::segment::{FileRecord, Segment};
use super::{BuildProgress, Layer};
use crate::folder::Folder;
use crate::ordered::{self, Pace};
use crate::search::Cancel;
use crate::stamp::{Stamp, Stat};

const FILES_PER_JOB: usize = 128;
const PACE: Pace = Pace { alone_for: Duration::from_millis(1), lead: 64 };

/// Hashes the first bytes of a file as they are read.
pub(super) struct Hashing<'a> {
    input: io::Take<&'a File>,
    hash: Xxh3Default,
}

impl Read for Hashing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&read| self.hash.update(&buffer[..read]))
    }
}

impl Hashing<'_> {
    /// The length spares the read that only finds the end.
    pub(super) fn new(file: &File, len: u64) -> Hashing<'_> {
        Hashing { input: file.take(len), hash: Xxh3Default::new() }
    }

    pub(super) fn so_far(&self) -> u64 {
        self.hash.digest()
    }

    /// Reads whatever is left.
    pub(super) fn finish(&mut self, buffer: &mut [u8], cancel: &Cancel) -> io::Result<u64> {
        while self.read(buffer)? > 0 {
            if cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        Ok(self.so_far())
    }
}

impl Layer {
    /// Keeps only the live files that have the indexed content in `root`, with their stamps there.
    pub(crate) fn verified(
        self,
        root: &Path,
        progress: &BuildProgress,
        cancel: &Cancel,
    ) -> io::Result<Layer> {
        let live = self.stamps.iter().positions(Option::is_some).collect_vec();
        let mut stamps = vec![None; self.stamps.len()];
        for (file, stamp) in self.segment.recognize(root, &live, progress, cancel)? {
            stamps[file] = Some(stamp);
        }
        Ok(Layer::with_stamps(self.segment, stamps))
    }
}

impl Segment {
    /// Those of `files` whose content in `root` is the indexed one, each with its stamp there.
    pub(super) fn recognize(
        &self,
        root: &Path,
        files: &[usize],
        progress: &BuildProgress,
        cancel: &Cancel,
    ) -> io::Result<Vec<(usize, Stamp)>> {
        let (root, mut known) = (Folder::new(root)?, Vec::new());
        let bytes = |files: &[usize]| files.iter().map(|&file| self.files()[file].size).sum();
        progress.start(bytes(files));
        let _ = ordered::run(
            files.chunks(FILES_PER_JOB).take_while(|_| !cancel.is_cancelled()),
            PACE,
            || vec![0; BUFFER_BYTES],
            |buffer, job, _| {
                let recognize =
                    |&file: &usize| Some((file, self.stamp_if_same(&root, file, buffer, cancel)?));
                let found = job.iter().filter_map(recognize).collect_vec();
                progress.advance(bytes(job));
                found
            },
            |found| {
                known.extend(found);
                ControlFlow::Continue(())
            },
        );
        Ok(known)
    }

    fn stamp_if_same(
        &self,
        root: &Folder,
        file: usize,
        buffer: &mut [u8],
        cancel: &Cancel,
    ) -> Option<Stamp> {
        let record = Some(&self.files()[file]).filter(|record| record.content_hash != 0)?;
        let now = SystemTime::now();
        let file = root.open(self.path(file), false).ok()?;
        let stat =
            Stat::of_file(&file).ok().filter(|stat| stat.is_file() && stat.len() == record.size)?;
        let most = if record.has(FileRecord::NO_TEXT) { BUFFER_BYTES as u64 } else { u64::MAX };
        let hash = Hashing::new(&file, record.size.min(most)).finish(buffer, cancel).ok()?;
        (hash == record.content_hash).then(|| Stamp::settled(&stat, now))
    }
}
