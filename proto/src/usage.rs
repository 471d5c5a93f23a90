//! A record of how searches were served, for `tgrepd status --usage`.
//!
//! Each process appends to one file, so what happens without the daemon is counted too. No pattern,
//! path or command is recorded.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::home::{Home, make_private_folder};

/// At this size the file replaces the one before it.
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event<'a> {
    Searched {
        /// Why the index did not serve it.
        fallback: Option<Cow<'a, str>>,
        empty: bool,
        micros: u64,
    },
    /// The real program ran, for this reason.
    HandedOver(Cow<'a, str>),
    Rewritten,
    Warned,
    Blocked,
    LeftAlone(Cow<'a, str>),
}

impl<'a> Event<'a> {
    pub fn searched(fallback: Option<&'a str>, empty: bool, took: Duration) -> Event<'a> {
        Event::Searched {
            fallback: fallback.map(Cow::from),
            empty,
            micros: took.as_micros() as u64,
        }
    }
}

/// Seconds since 1970, the source, and what happened.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry<'a>(pub u64, pub Cow<'a, str>, pub Event<'a>);

/// Adds an entry's line to `lines`, for a later [`append`].
pub fn format(source: &str, event: Event, lines: &mut Vec<u8>) {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let _ = serde_json::to_writer(&mut *lines, &Entry(now, source.into(), event));
    lines.push(b'\n');
}

/// Counting is never a reason to fail.
pub fn record(home: &Home, source: &str, event: Event) {
    let mut line = Vec::new();
    format(source, event, &mut line);
    append(home, &line);
}

pub fn append(home: &Home, lines: &[u8]) {
    let [older, current] = home.usage_files();
    let open = || File::options().create(true).append(true).open(&current);
    let write = || -> io::Result<()> {
        let mut file = open().or_else(|_| {
            current.parent().map_or(Ok(()), make_private_folder)?;
            open()
        })?;
        file.write_all(lines)?;
        // By its name, since another process may have just replaced the file.
        if fs::metadata(&current)?.len() > MAX_FILE_BYTES {
            fs::rename(&current, &older)?;
        }
        Ok(())
    };
    let _ = write();
}

/// Oldest first. A line that a crash cut short is passed over.
pub fn read(home: &Home) -> Vec<Entry<'static>> {
    let text = home.usage_files().map(|file| fs::read(file).unwrap_or_default()).concat();
    text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}
