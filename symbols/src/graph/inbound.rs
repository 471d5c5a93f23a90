//! Finds the edges into symbols, in the files that mention their names.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

use super::witness::Listing;
use super::{Graph, Link, Sought};
use crate::facts::Site;
use crate::kinds::{EdgeKind, Kind};
use crate::project::{File, FileId, SymbolRef};
use crate::resolve::Resolver;
use crate::summary::Mention;

/// A search that can be made a few files at a time.
pub(crate) struct Inbound<'g> {
    graph: &'g Graph<'g>,
    kinds: &'g [EdgeKind],
    /// These two are sorted.
    targets: Vec<SymbolRef>,
    names: Vec<String>,
    listing: Listing<'g>,
    /// What is left: the edges that need no site, and the files to read.
    declared: Vec<Link>,
    files: Vec<FileId>,
}

impl Graph<'_> {
    /// Edges into any of `symbols`. Those into a type include the calls of its constructors.
    pub(crate) fn inbound<'g>(
        &'g self,
        symbols: &[SymbolRef],
        kinds: &'g [EdgeKind],
    ) -> Inbound<'g> {
        let (mut resolver, mut targets, mut declared) =
            (Resolver::new(self.project), symbols.to_vec(), Vec::new());
        let only_imports = kinds == [EdgeKind::Imports];
        for &symbol in symbols {
            if self.kind_of(symbol).is_type() && !only_imports {
                targets.extend(resolver.members(symbol, |kind| kind == Kind::Constructor));
            }
            if kinds.contains(&EdgeKind::Contains) {
                declared.extend(resolver.container(symbol).map(|it| self.containing(it, symbol)));
            }
            let implied = self.implicit(&mut resolver, symbol, kinds);
            declared.extend(implied.filter(|link| link.target == symbol));
        }
        targets.sort_unstable();
        let names = targets.iter().flat_map(|target| resolver.spellings(*target, only_imports));
        let names = names.sorted_unstable().dedup().collect_vec();
        let mentions = names.iter().map(|name| Mention::of(name)).collect_vec();
        let imports = only_imports.then(|| self.import_mentions(&targets, &names));
        let may_mention = |(_, File { summary, .. }): &(FileId, &File)| match &imports {
            Some(pairs) => pairs.iter().any(|pair| pair.iter().all(|it| summary.may_mention(*it))),
            None => mentions.iter().any(|it| summary.may_mention(*it)),
        };
        let files = self.project.par_files().filter(may_mention);
        let mut files: Vec<FileId> = files.map(|(id, _)| id).filter(|id| self.shows(*id)).collect();
        let listing = self.listing(&mut resolver, &targets, &files);
        files.extend(listing.files());
        files.sort_unstable();
        files.dedup();
        Inbound { graph: self, kinds, targets, names, listing, declared, files }
    }

    /// A file that imports a target has both of some pair. With the hundreds of names that a file
    /// may declare, one filter alone would let most files through.
    fn import_mentions(&self, targets: &[SymbolRef], names: &[String]) -> Vec<[Mention; 2]> {
        let named = names.iter().filter(|name| !name.is_empty()).map(|name| (&**name, &**name));
        let modules = targets.iter().filter(|it| it.index == 0).map(|it| {
            let File { language, path, .. } = self.project.file(it.file);
            ((language.semantics.imported_as)(self.project, path), "")
        });
        let pair = |(imported, site)| [Mention::of_import(imported), Mention::of(site)];
        named.chain(modules).map(pair).collect()
    }
}

impl Inbound<'_> {
    pub(crate) fn all(mut self) -> Vec<Link> {
        self.next_files(usize::MAX)
    }

    /// From at most so many files: those whose paths are most like that of `home`.
    pub(crate) fn nearest(mut self, home: FileId, most: usize) -> Vec<Link> {
        let project = self.graph.project;
        let home = project.file(home).path.bytes();
        self.files.sort_by_cached_key(|file| {
            let path = &*project.file(*file).path;
            (Reverse(home.clone().zip(path.bytes()).take_while(|(a, b)| a == b).count()), path)
        });
        self.next_files(most)
    }

    /// A name that few files mention is cheap to follow, and its edges tell the most.
    pub(crate) fn put_rare_names_first(&mut self) {
        let project = self.graph.project;
        let mentions = self.names.iter().map(|name| Mention::of(name)).collect_vec();
        let names_in = |file: FileId| {
            let summary = &project.file(file).summary;
            mentions.iter().positions(|it| summary.may_mention(*it))
        };
        let mut spread = vec![0u32; mentions.len()];
        self.files.iter().flat_map(|file| names_in(*file)).for_each(|name| spread[name] += 1);
        self.files.sort_by_cached_key(|file| {
            (names_in(*file).map(|name| spread[name]).min(), &project.file(*file).path)
        });
    }

    pub(crate) fn is_done(&self) -> bool {
        self.files.is_empty() && self.declared.is_empty()
    }

    pub(crate) fn next_files(&mut self, most: usize) -> Vec<Link> {
        let files = self.files.drain(..most.min(self.files.len())).collect_vec();
        let mut links = std::mem::take(&mut self.declared);
        let Inbound { graph, kinds, targets, names, listing, .. } = &*self;
        let is_wanted =
            &|_: &Site, name: &str| names.binary_search_by(|it| it.as_str().cmp(name)).is_ok();
        let sought = Sought { kinds, is_wanted, into: Some((targets, listing)) };
        links.extend(graph.resolve_in(&files, &sought));
        graph.add_siteless(&mut links, listing, &files, targets);
        links.retain(|link| kinds.contains(&link.kind));
        graph.visible(links)
    }
}
