//! Ripgrep's ignore rules, and the files that they come from.

use std::env;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde::{Deserialize, Serialize};

use crate::query::IgnoreFiles;

/// Names whose presence or content in a folder changes what is ignored below it.
pub(crate) const RULE_NAMES: [&str; 5] = [".gitignore", ".ignore", ".rgignore", ".git", ".jj"];

/// A walk from `start` that applies the ignore files, and shows hidden entries.
pub(crate) fn walker(start: &Path, base: &Path, ignore: IgnoreFiles) -> WalkBuilder {
    let mut builder = WalkBuilder::new(start);
    builder
        .hidden(false)
        .parents(ignore.parents)
        .ignore(ignore.dot)
        .git_global(ignore.git)
        .git_ignore(ignore.git)
        .git_exclude(ignore.git)
        .require_git(ignore.require_git)
        .current_dir(base);
    if ignore.dot {
        builder.add_custom_ignore_filename(".rgignore");
    }
    builder
}

/// Opening a pipe would block the `ignore` crate for good, and a device may never end. A folder
/// whose rules cannot be known is not searched, and the error says why.
pub(crate) fn check_rule_files(folder: &Path) -> io::Result<()> {
    let is_endless = |name: &&&str| {
        let file = folder.join(name);
        fs::metadata(&file).is_ok_and(|kind| !kind.is_file() && !kind.is_dir())
            && fs::canonicalize(file).is_ok_and(|real| real != Path::new("/dev/null"))
    };
    match RULE_NAMES[..3].iter().find(is_endless) {
        Some(name) => Err(io::Error::other(format!("its {name} is a pipe or a device"))),
        None => Ok(()),
    }
}

/// The `info/exclude` file of the work tree at `folder`, if that is one.
pub(crate) fn exclude_file(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    let kind = fs::metadata(&dot_git).ok()?;
    if !kind.is_file() {
        return Some(dot_git.join("info/exclude"));
    }
    let link = fs::read_to_string(&dot_git).ok()?;
    let git_dir = folder.join(link.strip_prefix("gitdir: ")?.trim_end());
    let common = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
    Some(git_dir.join(common.trim_end()).join("info/exclude"))
}

/// Where a process finds Git's global ignore file. It depends on the environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GlobalIgnore {
    /// The files that decide which one it is.
    sources: Vec<PathBuf>,
    file: Option<PathBuf>,
}

impl GlobalIgnore {
    pub(crate) fn of_this_process() -> GlobalIgnore {
        GlobalIgnore { sources: sources(), file: ignore::gitignore::gitconfig_excludes_path() }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.iter().chain(&self.file)
    }

    /// Whether this process would ignore the same files.
    pub fn holds_here(&self) -> bool {
        let existing = |file: Option<PathBuf>| file.filter(|file| file.is_file());
        self.sources == sources()
            || existing(self.file.clone()) == existing(GlobalIgnore::of_this_process().file)
    }
}

fn sources() -> Vec<PathBuf> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = env::home_dir();
    let config = set("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
    let files = [
        set("GIT_CONFIG_GLOBAL"),
        home.map(|home| home.join(".gitconfig")),
        config.map(|config| config.join("git/config")),
        set("GIT_CONFIG_SYSTEM").or_else(|| Some("/etc/gitconfig".into())),
    ];
    files.into_iter().flatten().collect()
}
