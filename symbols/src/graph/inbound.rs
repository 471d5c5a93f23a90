//! Finds the edges into symbols, in the files that mention their names.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;

use super::witness::Listing;
use super::{FILES_PER_JOB, Graph, Link, Sought};
use crate::facts::{Flag, Site};
use crate::kinds::{EdgeKind, Kind};
use crate::project::{File, FileId, SymbolRef};
use crate::resolve::{Aliases, Resolver};
use crate::summary::{Mention, Summary};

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
        // An import never leads to a type by way of another.
        let aliases = if kinds == [EdgeKind::Imports] { Aliases::Imported } else { Aliases::All };
        self.inbound_by(symbols, kinds, aliases)
    }

    /// Those under its own name, from at most so many files: the ones whose paths are most like its own.
    pub(crate) fn inbound_nearby(&self, symbol: SymbolRef, most_files: usize) -> Vec<Link> {
        let mut inbound = self.inbound_by(&[symbol], &EdgeKind::ALL, Aliases::None);
        let home = &self.project.file(symbol.file).path;
        inbound.files.sort_by_cached_key(|file| {
            let path = &self.project.file(*file).path;
            (Reverse(home.bytes().zip(path.bytes()).take_while(|(a, b)| a == b).count()), path)
        });
        inbound.next_files(most_files)
    }

    fn inbound_by<'g>(
        &'g self,
        symbols: &[SymbolRef],
        kinds: &'g [EdgeKind],
        aliases: Aliases,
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
        let mut names_of = |targets: &[SymbolRef]| {
            let names = targets.iter().flat_map(|it| resolver.spellings(*it, aliases));
            names.sorted_unstable().dedup().collect_vec()
        };
        let names = names_of(&targets);
        let mut files = match only_imports {
            true => self.files_where(self.may_import(&targets, &names)),
            false => self.files_where(may_mention(&names)),
        };
        // A static function's name may be that of a field in thousands of files.
        if files.len() > FILES_PER_JOB && !only_imports {
            let confined = self.confined(&targets);
            if !confined.is_empty() {
                let open =
                    targets.iter().copied().filter(|it| !confined.contains(it)).collect_vec();
                let may_use = may_mention(&names_of(&open));
                files.retain(|file| {
                    may_use(&self.project.file(*file).summary)
                        || confined.iter().any(|it| it.file == *file)
                });
            }
        }
        let listing = self.listing(&mut resolver, &targets, &files);
        files.extend(listing.files());
        files.sort_unstable();
        files.dedup();
        Inbound { graph: self, kinds, targets, names, listing, declared, files }
    }

    fn files_where(&self, holds: impl Fn(&Summary) -> bool + Sync) -> Vec<FileId> {
        let files = self.project.par_files().filter(|(_, file)| holds(&file.summary));
        files.map(|(id, _)| id).filter(|id| self.shows(*id)).collect()
    }

    fn may_import(
        &self,
        targets: &[SymbolRef],
        names: &[String],
    ) -> impl Fn(&Summary) -> bool + use<> {
        // With the hundreds of names that a file may declare, one test of each would pass most files.
        let named = names.iter().filter(|name| !name.is_empty());
        let named = named.map(|name| [Mention::of_import(name), Mention::of(name)]).collect_vec();
        let modules = targets.iter().filter(|it| it.index == 0).map(|it| {
            let File { language, path, .. } = self.project.file(it.file);
            Mention::of_import((language.semantics.imported_as)(self.project, path))
        });
        let (modules, any) = (modules.collect_vec(), Mention::of_any_import());
        move |summary| {
            let has = |mention: &Mention| summary.may_mention(*mention);
            modules.iter().any(has) || (has(&any) && named.iter().any(|both| both.iter().all(has)))
        }
    }

    /// Those that are private to a file which no other includes.
    fn confined(&self, symbols: &[SymbolRef]) -> Vec<SymbolRef> {
        let is_private = |it: &SymbolRef| {
            let facts = self.project.facts(it.file);
            let definition = facts.definition(it.index);
            definition.parent == 0 && definition.flags.has(Flag::Private)
        };
        let mut private = symbols.iter().copied().filter(is_private).collect_vec();
        if !private.is_empty() {
            let files =
                private.iter().map(|it| SymbolRef { index: 0, ..*it }).dedup().collect_vec();
            let includes = self.inbound(&files, &[EdgeKind::Imports]).all();
            private.retain(|it| includes.iter().all(|link| link.target.file != it.file));
        }
        private
    }
}

fn may_mention(names: &[String]) -> impl Fn(&Summary) -> bool + use<> {
    let mentions = names.iter().map(|name| Mention::of(name)).collect_vec();
    move |summary| mentions.iter().any(|it| summary.may_mention(*it))
}

impl Inbound<'_> {
    pub(crate) fn all(mut self) -> Vec<Link> {
        self.next_files(usize::MAX)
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
