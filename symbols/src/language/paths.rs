//! What the languages' searches for modules share. A folder is empty or ends in a slash.

use crate::facts::key;
use crate::project::{FileId, Project};

pub(crate) fn file_name(path: &str) -> &str {
    &path[folder(path).len()..]
}

/// `store` for `src/store.d.ts`.
pub(crate) fn first_word(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

pub(crate) fn folder(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

/// The folders around a path, the nearest first.
pub(crate) fn folders(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder(path)), |inner| inner.strip_suffix('/').map(folder))
}

/// Works out `.` and `..`. `None` if that leaves the root.
pub(crate) fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The first file whose path is `stem` and one of the endings.
pub(crate) fn first_file(project: &Project, stem: &str, endings: &[&str]) -> Option<FileId> {
    endings
        .iter()
        .find_map(|ending| project.file_at(format!("{stem}{ending}").trim_start_matches('/')))
}

/// For choosing the path that shares most with `from`, and of those the first.
pub(crate) fn distance<'p>(from: &str, path: &'p str) -> (std::cmp::Reverse<usize>, &'p str) {
    let mut shared = 0;
    for (at, (byte, _)) in path.bytes().zip(from.bytes()).take_while(|(a, b)| a == b).enumerate() {
        shared = if byte == b'/' { at + 1 } else { shared };
    }
    (std::cmp::Reverse(shared), path)
}

/// The folder of the nearest manifest that gives a package this name.
pub(crate) fn package<'p>(project: &'p Project, from: FileId, name: &str) -> Option<&'p str> {
    let from = project.file(from);
    let manifests = project.files_with_key(key(name)).filter(|id| {
        let language = project.file(*id).language;
        language.is_manifest
            && language.is_in_family_of(from.language)
            && project.facts(*id).named(name).next().is_some()
    });
    let paths = manifests.map(|id| &*project.file(id).path);
    paths.min_by_key(|path| distance(&from.path, path)).map(folder)
}

/// The `name` in the first of these tables that has one, as an identifier.
pub(crate) fn name_in_toml(text: &str, tables: &[&str]) -> Option<String> {
    tables.iter().find_map(|table| {
        let lines = text.lines().map(str::trim).skip_while(|line| line != table).skip(1);
        let mut pairs =
            lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
        let (_, value) = pairs.find(|(key, _)| key.trim() == "name")?;
        Some(value.split(['"', '\'']).nth(1)?.replace('-', "_"))
    })
}
