//! A list of changes, worked out in full before the first is made.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tgrepd_daemon::config_edit;
use tgrepd_proto::{Home, make_private_folder, say};

use crate::document::Document;
use crate::files::{self, MARK};
use crate::record::Record;

pub(crate) const LOCK_NAME: &str = "setup.lock";

pub(crate) struct Plan<'a> {
    pub(crate) home: &'a Home,
    pub(crate) record: Record,
    only_prints: bool,
    changes: Vec<Change>,
    notes: Vec<String>,
    _lock: Option<File>,
}

struct Change {
    /// What follows "Would", and the same in the past tense.
    wording: [String; 2],
    /// Whether the line of a later change speaks for it.
    is_quiet: bool,
    /// More for `--print`. Never text from the user's file, which may hold secrets.
    preview: String,
    action: Action,
}

enum Action {
    /// `None` is no file. An edit is recorded, so that it can be undone exactly.
    File {
        path: PathBuf,
        before: Option<String>,
        after: Option<String>,
        is_edit: bool,
    },
    Backup {
        of: PathBuf,
        to: PathBuf,
        text: String,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    Access {
        path: PathBuf,
        permissions: fs::Permissions,
    },
    Setting {
        key: String,
        value: String,
    },
    Summary,
}

#[derive(Clone, Copy)]
pub(crate) struct Verb(&'static str, &'static str);

pub(crate) const SET_UP: Verb = Verb("set up", "Set up");
pub(crate) const REMOVE: Verb = Verb("remove", "Removed");
pub(crate) const REPLACE: Verb = Verb("replace", "Replaced");

impl<'a> Plan<'a> {
    pub(crate) fn new(home: &'a Home, only_prints: bool) -> anyhow::Result<Plan<'a>> {
        let lock = || -> anyhow::Result<File> {
            make_private_folder(&home.run_folder())?;
            let lock = File::create(home.run_folder().join(LOCK_NAME))?;
            lock.lock()?;
            Ok(lock)
        };
        let _lock = (!only_prints).then(lock).transpose()?;
        let record = Record::load(home)?;
        Ok(Plan { home, record, only_prints, changes: Vec::new(), notes: Vec::new(), _lock })
    }

    /// The file as the changes so far leave it.
    pub(crate) fn text(&self, file: &Path) -> anyhow::Result<Option<String>> {
        let planned = self.changes.iter().rev().find_map(|change| match &change.action {
            Action::File { path, after, .. } if path == file => Some(after.clone()),
            _ => None,
        });
        planned.map_or_else(|| files::read(file), Ok).with_context(|| left_alone(file))
    }

    pub(crate) fn document(&self, path: &Path) -> anyhow::Result<Document> {
        let text = self.text(path)?.unwrap_or_default();
        Document::parse(path, &text).with_context(|| left_alone(path))
    }

    /// Edits a config file, or makes it. Returns whether that changes anything.
    pub(crate) fn edit(
        &mut self,
        (verb, what): (Verb, &str),
        path: &Path,
        edit: impl FnOnce(&mut Document) -> anyhow::Result<()>,
    ) -> anyhow::Result<bool> {
        let (before, mut document) = (self.text(path)?, self.document(path)?);
        edit(&mut document).with_context(|| left_alone(path))?;
        let mut after = Some(document.text());
        if after.as_deref() == Some(before.as_deref().unwrap_or_default()) {
            return Ok(false);
        }
        // An edit that undoes all of ours also undoes the layout and the tables that they needed.
        let on_disk = files::read(path)?;
        if let Some(original) = on_disk.and_then(|text| self.record.original(path, &text))
            && Document::parse(path, original.as_deref().unwrap_or_default())
                .is_ok_and(|original| original.means_the_same_as(&document))
        {
            after = original;
        }
        files::ensure_writable(path).with_context(|| left_alone(path))?;
        let action = Action::File { path: path.to_owned(), before, after, is_edit: true };
        self.push(verb, format!("{what} in {}", path.display()), action);
        Ok(true)
    }

    /// Writes a file that is wholly ours, and whose text has the [`MARK`].
    pub(crate) fn put_marked(&mut self, path: &Path, text: &str) -> anyhow::Result<()> {
        if path.symlink_metadata().is_ok() && !files::mentions(path, MARK) {
            self.note(format!("{} is your own, and stays as it is", path.display()));
            return Ok(());
        }
        self.put(path, Some(text))
    }

    pub(crate) fn remove_marked(&mut self, path: &Path) -> anyhow::Result<()> {
        if files::mentions(path, MARK) { self.put(path, None) } else { Ok(()) }
    }

    fn put(&mut self, path: &Path, text: Option<&str>) -> anyhow::Result<()> {
        let (before, after) = (self.text(path)?, text.map(String::from));
        if before != after {
            let verb = if after.is_some() { Verb("write", "Wrote") } else { REMOVE };
            let action = Action::File { path: path.to_owned(), before, after, is_edit: false };
            self.push(verb, path.display().to_string(), action);
        }
        Ok(())
    }

    /// Copies a file to a name beside it that is still free.
    pub(crate) fn back_up(&mut self, path: &Path) -> anyhow::Result<()> {
        let Some(text) = self.text(path)? else { return Ok(()) };
        let to = backup_name(path);
        let what = format!("a backup as {}", to.display());
        self.push(Verb("save", "Saved"), what, Action::Backup { of: path.to_owned(), to, text });
        Ok(())
    }

    /// Moves a file or a folder into another folder, under a backup's name.
    pub(crate) fn move_aside(&mut self, path: &Path, folder: &Path) {
        let to = backup_name(&folder.join(path.file_name().unwrap_or_default()));
        let what = format!("{} to {}", path.display(), to.display());
        self.push(Verb("move", "Moved"), what, Action::Move { from: path.to_owned(), to });
    }

    /// For a file that is about to hold a secret.
    pub(crate) fn make_private(&mut self, path: &Path) {
        if let Some(permissions) = files::narrowed_access(path) {
            let what = format!("{} readable by you alone", path.display());
            self.push(
                Verb("make", "Made"),
                what,
                Action::Access { path: path.to_owned(), permissions },
            );
        }
    }

    /// Sets a key of tgrepd's own `config.toml`.
    pub(crate) fn import(&mut self, key: &str, value: &str) {
        let what = format!("{key} = {value} into {}", self.home.config_file().display());
        let action = Action::Setting { key: key.into(), value: value.into() };
        self.push(Verb("import", "Imported"), what, action);
    }

    /// Reports in one line whatever `changes` does, if that is more than one thing.
    pub(crate) fn summarize(
        &mut self,
        (verb, what): (Verb, String),
        changes: impl FnOnce(&mut Plan) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let start = self.changes.len();
        changes(self)?;
        if let parts @ [_, _, ..] = &mut self.changes[start..] {
            parts.iter_mut().for_each(|part| part.is_quiet = true);
            self.push(verb, what, Action::Summary);
        }
        Ok(())
    }

    /// Shown by `--print`, below the latest change.
    pub(crate) fn preview(&mut self, text: String) {
        if let Some(change) = self.changes.last_mut() {
            change.preview = text;
        }
    }

    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn push(&mut self, Verb(present, past): Verb, what: String, action: Action) {
        let wording = [present, past].map(|verb| format!("{verb} {what}"));
        self.changes.push(Change { wording, is_quiet: false, preview: String::new(), action });
    }

    /// Prints or applies the changes.
    pub(crate) fn finish(mut self, if_none: &str) -> anyhow::Result<()> {
        if self.changes.is_empty() {
            say!("{if_none}");
        }
        if self.only_prints {
            let shown = self.changes.iter().filter(|change| !change.is_quiet);
            for Change { wording: [present, _], preview, .. } in shown {
                say!("Would {present}");
                preview.lines().for_each(|line| say!("{}", format!("    {line}").trim_end()));
            }
        } else {
            self.apply()?;
        }
        self.notes.iter().for_each(|note| say!("Note: {note}"));
        Ok(())
    }

    fn apply(&mut self) -> anyhow::Result<()> {
        let places_before = Record::load(self.home)?.places;
        let outcome = std::mem::take(&mut self.changes).into_iter().try_for_each(|change| {
            let [present, past] = change.wording;
            match self.perform(&change.action).with_context(|| format!("cannot {present}")) {
                Ok(()) if change.is_quiet => {}
                Ok(()) => say!("{past}"),
                // The entry keeps the variable, so nothing is lost.
                Err(error) if matches!(change.action, Action::Setting { .. }) => {
                    self.note(format!("{error:#}"));
                }
                Err(error) => return Err(error),
            }
            Ok(())
        });
        if outcome.is_err() {
            places_before.iter().for_each(|place| self.record.remember(place));
        }
        self.record.remove_empty_folders();
        outcome.and(self.record.save(self.home))
    }

    fn perform(&mut self, action: &Action) -> anyhow::Result<()> {
        match action {
            Action::File { path, before, after, is_edit } => {
                let is_as_read = files::read(path)? == *before;
                ensure!(is_as_read, "another program has just changed it; try again");
                self.record.note_folders_for(path);
                match after {
                    Some(text) => files::replace(path, text, path)?,
                    None => fs::remove_file(path)?,
                }
                if *is_edit {
                    self.record.note_edit(path, before.as_deref(), after.as_deref());
                }
                Ok(())
            }
            Action::Backup { of, to, text } => files::replace(to, text, of),
            Action::Move { from, to } => Ok(fs::rename(from, to)?),
            Action::Access { path, permissions } => {
                Ok(fs::set_permissions(path, permissions.clone())?)
            }
            Action::Setting { key, value } => config_edit::set(self.home, key, Some(value)),
            Action::Summary => Ok(()),
        }
    }
}

fn backup_name(path: &Path) -> PathBuf {
    let mut name = path.with_added_extension("bak");
    for number in 2.. {
        if name.symlink_metadata().is_err() {
            break;
        }
        name = path.with_added_extension(format!("bak{number}"));
    }
    name
}

fn left_alone(path: &Path) -> String {
    format!("{} is left as it is", path.display())
}
