//! The tools that manage the registry. A client manages only what it may search.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::status::{Engine, RootState};
use tgrepd_proto::{Dialect, ErrorCode, Failure, printable};
use tgrepd_worker::protocol::Job;
use tokio::time::timeout;

use super::place::refuse_if_too_broad;
use super::{Call, Definition, Output};
use crate::access::shown;
use crate::registry::Registration;
use crate::settings::ClientSettings;
use crate::{cache, mounts, status};

const SET: &str = "repos";
/// Most repositories are indexed sooner, and so are reported ready.
const INDEX_WAIT: Duration = Duration::from_secs(3);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Repository {
    alias: String,
    path: String,
    weight: f64,
    excludes: Vec<String>,
    engine: Engine,
    #[schemars(with = "String")]
    state: RootState,
    files: u64,
    problems: Vec<String>,
}

impl Repository {
    async fn of(call: &Call, entry: &Registration) -> Repository {
        let mut root = status::of_root(call, &entry.path).await;
        root.problems.extend(cache::is_deleted(&entry.path).then(|| "its folder is gone".into()));
        Repository {
            alias: entry.alias.clone(),
            path: entry.path.to_string_lossy().into_owned(),
            weight: entry.weight,
            excludes: entry.excludes.clone(),
            engine: call.engine_of(&entry.path),
            state: root.state,
            files: root.files,
            problems: root.problems,
        }
    }

    fn line(&self) -> String {
        let mut line = format!("{}: {} is {}", self.alias, self.path, self.state);
        let facts = [
            (self.files > 0).then(|| format!("{} files", self.files)),
            (self.weight != 1.0).then(|| format!("weight {}", self.weight)),
            (self.engine != Engine::Index).then(|| format!("engine {}", self.engine)),
            (!self.excludes.is_empty()).then(|| format!("excludes {}", self.excludes.join(", "))),
        ];
        for fact in facts.iter().flatten().chain(&self.problems) {
            let _ = write!(line, "; {fact}");
        }
        printable(&line).into_owned()
    }
}

impl Call {
    /// The folder that `path` means. An alias comes first here, and a registered folder may be gone.
    fn managed_folder(&self, path: Option<&str>) -> Result<PathBuf, Failure> {
        let is_meant = |entry: &&Registration| {
            path.is_some_and(|path| {
                entry.is_called(path) || entry.path == self.access.resolved(path)
            })
        };
        let folder = match self.access.registered()?.find(is_meant) {
            Some(entry) => entry.path.clone(),
            None => match self.access.target(path)? {
                target if target.is_folder => target.path,
                target => {
                    return Err(invalid(format!(
                        "{} is a file, not a repository",
                        shown(&target.path)
                    )));
                }
            },
        };
        self.note_path(&folder);
        refuse_if_too_broad(&folder).map(|()| folder)
    }

    /// Changes a folder's registration, or makes one.
    fn register(
        &self,
        folder: &Path,
        change: impl FnOnce(&mut Registration) -> Result<(), Failure>,
    ) -> Result<Registration, Failure> {
        self.daemon.edit_registry(|repositories| {
            let mut entry = match repositories.iter().position(|entry| entry.path == folder) {
                Some(index) => repositories.remove(index),
                None if self.session.hello.dialect == Dialect::Http => {
                    return Err(ErrorCode::PathNotAllowed.because(
                        "the HTTP token cannot register a repository; run `tgrepd open`",
                    ));
                }
                None => {
                    let mut entry = Registration::new(folder, repositories);
                    // A worktree keeps what it has gone by until now.
                    if let Some((earlier, _)) = self
                        .access
                        .registry
                        .governing(folder)
                        .filter(|(_, inside)| inside.as_os_str().is_empty())
                    {
                        (entry.excludes, entry.engine) = (earlier.excludes.clone(), earlier.engine);
                        entry.solution.clone_from(&earlier.solution);
                    }
                    entry
                }
            };
            change(&mut entry)?;
            entry.check(repositories).map_err(invalid)?;
            repositories.push(entry.clone());
            Ok(entry)
        })
    }
}

fn invalid(why: String) -> Failure {
    ErrorCode::ValidationError.because(why)
}

/// Relative to the repository, so that it holds for its worktrees too.
fn as_solution(repository: &Path, text: &str) -> Result<PathBuf, Failure> {
    let is_solution = |file: &PathBuf| {
        let extension = file.extension().unwrap_or_default();
        mounts::metadata(file).is_ok_and(|it| it.is_file())
            && ["sln", "slnx", "csproj"].iter().any(|it| extension.eq_ignore_ascii_case(it))
    };
    let file = mounts::real_path(&repository.join(text)).ok().filter(is_solution);
    file.and_then(|file| Some(file.strip_prefix(repository).ok()?.to_owned())).ok_or_else(|| {
        invalid(format!(
            "solutionPath must be a .sln, .slnx or .csproj file in {}",
            shown(repository)
        ))
    })
}

fn as_exclude(text: &str) -> String {
    let text = text.trim().replace('\\', "/");
    text.strip_prefix("./").map_or_else(|| text.clone(), |rest| format!("/{rest}"))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Open {
    /// Folder or alias. Default: the workspace root
    path: Option<String>,
    alias: Option<String>,
    /// For ranking across repositories. Default 1
    weight: Option<f64>,
    /// Replaces the excludes
    excluded_paths: Option<Vec<String>>,
    /// index or tgrep
    #[schemars(with = "Option<String>")]
    engine: Option<Engine>,
    /// The .sln or .csproj for C#. Default: all projects
    solution_path: Option<String>,
    reindex: Option<bool>,
}

impl Definition for Open {
    const NAME: &'static str = "open_repository";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str =
        "Register a repository under an alias, and index it. Omitted fields keep their values.";
    const IS_READ_ONLY: bool = false;
    type Structured = Repository;

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        let folder = call.managed_folder(self.path.as_deref())?;
        let entry = call.register(&folder, |entry| {
            entry.alias = self.alias.unwrap_or_else(|| entry.alias.clone());
            entry.weight = self.weight.unwrap_or(entry.weight);
            entry.engine = self.engine.or(entry.engine);
            if let Some(text) = &self.solution_path {
                entry.solution = Some(text)
                    .filter(|text| !text.is_empty())
                    .map(|text| as_solution(&folder, text))
                    .transpose()?;
            }
            if let Some(excludes) = &self.excluded_paths {
                entry.excludes = excludes.iter().map(|text| as_exclude(text)).collect();
            }
            Ok(())
        })?;
        let mut problem = None;
        if let Some(root) =
            call.daemon.serving_root(&folder, Some(&folder)).filter(|_| mounts::is_folder(&folder))
        {
            match call.open_root(&root).await {
                Ok(Some((root, _))) => {
                    let job = Job::Index { rebuild: self.reindex.unwrap_or(false) };
                    let _ = timeout(
                        INDEX_WAIT,
                        root.worker.ask(job, |done, total| call.report_progress(done, total)),
                    )
                    .await;
                }
                Ok(None) => {}
                Err(failure) => problem = Some(failure.to_string()),
            }
        }
        let mut repository = Repository::of(call, &entry).await;
        repository.problems.extend(problem);
        Output::new(repository.line(), &repository)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct List {
    /// Changes nothing: problems are always listed.
    #[schemars(skip)]
    #[serde(rename = "includeDiagnostics")]
    _include_diagnostics: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Listed {
    repositories: Vec<Repository>,
    count: usize,
}

impl Definition for List {
    const NAME: &'static str = "list_repositories";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str =
        "List the registered repositories, with aliases, excludes and state.";
    const IS_READ_ONLY: bool = true;
    type Structured = Listed;

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        let mut repositories = Vec::new();
        for entry in call.access.registered()?.collect::<Vec<_>>() {
            repositories.push(Repository::of(call, entry).await);
        }
        let lines: Vec<String> = repositories.iter().map(Repository::line).collect();
        let text =
            if lines.is_empty() { "No repository is registered.".into() } else { lines.join("\n") };
        Output::new(text, &Listed { count: repositories.len(), repositories })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Close {
    /// Folder or alias
    path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Closed {
    path: String,
    closed: bool,
}

impl Definition for Close {
    const NAME: &'static str = "close_repository";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str =
        "Free a repository's memory. Its index and registration stay.";
    const IS_READ_ONLY: bool = false;
    type Structured = Closed;

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        let folder = call.managed_folder(self.path.as_deref())?;
        let root = call.daemon.serving_root(&folder, None).unwrap_or(folder);
        if !call.access.allows(&root) {
            return Err(ErrorCode::PathNotAllowed
                .because("its index covers more than this client may search"));
        }
        let closed =
            call.timed(1, async { Ok(call.daemon.roots.close_when_free(&root).await) }).await?;
        let text = match closed {
            true => format!("Closed {}. The next search opens it again.", shown(&root)),
            false => "It is not open.".into(),
        };
        Output::new(text, &Closed { path: root.to_string_lossy().into(), closed })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Remove {
    /// Folder or alias
    path: Option<String>,
    /// Also delete its index. Its files are never touched
    delete_data: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Removed {
    path: String,
    removed: bool,
    deleted_data: bool,
}

impl Definition for Remove {
    const NAME: &'static str = "remove_repository";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str = "Unregister a repository.";
    const IS_READ_ONLY: bool = false;
    const IS_DESTRUCTIVE: bool = true;
    type Structured = Removed;

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        let (daemon, folder) = (&call.daemon, call.managed_folder(self.path.as_deref())?);
        // A folder within a work tree has no data of its own, and this is then not there.
        let data = cache::folder_of(&daemon.settings().index_root, &folder);
        let deleted_data = self.delete_data.unwrap_or(false) && data.exists();
        let removed =
            daemon.edit_registry(|repositories| {
                match repositories.extract_if(.., |entry| entry.path == folder).count() {
                    0 if !deleted_data => Err(ErrorCode::NotFound
                        .because(format!("{} is not registered", shown(&folder)))),
                    count => Ok(count > 0),
                }
            })?;
        call.timed(1, async { Ok(daemon.roots.close_when_free(&folder).await) }).await?;
        if deleted_data {
            cache::delete(&data);
        }
        let text = format!(
            "Removed {}{}.",
            shown(&folder),
            if deleted_data { ", and deleted its index" } else { "" }
        );
        Output::new(text, &Removed { path: folder.to_string_lossy().into(), removed, deleted_data })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Exclude {
    /// Part of a path, not a glob: /generated/, .min.js. Omit to list
    pattern: Option<String>,
    /// The repository's folder or alias
    path: Option<String>,
    /// Undo it
    remove: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Excluded {
    root: String,
    excludes: Vec<String>,
}

impl Definition for Exclude {
    const NAME: &'static str = "exclude_path";
    const SET: &'static str = SET;
    const DESCRIPTION: &'static str =
        "Hide paths from a repository's results, at once and for every client.";
    const IS_READ_ONLY: bool = false;
    type Structured = Excluded;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        match (self.remove, &self.pattern) {
            (Some(true), None) => Err("remove needs the pattern to take out".into()),
            _ => Ok(()),
        }
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        call.spend()?;
        let folder = call.managed_folder(self.path.as_deref())?;
        // From within a repository, it is that repository which is meant.
        let holder = call
            .access
            .registry
            .governing(&folder)
            .and_then(|(_, inside)| folder.ancestors().nth(inside.components().count()));
        let holder = holder.map(Path::to_owned).or_else(|| call.daemon.serving_root(&folder, None));
        let root = holder.filter(|root| call.access.allows(root)).unwrap_or(folder);
        let excludes = match self.pattern.as_deref().map(as_exclude) {
            None => call.access.registry.excludes_for(&root).parts().to_vec(),
            Some(pattern) => {
                let entry = call.register(&root, |entry| {
                    let was_there = entry.excludes.contains(&pattern);
                    match (self.remove.unwrap_or(false), was_there) {
                        (true, false) => {
                            return Err(ErrorCode::NotFound
                                .because(format!("{pattern:.80?} is not among the excludes")));
                        }
                        (true, true) => entry.excludes.retain(|other| *other != pattern),
                        (false, _) => entry.excludes.extend((!was_there).then_some(pattern)),
                    }
                    Ok(())
                });
                entry?.excludes
            }
        };
        let text = match excludes.join(", ") {
            list if list.is_empty() => format!("Nothing is excluded in {}.", shown(&root)),
            list => format!("Excluded in {}: {list}", shown(&root)),
        };
        Output::new(text, &Excluded { root: root.to_string_lossy().into(), excludes })
    }
}
