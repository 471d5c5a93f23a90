//! The daemon's log: `daemon.log`, and the one before it as `daemon.log.1`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tgrepd_proto::make_private_folder;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// Lines are written as they come. That is cheaper than waking a thread to write each one, and
/// loses none in a crash.
pub(crate) fn start([older, path]: [PathBuf; 2], also_to_stderr: bool) {
    let log = Mutex::new(LogFile { path, older, open: None, also_to_stderr });
    // Libraries log what clients send, which must stay out of the log.
    let ours = Targets::new().with_target("tgrepd", Level::INFO);
    let format = tracing_subscriber::fmt::layer().with_writer(log).with_target(false);
    tracing_subscriber::registry().with(format).with(ours).init();
}

struct LogFile {
    path: PathBuf,
    older: PathBuf,
    /// With its size.
    open: Option<(File, u64)>,
    also_to_stderr: bool,
}

impl LogFile {
    fn reopen(&self) -> io::Result<(File, u64)> {
        self.path.parent().map_or(Ok(()), make_private_folder)?;
        if fs::metadata(&self.path).is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
            fs::rename(&self.path, &self.older)?;
        }
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).append(true).open(&self.path)?;
        let size = file.metadata()?.len();
        Ok((file, size))
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.also_to_stderr {
            let _ = io::stderr().write_all(line);
        }
        // A log that cannot be written is no reason to stop serving.
        self.open.take_if(|(_, size)| *size >= MAX_FILE_BYTES);
        if self.open.is_none() {
            self.open = self.reopen().ok();
        }
        if let Some((file, size)) = &mut self.open
            && file.write_all(line).is_ok()
        {
            *size += line.len() as u64;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
