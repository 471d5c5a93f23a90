//! Finds the edges into and out of symbols, by resolving the sites that could make one.

mod cache;
mod cluster;
mod inbound;
mod naming;
mod rank;
mod whole;
mod witness;

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use tgrepd_engine::Cancel;

pub(crate) use self::cache::GraphCache;
pub(crate) use self::cluster::Clustering;
pub(crate) use self::whole::{Source, WholeGraph};
use self::witness::Listing;
pub(crate) use self::witness::Witness;
use crate::facts::Site;
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::{FileId, Project, SymbolRef};
use crate::report::Scope;
use crate::resolve::{Resolution, Resolver};

/// Each has a resolver of its own, which bounds what that remembers.
const FILES_PER_JOB: usize = 48;
const MAX_SAMPLE: usize = 3000;

/// Whose sites count as a symbol's.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    Own,
    /// Those of all that is declared in it too, such as a type's methods.
    Within,
}

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) source: SymbolRef,
    pub(crate) target: SymbolRef,
    pub(crate) kind: EdgeKind,
    /// The surest of its sites.
    pub(crate) how: How,
    /// Where the sites are.
    pub(crate) file: FileId,
    pub(crate) lines: Vec<u32>,
    /// If it is ambiguous, all that it may lead to.
    pub(crate) candidates: Vec<SymbolRef>,
}

pub(crate) struct Graph<'a> {
    pub(crate) project: &'a Project,
    pub(crate) root: &'a Path,
    pub(crate) scope: &'a Scope,
    pub(crate) cancel: &'a Cancel,
    pub(crate) witness: Option<Witness<'a>>,
}

/// Which sites to resolve, and which of their edges to keep.
struct Sought<'s> {
    kinds: &'s [EdgeKind],
    /// Takes a site and its name.
    is_wanted: &'s (dyn Fn(&Site, &str) -> bool + Sync),
    /// The sorted targets and the compiler's references to them, or `None` for any target.
    into: Option<(&'s [SymbolRef], &'s Listing<'s>)>,
}

impl Sought<'_> {
    fn any_of(kinds: &[EdgeKind]) -> Sought<'_> {
        Sought { kinds, is_wanted: &|_, _| true, into: None }
    }
}

impl Graph<'_> {
    pub(crate) fn shows(&self, file: FileId) -> bool {
        self.scope.holds(&self.project.file(file).path)
    }

    /// Edges out of any of `symbols`.
    pub(crate) fn outgoing(
        &self,
        symbols: &[SymbolRef],
        kinds: &[EdgeKind],
        reach: Reach,
    ) -> Vec<Link> {
        let (mut resolver, mut links) = (Resolver::new(self.project), Vec::new());
        for &symbol in symbols {
            let facts = self.project.facts(symbol.file);
            let is_inside = |from: u32| match reach {
                Reach::Own => from == symbol.index,
                Reach::Within => facts.enclosing(from).any(|it| it == symbol.index),
            };
            let sought = Sought { kinds, is_wanted: &|site, _| is_inside(site.from), into: None };
            links.extend(self.links_in(&mut resolver, symbol.file, &sought));
            if kinds.contains(&EdgeKind::Contains) {
                links.extend(
                    resolver
                        .members(symbol, |_| true)
                        .into_iter()
                        .map(|member| self.containing(symbol, member)),
                );
            }
            links.extend(
                self.implicit(&mut resolver, symbol, kinds).filter(|link| link.source == symbol),
            );
            links.extend(self.bases_elsewhere(symbol, kinds));
        }
        links.retain(|link| kinds.contains(&link.kind));
        self.visible(links)
    }

    /// A digest of each part of the sure edges from these files, but for containment. Of many files
    /// only a sample is read, and the number says for how many each of those stands.
    pub(crate) fn sample_edges<T: Send>(
        &self,
        files: &[FileId],
        digest: impl Fn(Vec<Link>) -> T + Sync,
    ) -> (Vec<T>, usize) {
        let stride = files.len().div_ceil(MAX_SAMPLE).max(1);
        let sample: Vec<FileId> = files.iter().copied().step_by(stride).collect();
        let job = |files: &[FileId]| {
            let mut links = self.resolve_in(files, &Sought::any_of(&EdgeKind::ALL));
            links.retain(|link| link.how != How::Ambiguous);
            digest(self.visible(links))
        };
        (sample.par_chunks(FILES_PER_JOB).map(job).collect(), stride)
    }

    /// The edges whose sites are in these files, and those that their declarations imply.
    fn all_in(&self, files: &[FileId]) -> Vec<Link> {
        let (mut resolver, mut links) = (Resolver::new(self.project), Vec::new());
        for &file in files.iter().take_while(|_| !self.cancel.is_cancelled()) {
            links.extend(self.links_in(&mut resolver, file, &Sought::any_of(&EdgeKind::ALL)));
            for (index, kind) in (0..).zip(&self.project.file(file).summary.kinds) {
                let symbol = SymbolRef { file, index };
                links.extend(resolver.container(symbol).map(|it| self.containing(it, symbol)));
                if *kind == Kind::Interface {
                    links.extend(self.implicit(&mut resolver, symbol, &EdgeKind::ALL));
                }
            }
        }
        links
    }

    fn resolve_in(&self, files: &[FileId], sought: &Sought) -> Vec<Link> {
        let job = |files: &[FileId]| {
            let mut resolver = Resolver::new(self.project);
            let files = files.iter().take_while(|_| !self.cancel.is_cancelled());
            files.flat_map(|file| self.links_in(&mut resolver, *file, sought)).collect::<Vec<_>>()
        };
        if files.len() <= FILES_PER_JOB {
            job(files)
        } else {
            files.par_chunks(FILES_PER_JOB).flat_map_iter(job).collect()
        }
    }

    fn links_in(&self, resolver: &mut Resolver, file: FileId, sought: &Sought) -> Vec<Link> {
        let (facts, mut links) = (self.project.facts(file), BTreeMap::new());
        for site in facts.sites.iter().filter(|site| may_give(site, sought.kinds)) {
            let listed = sought.into.map(|(_, listing)| (listing, listing.holds(file, site)));
            let is_listed = listed.is_some_and(|(_, is_listed)| is_listed);
            if !is_listed && !(sought.is_wanted)(site, facts.text(site.name)) {
                continue;
            }
            let is_target = |target: SymbolRef| {
                sought.into.is_none_or(|(targets, listing)| {
                    targets.binary_search(&target).is_ok()
                        || (is_listed && listing.leads_through(target))
                })
            };
            for Resolution { kind, how, targets } in
                self.judge(resolver, file, site, listed, &is_target)
            {
                let Some(&target) = targets.iter().find(|target| is_target(**target)) else {
                    continue;
                };
                let source = self.standing_for(resolver, SymbolRef { file, index: site.from });
                let candidates = if how == How::Ambiguous { targets } else { Vec::new() };
                let link = links.entry((source, target, kind, how.standing()));
                let link = link.or_insert_with(|| Link {
                    source,
                    target,
                    kind,
                    how,
                    file,
                    lines: Vec::new(),
                    candidates,
                });
                link.how = link.how.min(how);
                link.lines.push(site.line);
            }
        }
        links.into_values().collect()
    }

    pub(crate) fn spoken_for(&self, symbol: SymbolRef) -> SymbolRef {
        self.standing_for(&mut Resolver::new(self.project), symbol)
    }

    /// An `impl` block speaks for its type.
    fn standing_for(&self, resolver: &mut Resolver, symbol: SymbolRef) -> SymbolRef {
        let container =
            (self.kind_of(symbol) == Kind::Impl).then(|| resolver.container(symbol)).flatten();
        container.filter(|container| self.kind_of(*container).is_type()).unwrap_or(symbol)
    }

    /// The traits that `impl` blocks give a type.
    fn bases_elsewhere(&self, symbol: SymbolRef, kinds: &[EdgeKind]) -> Vec<Link> {
        if !self.kind_of(symbol).is_type() || !kinds.contains(&EdgeKind::Implements) {
            return Vec::new();
        }
        let facts = self.project.facts(symbol.file);
        let name = facts.text(facts.definitions[symbol.index as usize].name);
        let has_blocks =
            |file: &FileId| self.project.file(*file).summary.kinds.contains(&Kind::Impl);
        let files: Vec<FileId> =
            self.project.files_with_key(crate::facts::key(name)).filter(has_blocks).collect();
        let mut links = self.resolve_in(&files, &Sought::any_of(&[EdgeKind::Implements]));
        links.retain(|link| link.source == symbol);
        links
    }

    fn implicit(
        &self,
        resolver: &mut Resolver,
        symbol: SymbolRef,
        kinds: &[EdgeKind],
    ) -> impl Iterator<Item = Link> {
        let is_wanted = kinds.contains(&EdgeKind::Implements) && self.kind_of(symbol).is_type();
        let pairs = if is_wanted { resolver.implicit_implementations(symbol) } else { Vec::new() };
        pairs.into_iter().map(|(source, target)| {
            self.declared(source, target, EdgeKind::Implements, How::Type, source)
        })
    }

    fn containing(&self, container: SymbolRef, member: SymbolRef) -> Link {
        self.declared(container, member, EdgeKind::Contains, How::Scope, member)
    }

    /// A link whose evidence is a declaration.
    fn declared(
        &self,
        source: SymbolRef,
        target: SymbolRef,
        kind: EdgeKind,
        how: How,
        at: SymbolRef,
    ) -> Link {
        let line = self.project.facts(at.file).definitions[at.index as usize].line;
        Link { source, target, kind, how, file: at.file, lines: vec![line], candidates: Vec::new() }
    }

    pub(crate) fn kind_of(&self, symbol: SymbolRef) -> Kind {
        self.project.file(symbol.file).summary.kinds[symbol.index as usize]
    }

    fn visible(&self, mut links: Vec<Link>) -> Vec<Link> {
        links.retain_mut(|link| {
            link.candidates.retain(|candidate| self.shows(candidate.file));
            if !self.shows(link.target.file) {
                link.target = link.candidates.first().copied().unwrap_or(link.target);
            }
            [link.file, link.source.file, link.target.file].into_iter().all(|file| self.shows(file))
        });
        links
    }
}

/// A site's kind is settled only when it is resolved.
fn may_give(site: &Site, kinds: &[EdgeKind]) -> bool {
    kinds.iter().any(|kind| match (site.kind, *kind) {
        (EdgeKind::Calls, EdgeKind::Constructs) | (EdgeKind::Inherits, EdgeKind::Implements) => {
            true
        }
        (written, wanted) => written == wanted,
    })
}
