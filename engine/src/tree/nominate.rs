//! Narrows what the index nominates to what a walk with the query's file rules would reach.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::gate::Gate;
use crate::candidate::{Candidate, Extent};
use crate::catalog::Fringe;
use crate::filter::Filter;
use crate::index::{Index, Plan};
use crate::path::{RelPath, path_order};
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
    /// Whether so little text was nominated that searching all of it costs no wait.
    pub is_little: bool,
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
        plan: &Arc<Plan>,
        filter: Filter,
        folder: &RelPath,
    ) -> Nomination {
        let Snapshot { index, fringe, global_ignore } = self;
        let (is_little, indexed) = index.nominate(plan, query, folder);
        let mut gate = Gate::new(filter, fringe, folder.clone());
        let unindexed = gate.unindexed();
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
        let facts = IndexFacts { is_little, root_bytes, census, global_ignore };
        Nomination { candidates: Box::new(candidates), index: Ok(facts) }
    }
}

fn without_match(path: Vec<u8>) -> Candidate {
    Candidate { path, extent: Extent::Nothing }
}
