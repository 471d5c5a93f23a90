//! Remembers which files were being parsed when an analyzer died, so that one which crashes or
//! hangs the parser costs only itself.
//!
//! Each thread notes its file before it parses. Being there once proves nothing, as the process may
//! have been stopped, or killed by another thread's file. So a suspect is then parsed alone, and
//! one that is found noted after that is not parsed again.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::ContentKey;
use super::pack::write_at;

/// A key, and whether it was being parsed alone.
const SLOT: usize = 17;

pub(crate) struct Suspects {
    file: File,
    suspected: HashSet<ContentKey>,
    guilty: HashSet<ContentKey>,
    alone: RwLock<()>,
    /// When each thread began its parse.
    started: Mutex<Vec<Option<Instant>>>,
}

impl Suspects {
    pub(crate) fn open(path: &Path, threads: usize) -> io::Result<Suspects> {
        let (mut suspected, mut guilty) = (HashSet::new(), HashSet::new());
        for [key @ .., was_alone] in fs::read(path).unwrap_or_default().as_chunks::<SLOT>().0 {
            (if *was_alone == 0 { &mut suspected } else { &mut guilty })
                .insert(ContentKey::from_le_bytes(*key));
        }
        let file = File::create(path).or_else(|_| tempfile::tempfile())?;
        Ok(Suspects {
            file,
            suspected,
            guilty,
            alone: RwLock::default(),
            started: Mutex::new(vec![None; threads]),
        })
    }

    /// `None` if this content has stopped the parser before.
    pub(crate) fn guard<T>(
        &self,
        thread: usize,
        key: ContentKey,
        parse: impl FnOnce() -> T,
    ) -> Option<T> {
        if self.guilty.contains(&key) {
            return None;
        }
        let is_suspect = self.suspected.contains(&key);
        let _turn = if is_suspect { Ok(self.alone.write()) } else { Err(self.alone.read()) };
        let note = |key: ContentKey, started| {
            let slot = [&key.to_le_bytes()[..], &[is_suspect.into()]].concat();
            let _ = write_at(&self.file, &slot, (thread * SLOT) as u64);
            self.started.lock()[thread] = started;
        };
        note(key, Some(Instant::now()));
        let parsed = parse();
        note(0, None);
        Some(parsed)
    }

    pub(crate) fn longest_parse(&self) -> Duration {
        self.started.lock().iter().flatten().map(Instant::elapsed).max().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_that_stops_the_parser_twice_is_not_parsed_again() {
        let folder = tempfile::tempdir().unwrap();
        let attempt = |key, crashes: bool| {
            let suspects = Suspects::open(&folder.path().join("notes"), 2).unwrap();
            let parse = || suspects.guard(1, key, || assert!(!crashes));
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(parse)).ok()
        };
        assert_eq!([attempt(7, true), attempt(7, false)], [None, Some(Some(()))]);
        assert_eq!(
            [attempt(8, true), attempt(8, true), attempt(8, true)],
            [None, None, Some(None)]
        );
    }
}
