//! A map of the project, for someone who has not seen it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use parking_lot::Mutex;

use super::Asker;
use crate::kinds::{EdgeKind, Kind};
use crate::project::{FileId, SymbolRef};
use crate::report::{FileProblem, Hub, Overview, TopFile};

const TOP: usize = 12;
const MAX_PROBLEMS: usize = 5;

/// The last overview, with what it was of.
#[derive(Default)]
pub(super) struct LastOverview(Mutex<Option<(String, Overview)>>);

impl Asker<'_> {
    pub(super) fn overview(&self, include_generated: bool) -> Overview {
        let of = format!("{} {:?} {include_generated}", self.project.version, self.inquiry.scope);
        if let Some((_, known)) =
            self.memo.overview.0.lock().as_ref().filter(|(known, _)| *known == of)
        {
            return known.clone();
        }
        let overview = self.survey(include_generated);
        if !self.graph.cancel.is_cancelled() {
            *self.memo.overview.0.lock() = Some((of, overview.clone()));
        }
        overview
    }

    fn survey(&self, include_generated: bool) -> Overview {
        let (scope, file) = (&self.inquiry.scope, |id: &FileId| self.project.file(*id));
        let all = self
            .project
            .files_starting(&scope.folder)
            .filter(|id| self.graph.shows(*id) && !file(id).language.is_manifest);
        let (files, generated): (Vec<FileId>, Vec<FileId>) =
            all.partition(|id| include_generated || !file(id).is_generated);
        let symbols = |id: &FileId| file(id).summary.symbols().count();
        let top_folder = |id| {
            file(id).path[scope.folder.len()..].split_once('/').map_or(".", |(folder, _)| folder)
        };
        let folders = files
            .iter()
            .map(top_folder)
            .counts()
            .into_iter()
            .sorted_by_key(|(name, count)| (Reverse(*count), *name));
        let problems = files
            .iter()
            .chain(&generated)
            .filter_map(|id| Some((&file(id).path, file(id).summary.problem.as_ref()?)));
        let largest =
            files.iter().k_smallest_by_key(TOP, |id| (Reverse(symbols(id)), &file(id).path));
        let mut overview = Overview {
            files: files.len(),
            symbols: files.iter().map(symbols).sum(),
            generated_files_left_out: generated.len(),
            languages: named(files.iter().map(|id| file(id).language.name).counts()),
            folders: named(folders.take(TOP)),
            kinds: named(files.iter().flat_map(|id| file(id).summary.symbols()).counts()),
            top_files: largest
                .map(|id| TopFile { path: scope.show(&file(id).path), symbols: symbols(id) })
                .collect(),
            problem_count: problems.clone().count(),
            problems: problems
                .take(MAX_PROBLEMS)
                .map(|(path, why)| FileProblem { path: scope.show(path), problem: why.clone() })
                .collect(),
            ..Overview::default()
        };
        self.add_edges(&files, include_generated, &mut overview);
        overview
    }

    fn add_edges(&self, files: &[FileId], include_generated: bool, overview: &mut Overview) {
        let (ends, stride) = self.graph.sample_edges(files, |links| {
            links.into_iter().counts_by(|link| (link.kind, link.target))
        });
        let (mut kinds, mut degrees) =
            (HashMap::<EdgeKind, usize>::new(), HashMap::<SymbolRef, usize>::new());
        for ((kind, target), count) in ends.into_iter().flatten() {
            *kinds.entry(kind).or_default() += count * stride;
            let counts =
                kind <= EdgeKind::Implements && self.graph.kind_of(target) != Kind::Variant;
            if counts && (include_generated || !self.project.file(target.file).is_generated) {
                *degrees.entry(target).or_default() += count * stride;
            }
        }
        kinds.insert(EdgeKind::Contains, overview.symbols);
        let hubs = degrees
            .into_iter()
            .k_smallest_by_key(TOP, |(symbol, degree)| (Reverse(*degree), self.position(*symbol)));
        overview.hubs =
            hubs.map(|(symbol, degree)| Hub { symbol: self.symbol(symbol), degree }).collect();
        (overview.edge_kinds, overview.is_estimated) = (named(kinds), stride > 1);
    }
}

fn named<K: ToString>(counts: impl IntoIterator<Item = (K, usize)>) -> BTreeMap<String, usize> {
    counts.into_iter().map(|(key, count)| (key.to_string(), count)).collect()
}
