//! How many other files use each file, counted within a scope.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tantivy::index::SegmentId;
use tgrepd_symbols::Scope;

use crate::files::{File, MAX_VIEWS, Segment};

/// They outlast many edits, and so does what is worked out from them.
#[derive(Default)]
pub(crate) struct Edges {
    /// Of a file and another that it uses.
    pairs: Vec<(Arc<str>, Arc<str>)>,
    /// The latest first.
    scopes: Mutex<Vec<InScope>>,
}

struct InScope {
    scope: Scope,
    by_path: FxHashMap<Arc<str>, f32>,
    by_segment: FxHashMap<SegmentId, Vec<Option<f32>>>,
}

impl Edges {
    pub(crate) fn new(pairs: Vec<(Arc<str>, Arc<str>)>) -> Edges {
        Edges { pairs, ..Edges::default() }
    }

    /// From 0 to 1 for each document of the segments, or `None` if it is out of scope.
    pub(crate) fn centralities(&self, scope: &Scope, segments: &[Segment]) -> Vec<Option<f32>> {
        let mut scopes = self.scopes.lock();
        let known = scopes.iter().position(|it| it.scope == *scope).map(|at| scopes.remove(at));
        scopes.truncate(MAX_VIEWS - 1);
        let InScope { by_path, by_segment, .. } =
            scopes.insert_mut(0, known.unwrap_or_else(|| self.count(scope)));
        by_segment.retain(|id, _| segments.iter().any(|it| it.reader.segment_id() == *id));
        let of_file = |File { head, .. }: &File| {
            scope.holds(&head.path).then(|| by_path.get(&*head.path).copied().unwrap_or(0.0))
        };
        let mut all = Vec::new();
        for Segment { reader, files, .. } in segments {
            let entry = by_segment.entry(reader.segment_id());
            all.extend_from_slice(entry.or_insert_with(|| files.iter().map(of_file).collect()));
        }
        all
    }

    fn count(&self, scope: &Scope) -> InScope {
        let mut by_path = FxHashMap::<Arc<str>, f32>::default();
        for (_, used) in self.pairs.iter().filter(|(a, b)| scope.holds(a) && scope.holds(b)) {
            *by_path.entry(Arc::clone(used)).or_default() += 1.0;
        }
        let most = by_path.values().copied().fold(1.0, f32::max).ln_1p();
        by_path.values_mut().for_each(|users| *users = users.ln_1p() / most);
        InScope { scope: scope.clone(), by_path, by_segment: FxHashMap::default() }
    }
}
