//! `registry.json`. It is the user's data, so a file that cannot be understood is never written over.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tgrepd_proto::{ErrorCode, Failure, make_private_folder};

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
        let parsed = match fs::read_to_string(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Vec::new())
            }
            Err(error) => Err(error.to_string()),
            Ok(text) => parse(text.trim_start_matches('\u{FEFF}')),
        };
        let problem = |why| {
            format!(
                "{} cannot be used: {why}. It is left as it is; mend it or move it away",
                path.display()
            )
        };
        match parsed {
            Ok(repositories) => Registry { repositories, problem: None },
            Err(why) => Registry { repositories: Vec::new(), problem: Some(problem(why)) },
        }
    }
}

/// Errors name a place, and quote nothing: they reach clients with limited access.
fn parse(text: &str) -> Result<Vec<Registration>, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let place = |error: serde_json::Error| {
        let what = if error.is_data() { "a key or value is wrong" } else { "it is not JSON" };
        format!("{what} at line {}, column {}", error.line(), error.column())
    };
    match serde_json::from_str::<Versioned>(text).map_err(place)?.version {
        VERSION => {}
        version => {
            return Err(format!("it has version {version}, and this build knows only {VERSION}"));
        }
    }
    let repositories = serde_json::from_str::<Stored>(text).map_err(place)?.repositories;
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
        let turn = make_private_folder(&home.run_folder())
            .and_then(|()| File::create(home.settings_lock_file()));
        let turn = turn.map_err(failed)?;
        turn.lock().map_err(failed)?;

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
