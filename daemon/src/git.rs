//! What Git's own records say about work trees. Git itself is never run.

use std::fs;
use std::path::{Path, PathBuf};

use crate::mounts;
use crate::roots::is_too_broad;

pub(crate) fn is_work_tree(folder: &Path) -> bool {
    mounts::metadata(&folder.join(".git")).is_ok()
}

pub(crate) fn work_tree_of(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .take_while(|folder| !is_too_broad(folder))
        .find(|folder| is_work_tree(folder))
}

/// A bare repository has none.
pub(crate) fn main_work_tree(repository: &Path) -> Option<&Path> {
    repository.parent().filter(|_| repository.ends_with(".git"))
}

/// Follows a file that holds a path, which may be relative to `base`.
fn follow(file: &Path, prefix: &str, base: &Path) -> Option<PathBuf> {
    // A pipe in a searched tree must not block the daemon, nor a huge file fill its memory.
    mounts::metadata(file).ok().filter(|metadata| metadata.is_file() && metadata.len() < 8192)?;
    let text = mounts::guarded(file, |file| fs::read_to_string(file)).ok()?;
    mounts::real_path(&base.join(text.strip_prefix(prefix)?.trim())).ok()
}

/// The repository of a linked worktree. A `.git` file can claim anything, so the repository must
/// have a record that points back.
pub(crate) fn repository_of_linked(work_tree: &Path) -> Option<PathBuf> {
    let dot_git = work_tree.join(".git");
    let record = follow(&dot_git, "gitdir:", work_tree)?;
    let repository = follow(&record.join("commondir"), "", &record)?;
    let is_recorded = record.parent() == Some(&repository.join("worktrees"))
        && follow(&record.join("gitdir"), "", &record)? == dot_git;
    is_recorded.then_some(repository)
}

/// The other work trees that the repository's records name.
pub(crate) fn siblings(work_tree: &Path) -> Vec<PathBuf> {
    const MAX_RECORDS: usize = 256;
    let Some(repository) = repository_of(work_tree) else { return Vec::new() };
    let records = mounts::guarded(&repository.join("worktrees"), |folder| {
        let entries = fs::read_dir(folder)?.flatten().take(MAX_RECORDS);
        Ok(entries.map(|entry| entry.path()).collect::<Vec<_>>())
    });
    let linked = records.into_iter().flatten().filter_map(|record| {
        Some(follow(&record.join("gitdir"), "", &record)?.parent()?.to_owned())
    });
    let main = main_work_tree(&repository).map(Path::to_owned);
    main.into_iter().chain(linked).filter(|other| other != work_tree).collect()
}

/// The repository of a main or linked work tree.
pub(crate) fn repository_of(work_tree: &Path) -> Option<PathBuf> {
    let dot_git = work_tree.join(".git");
    match mounts::guarded(&dot_git, Path::symlink_metadata).ok()?.is_dir() {
        true => Some(dot_git),
        false => repository_of_linked(work_tree),
    }
}
