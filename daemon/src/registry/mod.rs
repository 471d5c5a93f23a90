//! The repositories that the user has registered, and what they chose for each.

mod file;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tgrepd_engine::{Excludes, RelPath};
use tgrepd_proto::status::Engine;
use tgrepd_proto::{ErrorCode, Failure};
use tgrepd_worker::protocol::Job;

use crate::state::Daemon;
use crate::{cache, git};

const MAX_REPOSITORIES: usize = 200;
const MAX_ALIAS_CHARS: usize = 64;
const MAX_EXCLUDES: usize = 100;
const MAX_EXCLUDE_BYTES: usize = 512;
const MAX_WEIGHT: f64 = 100.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Registration {
    pub(crate) alias: String,
    /// With links resolved.
    pub(crate) path: PathBuf,
    #[serde(default = "usual_weight")]
    pub(crate) weight: f64,
    #[serde(default)]
    pub(crate) excludes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) engine: Option<Engine>,
    /// What C# is compiled from, relative to `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) solution: Option<PathBuf>,
}

fn usual_weight() -> f64 {
    1.0
}

fn is_alias_character(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

impl Registration {
    /// Its alias is the folder's name, with a number if another has that.
    pub(crate) fn new(path: &Path, others: &[Registration]) -> Registration {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_start_matches(['.', '-']).chars().take(MAX_ALIAS_CHARS - 4);
        let name: String = name.map(|c| if is_alias_character(c) { c } else { '-' }).collect();
        let name = if name.starts_with(char::is_alphanumeric) { name } else { "repo".into() };
        let mut choices =
            std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
        let alias = choices.find(|alias| !others.iter().any(|other| other.is_called(alias)));
        let (alias, path) = (alias.expect("there is no end of numbers"), path.to_owned());
        Registration {
            alias,
            path,
            weight: usual_weight(),
            excludes: Vec::new(),
            engine: None,
            solution: None,
        }
    }

    pub(crate) fn is_called(&self, alias: &str) -> bool {
        self.alias.to_lowercase() == alias.to_lowercase()
    }

    /// Whether it may stand beside `others`.
    pub(crate) fn check(&self, others: &[Registration]) -> Result<(), String> {
        let is_alias = self.alias.chars().all(is_alias_character)
            && !self.alias.starts_with(['.', '-'])
            && (1..=MAX_ALIAS_CHARS).contains(&self.alias.chars().count());
        let is_exclude = |part: &String| {
            !part.trim_matches(['/', ' ']).is_empty()
                && part.len() <= MAX_EXCLUDE_BYTES
                && !part.contains(|c: char| c.is_control() || c == '*' || c == '?')
        };
        let rules = [
            (
                is_alias,
                format!(
                    "an alias is 1 to {MAX_ALIAS_CHARS} letters, digits, `_`, `-` or `.`, and starts with none of the last two"
                ),
            ),
            (
                !others.iter().any(|other| other.is_called(&self.alias)),
                "another repository has that alias".into(),
            ),
            (
                self.path.is_absolute() && self.path.to_str().is_some(),
                "the path must be absolute, and UTF-8".into(),
            ),
            (
                others.iter().all(|other| other.path != self.path),
                "the path is registered twice".into(),
            ),
            (
                self.weight > 0.0 && self.weight <= MAX_WEIGHT,
                format!("a weight is above 0 and at most {MAX_WEIGHT}"),
            ),
            (
                self.excludes.iter().all(is_exclude),
                format!(
                    "an exclude is a part of a path, such as /generated/ or .min.js: not a glob, not blank, and at most {MAX_EXCLUDE_BYTES} bytes"
                ),
            ),
            (
                self.excludes.len() <= MAX_EXCLUDES,
                format!("a repository has at most {MAX_EXCLUDES} excludes"),
            ),
            (
                self.solution
                    .iter()
                    .all(|it| it.components().all(|part| matches!(part, Component::Normal(_)))),
                "the solution must be inside the repository".into(),
            ),
            (self.engine != Some(Engine::Scan), "the engine is index or tgrep".into()),
            (
                others.len() < MAX_REPOSITORIES,
                format!("at most {MAX_REPOSITORIES} repositories can be registered"),
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(rule))
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    /// Empty if there is a problem.
    pub(crate) repositories: Vec<Registration>,
    pub(crate) problem: Option<String>,
}

impl Registry {
    pub(crate) fn usable(&self) -> Result<&[Registration], Failure> {
        match &self.problem {
            None => Ok(&self.repositories),
            Some(problem) => Err(ErrorCode::InternalError.because(problem)),
        }
    }

    /// The registration that holds a folder, and the folder's path within it. A linked worktree
    /// that has none of its own goes by that of another work tree of its repository.
    pub(crate) fn governing(&self, folder: &Path) -> Option<(&Registration, PathBuf)> {
        self.repositories.first()?;
        let holding = |folder: &Path, top: &Path| {
            let within = self.repositories.iter().filter(|entry| entry.path.starts_with(top));
            let below = within.filter_map(|entry| {
                Some((entry, folder.strip_prefix(&entry.path).ok()?.to_owned()))
            });
            below.max_by_key(|(entry, _)| entry.path.as_os_str().len())
        };
        let linked = git::work_tree_of(folder)
            .and_then(|tree| Some((tree, git::repository_of_linked(tree)?)));
        let Some((tree, repository)) = linked else { return holding(folder, Path::new("")) };
        let inside = folder.strip_prefix(tree).ok()?;
        let siblings = self.repositories.iter().filter_map(|entry| git::work_tree_of(&entry.path));
        let siblings =
            siblings.filter(|sibling| git::repository_of(sibling).as_ref() == Some(&repository));
        let mut trees = [tree].into_iter().chain(git::main_work_tree(&repository)).chain(siblings);
        trees.find_map(|tree| holding(&tree.join(inside), tree))
    }

    pub(crate) fn excludes_for(&self, folder: &Path) -> Excludes {
        let excludes = |(entry, inside): (&Registration, PathBuf)| {
            Excludes::below(RelPath::from_path(&inside).as_bytes(), &entry.excludes)
        };
        self.governing(folder).map(excludes).unwrap_or_default()
    }

    pub(crate) fn engine_of(&self, root: &Path) -> Option<Engine> {
        self.repositories.iter().find(|entry| entry.engine.is_some())?;
        self.governing(root).filter(|(_, inside)| inside.as_os_str().is_empty())?.0.engine
    }
}

/// Opens the registered roots one after another, so that a client's first search is not kept waiting.
pub(crate) async fn restore(daemon: Arc<Daemon>) {
    let registry = daemon.registry.current();
    for entry in registry.repositories.iter().filter(|entry| !cache::is_deleted(&entry.path)) {
        let has_room = daemon.roots.all().len() < daemon.settings().max_roots;
        let path = daemon.serving_root(&entry.path, None).filter(|_| has_room);
        if let Some(worker) =
            path.and_then(|path| Some(Arc::clone(&daemon.open_root(&path)?.worker)))
        {
            let _ = worker.ask(Job::Index { rebuild: false }, |_, _| {}).await;
        }
    }
}
