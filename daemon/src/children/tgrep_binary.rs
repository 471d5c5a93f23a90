//! Finds Microsoft's tgrep, and tells it from the unrelated crate of the same name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;
use tgrepd_proto::{ErrorCode, Failure, Install, printable};

use super::output_of;
use crate::access::shown;
use crate::settings::TgrepChoice;

const HOW_TO_INSTALL: &str = "Install it from https://github.com/microsoft/tgrep/releases (`cargo \
    install tgrep` gives an unrelated program), and put it on PATH or name it in TGREP_BIN. Or unset \
    TGREP_BIN and `engine` to use the built-in index";

#[derive(Clone)]
pub(crate) struct TgrepBinary {
    pub(crate) path: PathBuf,
    pub(crate) version: String,
}

impl TgrepBinary {
    pub(crate) fn warning(&self) -> Option<String> {
        let is_known = ["0.1.", "1.0.", "1.1."].iter().any(|start| self.version.starts_with(start));
        (!is_known).then(|| {
            format!(
                "tgrep {} is not one of the known releases, 0.1.x, 1.0.x and 1.1.x",
                self.version
            )
        })
    }
}

type Identity = Result<String, String>;

/// What each program turned out to be, for as long as its file is unchanged.
#[derive(Default)]
pub(crate) struct TgrepFinder(Mutex<HashMap<PathBuf, (Option<SystemTime>, Identity)>>);

impl TgrepFinder {
    pub(crate) async fn find(
        &self,
        choice: &TgrepChoice,
        install: &Install,
    ) -> Result<TgrepBinary, Failure> {
        let missing =
            |why: String| ErrorCode::BinaryMissing.because(format!("{why}. {HOW_TO_INSTALL}."));
        let candidates = match choice {
            TgrepChoice::Client(path) if !install.home.is_permitted(path) => {
                let why =
                    "is not run, because the client could not record it in tgrepd's state folder";
                return Err(missing(format!("{} {why}", shown(path))));
            }
            TgrepChoice::Client(path) | TgrepChoice::Owner(path) => vec![path.clone()],
            TgrepChoice::Search => {
                let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                    .collect::<Vec<_>>();
                let folders = install
                    .program
                    .parent()
                    .into_iter()
                    .chain(on_path.iter().map(PathBuf::as_path));
                let name = format!("tgrep{}", std::env::consts::EXE_SUFFIX);
                folders
                    .map(|folder| folder.join(&name))
                    .filter(|path| path.is_absolute() && path.is_file())
                    .collect()
            }
        };
        let mut first_problem = None;
        for path in candidates {
            match self.identify(&path).await {
                Ok(version) => return Ok(TgrepBinary { path, version }),
                Err(why) => drop(first_problem.get_or_insert(format!("{} {why}", shown(&path)))),
            }
        }
        Err(missing(
            first_problem.unwrap_or_else(|| "tgrep is neither beside tgrepd nor on PATH".into()),
        ))
    }

    async fn identify(&self, path: &Path) -> Identity {
        let file = path.metadata().ok().filter(|file| file.is_file() && path.is_absolute());
        let modified = file.ok_or("was not found")?.modified().ok();
        if let Some((_, known)) = self.0.lock().get(path).filter(|(then, _)| *then == modified) {
            return known.clone();
        }
        // The other tgrep prints its version in the same form, but has no server.
        let (version, help) =
            (output_of(path, &["--version"]).await?, output_of(path, &["serve", "--help"]).await?);
        let is_server = ["--index-path", "--no-watch"].iter().all(|flag| help.contains(flag));
        let identity = match version.split_whitespace().nth(1) {
            Some(version) if is_server => Ok(printable(version).chars().take(40).collect()),
            _ => Err("is not microsoft/tgrep: it has no `serve` command".into()),
        };
        self.0.lock().insert(path.to_owned(), (modified, identity.clone()));
        identity
    }
}
