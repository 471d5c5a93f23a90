//! Lets a `tgrep serve` child nominate files. The daemon runs the child; the worker talks to it,
//! because only the worker knows which of its answers can be trusted.

mod coverage;
mod wire;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bstr::ByteSlice;
use parking_lot::Mutex;
use tgrepd_engine::{Cancel, Generation, Literals, Nomination, Query, RelPath, ScanReason, Tree};

use self::coverage::Coverage;
pub(crate) use self::wire::Server;
use crate::protocol::{TgrepServer, TgrepState, TgrepUse};

const PROBE_TIMEOUT: Duration = Duration::from_secs(8);
/// How many files a probe looks at for text to ask about, and how much of that it asks for.
const PROBE_FILES: usize = 20;
const PROBE_LEN: usize = 40;

#[derive(Default)]
pub(crate) struct Tgrep {
    session: Mutex<Session>,
    probes: AtomicUsize,
}

#[derive(Default)]
enum Session {
    #[default]
    None,
    /// A server was started after this state of the catalog.
    Building(Generation),
    Ready {
        port: u16,
        coverage: Coverage,
    },
}

impl Tgrep {
    /// Must be called before each server is started.
    pub(crate) fn mark_baseline(&self, tree: &Tree) {
        let (generation, _) = tree.changes_since(Generation::default());
        *self.session.lock() = Session::Building(generation);
    }

    /// Finds out whether the server is ready, and if it is, whether it finds text that is there.
    pub(crate) fn check(
        &self,
        tree: &Tree,
        server: &TgrepServer,
        cancel: &Cancel,
    ) -> io::Result<TgrepState> {
        let wire = Server { port: server.port, timeout: PROBE_TIMEOUT, cancel };
        let baseline = if let Session::Building(baseline) = *self.session.lock() {
            Some(baseline)
        } else {
            None
        };
        if let Some(baseline) = baseline {
            let status = wire.status()?;
            let find = || {
                Coverage::find(
                    tree,
                    baseline,
                    &wire,
                    &PathBuf::from(&server.index_folder),
                    server.max_file_size,
                )
            };
            let Some(coverage) = (if status.is_ready() { find()? } else { None }) else {
                return Ok(TgrepState::Building {
                    done: status.index_progress,
                    total: status.index_total,
                });
            };
            // A check that the daemon gave up on must not speak for the next server.
            let mut session = self.session.lock();
            if !cancel.is_cancelled() {
                *session = Session::Ready { port: server.port, coverage };
            }
        }
        // A new worker cannot know what changed while tgrep was reading.
        let Some(coverage) = self.coverage(tree, server.port) else {
            return Ok(TgrepState::Outdated);
        };
        self.probe(tree, &coverage, &wire)?;
        Ok(if coverage.is_outdated() { TgrepState::Outdated } else { TgrepState::Ready })
    }

    /// Leaves out of `nomination` the covered files that tgrep rules out.
    pub(crate) fn narrow(
        &self,
        tree: &Tree,
        nomination: Nomination,
        query: &Query,
        folder: &RelPath,
        wire: Server,
    ) -> (Nomination, TgrepUse) {
        let (Ok(_), Some(literals)) = (&nomination.index, Literals::of(query)) else {
            return (nomination, TgrepUse::NotAsked);
        };
        let Some(coverage) = self.coverage(tree, wire.port) else {
            return (Nomination::scan(ScanReason::NoIndex), TgrepUse::Outdated);
        };
        let glob = as_glob(folder).map(|folder| format!("{folder}/**"));
        let found = wire.matching_files(&literals.regex, literals.ignore_case, glob.as_deref());
        // With a damaged index it stays healthy, and finds nothing.
        let checked = found.and_then(|found| match found.is_empty() {
            true => self.probe(tree, &coverage, &wire).map(|()| found),
            false => Ok(found),
        });
        let found = match checked {
            Ok(found) => found,
            Err(error) => {
                return (
                    Nomination::scan(ScanReason::NoIndex),
                    TgrepUse::Failed(error.to_string()),
                );
            }
        };
        let folder = folder.clone();
        let candidates = nomination.candidates.filter(move |candidate| {
            let path = folder.join(&candidate.path);
            found.contains(path.as_bytes()) || !coverage.covers(&path)
        });
        (
            Nomination { candidates: Box::new(candidates), index: nomination.index },
            TgrepUse::Answered,
        )
    }

    fn coverage(&self, tree: &Tree, of_port: u16) -> Option<Coverage> {
        match &mut *self.session.lock() {
            Session::Ready { port, coverage } if *port == of_port => {
                coverage.update(tree);
                Some(coverage.clone())
            }
            _ => None,
        }
    }

    /// Searches for a line of a covered file, another one each time.
    fn probe(&self, tree: &Tree, coverage: &Coverage, wire: &Server) -> io::Result<()> {
        const STRIDE: usize = 7919;
        let files = &coverage.indexed;
        let next = || &files[self.probes.fetch_add(STRIDE, Ordering::Relaxed) % files.len()];
        let sample =
            std::iter::repeat_with(next).take(PROBE_FILES.min(files.len())).find_map(|path| {
                let (glob, file) = (
                    as_glob(path).filter(|_| coverage.covers(path))?,
                    tree.root().join(path.to_path()),
                );
                Some((path, glob, known_text(&file)?))
            });
        let Some((path, glob, text)) = sample else {
            return wire.matching_files("tgrepd_health_probe", false, None).map(drop);
        };
        let has_changed = || self.coverage(tree, wire.port).is_none_or(|now| !now.covers(path));
        if wire.matching_files(&text, false, Some(glob))?.contains(path.as_bytes()) || has_changed()
        {
            return Ok(());
        }
        Err(io::Error::other("it does not find text that is in its files"))
    }
}

/// The path, if it means the same as a glob in every dialect.
fn as_glob(path: &RelPath) -> Option<&str> {
    let is_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./".contains(byte);
    str::from_utf8(path.as_bytes())
        .ok()
        .filter(|text| !text.is_empty() && text.as_bytes().iter().all(is_safe))
}

/// The longest stretch of words in a file, which needs no escaping in a regex.
fn known_text(file: &Path) -> Option<String> {
    fs::symlink_metadata(file).ok().filter(fs::Metadata::is_file)?;
    let text = fs::read(file).ok()?;
    let stretches = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_ ".contains(byte));
    let longest = stretches
        .map(<[u8]>::trim_ascii)
        .max_by_key(|text| text.len())
        .filter(|text| text.len() >= 3)?;
    Some(longest[..longest.len().min(PROBE_LEN)].to_str_lossy().into_owned())
}
