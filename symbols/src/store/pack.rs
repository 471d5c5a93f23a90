//! Parsed files, appended to one file and found by the hash of their content. So a restart, a
//! branch switch and another worktree all reuse them. It is a cache: what is damaged is parsed again.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tgrepd_engine::read_at;
use tgrepd_proto::codec;
use xxhash_rust::xxh3::xxh3_64;

use crate::facts::FileFacts;
use crate::summary::Summary;

/// The key, the checksum, and the sizes of the summary and the facts.
const HEADER: usize = 16 + 8 + 4 + 4;
/// So much may be dead whatever the pack's size, which keeps a few branches' files.
const TOLERATED_DEAD_BYTES: u64 = 32 << 20;

/// Covers the build and the language too.
pub(crate) type ContentKey = u128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Record {
    offset: u64,
    summary_size: u32,
    facts_size: u32,
}

impl Record {
    pub(crate) fn size(self) -> usize {
        HEADER + self.summary_size as usize + self.facts_size as usize
    }
}

/// Where each record is, and where the last one ends.
#[derive(Default)]
struct Contents {
    records: HashMap<ContentKey, Record>,
    end: u64,
}

impl Contents {
    /// It stops at a record that a crash cut short.
    fn of(file: &File) -> io::Result<Contents> {
        let (mut contents, size, mut header) =
            (Contents::default(), file.metadata()?.len(), [0; HEADER]);
        while read_at(file, &mut header, contents.end)? == HEADER {
            let (key, record) = parse_header(&header, contents.end);
            if record.summary_size == 0 || contents.end + record.size() as u64 > size {
                break;
            }
            contents.end += record.size() as u64;
            contents.records.insert(key, record);
        }
        Ok(contents)
    }
}

fn parse_header(bytes: &[u8], offset: u64) -> (ContentKey, Record) {
    let number = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"));
    let key = ContentKey::from_le_bytes(bytes[..16].try_into().expect("sixteen bytes"));
    (key, Record { offset, summary_size: number(24), facts_size: number(28) })
}

fn checksum(record: &[u8]) -> [u8; 8] {
    (xxh3_64(&record[..16]) ^ xxh3_64(&record[24..])).to_le_bytes()
}

fn read_record(file: &File, record: Record) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; record.size()];
    let is_whole = read_at(file, &mut bytes, record.offset)? == bytes.len()
        && bytes[16..24] == checksum(&bytes);
    if is_whole { Ok(bytes) } else { Err(ErrorKind::InvalidData.into()) }
}

fn decode<T: DeserializeOwned>(mut bytes: &[u8]) -> io::Result<T> {
    codec::decode(&mut bytes)
}

pub(crate) struct Pack {
    /// `None` if the cache cannot be written, and this is a file without a name.
    path: Option<PathBuf>,
    file: File,
    contents: Mutex<Contents>,
    /// Other worktrees' packs, as they were when this one was opened.
    siblings: Vec<(File, Contents)>,
}

impl Pack {
    pub(crate) fn open(path: &Path, siblings: &[PathBuf]) -> io::Result<Pack> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let (path, file) = match options.read(true).write(true).create(true).open(path) {
            Ok(file) => (Some(path.to_owned()), file),
            Err(_) => (None, tempfile::tempfile()?),
        };
        let contents = Contents::of(&file)?;
        file.set_len(contents.end)?;
        let sibling = |path| {
            File::open(path).and_then(|file| Contents::of(&file).map(|contents| (file, contents)))
        };
        let siblings = siblings.iter().flat_map(sibling).collect();
        Ok(Pack { path, file, contents: Mutex::new(contents), siblings })
    }

    pub(crate) fn size(&self) -> u64 {
        self.contents.lock().end
    }

    /// Once the first build is done, since an open file keeps a deleted one's space.
    pub(crate) fn forget_siblings(&mut self) {
        self.siblings.clear();
    }

    /// A sibling's record is copied, so that neither tree depends on the other.
    pub(crate) fn find(&self, key: ContentKey) -> Option<(Summary, Record)> {
        let summary = |bytes: &[u8]| decode(&bytes[HEADER..]).ok();
        let own = self.contents.lock().records.get(&key).copied();
        let own =
            own.and_then(|record| Some((summary(&read_record(&self.file, record).ok()?)?, record)));
        own.or_else(|| {
            let theirs = |(file, contents): &(File, Contents)| {
                read_record(file, *contents.records.get(&key)?).ok()
            };
            let bytes = self
                .siblings
                .iter()
                .find_map(theirs)
                .filter(|bytes| parse_header(bytes, 0).0 == key)?;
            Some((summary(&bytes)?, self.append(&bytes).ok()?))
        })
    }

    pub(crate) fn add(
        &self,
        key: ContentKey,
        summary: &Summary,
        facts: &FileFacts,
    ) -> io::Result<Record> {
        let mut bytes = vec![0; HEADER];
        codec::encode(summary, &mut bytes)?;
        let summary_end = bytes.len();
        codec::encode(facts, &mut bytes)?;
        let sizes = [summary_end - HEADER, bytes.len() - summary_end]
            .map(|size| (size as u32).to_le_bytes());
        bytes[..16].copy_from_slice(&key.to_le_bytes());
        bytes[24..HEADER].copy_from_slice(sizes.as_flattened());
        let checksum = checksum(&bytes);
        bytes[16..24].copy_from_slice(&checksum);
        self.append(&bytes)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<Record> {
        let mut contents = self.contents.lock();
        let (key, record) = parse_header(bytes, contents.end);
        write_at(&self.file, bytes, contents.end)?;
        contents.end += bytes.len() as u64;
        contents.records.insert(key, record);
        Ok(record)
    }

    /// # Panics
    /// If the record was damaged after it was found. The next analyzer then parses that file again.
    pub(crate) fn facts(&self, record: Record) -> FileFacts {
        let start = HEADER + record.summary_size as usize;
        read_record(&self.file, record)
            .and_then(|bytes| decode(&bytes[start..]))
            .expect("the saved symbols are damaged")
    }

    pub(crate) fn facts_with(&self, key: ContentKey) -> Option<FileFacts> {
        let record = self.contents.lock().records.get(&key).copied()?;
        Some(self.facts(record))
    }

    pub(crate) fn is_mostly_dead(&self, live_bytes: u64) -> bool {
        self.size() > 2 * live_bytes + TOLERATED_DEAD_BYTES
    }

    /// Moves the live records to a new file, and updates them.
    pub(crate) fn keep_only(&mut self, live: Vec<&mut Record>) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let mut fresh = tempfile::Builder::new()
            .prefix("symbols.")
            .tempfile_in(path.parent().unwrap_or(path))?;
        let (mut contents, mut moved) = (Contents::default(), Vec::new());
        for record in &live {
            let bytes = read_record(&self.file, **record)?;
            let (key, new) = parse_header(&bytes, contents.end);
            if *contents.records.entry(key).or_insert(new) == new {
                fresh.write_all(&bytes)?;
                contents.end += bytes.len() as u64;
            }
            moved.push(contents.records[&key]);
        }
        self.file = fresh.persist(path)?;
        live.into_iter().zip(moved).for_each(|(record, new)| *record = new);
        *self.contents.lock() = contents;
        Ok(())
    }
}

/// On Windows a read moves the file's position too, so a seek and a write would race with it.
pub(super) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_all_at(file, bytes, offset);
    #[cfg(windows)]
    match std::os::windows::fs::FileExt::seek_write(file, bytes, offset)? == bytes.len() {
        true => Ok(()),
        false => Err(ErrorKind::WriteZero.into()),
    }
}
