//! Reads a harness's files. One that cannot be read may hide a rule, so that is an error.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

pub(super) const UNREADABLE: &str = "unreadable settings";

/// Empty if there is no such file.
pub(super) fn text(path: &Path) -> Result<String, &'static str> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(String::new())
        }
        Ok(metadata) if metadata.is_file() => fs::read_to_string(path).map_err(|_| UNREADABLE),
        _ => Err(UNREADABLE),
    }
}

pub(super) fn json(text: &str) -> Result<Value, &'static str> {
    let text = text.trim_start_matches('\u{FEFF}');
    let root = jsonc_parser::cst::CstRootNode::parse(text, &Default::default());
    Ok(root.map_err(|_| UNREADABLE)?.to_serde_value().unwrap_or_default())
}

pub(super) fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// A string, or those in a list.
pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Picks the one for this system.
pub(super) fn system_folder(linux: &str, macos: &str, windows: &str) -> PathBuf {
    match env::consts::OS {
        "macos" => macos.into(),
        "windows" => windows.into(),
        _ => linux.into(),
    }
}
