//! Builds a segment on all cores.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use itertools::Itertools;

use super::blocks::BlockCutter;
use super::segment::{Segment, SegmentWriter};
use crate::folder::Folder;
use crate::helpers;
use crate::ordered::{self, Pace};
use crate::path::RelPath;
use crate::search::Cancel;

/// Each job pads its last word of signatures, so jobs are as large as sharing the work allows.
const MIN_JOB_BYTES: u64 = 4 << 20;
const MAX_JOB_BYTES: u64 = 24 << 20;

/// Bytes of text, for a progress bar.
#[derive(Debug, Default)]
pub(crate) struct BuildProgress {
    done: AtomicU64,
    total: AtomicU64,
}

impl BuildProgress {
    pub(crate) fn start(&self, total: u64) {
        self.done.store(0, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }

    pub(super) fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Ordering::Relaxed);
    }

    /// How much is done, and of how much.
    pub(crate) fn get(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }
}

pub(crate) struct Build<'a> {
    pub(crate) root: &'a Path,
    /// In path order, each with its size.
    pub(crate) files: &'a [(RelPath, u64)],
    pub(crate) progress: &'a BuildProgress,
    pub(crate) cancel: &'a Cancel,
}

impl Build<'_> {
    pub(crate) fn in_memory(&self) -> io::Result<Segment> {
        Segment::in_memory(&self.write(Vec::new())?, false)
    }

    pub(super) fn write<W: Write + Send>(&self, out: W) -> io::Result<W> {
        let root = Folder::new(self.root)?;
        let total: u64 = self.files.iter().map(|(_, size)| size).sum();
        self.progress.start(total);

        let job_bytes =
            (total / (8 * helpers::threads() as u64)).clamp(MIN_JOB_BYTES, MAX_JOB_BYTES);
        let jobs = self.files.iter().batching(|files| {
            let (start, mut bytes) = (files.as_slice(), 0);
            let is_short = |(_, size): &&(RelPath, u64)| {
                bytes += size + 1024;
                bytes < job_bytes
            };
            let count = files.take_while_inclusive(is_short).count();
            (count > 0).then(|| &start[..count])
        });
        let mut writer = SegmentWriter::new(out);
        let mut written = Ok(());
        let _ = ordered::run(
            jobs,
            Pace { alone_for: Duration::ZERO, lead: 4 },
            || BlockCutter::new(&root, self.cancel),
            |cutter, job, _| {
                for (path, size) in job.iter().take_while(|_| !self.cancel.is_cancelled()) {
                    cutter.add_file(path.as_bytes());
                    self.progress.advance(*size);
                }
                cutter.finish()
            },
            |(tables, groups)| {
                written = match self.cancel.is_cancelled() {
                    true => Err(io::ErrorKind::Interrupted.into()),
                    false => writer.append(tables, groups),
                };
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        );
        written?;
        writer.finish(self.root)
    }
}
