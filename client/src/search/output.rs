//! Standard output, written in large pieces without holding back a slow search.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use bstr::{ByteSlice, ByteVec};
use tgrepd_engine::{FileId, Flow, Problem};
use tgrepd_proto::printable;

/// Output waits no longer than this for more.
const FLUSH_INTERVAL: Duration = Duration::from_millis(2);
const FLUSH_BYTES: usize = 32 << 10;

pub(crate) struct Output {
    pub(crate) bytes: Vec<u8>,
    /// The target as it is shown, and after it the current file's path.
    pub(crate) path: Vec<u8>,
    target_len: usize,
    flushed: Instant,
    /// Flushes after every line, for input that arrives slowly.
    is_live: bool,
    /// Begins each complaint. With none, there are no complaints.
    program: Option<&'static str>,
    pub(crate) has_failed: bool,
    write_error: Option<io::Error>,
}

impl Output {
    pub(crate) fn new(program: Option<&'static str>) -> Output {
        Output {
            bytes: Vec::new(),
            path: Vec::new(),
            target_len: 0,
            flushed: Instant::now(),
            is_live: false,
            program,
            has_failed: false,
            write_error: None,
        }
    }

    /// Sets what is shown before the paths that follow.
    pub(crate) fn start_target(&mut self, shown: &Path, is_live: bool) {
        self.path = Vec::from_path_lossy(shown).into_owned();
        (self.target_len, self.is_live) = (self.path.len(), is_live);
    }

    pub(crate) fn set_path(&mut self, path: &[u8]) {
        self.path.truncate(self.target_len);
        if !path.is_empty()
            && self.path.last().is_some_and(|&last| !std::path::is_separator(last.into()))
        {
            self.path.push(std::path::MAIN_SEPARATOR as u8);
        }
        // As in ripgrep, the target stays as it was typed, and the rest has the system's separator.
        let native = |&byte: &u8| if byte == b'/' { std::path::MAIN_SEPARATOR as u8 } else { byte };
        self.path.extend(path.iter().map(native));
    }

    pub(crate) fn flush(&mut self) -> Flow {
        let mut stdout = io::stdout();
        let written = stdout.write_all(&self.bytes).and_then(|()| stdout.flush());
        self.bytes.clear();
        self.flushed = Instant::now();
        self.write_error = self.write_error.take().or(written.err());
        if self.write_error.is_some() { Flow::Break(()) } else { Flow::Continue(()) }
    }

    pub(crate) fn flush_if_full(&mut self) -> Flow {
        if self.bytes.len() >= FLUSH_BYTES { self.flush() } else { Flow::Continue(()) }
    }

    pub(crate) fn flush_if_due(&mut self) -> Flow {
        let is_due =
            !self.bytes.is_empty() && (self.is_live || self.flushed.elapsed() >= FLUSH_INTERVAL);
        if is_due { self.flush() } else { Flow::Continue(()) }
    }

    pub(crate) fn finish(&mut self) -> io::Result<()> {
        let _ = self.flush();
        self.write_error.take().map_or(Ok(()), Err)
    }

    pub(crate) fn problem(&mut self, problem: &Problem) -> Flow {
        match problem {
            Problem::Unreadable { path, error } => {
                self.has_failed = true;
                self.set_path(path);
                self.complain(&format!("{}: {error}", self.path.as_bstr()))
            }
            Problem::BadIgnoreRule(why) => self.complain(why),
        }
    }

    pub(crate) fn complain(&mut self, message: &str) -> Flow {
        self.flush()?;
        if let Some(program) = self.program {
            eprintln!("{program}: {}", printable(message));
        }
        Flow::Continue(())
    }
}

/// The file that standard output goes to.
pub(crate) fn output_file() -> Option<FileId> {
    #[cfg(unix)]
    let stdout = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stdout = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    FileId::of_file(&stdout.ok()?.into())
}
