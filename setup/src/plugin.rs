//! The plugins for pi and OpenCode, which are copied out of the binary.

use std::path::PathBuf;

use serde_json::json;

use crate::agents::Plugin;
use crate::entry::Launch;
use crate::files::{self, MARK};
use crate::place::Place;
use crate::plan::{Plan, REMOVE, SET_UP};

/// Each file's agent, name and text. A published crate can embed only what is in its own folder.
pub type PluginFiles = &'static [(&'static str, &'static str, &'static str)];

/// Where a plugin's source says how to run us.
const PLACEHOLDER: &str = r#"= { program: "tgrepd" };"#;

pub(crate) struct Copy<'a> {
    pub(crate) place: &'a Place,
    pub(crate) plugin: &'a Plugin,
}

impl Copy<'_> {
    fn folder(&self) -> PathBuf {
        self.place
            .folder
            .iter()
            .chain(self.plugin.folder.iter().map(|name| name.as_ref()))
            .collect()
    }

    pub(crate) fn is_installed(&self) -> bool {
        files::mentions(&self.folder().join(self.plugin.entry), MARK)
    }

    pub(crate) fn is_current(&self, launch: &Launch) -> bool {
        self.wanted(launch)
            .iter()
            .all(|(path, text)| files::read(path).is_ok_and(|found| found.as_ref() == Some(text)))
    }

    pub(crate) fn add(&self, plan: &mut Plan, launch: &Launch) -> anyhow::Result<()> {
        let wanted = self.wanted(launch);
        // An earlier version may have had other files.
        let mut others = self.present();
        others.retain(|path| wanted.iter().all(|(known, _)| known != path));
        plan.summarize((SET_UP, self.description()), |plan| {
            wanted.iter().try_for_each(|(path, text)| plan.put_marked(path, text))?;
            others.iter().try_for_each(|path| plan.remove_marked(path))
        })
    }

    pub(crate) fn remove(&self, plan: &mut Plan) -> anyhow::Result<()> {
        plan.summarize((REMOVE, self.description()), |plan| {
            self.present().iter().try_for_each(|path| plan.remove_marked(path))
        })
    }

    fn description(&self) -> String {
        format!("the plugin in {}", self.folder().display())
    }

    fn present(&self) -> Vec<PathBuf> {
        let entries = self.folder().read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }

    fn wanted(&self, launch: &Launch) -> Vec<(PathBuf, String)> {
        let mut installed = json!({"program": launch.program});
        if let Some(home) = &launch.custom_home {
            installed["home"] = home.as_str().into();
        }
        let own = launch.plugin_files.iter().filter(|(agent, ..)| *agent == self.place.agent.name);
        let fill = |(_, name, text): &(_, &str, &str)| {
            let text = text.replace(PLACEHOLDER, &format!("= {installed};"));
            (self.folder().join(name), format!("// {MARK}, which replaces any change.\n{text}"))
        };
        own.map(fill).collect()
    }
}
