//! Finds the program of a language server.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::known::{Flavor, Server};
use super::rust_analyzer::is_orphaned_stub;
use crate::children::output_of;

/// A stub may become the real thing with no change to its own file.
const DISPROOF_LIFETIME: Duration = Duration::from_secs(30);

/// Whether each program that needs a proof gave it, and when.
#[derive(Default)]
pub(crate) struct Finder(Mutex<HashMap<PathBuf, (Instant, bool)>>);

/// The files that have the names of a server's programs. None of them is run.
pub(super) fn candidates(server: &Server, trusted_root: Option<&Path>) -> Vec<PathBuf> {
    let own = ["node_modules/.bin", ".venv/bin", ".venv/Scripts"];
    let own = trusted_root.into_iter().flat_map(|root| own.map(|folder| root.join(folder)));
    let path = std::env::var_os("PATH").unwrap_or_default();
    // Installers use these without adding them to a login service's PATH.
    let usual = [".cargo/bin", "go/bin", ".dotnet", ".local/bin"];
    let usual = std::env::home_dir().into_iter().flat_map(|home| usual.map(|it| home.join(it)));
    let folders =
        own.chain(std::env::split_paths(&path)).chain(usual).filter(|it| it.is_absolute());
    let folders = std::env::join_paths(folders).unwrap_or(path.clone());
    let named = |name| which::which_in_global(name, Some(&folders)).into_iter().flatten();
    server.programs.iter().flat_map(named).collect()
}

impl Finder {
    /// The first of `servers` that is installed. A trusted root's own copy comes before PATH's.
    pub(super) async fn first<'s>(
        &self,
        servers: &[&'s Server],
        trusted_root: Option<&Path>,
    ) -> Option<(&'s Server, PathBuf)> {
        for &server in servers {
            for program in candidates(server, trusted_root) {
                if self.is_genuine(server, &program).await {
                    return Some((server, program));
                }
            }
        }
        None
    }

    async fn is_genuine(&self, server: &Server, program: &Path) -> bool {
        let Some(proof) = server.proof else { return true };
        if server.flavor == Flavor::RustAnalyzer && is_orphaned_stub(program) {
            return false;
        }
        let known = self.0.lock().get(program).copied();
        if let Some((_, holds)) =
            known.filter(|(then, holds)| *holds || then.elapsed() < DISPROOF_LIFETIME)
        {
            return holds;
        }
        let holds =
            output_of(program, &[proof.argument]).await.is_ok_and(|said| (proof.holds)(&said));
        self.0.lock().insert(program.to_owned(), (Instant::now(), holds));
        holds
    }
}
