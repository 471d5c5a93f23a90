//! The questions that use a scope's whole graph, which is built without holding the project.

use tgrepd_engine::Cancel;

use super::Analyzer;
use crate::ask::{self, Neighbour};
use crate::graph::Source;
use crate::language::Language;
use crate::report::{CommunityQuestion, Refusal, Report, Scope};

const MAX_FILES: usize = 10_000;
const MAX_SYMBOLS: usize = 1_000_000;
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
        let is_small = source.fits(&source.project.read(), MAX_FILES, SMALL_SCOPE);
        let built = is_small.then(|| graphs.get_or_build(&source)).flatten();
        let project = source.project.read();
        let whole = built.or_else(|| graphs.ready(&source, project.version));
        let whole = whole.as_deref().filter(|whole| whole.version == project.version);
        ask::widen(&source.graph(&project), whole, seeds, limit)
    }

    /// Once cancelled, it gives an empty report.
    pub(super) fn communities(
        &self,
        question: &CommunityQuestion,
        scope: &Scope,
        cancel: &Cancel,
    ) -> Result<Report, Refusal> {
        let source = self.source(scope, cancel);
        if self.is_too_large(&source) {
            return Err(Refusal::TooLarge { files: MAX_FILES, symbols: MAX_SYMBOLS });
        }
        let report = self.0.memo.graphs.get_or_build(&source).and_then(|whole| {
            let clustering = whole.clustering(cancel)?;
            Some(ask::communities(&source.project.read(), scope, &whole, &clustering, question))
        });
        Ok(report.unwrap_or_default())
    }

    /// Files that wait to be parsed count too, so that a large root need not be parsed to be refused.
    fn is_too_large(&self, source: &Source) -> bool {
        let is_source = |path: &&String| {
            source.scope.holds(path) && Language::of_path(path).is_some_and(|it| !it.is_manifest)
        };
        let waiting: Vec<String> = self
            .0
            .queue
            .lock()
            .waiting
            .iter()
            .filter(is_source)
            .take(MAX_FILES + 1)
            .cloned()
            .collect();
        let project = source.project.read();
        let unparsed = waiting.iter().filter(|path| project.file_at(path).is_none()).count();
        unparsed > MAX_FILES || !source.fits(&project, MAX_FILES - unparsed, MAX_SYMBOLS)
    }

    fn source<'a>(&'a self, scope: &'a Scope, cancel: &'a Cancel) -> Source<'a> {
        Source { project: &self.0.project, root: &self.0.options.root, scope, cancel }
    }
}
