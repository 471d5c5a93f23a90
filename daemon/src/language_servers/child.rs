//! A language server as one of a root's children.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tgrepd_engine::Generation;
use tgrepd_symbols::language_of;
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::configured::merged;
use super::conversation::Conversation;
use super::documents::{Documents, uri_of};
use super::known::{Flavor, Server};
use super::rpc::Rpc;
use super::{clangd, roslyn, rust_analyzer};
use crate::children::{Condition, Program, Starting, Supervised, Worker, doubled};
use crate::{cache, mounts};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(10 * 60);
/// Loading a large project may take this many times as long as a request may.
const LOADING_FACTOR: u32 = 10;

pub(crate) struct LanguageServer {
    pub(crate) server: Server,
    pub(super) program: PathBuf,
    pub(super) solution: Option<PathBuf>,
    /// How long a request may take.
    pub(super) patience: Duration,
    pub(super) worker: Arc<Supervised<Worker>>,
    /// For the process that is starting: what was on disk just before, and what to tell it.
    pub(super) start: Mutex<Option<Start>>,
    /// Its descendants as last listed, which may hold most of its memory.
    pub(crate) descendants: Mutex<Vec<u32>>,
}

pub(super) struct Start {
    generation: Generation,
    sources: HashSet<String>,
    inputs: Vec<Option<SystemTime>>,
    options: Value,
    settings: Value,
}

impl LanguageServer {
    pub(super) fn root(&self) -> &PathBuf {
        &self.worker.program().root
    }

    pub(super) fn is_source(&self, path: &str) -> bool {
        language_of(path).is_some_and(|language| self.server.serves(language))
    }

    pub(super) fn ignored_inputs(&self) -> Vec<Option<SystemTime>> {
        let modified =
            |path: &&str| mounts::metadata(&self.root().join(path)).ok()?.modified().ok();
        self.server.ignored_inputs.iter().map(modified).collect()
    }
}

impl Program for LanguageServer {
    type Link = Conversation;
    const KIND: &'static str = "language-server";
    const TOLERATED_FAILURES: u32 = 1;
    const HAS_DESCENDANTS: bool = true;

    fn probe_timeout(&self) -> Duration {
        self.patience
    }

    async fn command(&self) -> io::Result<Command> {
        let (root, inputs) = (self.root(), self.ignored_inputs());
        let manifest = self.worker.changes_since(None).await?;
        let (generation, paths) = (manifest.generation, manifest.into_paths());
        let sources: HashSet<String> = paths.filter(|path| self.is_source(path)).collect();
        let cache_folder = &self.worker.program().cache_folder;
        let folder = cache::prepare_server_folder(cache_folder, root, &self.server.name)?;

        let mut command = Command::new(&self.program);
        let (mut options, mut settings) =
            (self.server.options.clone(), self.server.settings.clone());
        match self.server.flavor {
            Flavor::Plain => {}
            Flavor::Clangd => {
                command.arg("--compile-commands-dir").arg(&folder);
                // Its precompiled headers would stay in the system's folder when it is killed.
                command.env("TMPDIR", folder.join(clangd::SCRATCH));
                let (root, sources, folder) = (root.clone(), sources.clone(), folder.clone());
                spawn_blocking(move || clangd::prepare(&root, &sources, &folder)).await??;
            }
            // Editors tell it of a project's own interpreter, which it does not look for.
            Flavor::Pyright => {
                let interpreters = [".venv/bin/python", ".venv/Scripts/python.exe"];
                let found = interpreters
                    .iter()
                    .map(|it| root.join(it))
                    .find(|it| mounts::metadata(it).is_ok());
                let path = found.map(|it| json!({"python": {"pythonPath": it.to_string_lossy()}}));
                settings = merged(path, settings);
            }
            Flavor::Roslyn => {
                command.args(roslyn::prepare(&self.program, &folder).await?);
                options = json!({"solutionPath": self.solution});
            }
            Flavor::RustAnalyzer => {
                command.env("CARGO_TARGET_DIR", folder.join("target"));
                let library = rust_analyzer::prepare(&folder).await;
                let library =
                    library.map(|it| json!({"cargo": {"sysrootSrc": it.to_string_lossy()}}));
                options = merged(library, options);
                settings = json!({"rust-analyzer": options});
            }
        }
        command.args(&self.server.arguments).envs(self.server.variables.iter().copied());
        // Never inside the root, where it would keep a worktree from being removed.
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        *self.start.lock() = Some(Start { generation, sources, inputs, options, settings });
        Ok(command)
    }

    async fn connect(&self, child: Starting<'_>) -> io::Result<Conversation> {
        let Start { generation, sources, inputs, options, settings } =
            self.start.lock().take().ok_or(io::ErrorKind::NotFound)?;
        let (input, output) = child.pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let root = self.root();
        let (rpc, uri) = (Rpc::new(input, output, settings), uri_of(root)?);
        let hello = json!({
            "processId": std::process::id(),
            "clientInfo": {"name": "tgrepd"},
            "rootUri": uri,
            "workspaceFolders": [{"uri": uri, "name": root.file_name().unwrap_or_default().to_string_lossy()}],
            "initializationOptions": options,
            "capabilities": {
                "general": {"positionEncodings": ["utf-16"]},
                "workspace": {"configuration": true, "didChangeWatchedFiles": {"dynamicRegistration": true}},
                "textDocument": {"references": {}, "definition": {}},
                "window": {"workDoneProgress": true},
                "experimental": {"serverStatusNotification": true},
            },
        });
        let welcome =
            timeout(self.patience * LOADING_FACTOR, rpc.request("initialize", hello)).await??;
        if let Err(error) = welcome {
            // Its words may name any path, so clients are not given them.
            tracing::warn!(
                why = format!("{:.1000}", error.message),
                "a language server refused to start"
            );
            return Err(io::Error::other("it refused to start; `tgrepd logs` says why"));
        }
        rpc.notify("initialized", json!({})).await?;
        let documents = Documents::new(root.clone(), sources, self.server.flavor);
        Ok(Conversation::new(rpc, documents, generation, inputs))
    }

    /// The protocol has no ping, but requires an answer to a request of this form.
    async fn probe(&self, conversation: &Conversation) -> io::Result<Condition> {
        let _ = conversation.rpc.request("$/tgrepd/probe", json!({})).await?;
        Ok(Condition::Fit)
    }

    fn backoff(failures: u32) -> Duration {
        doubled(FIRST_BACKOFF, failures - 1, MAX_BACKOFF)
    }

    fn clean_up(&self) {
        self.descendants.lock().clear();
    }
}
