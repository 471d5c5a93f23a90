//! Turns scored chunks into results, with their text as it is on disk.

use std::io;
use std::path::Path;

use tgrepd_engine::{open_below, read_at};
use tgrepd_symbols::{Scope, read_source};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::chunks::{Chunk, SECTION};
use crate::files::{Head, Snapshot};
use crate::report::Hit;
use crate::score::Scored;

const MAX_BODY_BYTES: usize = 800;

impl Scored {
    pub(crate) fn identity(&self, snapshot: &Snapshot) -> u32 {
        let chunks = snapshot.chunks(self.file);
        let symbol = &chunks[self.chunk].symbol;
        let namesakes = chunks[..self.chunk].iter().filter(|it| it.symbol == *symbol).count();
        let place =
            xxh3_64_with_seed(snapshot.file(self.file).head.path.as_bytes(), namesakes as u64);
        xxh3_64_with_seed(symbol.as_ref().map_or("", |(name, _)| name).as_bytes(), place) as u32
            >> 8
    }

    pub(crate) fn hit(&self, root: &Path, snapshot: &Snapshot, scope: &Scope) -> Hit {
        let (head, chunk) =
            (&snapshot.file(self.file).head, &snapshot.chunks(self.file)[self.chunk]);
        let text = read_chunk(root, head, chunk).unwrap_or_default();
        let lines: Vec<&str> = text.trim_end().lines().collect();
        let (skipped, body) =
            excerpt(&lines, chunk.name_line.map_or(0, |it| it - chunk.start_line) as usize);
        let (symbol, kind) = chunk.symbol.clone().unzip();
        Hit {
            path: scope.show(&head.path),
            symbol,
            kind: kind.filter(|kind| *kind != SECTION),
            start_line: chunk.start_line,
            end_line: chunk.start_line + lines.len().max(1) as u32 - 1,
            score: self.score,
            body,
            body_line: chunk.start_line + skipped as u32,
            identity: self.identity(snapshot),
            tie: None,
        }
    }
}

fn read_chunk(root: &Path, head: &Head, chunk: &Chunk) -> io::Result<String> {
    let (file, mut bytes) =
        (open_below(root, head.path.as_bytes())?, vec![0; chunk.length as usize]);
    if file.metadata()?.len() == u64::from(head.bytes) {
        read_at(&file, &mut bytes, chunk.start.into())?;
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    // Its offsets are those of the decoded text.
    Ok(chunk
        .text_in(&read_source(root, &head.path).and_then(Result::ok).unwrap_or_default())
        .into())
}

/// How many lines are left out before the body, and the body. A long comment above the name is.
fn excerpt(lines: &[&str], name_at: usize) -> (usize, String) {
    let above = &lines[..name_at.min(lines.len())];
    let is_long = above.iter().map(|it| it.len()).sum::<usize>() > MAX_BODY_BYTES / 4;
    let skipped = if is_long {
        above.len()
    } else {
        lines.iter().take_while(|it| it.trim().is_empty()).count()
    };
    let mut body = lines[skipped..].join("\n");
    if body.len() > MAX_BODY_BYTES {
        body.truncate(body.floor_char_boundary(MAX_BODY_BYTES));
        body.truncate(body.rfind('\n').unwrap_or(body.len()));
    }
    (skipped, body)
}
