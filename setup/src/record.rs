//! What setup has done: where, so that `uninstall` finds it, and what it takes to get the exact
//! bytes back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tgrepd_proto::Home;
use xxhash_rust::xxh3::xxh3_64;

use crate::files;
use crate::place::Place;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    version: u32,
    pub(crate) places: Vec<Place>,
    made_folders: BTreeSet<PathBuf>,
    edits: BTreeMap<PathBuf, Undo>,
}

/// Turns the text that setup left back into the text that it found.
#[derive(Serialize, Deserialize)]
struct Undo {
    /// Of the text that setup left.
    hash: String,
    start: usize,
    end: usize,
    /// What stood between those offsets. `None` if there was no file.
    replaced: Option<String>,
}

impl Record {
    fn file(home: &Home) -> PathBuf {
        home.run_folder().with_file_name("setup.json")
    }

    pub(crate) fn load(home: &Home) -> anyhow::Result<Record> {
        let path = Record::file(home);
        let load = || {
            let Some(text) = files::read(&path)? else { return Ok(Record::default()) };
            let record: Value = serde_json::from_str(&text)?;
            ensure!(record["version"] == VERSION, "another version of tgrepd wrote it");
            Ok(serde_json::from_value(record)?)
        };
        load().with_context(|| {
            format!("cannot read {} (deleting it forgets the --project entries)", path.display())
        })
    }

    pub(crate) fn save(&mut self, home: &Home) -> anyhow::Result<()> {
        let path = Record::file(home);
        if self.places.is_empty() {
            let _ = fs::remove_file(path);
            return Ok(());
        }
        self.version = VERSION;
        files::replace(&path, &serde_json::to_string_pretty(self)?, &path)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub(crate) fn remember(&mut self, place: &Place) {
        if !self.places.contains(place) {
            self.places.push(place.clone());
        }
    }

    pub(crate) fn forget(&mut self, place: &Place) {
        self.places.retain(|known| known != place);
    }

    pub(crate) fn note_folders_for(&mut self, file: &Path) {
        self.made_folders.extend(files::missing_folders(file));
    }

    pub(crate) fn remove_empty_folders(&mut self) {
        for folder in self.made_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
        self.made_folders.retain(|folder| folder.exists());
    }

    /// The file before setup's edits, if nobody else has changed it. `Some(None)` is no file.
    pub(crate) fn original(&self, path: &Path, text: &str) -> Option<Option<String>> {
        let undo = self.edits.get(path).filter(|undo| undo.hash == hash(text))?;
        let (head, tail) = (text.get(..undo.start)?, text.get(undo.end..)?);
        Some(undo.replaced.as_ref().map(|replaced| format!("{head}{replaced}{tail}")))
    }

    pub(crate) fn note_edit(&mut self, path: &Path, before: Option<&str>, after: Option<&str>) {
        let original = before.and_then(|text| self.original(path, text));
        let original = original.as_ref().map_or(before, Option::as_deref);
        let Some(after) = after.filter(|after| Some(*after) != original) else {
            self.edits.remove(path);
            return;
        };
        let old = original.unwrap_or_default();
        let head = common_bytes(old.chars(), after.chars());
        let tail = common_bytes(old[head..].chars().rev(), after[head..].chars().rev());
        let replaced = original.map(|old| old[head..old.len() - tail].to_owned());
        let undo = Undo { hash: hash(after), start: head, end: after.len() - tail, replaced };
        self.edits.insert(path.to_owned(), undo);
    }
}

fn hash(text: &str) -> String {
    format!("{:016x}", xxh3_64(text.as_bytes()))
}

fn common_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}
