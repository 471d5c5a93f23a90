//! The questions that use a scope's whole graph, which is built without holding the project.

use tgrepd_engine::Cancel;

use super::Analyzer;
use crate::ask::{self, Neighbour};
use crate::graph::Source;
use crate::report::Scope;

/// Up to so many symbols, widening builds the whole graph rather than walk.
const SMALL_SCOPE: usize = 20_000;

impl Analyzer {
    /// The best `limit` of the symbols within two edges of the seeds, which are not among them.
    /// A seed is a path from the root, a line and a positive weight. Once cancelled, it gives
    /// only a part.
    pub fn widen(
        &self,
        seeds: &[(impl AsRef<str>, u32, f32)],
        scope: &Scope,
        limit: usize,
        cancel: &Cancel,
    ) -> Vec<Neighbour> {
        let (source, graphs) = (self.source(scope, cancel), &self.0.memo.graphs);
        let is_small = {
            let (project, mut symbols) = (source.project.read(), 0);
            source.files(&project).all(|file| {
                symbols += project.file(file).summary.kinds.len();
                symbols <= SMALL_SCOPE
            })
        };
        let built = is_small.then(|| graphs.get_or_build(&source)).flatten();
        let project = source.project.read();
        let whole = built.or_else(|| graphs.ready(&source, project.version));
        let whole = whole.as_deref().filter(|whole| whole.version == project.version);
        ask::widen(&source.graph(&project), whole, seeds, limit)
    }

    fn source<'a>(&'a self, scope: &'a Scope, cancel: &'a Cancel) -> Source<'a> {
        Source { project: &self.0.project, root: &self.0.options.root, scope, cancel }
    }
}
