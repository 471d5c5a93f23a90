//! Words a walk as a page of edges, or of the files that they are in.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Asker;
use super::walk::Walk;
use crate::graph::Link;
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::SymbolRef;
use crate::report::{Direction, Edge, Impact, Report};
use crate::resolve::Resolver;

const MAX_LINES: usize = 8;
const MAX_AMBIGUOUS: usize = 10;
const MAX_RIVALS: usize = 4;
const NAMES_PER_FILE: usize = 5;

impl Asker<'_> {
    pub(super) fn edges(
        &self,
        subjects: &[SymbolRef],
        direction: Direction,
        kinds: &[EdgeKind],
        depth: u32,
    ) -> Report {
        let Walk { mut links, ambiguous, mut notes, is_cut } =
            self.walk(subjects, direction, kinds, depth);
        if direction == Direction::Incoming {
            // Each subject's edges stand together.
            links.sort_by_key(|(depth, link)| {
                let target = link.target;
                (
                    *depth,
                    (*depth == 1).then(|| (!subjects.contains(&target), self.position(target))),
                )
            });
        }
        if direction != Direction::Outgoing && kinds.contains(&EdgeKind::Calls) {
            notes.extend(self.dispatch_note(subjects));
        }
        Report {
            edges: self.page(&links).iter().map(|(depth, link)| self.edge(link, *depth)).collect(),
            total: links.len(),
            is_total_cut: is_cut,
            ..self.doubts(ambiguous, notes)
        }
    }

    /// The part of a report that says what may be missing from it.
    fn doubts(&self, mut ambiguous: Vec<Link>, notes: Vec<String>) -> Report {
        ambiguous.sort_by_key(|link| link.candidates.len());
        Report {
            ambiguous: ambiguous.iter().take(MAX_AMBIGUOUS).map(|it| self.edge(it, 1)).collect(),
            ambiguous_count: ambiguous.len(),
            notes,
            ..Report::default()
        }
    }

    /// Edges follow static types, so a method may have callers that none of its edges shows.
    fn dispatch_note(&self, subjects: &[SymbolRef]) -> Option<String> {
        let mut resolver = Resolver::new(self.project);
        let methods =
            subjects.iter().filter(|subject| self.graph.kind_of(**subject) == Kind::Method);
        let bases = methods
            .flat_map(|method| resolver.overridden(*method))
            .filter(|base| self.graph.shows(base.file) && !subjects.contains(base));
        let ids = bases.unique().take(3).map(|base| self.symbol(base).id).join(", ");
        (!ids.is_empty()).then(|| {
            format!("it can also be called through {ids}, so ask for the callers of that too")
        })
    }

    fn edge(&self, link: &Link, depth: u32) -> Edge {
        let rivals = link.candidates.iter().filter(|candidate| **candidate != link.target);
        Edge {
            source: self.symbol(link.source),
            target: self.symbol(link.target),
            kind: link.kind,
            how: link.how,
            path: self.inquiry.scope.show(&self.project.file(link.file).path),
            lines: link.lines.iter().copied().dedup().take(MAX_LINES).collect(),
            count: link.lines.len(),
            depth,
            rivals: rivals.take(MAX_RIVALS).map(|rival| self.symbol(*rival)).collect(),
        }
    }

    /// A row for each file that uses a subject, or imports the file that it is in.
    pub(super) fn blast_radius(&self, subjects: &[SymbolRef], depth: u32) -> Report {
        let Walk { mut links, ambiguous, mut notes, .. } =
            self.walk(subjects, Direction::Incoming, &EdgeKind::USES, depth);
        let top_level = |subject: &SymbolRef| {
            let facts = self.project.facts(subject.file);
            let indexes = (0..)
                .zip(&facts.definitions)
                .filter(|(_, it)| it.parent == 0)
                .map(|(index, _)| index);
            indexes.map(|index| SymbolRef { file: subject.file, index }).collect::<Vec<_>>()
        };
        let imported: Vec<SymbolRef> = subjects
            .iter()
            .unique_by(|subject| subject.file)
            .flat_map(top_level)
            .filter(|it| !subjects.contains(it))
            .collect();
        let imports = self.graph.inbound(&imported, &[EdgeKind::Imports]).all().into_iter();
        links.extend(imports.filter(|link| link.how != How::Ambiguous).map(|link| (1, link)));
        notes.extend(self.dispatch_note(subjects));

        let mut by_file: BTreeMap<&str, Vec<&(u32, Link)>> = BTreeMap::new();
        links.iter().for_each(|row| {
            by_file.entry(&self.project.file(row.1.file).path).or_default().push(row)
        });
        let mut files: Vec<_> = by_file.into_iter().collect();
        files.sort_by_cached_key(|(_, links)| {
            links.iter().map(|(depth, link)| (link.kind == EdgeKind::Imports, *depth)).min()
        });
        let impact = |(path, links): &(&str, Vec<&(u32, Link)>)| {
            let users = links
                .iter()
                .map(|(_, link)| link.source)
                .filter(|source| source.index != 0)
                .unique();
            Impact {
                path: self.inquiry.scope.show(path),
                kinds: links.iter().map(|(_, link)| link.kind).sorted().dedup().collect(),
                symbols: users
                    .take(NAMES_PER_FILE)
                    .map(|user| self.project.facts(user.file).qualified_name(user.index))
                    .collect(),
                line: links[0].1.lines[0],
                count: links.iter().map(|(_, link)| link.lines.len()).sum(),
                depth: links.iter().map(|(depth, _)| *depth).min().unwrap_or(1),
            }
        };
        Report {
            impacts: self.page(&files).iter().map(impact).collect(),
            total: files.len(),
            ..self.doubts(ambiguous, notes)
        }
    }
}
