//! Tells which of the catalog's paths a walk with a query's file rules would reach.

use crate::candidate::{Candidate, Extent};
use crate::catalog::{Fringe, Outside};
use crate::filter::{Filter, Verdict, may_be_hidden};
use crate::path::{RelPath, below, entries_within, split_name};

#[derive(Clone)]
pub(super) struct Gate {
    filter: Filter,
    fringe: Fringe,
    /// The target, relative to the root.
    folder: RelPath,
    /// The last folder that a walk would have entered, below the target.
    entered: Vec<u8>,
    /// The last one that it would not have.
    refused: Option<Vec<u8>>,
}

impl Gate {
    pub(super) fn new(filter: Filter, fringe: Fringe, folder: RelPath) -> Gate {
        Gate { filter, fringe, folder, entered: Vec::new(), refused: None }
    }

    /// What is wanted from beyond the catalog, relative to the target.
    pub(super) fn unindexed(&mut self) -> Vec<Candidate> {
        let (fringe, folder) = (self.fringe.clone(), self.folder.clone());
        let outside =
            if self.filter.overrides_ignore_files() { &fringe.outside } else { &fringe.unlisted };
        let wanted = entries_within(outside, &folder).filter_map(|(path, &kind)| {
            let extent = match kind {
                Outside::IgnoredFile => Extent::File { size: 0 },
                Outside::IgnoredFolder | Outside::UnlistedFolder => Extent::Walk,
                Outside::Link => self.filter.lists_links().then_some(Extent::Link)?,
            };
            let candidate = Candidate { path: path.as_bytes().to_vec(), extent };
            self.admit(candidate, kind != Outside::UnlistedFolder)
        });
        wanted.collect()
    }

    /// Takes a root-relative candidate and gives it back relative to the target, if it is wanted.
    pub(super) fn admit(
        &mut self,
        mut candidate: Candidate,
        is_ignored: bool,
    ) -> Option<Candidate> {
        let kept = below(&candidate.path, self.folder.as_bytes())?.len();
        candidate.path.drain(..candidate.path.len() - kept);
        let is_folder = matches!(candidate.extent, Extent::Walk);
        self.admits(&candidate.path, is_folder, is_ignored).then_some(candidate)
    }

    /// `path` is relative to the target.
    #[inline]
    pub(super) fn admits(&mut self, path: &[u8], is_folder: bool, is_ignored: bool) -> bool {
        self.admits_entry(path, is_folder, is_ignored) && self.enters(split_name(path).0)
    }

    /// Paths come in order, so each folder is judged about once.
    fn enters(&mut self, folder: &[u8]) -> bool {
        if folder.is_empty() || self.entered == folder {
            return true;
        }
        if self.refused.as_ref().is_some_and(|refused| below(folder, refused).is_some()) {
            return false;
        }
        let mut way =
            memchr::memchr_iter(b'/', folder).chain([folder.len()]).map(|end| &folder[..end]);
        let is_refused = |step: &&[u8]| {
            below(&self.entered, step).is_none() && !self.admits_entry(step, true, false)
        };
        let refused = way.find(is_refused);
        match refused {
            Some(refused) => self.refused = Some(refused.to_vec()),
            None => folder.clone_into(&mut self.entered),
        }
        refused.is_none()
    }

    #[inline]
    fn admits_entry(&self, path: &[u8], is_folder: bool, is_ignored: bool) -> bool {
        self.filter.admits(path, is_folder, || {
            let kept = &self.fringe.kept;
            if is_ignored {
                Verdict::Ignored
            } else if !kept.is_empty()
                && may_be_hidden(split_name(path).1)
                && kept.contains_key(&self.folder.join(path))
            {
                Verdict::Kept
            } else {
                Verdict::Unmentioned
            }
        })
    }
}
