//! Where a call is aimed: its target, the root that serves that, and what is excluded there.

use std::path::{Path, PathBuf};

use tgrepd_engine::{Excludes, RelPath};
use tgrepd_proto::{ErrorCode, Failure, printable};

use super::Call;
use crate::access::{Target, shown};
use crate::roots::is_too_broad;

pub(crate) struct Place {
    pub(crate) target: Target,
    /// The root whose worker knows the target, unless it is to be scanned.
    pub(crate) serving: Option<PathBuf>,
    /// The folder that paths in the reply are relative to.
    pub(crate) shown_root: PathBuf,
    /// Relative to the target.
    pub(crate) excludes: Excludes,
    /// What every reply about it must say.
    pub(crate) notices: Vec<String>,
}

impl Place {
    /// The target, relative to the shown root.
    pub(crate) fn prefix(&self) -> RelPath {
        RelPath::from_path(
            self.target.path.strip_prefix(&self.shown_root).unwrap_or(&self.target.path),
        )
    }
}

impl Call {
    /// `path` is a tool's argument: a path, an alias, or nothing for the default root.
    pub(crate) fn place(&self, path: Option<&str>) -> Result<Place, Failure> {
        let target = self.access.target(path)?;
        self.note_path(&target.path);
        refuse_if_too_broad(&target.path)?;
        let folder = target.folder();
        let serving = self.daemon.serving_root(folder, target.allowed_root.as_deref());
        let shown_root = self.shown_root(&target, serving.as_deref().unwrap_or(folder));

        let registry = &self.access.registry;
        let excludes =
            if target.is_folder { registry.excludes_for(folder) } else { Excludes::default() };
        let private = self.daemon.private_because.as_ref();
        let notices = [
            private.map(|why| format!("scanned without the daemon: {why}")),
            registry.problem.as_ref().map(|problem| format!("no exclude is in force: {problem}")),
            (!excludes.parts().is_empty()).then(|| {
                format!(
                    "excludes are in force: {}",
                    printable(&format!("{:.300}", excludes.parts().join(", ")))
                )
            }),
        ];
        let notices = notices.into_iter().flatten().collect();
        Ok(Place { target, serving, shown_root, excludes, notices })
    }

    fn shown_root(&self, target: &Target, otherwise: &Path) -> PathBuf {
        let default_root = &self.access.default_root;
        if self.access.is_confined {
            return default_root.clone();
        }
        let holds_target = target.path.starts_with(default_root) && !is_too_broad(default_root);
        let root = target.allowed_root.as_deref().unwrap_or(if holds_target {
            default_root
        } else {
            otherwise
        });
        // An allowed root may be a single file.
        root.parent()
            .filter(|_| !target.is_folder && root == target.path)
            .unwrap_or(root)
            .to_owned()
    }
}

pub(super) fn refuse_if_too_broad(path: &Path) -> Result<(), Failure> {
    if !is_too_broad(path) {
        return Ok(());
    }
    Err(ErrorCode::PathNotAllowed.because(format!(
        "{} holds far more than a project, so it is never indexed or searched whole. Pass a \
         project's folder as `path`, or start the server in one.",
        shown(path)
    )))
}
