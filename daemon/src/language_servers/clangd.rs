//! clangd writes its index beside the compilation database, so it is given one in our own folder.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;

use serde_json::{Value, json};

pub(super) const DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

pub(super) const SCRATCH: &str = "scratch";

pub(super) fn is_header(path: &str) -> bool {
    path.rsplit('.').next().is_some_and(|extension| !extension.starts_with('c'))
}

/// Copies the project's database. With none, it makes one of every source, without which clangd
/// would know only the files that are open.
pub(super) fn prepare(root: &Path, sources: &HashSet<String>, folder: &Path) -> io::Result<()> {
    let ours = folder.join(DATABASES[0]);
    // For a header that has changed, it would index again only one of the files that include it.
    let modified = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
    let (last_start, mut headers) = (modified(&ours), sources.iter().filter(|it| is_header(it)));
    if headers.any(|header| modified(&root.join(header)) >= last_start) {
        let _ = fs::remove_dir_all(folder.join(".cache"));
    }
    let _ = fs::remove_dir_all(folder.join(SCRATCH));
    fs::create_dir_all(folder.join(SCRATCH))?;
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
