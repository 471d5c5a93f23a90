//! `tgrepd setup` and `tgrepd uninstall`.

mod entries;
mod files;
mod hooks;
mod migrate;
mod uninstall;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Sandbox, TGREPD};

fn at_home(sandbox: &Sandbox, path: &str) -> PathBuf {
    sandbox.top.join("home").join(path)
}

fn write_at_home(sandbox: &Sandbox, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = at_home(sandbox, path);
    sandbox.write(&path, content);
    path
}

/// With placeholders for the paths that differ from run to run.
fn general(sandbox: &Sandbox, text: &str) -> String {
    let program = Path::new(TGREPD).canonicalize().unwrap();
    text.replace(program.to_str().unwrap(), "PROGRAM").replace(sandbox.top.to_str().unwrap(), "TOP")
}

fn read(sandbox: &Sandbox, path: &Path) -> String {
    general(sandbox, &fs::read_to_string(path).unwrap())
}

fn read_json(sandbox: &Sandbox, path: &Path) -> Value {
    serde_json::from_str(&read(sandbox, path)).unwrap()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Every file and folder below, with the files' text.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(snapshot(&path));
        }
        found.insert(path.clone(), fs::read_to_string(path).unwrap_or_default());
    }
    found
}
