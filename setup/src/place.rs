//! Where one agent keeps its files, for this user or for one project.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::agents::{Agent, Location};
use crate::files;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) agent: &'static Agent,
    pub(crate) folder: PathBuf,
    pub(crate) config: PathBuf,
    pub(crate) skills: PathBuf,
}

impl Place {
    pub(crate) fn find(agent: &'static Agent, in_project: bool) -> anyhow::Result<Place> {
        let home = env::home_dir().context("there is no home directory")?;
        if in_project { Place::of_project(agent, &home) } else { Place::of_user(agent, &home) }
    }

    /// Told from the paths, since the record holds no more.
    pub(crate) fn is_project(&self) -> bool {
        let Some(project) = self.folder.parent() else { return false };
        self.folder == join(project, self.agent.project_folder)
            && self.agent.project_configs.iter().any(|file| self.config == join(project, file))
            && Place::find(self.agent, false).is_ok_and(|user| user.folder != self.folder)
    }

    fn of_user(agent: &'static Agent, home: &Path) -> anyhow::Result<Place> {
        let moved = agent.moved_by.and_then(|(variable, below)| {
            let value = PathBuf::from(env::var_os(variable).filter(|value| !value.is_empty())?);
            let value = value.strip_prefix("~").map_or(value.clone(), |rest| home.join(rest));
            Some(std::path::absolute(join(&value, below)))
        });
        let moved = moved.transpose()?;
        let settings = dirs::config_dir().context("there is no folder for settings")?;
        let resolve = |location, own: &Path| match location {
            Location::Home(path) => join(home, path),
            Location::Settings(path) => join(&settings, path),
            Location::Own(path) => join(own, path),
            Location::HomeOrMoved(path) => join(moved.as_deref().unwrap_or(home), path),
        };
        let folder = moved.clone().unwrap_or_else(|| resolve(agent.folder, home));
        let config = choose(agent.configs.iter().map(|file| resolve(*file, &folder)).collect());
        Ok(Place { agent, config, skills: resolve(agent.skills, &folder), folder })
    }

    fn of_project(agent: &'static Agent, home: &Path) -> anyhow::Result<Place> {
        let project = env::current_dir().and_then(dunce::canonicalize)?;
        ensure!(
            dunce::canonicalize(home).ok().as_ref() != Some(&project),
            "the home folder is not a project; go to one, or leave out --project"
        );
        Ok(Place {
            agent,
            folder: join(&project, agent.project_folder),
            config: choose(agent.project_configs.iter().map(|file| join(&project, file)).collect()),
            skills: join(&project, agent.project_skills),
        })
    }
}

/// With the system's own separator.
fn join(folder: &Path, path: &str) -> PathBuf {
    folder.iter().chain(Path::new(path)).collect()
}

/// The file that has our entry or tgrep-mcp's, else one that exists, else the first.
fn choose(files: Vec<PathBuf>) -> PathBuf {
    let in_use = files.iter().find(|file| files::mentions(file, "tgrep"));
    in_use.or_else(|| files.iter().find(|file| file.exists())).unwrap_or(&files[0]).clone()
}
