//! Narrows what the index nominates to what a walk with the query's file rules would reach.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::candidate::{Candidate, Extent};
use crate::catalog::{Fringe, Outside};
use crate::filter::{Filter, Verdict, may_be_hidden};
use crate::index::{Index, Plan};
use crate::path::{RelPath, below, entries_within, path_order, split_name};
use crate::query::{Counting, Query};
use crate::rules::GlobalIgnore;

/// Where a search must look.
pub struct Nomination {
    /// In path order. They are worked out as they are asked for.
    pub candidates: Box<dyn Iterator<Item = Candidate> + Send>,
    pub index: Result<IndexFacts, ScanReason>,
}

/// Why everything was nominated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScanReason {
    NoIndex,
    /// The query reaches files that are not indexed: ignored ones, or through links.
    UnindexedFiles,
}

impl ScanReason {
    pub fn name(self) -> &'static str {
        match self {
            ScanReason::NoIndex => "index not ready",
            ScanReason::UnindexedFiles => "ignored files",
        }
    }
}

pub struct IndexFacts {
    /// Roughly how much text was nominated.
    pub nominated_bytes: u64,
    pub root_bytes: u64,
    /// As far as the query asked, and without the folders that are nominated for a walk.
    pub census: Census,
    /// What the catalog took as Git's global ignore file.
    pub global_ignore: Arc<GlobalIgnore>,
}

/// The files that a query covers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    pub files: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Census {
    fn add_assign(&mut self, more: Census) {
        *self = Census { files: self.files + more.files, bytes: self.bytes + more.bytes };
    }
}

impl Nomination {
    pub fn scan(reason: ScanReason) -> Nomination {
        Nomination {
            candidates: Box::new(std::iter::once(Candidate::everything())),
            index: Err(reason),
        }
    }
}

pub(super) struct Snapshot {
    pub(super) index: Index,
    pub(super) fringe: Fringe,
    pub(super) global_ignore: Arc<GlobalIgnore>,
}

impl Snapshot {
    pub(super) fn nominate(
        self,
        query: &Query,
        plan: &Plan,
        filter: Filter,
        folder: &RelPath,
    ) -> Nomination {
        let Snapshot { index, fringe, global_ignore } = self;
        let (nominated_bytes, indexed) = index.nominate(plan, query, folder);
        let mut gate =
            Gate { filter, fringe: fringe.clone(), folder: folder.clone(), entered: None };

        let outside =
            if gate.filter.overrides_ignore_files() { &fringe.outside } else { &fringe.unlisted };
        let unindexed = entries_within(outside, folder).filter_map(|(path, &kind)| {
            let extent = match kind {
                Outside::IgnoredFile => Extent::File { size: 0 },
                Outside::IgnoredFolder | Outside::UnlistedFolder => Extent::Walk,
                Outside::Link => gate.filter.lists_links().then_some(Extent::Link)?,
            };
            let candidate = Candidate { path: path.as_bytes().to_vec(), extent };
            gate.admit(candidate, kind != Outside::UnlistedFolder)
        });
        let unindexed: Vec<Candidate> = unindexed.collect();
        let all_files = || index.files_within(folder, &query.from);
        let counting_gate = (query.counting != Counting::None).then(|| gate.clone());
        let others = query.every_file.then(all_files).into_iter().flatten();
        let mut admitted = indexed
            .merge_join_by(others.map(|(path, _)| without_match(path)), |a, b| {
                path_order(&a.path, &b.path)
            })
            .filter_map(move |pair| gate.admit(pair.reduce(|nominated, _| nominated), false))
            .peekable();

        let ignored = unindexed.iter().filter(|it| matches!(it.extent, Extent::File { .. }));
        let mut census = Census { files: ignored.count() as u64, bytes: 0 };
        if let Some(mut gate) = counting_gate {
            let sizes = all_files()
                .filter_map(|(path, size)| gate.admit(without_match(path), false).map(|_| size));
            let wanted = match query.counting {
                Counting::Any => usize::from(admitted.peek().is_none()),
                _ => usize::MAX,
            };
            census.files += u64::from(wanted == 0);
            sizes.take(wanted).for_each(|bytes| census += Census { files: 1, bytes });
        }
        let candidates = admitted.merge_by(unindexed, |a, b| path_order(&a.path, &b.path).is_le());
        let root_bytes = index.text_bytes();
        let facts = IndexFacts { nominated_bytes, root_bytes, census, global_ignore };
        Nomination { candidates: Box::new(candidates), index: Ok(facts) }
    }
}

fn without_match(path: Vec<u8>) -> Candidate {
    Candidate { path, extent: Extent::Nothing }
}

#[derive(Clone)]
struct Gate {
    filter: Filter,
    fringe: Fringe,
    /// The target, relative to the root.
    folder: RelPath,
    /// The folder of the last candidate, and whether a walk would have entered it.
    entered: Option<(Vec<u8>, bool)>,
}

impl Gate {
    /// Takes a root-relative candidate and gives it back relative to the target, if it is wanted.
    fn admit(&mut self, mut candidate: Candidate, is_ignored: bool) -> Option<Candidate> {
        let kept = below(&candidate.path, self.folder.as_bytes())?.len();
        candidate.path.drain(..candidate.path.len() - kept);
        let parent = split_name(&candidate.path).0;
        if self.entered.as_ref().is_none_or(|(last, _)| last != parent) {
            let ends = memchr::memchr_iter(b'/', &candidate.path);
            let is_entered =
                ends.into_iter().all(|end| self.admits(&candidate.path[..end], true, false));
            self.entered = Some((parent.to_vec(), is_entered));
        }
        let is_folder = matches!(candidate.extent, Extent::Walk);
        let is_entered = self.entered.as_ref().is_some_and(|(_, is_entered)| *is_entered);
        (is_entered && self.admits(&candidate.path, is_folder, is_ignored)).then_some(candidate)
    }

    fn admits(&self, path: &[u8], is_folder: bool, is_ignored: bool) -> bool {
        self.filter.admits(path, is_folder, || {
            let is_hidden = may_be_hidden(split_name(path).1);
            if is_ignored {
                Verdict::Ignored
            } else if is_hidden && self.fringe.kept.contains_key(&self.folder.join(path)) {
                Verdict::Kept
            } else {
                Verdict::Unmentioned
            }
        })
    }
}
