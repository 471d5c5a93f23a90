//! Lets a compiler's answers overrule the resolver's.
//!
//! A list of references is not enough. It mixes a method with those that it overrides, leaves out
//! uses under an alias, and cannot tell a site that means something else from one that the compiler
//! never saw. So wherever that list and the resolver differ, the compiler is asked what that one
//! site means.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use parking_lot::Mutex;

use super::{Graph, Link};
use crate::evidence::{Evidence, Location, Lookup, Needs, Position, Query};
use crate::facts::{Definition, FileFacts, Site, key};
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::{FileId, Project, SymbolRef};
use crate::resolve::{Resolution, Resolver};

/// Sites beyond this many keep the resolver's answer.
const MAX_QUERIES: usize = 20_000;
const MAX_FILES_SHOWN: usize = 200;

pub(crate) struct Witness<'a> {
    /// `None` if the sources have changed since.
    evidence: Option<&'a Evidence>,
    state: Mutex<State>,
}

struct State {
    needs: Needs,
    /// What would be asked from here on depends on answers that are still to come.
    is_closed: bool,
}

/// The compiler's references to the symbols that a step starts from.
#[derive(Default)]
pub(super) struct Listing<'a> {
    by_file: BTreeMap<FileId, Vec<&'a Location>>,
    /// The methods through which the symbols can be called.
    bases: Vec<SymbolRef>,
    is_awaited: bool,
}

impl<'a> Witness<'a> {
    pub(crate) fn new(evidence: &'a Evidence, project: &Project) -> Witness<'a> {
        let needs = Needs { version: project.version, ..Needs::default() };
        Witness {
            evidence: Some(evidence).filter(|evidence| evidence.version == project.version),
            state: Mutex::new(State { needs, is_closed: false }),
        }
    }

    /// Follows each step of a walk.
    pub(crate) fn end_step(&self) {
        let mut state = self.state.lock();
        state.is_closed = !state.needs.queries.is_empty();
    }

    pub(crate) fn needs(&self) -> Needs {
        std::mem::take(&mut self.state.lock().needs)
    }

    /// `None` until it has been answered.
    fn answer(&self, path: &str, lookup: Lookup, position: Position) -> Option<&'a [Location]> {
        let query = Query { path: path.into(), lookup, position };
        if let Some(answer) = self.evidence.and_then(|it| it.answers.get(&query)) {
            return Some(answer);
        }
        let mut state = self.state.lock();
        let asked = self.evidence.map_or(0, |it| it.answers.len()) + state.needs.queries.len();
        if !state.is_closed && asked < MAX_QUERIES {
            state.needs.queries.insert(query);
        }
        None
    }
}

/// Where a name is written.
#[derive(Clone, Copy)]
struct Name {
    start: Position,
    length: u32,
}

impl Name {
    fn new(line: u32, column: u32, text: &str) -> Name {
        let length = text.encode_utf16().count() as u32;
        Name { start: Position { line: line - 1, character: column }, length }
    }

    fn of_site(site: &Site) -> Name {
        // Two characters: a keyword that stands for the name has that many, and a compiler that
        // counts a byte-order mark is off by one.
        Name::new(site.line, site.column, "..")
    }

    fn of_definition(facts: &FileFacts, definition: &Definition) -> Name {
        Name::new(definition.line, definition.column, facts.text(definition.name))
    }

    fn is_at(self, location: &Location) -> bool {
        let end = Position { character: self.start.character + self.length, ..self.start };
        location.start < end && (self.start < location.end || self.start <= location.start)
    }
}

impl Listing<'_> {
    pub(super) fn files(&self) -> impl Iterator<Item = FileId> {
        self.by_file.keys().copied()
    }

    pub(super) fn holds(&self, file: FileId, site: &Site) -> bool {
        self.by_file.get(&file).is_some_and(|locations| {
            let first = locations.partition_point(|it| it.start.line + 1 < site.line);
            let mut on_line =
                locations[first..].iter().take_while(|it| it.start.line + 1 == site.line);
            on_line.any(|location| Name::of_site(site).is_at(location))
        })
    }

    pub(super) fn leads_through(&self, target: SymbolRef) -> bool {
        self.bases.contains(&target)
    }
}

impl<'a> Graph<'a> {
    /// `mentioning` are the files in which the symbols' names occur.
    pub(super) fn listing(
        &self,
        resolver: &mut Resolver,
        symbols: &[SymbolRef],
        mentioning: &[FileId],
    ) -> Listing<'a> {
        let (mut listing, Some(witness)) = (Listing::default(), &self.witness) else {
            return Listing::default();
        };
        let mut is_any_seen = false;
        let symbols = symbols.iter().filter(|it| !is_whole_module(self.kind_of(**it)));
        for &symbol in symbols.clone() {
            let facts = self.project.facts(symbol.file);
            let name = Name::of_definition(&facts, facts.definition(symbol.index));
            let path = &self.project.file(symbol.file).path;
            let Some(locations) = witness.answer(path, Lookup::References, name.start) else {
                listing.is_awaited = true;
                continue;
            };
            is_any_seen |=
                locations.iter().any(|it| it.path.as_deref() == Some(path) && name.is_at(it));
            listing.bases.extend(resolver.overridden(symbol));
            for location in locations {
                if let Some(file) = self.file_of(location).filter(|file| self.shows(*file)) {
                    listing.by_file.entry(file).or_default().push(location);
                }
            }
        }
        for locations in listing.by_file.values_mut() {
            locations.sort_by_key(|location| location.start);
            locations.dedup_by_key(|location| location.start);
        }
        let mut state = witness.state.lock();
        if !listing.is_awaited {
            state.needs.is_blind |= !is_any_seen && symbols.count() > 0;
        } else if !state.is_closed {
            let paths = mentioning.iter().map(|file| &*self.project.file(*file).path);
            // If there are too many, one from each folder loads the most projects.
            let mut folders = HashSet::new();
            let paths = paths.sorted_by_cached_key(|path| {
                !folders.insert(path.rsplit_once('/').map(|(folder, _)| folder))
            });
            state.needs.files.extend(paths.take(MAX_FILES_SHOWN).map(String::from));
        }
        listing
    }

    /// What a site means. Without a `listing`, the compiler is asked about every site.
    pub(super) fn judge(
        &self,
        resolver: &mut Resolver,
        file: FileId,
        site: &Site,
        listing: Option<(&Listing, bool)>,
        is_target: &impl Fn(SymbolRef) -> bool,
    ) -> Vec<Resolution> {
        let by_syntax = resolver.resolve(file, site);
        let Some(witness) = &self.witness else { return Vec::from_iter(by_syntax) };
        let (facts, guesses) =
            (self.project.facts(file), by_syntax.as_ref().map_or(&[][..], |it| &it.targets));
        let is_of_module = facts.text(site.name).is_empty()
            || guesses.iter().any(|guess| is_whole_module(self.kind_of(*guess)));
        let leads_there = guesses.iter().any(|guess| is_target(*guess));
        match listing {
            _ if is_of_module => return Vec::from_iter(by_syntax),
            Some((listing, is_listed)) if listing.is_awaited || !(is_listed || leads_there) => {
                return Vec::from_iter(by_syntax);
            }
            Some((_, true)) if leads_there && guesses.len() == 1 => {
                return Vec::from_iter(by_syntax.map(|it| Resolution { how: How::Compiler, ..it }));
            }
            _ => {}
        }
        let (path, name) = (&self.project.file(file).path, Name::of_site(site));
        let locations = witness.answer(path, Lookup::Definition, name.start).unwrap_or_default();
        let is_name = |it: &Location| {
            let length = facts.text(site.name).encode_utf16().count() as u32;
            it.end == Position { character: it.start.character.saturating_add(length), ..it.start }
        };
        let meant =
            |it| self.declared_at(it).or_else(|| self.valued_at(it).filter(|_| !is_name(it)));
        let targets: Vec<SymbolRef> = locations.iter().filter_map(meant).collect();
        // An import that does not resolve is its own definition. One that leaves the project, where
        // the resolver followed it, has found a built or installed copy.
        let is_unseen = locations.iter().all(|it| self.is_import_at(it))
            || (by_syntax.as_ref().is_some_and(|it| it.how == How::Import)
                && locations.iter().all(|it| self.file_of(it).is_none()));
        if is_unseen && targets.is_empty() {
            return Vec::from_iter(by_syntax);
        }
        let mut resolutions = Vec::new();
        for target in self.distinct(resolver, targets, guesses) {
            let is_same = |guess: &SymbolRef| {
                *guess == target
                    || (self.kind_of(*guess) == Kind::Constructor
                        && resolver.container(*guess) == Some(target))
            };
            let agreed = guesses.iter().copied().filter(is_same).exactly_one().ok();
            let kind = match &by_syntax {
                Some(resolution) if agreed.is_some() => resolution.kind,
                _ => self.kind_of_use(site.kind, target),
            };
            let targets = vec![agreed.unwrap_or(target)];
            resolutions.push(Resolution { kind, how: How::Compiler, targets });
        }
        resolutions
    }

    /// Uses that the compiler lists where the parser found no site, as in a comment or a macro.
    pub(super) fn add_siteless(
        &self,
        links: &mut Vec<Link>,
        listing: &Listing,
        files: &[FileId],
        targets: &[SymbolRef],
    ) {
        let Some(witness) = &self.witness else { return };
        for (&file, locations) in files.iter().filter_map(|it| listing.by_file.get_key_value(it)) {
            let (facts, path) = (self.project.facts(file), &self.project.file(file).path);
            let is_on_listed_line = |site: &&Site| {
                locations.binary_search_by_key(&(site.line - 1), |it| it.start.line).is_ok()
            };
            let sites =
                facts.sites.iter().filter(is_on_listed_line).into_group_map_by(|it| it.line - 1);
            let has_site = |location: &Location| {
                sites.get(&location.start.line).into_iter().flatten().any(|site| {
                    site.kind == EdgeKind::Imports || Name::of_site(site).is_at(location)
                })
            };
            let mut text = None;
            for location in locations.iter().filter(|it| !has_site(it)) {
                if self.declared_at(location).is_some() {
                    continue;
                }
                let meant = witness.answer(path, Lookup::Definition, location.start);
                let mut meant = meant.into_iter().flatten().filter_map(|it| self.declared_at(it));
                let Some(target) = meant.find(|it| targets.contains(it)) else { continue };
                let text = text.get_or_insert_with(|| {
                    crate::read_source(self.root, path).and_then(Result::ok).unwrap_or_default()
                });
                let is_call = text.lines().nth(location.end.line as usize).is_some_and(|line| {
                    let after = line.encode_utf16().nth(location.end.character as usize);
                    after == Some(b'('.into()) && !crate::language::is_comment(line)
                });
                let line = location.start.line + 1;
                let spans = |it: &Definition| (it.start_line..=it.end_line).contains(&line);
                let index = facts.definitions.iter().rposition(spans).unwrap_or(0) as u32;
                let written = if is_call { EdgeKind::Calls } else { EdgeKind::References };
                let (source, how) = (SymbolRef { file, index }, How::Compiler);
                let kind = self.kind_of_use(written, target);
                let is_twin = |it: &&mut Link| {
                    (it.source, it.target, it.kind, it.how, it.file)
                        == (source, target, kind, how, file)
                };
                match links.iter_mut().find(is_twin) {
                    Some(link) => link.lines.push(line),
                    None => {
                        let (lines, candidates) = (vec![line], Vec::new());
                        links.push(Link { source, target, kind, how, file, lines, candidates });
                    }
                }
            }
        }
    }

    fn kind_of_use(&self, written: EdgeKind, target: SymbolRef) -> EdgeKind {
        match (written, self.kind_of(target)) {
            (EdgeKind::Calls, Kind::Constructor | Kind::Variant) => EdgeKind::Constructs,
            (EdgeKind::Calls, kind) if kind.is_type() => EdgeKind::Constructs,
            (written, _) => written,
        }
    }

    /// A compiler may give several declarations of one thing, and for a construction both the type
    /// and its constructor, which may be inherited.
    fn distinct(
        &self,
        resolver: &mut Resolver,
        mut targets: Vec<SymbolRef>,
        guesses: &[SymbolRef],
    ) -> Vec<SymbolRef> {
        if targets.len() < 2 {
            return targets;
        }
        let is_constructor = |it: &SymbolRef| self.kind_of(*it) == Kind::Constructor;
        let (constructors, mut others): (Vec<_>, Vec<_>) =
            targets.iter().copied().partition(is_constructor);
        if !others.is_empty() {
            for constructor in constructors {
                let made = resolver.container(constructor);
                others.iter_mut().filter(|it| Some(**it) == made).for_each(|it| *it = constructor);
            }
            targets = others;
        }
        targets.sort_by_key(|it| (!guesses.contains(it), self.kind_of(*it) == Kind::Interface));
        let name = |it: &SymbolRef| (it.file, self.project.facts(it.file).qualified_name(it.index));
        targets.into_iter().unique_by(name).collect()
    }

    /// For `f = () => …`, TypeScript gives the lambda and not the name.
    fn valued_at(&self, location: &Location) -> Option<SymbolRef> {
        let (file, start) = (self.file_of(location)?, location.start);
        let holds = |it: &Definition| {
            (it.line - 1, it.column) < (start.line, start.character)
                && start.line <= it.line
                && it.end_line == location.end.line + 1
        };
        let index = self.project.facts(file).definitions.iter().rposition(holds)? as u32;
        Some(SymbolRef { file, index }).filter(|_| index > 0)
    }

    fn file_of(&self, location: &Location) -> Option<FileId> {
        self.project.file_at(location.path.as_deref()?)
    }

    fn is_import_at(&self, location: &Location) -> bool {
        let is_there =
            |site: &Site| site.kind == EdgeKind::Imports && site.line == location.start.line + 1;
        self.file_of(location).is_some_and(|it| self.project.facts(it).sites.iter().any(is_there))
    }

    fn declared_at(&self, location: &Location) -> Option<SymbolRef> {
        let file = self.file_of(location)?;
        let facts = self.project.facts(file);
        let (index, _) = (0..).zip(&facts.definitions).skip(1).find(|(_, it)| {
            (it.start_line..=it.line).contains(&(location.start.line + 1))
                && it.kind != Kind::Impl
                && Name::of_definition(&facts, it).is_at(location)
        })?;
        Some(self.implementation(SymbolRef { file, index }))
    }

    /// The body that an overload's signature or a prototype stands for, or else the symbol itself.
    fn implementation(&self, symbol: SymbolRef) -> SymbolRef {
        let facts = self.project.facts(symbol.file);
        let semantics = self.project.file(symbol.file).language.semantics;
        let (declared, name) = (facts.definition(symbol.index), facts.name(symbol.index));
        if !declared.is_declaration_only || (semantics.has_overloads && !semantics.has_prototypes) {
            return symbol;
        }
        let qualified = facts.qualified_name(symbol.index);
        let bodies_in = |file: FileId| {
            let facts = self.project.facts(file);
            let is_body = |index: &u32| {
                let it = facts.definition(*index);
                !it.is_declaration_only
                    && it.kind.is_callable() == declared.kind.is_callable()
                    && (!semantics.has_overloads
                        || it.parameters.length == declared.parameters.length)
                    && facts.qualified_name(*index) == qualified
            };
            facts.named(name).filter(is_body).map(|index| SymbolRef { file, index }).collect_vec()
        };
        let mut bodies = bodies_in(symbol.file);
        if bodies.is_empty() && semantics.has_prototypes {
            let files = self.project.files_with_key(key(name));
            let files = files.filter(|it| self.project.file(*it).language.semantics.has_prototypes);
            bodies = files.flat_map(bodies_in).collect();
        }
        bodies.into_iter().exactly_one().unwrap_or(symbol)
    }
}

/// It has no one name at which a compiler could be asked.
fn is_whole_module(kind: Kind) -> bool {
    matches!(kind, Kind::File | Kind::Module | Kind::Impl)
}
