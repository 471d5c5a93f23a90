//! clangd writes its index beside the compilation database, so it is given one in our own folder.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;

use serde_json::{Value, json};

pub(super) const DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

/// Copies the project's database. With none, it makes one of every source, without which clangd
/// would know only the files that are open.
pub(super) fn prepare(root: &Path, sources: &HashSet<String>, folder: &Path) -> io::Result<()> {
    let ours = folder.join(DATABASES[0]);
    if let Some(theirs) = DATABASES.iter().map(|it| root.join(it)).find(|it| it.is_file()) {
        return fs::write(ours, fs::read(theirs)?);
    }
    let flags = Some(root.join("compile_flags.txt")).filter(|file| file.is_file());
    let flags = flags.map_or(Ok("-I.\n-Iinclude\n-Isrc".into()), fs::read_to_string)?;
    let flags: Vec<&str> = flags
        .trim_start_matches('\u{FEFF}')
        .lines()
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .collect();
    let is_header = |path: &str| path.rsplit('.').next().is_some_and(|it| !it.starts_with('c'));
    let mut units: Vec<&String> = sources.iter().filter(|path| !is_header(path)).collect();
    if units.is_empty() {
        units.extend(sources);
    }
    let entry = |path: &String| {
        let file = root.join(path).to_string_lossy().into_owned();
        let compiler = if path.ends_with(".c") { "clang" } else { "clang++" };
        let arguments = [&[compiler], &flags[..], &[&file]].concat();
        json!({"directory": root.to_string_lossy(), "file": file, "arguments": arguments})
    };
    fs::write(ours, units.into_iter().map(entry).collect::<Value>().to_string())
}
