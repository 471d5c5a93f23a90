//! The repositories whose code may be run, as a language server may.
//!
//! Only `tgrepd trust` changes the list, in its own process. The daemon just reads it, so reaching
//! the socket is not enough to have a repository's code run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Serialize};
use tgrepd_engine::real_path;
use tgrepd_proto::Home;

use crate::roots::is_too_broad;
use crate::{files, git};

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    trusted: BTreeSet<PathBuf>,
}

pub(crate) struct Trust {
    /// The error says why the file cannot be used, which trusts nothing.
    pub(crate) trusted: Result<BTreeSet<PathBuf>, String>,
}

/// The same for all the work trees of a repository.
fn identity(root: &Path) -> PathBuf {
    let Some(repository) = git::repository_of(root) else { return root.to_owned() };
    git::main_work_tree(&repository).unwrap_or(&repository).to_owned()
}

impl Trust {
    pub(crate) fn read(path: &Path) -> Trust {
        let stored = files::read_versioned::<Stored>(path, VERSION);
        let trusted = stored.map(|stored| stored.unwrap_or_default().trusted);
        Trust { trusted: trusted.map_err(|why| files::unusable(path, &why)) }
    }

    pub(crate) fn covers(&self, root: &Path) -> bool {
        self.trusted
            .as_ref()
            .is_ok_and(|trusted| !trusted.is_empty() && trusted.contains(&identity(root)))
    }
}

pub fn list(home: &Home) -> anyhow::Result<BTreeSet<PathBuf>> {
    Trust::read(&home.trust_file()).trusted.map_err(|problem| anyhow!(problem))
}

/// Returns the repository that holds `path`, and whether that changed anything.
pub fn set(home: &Home, path: &Path, is_trusted: bool) -> anyhow::Result<(PathBuf, bool)> {
    // One that is gone can still be revoked.
    let folder = real_path(path)
        .or_else(|error| if is_trusted { Err(error) } else { std::path::absolute(path) });
    let folder = folder.with_context(|| path.display().to_string())?;
    let repository = identity(git::work_tree_of(&folder).unwrap_or(&folder));
    if is_trusted {
        ensure!(folder.is_dir(), "{} is a file, not a repository", folder.display());
        ensure!(
            !is_too_broad(&repository),
            "{} holds far more than a project; name a repository",
            repository.display()
        );
    }
    let _turn = files::lock_settings(home)?;
    let mut trusted = list(home)?;
    let has_changed =
        if is_trusted { trusted.insert(repository.clone()) } else { trusted.remove(&repository) };
    if has_changed {
        let text = serde_json::to_string_pretty(&Stored { version: VERSION, trusted })? + "\n";
        let file = home.trust_file();
        files::replace(&file, &text)
            .with_context(|| format!("{} could not be written", file.display()))?;
    }
    Ok((repository, has_changed))
}
