//! `tgrepd logs`.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::time::Duration;

use bstr::ByteSlice;
use tgrepd_engine::FileId;
use tgrepd_proto::Home;

const POLL: Duration = Duration::from_millis(200);

/// Prints the last `count` lines, and with `follow` each new one.
pub fn logs(home: &Home, count: usize, follow: bool) -> anyhow::Result<()> {
    let [older, current] = home.log_files();
    let (mut text, mut file) = (fs::read(older).unwrap_or_default(), File::open(&current).ok());
    file.as_mut().map_or(Ok(0), |file| io::copy(file, &mut text))?;
    if text.is_empty() {
        eprintln!("tgrepd: nothing has been logged in {}", current.display());
    }
    let tail: usize = text.lines_with_terminator().rev().take(count).map(<[u8]>::len).sum();
    io::stdout().write_all(&text[text.len() - tail..])?;
    if !follow {
        return Ok(());
    }
    loop {
        std::thread::sleep(POLL);
        // Looked at before the copy, so that no line is lost when the log is rotated.
        let (newest, mut is_current) = (File::open(&current).ok(), false);
        if let Some(file) = &mut file {
            let id = |file: &File| FileId::of(&file.metadata().ok()?);
            is_current = newest.as_ref().is_some_and(|newest| id(newest) == id(file));
            io::copy(file, &mut io::stdout())?;
            is_current &= current
                .metadata()
                .is_ok_and(|now| file.stream_position().is_ok_and(|at| now.len() >= at));
        }
        if !is_current {
            file = newest;
        }
    }
}
