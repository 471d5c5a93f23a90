//! Keeps a server's view of the sources level with the disk.
//!
//! Servers act on a watcher's events some time later, but on an open document at once. So a file
//! that changes is opened, and stays open. clangd does not carry a change on to the files that include
//! it, and takes long over each file, so there a file is opened afresh when a question needs it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;
use tgrepd_symbols::{language_of, read_source};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::clangd::is_header;
use super::known::Flavor;
use super::rpc::Rpc;
use crate::mounts;

/// The protocol's kinds of change to a file.
const CREATED: u8 = 1;
const CHANGED: u8 = 2;
const DELETED: u8 = 3;
/// With more changed files than this, a fresh server does better.
const MAX_CHANGED: usize = 200;
const MAX_OPEN: usize = 600;
/// The same for clangd, which keeps each open file's precompiled headers.
const MAX_COMPILED: usize = 16;

pub(super) struct Documents {
    root: PathBuf,
    /// The sources on disk.
    existing: HashSet<String>,
    /// With the hash of the text that was sent.
    open: HashMap<String, u64>,
    changed: HashSet<String>,
    last_version: i32,
    flavor: Flavor,
    has_header_changed: bool,
}

pub(super) fn uri_of(path: &Path) -> io::Result<String> {
    let uri = Url::from_file_path(path)
        .map_err(|()| io::Error::other("a path cannot be written as a URI"))?;
    // A URL may have these in its path, but the stricter parsers of URIs refuse them.
    Ok(uri.as_str().replace('[', "%5B").replace(']', "%5D").replace('^', "%5E").replace('|', "%7C"))
}

impl Documents {
    pub(super) fn new(root: PathBuf, existing: HashSet<String>, flavor: Flavor) -> Documents {
        let (open, changed) = Default::default();
        Documents {
            root,
            existing,
            open,
            changed,
            last_version: 0,
            flavor,
            has_header_changed: false,
        }
    }

    pub(super) fn has_room_for(&self, changes: &[String]) -> bool {
        self.changed.len() + changes.iter().filter(|path| !self.changed.contains(*path)).count()
            <= MAX_CHANGED
    }

    /// Takes files that were written, made or removed.
    pub(super) async fn update(&mut self, rpc: &Rpc, changes: &[String]) -> io::Result<()> {
        let mut events = Vec::new();
        for path in changes {
            let (uri, text) = (uri_of(&self.root.join(path))?, self.read(path)?);
            let event = match &text {
                None => self.existing.remove(path).then_some(DELETED),
                Some(_) if self.existing.insert(path.clone()) => Some(CREATED),
                Some(text) => text.is_none().then_some(CHANGED),
            };
            events.extend(event.map(|event| json!({"uri": uri, "type": event})));
            let readable = text.flatten();
            if self.flavor == Flavor::Clangd {
                self.has_header_changed |= is_header(path);
                self.close_those(rpc, |open| is_header(path) || open == path).await?;
            } else {
                let (text, is_open) = (readable.as_deref(), self.open.contains_key(path));
                // One that is gone is emptied first, for a server that is slow to see that.
                self.send(rpc, path, text.unwrap_or_default()).await?;
                if text.is_none() {
                    self.close_those(rpc, |open| open == path).await?;
                } else if !is_open && self.flavor == Flavor::Pyright {
                    // It takes a file that is opened to be the one that it has read.
                    self.open.insert(path.clone(), 0);
                    self.send(rpc, path, text.unwrap_or_default()).await?;
                }
            }
            self.changed.insert(path.clone());
        }
        if !events.is_empty() {
            rpc.notify("workspace/didChangeWatchedFiles", json!({"changes": events})).await?;
        }
        Ok(())
    }

    /// Whether the server may know an older meaning of a file until it is shown it.
    pub(super) fn is_stale(&self, path: &str) -> bool {
        self.has_header_changed || self.changed.contains(path)
    }

    /// Opens these, and closes others if there are too many.
    pub(super) async fn show(&mut self, rpc: &Rpc, paths: &HashSet<&str>) -> io::Result<()> {
        if self.flavor == Flavor::Clangd && self.open.len() > MAX_COMPILED {
            self.close_those(rpc, |open| !paths.contains(open)).await?;
        } else if self.open.len() > MAX_OPEN {
            let changed = self.changed.clone();
            self.close_those(rpc, |open| !changed.contains(open) && !paths.contains(open)).await?;
        }
        for path in paths {
            if !self.open.contains_key(*path)
                && let Some(Some(text)) = self.read(path)?
            {
                self.send(rpc, path, &text).await?;
            }
        }
        Ok(())
    }

    /// `None` for a file that is gone, and `Some(None)` for one that is no source text.
    fn read(&self, path: &str) -> io::Result<Option<Option<String>>> {
        let path = path.to_owned();
        mounts::guarded(&self.root, move |root| Ok(read_source(root, &path).map(Result::ok)))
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

    async fn close_those(&mut self, rpc: &Rpc, is_spare: impl Fn(&str) -> bool) -> io::Result<()> {
        for path in self.open.keys().filter(|it| is_spare(it)).cloned().collect::<Vec<_>>() {
            let document = json!({"uri": uri_of(&self.root.join(&path))?});
            rpc.notify("textDocument/didClose", json!({"textDocument": document})).await?;
            self.open.remove(&path);
        }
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
