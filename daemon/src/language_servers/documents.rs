//! Keeps a server's view of the sources level with the disk.
//!
//! Servers act on a watcher's events some time later, but on an open document at once. So a file
//! that changes is opened, and stays open.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use ls_types::{FileChangeType, Uri};
use serde_json::json;
use tgrepd_symbols::{language_of, read_source};
use xxhash_rust::xxh3::xxh3_64;

use super::rpc::Rpc;

/// With more changed files than this, a fresh server does better.
const MAX_CHANGED: usize = 200;
/// Of those that were opened only to be asked about.
const MAX_UNCHANGED: usize = 400;

pub(super) struct Documents {
    root: PathBuf,
    /// The sources on disk.
    existing: HashSet<String>,
    /// With the hash of the text that was sent.
    open: HashMap<String, u64>,
    changed: HashSet<String>,
    last_version: i32,
}

pub(super) fn uri_of(path: &Path) -> io::Result<Uri> {
    Uri::from_file_path(path).ok_or_else(|| io::Error::other("a path cannot be written as a URI"))
}

impl Documents {
    pub(super) fn new(root: PathBuf, existing: HashSet<String>) -> Documents {
        let (open, changed) = Default::default();
        Documents { root, existing, open, changed, last_version: 0 }
    }

    pub(super) fn has_room_for(&self, changes: &[String]) -> bool {
        self.changed.len() + changes.iter().filter(|path| !self.changed.contains(*path)).count()
            <= MAX_CHANGED
    }

    /// Takes files that were written, made or removed.
    pub(super) async fn update(&mut self, rpc: &Rpc, changes: &[String]) -> io::Result<()> {
        let mut events = Vec::new();
        for path in changes {
            let (uri, text) = (uri_of(&self.root.join(path))?, read_source(&self.root, path));
            let event = match &text {
                None => self.existing.remove(path).then_some(FileChangeType::DELETED),
                Some(_) if self.existing.insert(path.clone()) => Some(FileChangeType::CREATED),
                Some(text) => text.is_err().then_some(FileChangeType::CHANGED),
            };
            events.extend(event.map(|event| json!({"uri": uri, "type": event})));
            // One that is gone is emptied first, for a server that is slow to see that.
            let readable = text.and_then(Result::ok);
            self.send(rpc, path, readable.as_deref().unwrap_or_default()).await?;
            if readable.is_some() {
                self.changed.insert(path.clone());
            } else {
                self.changed.remove(path);
                self.close(rpc, path).await?;
            }
        }
        if !events.is_empty() {
            rpc.notify("workspace/didChangeWatchedFiles", json!({"changes": events})).await?;
        }
        Ok(())
    }

    /// Opens these, and closes others if there are too many.
    pub(super) async fn show(&mut self, rpc: &Rpc, paths: &HashSet<&str>) -> io::Result<()> {
        if self.open.len() - self.changed.len() > MAX_UNCHANGED {
            let is_spare =
                |path: &&String| !self.changed.contains(*path) && !paths.contains(&***path);
            for path in self.open.keys().filter(is_spare).cloned().collect::<Vec<_>>() {
                self.close(rpc, &path).await?;
            }
        }
        for path in paths {
            if !self.open.contains_key(*path)
                && let Some(Ok(text)) = read_source(&self.root, path)
            {
                self.send(rpc, path, &text).await?;
            }
        }
        Ok(())
    }

    async fn send(&mut self, rpc: &Rpc, path: &str, text: &str) -> io::Result<()> {
        let (uri, hash) = (uri_of(&self.root.join(path))?, xxh3_64(text.as_bytes()));
        self.last_version += 1;
        let version = self.last_version;
        match self.open.get(path) {
            Some(sent) if *sent == hash => {}
            Some(_) => {
                let document = json!({"uri": uri, "version": version});
                let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
                rpc.notify("textDocument/didChange", params).await?;
            }
            None => {
                let document = json!({"uri": uri, "languageId": language_id(path), "version": version, "text": text});
                rpc.notify("textDocument/didOpen", json!({"textDocument": document})).await?;
            }
        }
        self.open.insert(path.into(), hash);
        Ok(())
    }

    async fn close(&mut self, rpc: &Rpc, path: &str) -> io::Result<()> {
        let document = json!({"uri": uri_of(&self.root.join(path))?});
        rpc.notify("textDocument/didClose", json!({"textDocument": document})).await?;
        self.open.remove(path);
        Ok(())
    }
}

fn language_id(path: &str) -> Option<&'static str> {
    language_of(path).map(|language| match language {
        "tsx" => "typescriptreact",
        "javascript" if path.ends_with(".jsx") => "javascriptreact",
        language => language,
    })
}
