//! Which registered repositories a call's `repos` means.

use std::path::{Path, PathBuf};

use tgrepd_proto::{ErrorCode, Failure};

use super::Call;
use crate::git;
use crate::registry::Registration;

const EVERY: &str = "*";

pub(super) struct Across<'a> {
    /// By alias. No two of them hold the same code.
    pub(super) repositories: Vec<&'a Registration>,
    pub(super) notices: Vec<String>,
}

/// The same for the same folder of each work tree of a repository.
fn identity(folder: &Path) -> PathBuf {
    let in_repository =
        |tree: &Path| Some(git::repository_of(tree)?.join(folder.strip_prefix(tree).ok()?));
    git::work_tree_of(folder).and_then(in_repository).unwrap_or_else(|| folder.to_owned())
}

impl Call {
    pub(super) fn across(&self, aliases: &[String]) -> Result<Across<'_>, Failure> {
        let visible: Vec<&Registration> = self.access.registered()?.collect();
        let is_named = |entry: &Registration| aliases.iter().any(|alias| entry.is_called(alias));
        let unknown = aliases
            .iter()
            .find(|alias| *alias != EVERY && !visible.iter().any(|entry| entry.is_called(alias)));
        if unknown.is_some() || visible.is_empty() {
            let known: Vec<_> = visible.iter().map(|entry| entry.alias.as_str()).collect();
            return Err(ErrorCode::NotFound.because(match (unknown, known.join(", ")) {
                (Some(alias), known) if !known.is_empty() => format!("no repository has the alias {alias:.80?}; there are {known}"),
                _ => "no repository that this client may search is registered; use open_repository or `tgrepd open`".into(),
            }));
        }
        let wants_all = aliases.iter().any(|alias| alias == EVERY);
        let wanted = visible.into_iter().filter(|entry| wants_all || is_named(entry));
        let mut wanted: Vec<_> = wanted.map(|entry| (entry, identity(&entry.path))).collect();

        // Of the trees with the same code: the outermost, the one that was named, the client's own, the main one.
        wanted.sort_by_cached_key(|(entry, identity)| {
            let is_linked =
                git::work_tree_of(&entry.path).and_then(git::repository_of_linked).is_some();
            let is_own =
                git::work_tree_of(&self.access.default_root) == git::work_tree_of(&entry.path);
            (identity.components().count(), !is_named(entry), !is_own, is_linked)
        });
        let (mut kept, mut notices) = (Vec::<(&Registration, PathBuf)>::new(), Vec::new());
        for (entry, identity) in wanted {
            match kept.iter().find(|(_, other)| identity.starts_with(other)) {
                Some((other, _)) if is_named(entry) => {
                    notices.push(format!(
                        "{} was left out, as the same repository as {}",
                        entry.alias, other.alias
                    ));
                }
                Some(_) => {}
                None => kept.push((entry, identity)),
            }
        }
        let mut repositories: Vec<_> = kept.into_iter().map(|(entry, _)| entry).collect();
        repositories.sort_by(|a, b| a.alias.cmp(&b.alias));
        Ok(Across { repositories, notices })
    }
}
