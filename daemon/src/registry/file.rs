//! `registry.json`. It is the user's data, so a file that cannot be understood is never written over.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tgrepd_proto::{ErrorCode, Failure};

use super::{Registration, Registry};
use crate::files;
use crate::state::Daemon;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    repositories: Vec<Registration>,
}

impl Registry {
    pub(crate) fn read(path: &Path) -> Registry {
        match read_checked(path) {
            Ok(repositories) => Registry { repositories, problem: None },
            Err(why) => {
                Registry { repositories: Vec::new(), problem: Some(files::unusable(path, &why)) }
            }
        }
    }
}

fn read_checked(path: &Path) -> Result<Vec<Registration>, String> {
    let stored = files::read_versioned::<Stored>(path, VERSION)?;
    let repositories = stored.map(|stored| stored.repositories).unwrap_or_default();
    for (index, entry) in repositories.iter().enumerate() {
        entry
            .check(&repositories[..index])
            .map_err(|why| format!("in entry {}, {why}", index + 1))?;
    }
    Ok(repositories)
}

impl Daemon {
    /// Nothing changes unless `change` succeeds and the file is written.
    pub(crate) fn edit_registry<T>(
        &self,
        change: impl FnOnce(&mut Vec<Registration>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (home, path) = (&self.install.home, self.install.home.registry_file());
        let failed = |error: std::io::Error| {
            ErrorCode::InternalError
                .because(format!("{} could not be written: {error}", path.display()))
        };
        // A client that serves itself may be doing the same.
        let _turn = files::lock_settings(home).map_err(failed)?;

        let before = Registry::read(&path).usable()?.to_vec();
        let mut repositories = before.clone();
        let outcome = change(&mut repositories)?;
        if repositories != before {
            repositories.sort_by_key(|entry| entry.alias.to_lowercase());
            let text = serde_json::to_string_pretty(&Stored { version: VERSION, repositories });
            text.map_err(Into::into)
                .and_then(|text| files::replace(&path, &(text + "\n")))
                .map_err(failed)?;
            self.registry.forget();
        }
        Ok(outcome)
    }
}
