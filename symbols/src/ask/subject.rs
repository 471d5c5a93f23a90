//! Which symbols a client means by a name, a qualified name, `path:line`, a path or an id.

use itertools::Itertools;

use super::symbol::mark;
use super::{Asker, nor};
use crate::facts::{Definition, FileFacts, key};
use crate::kinds::Kind;
use crate::project::{FileId, SymbolRef};
use crate::report::Refusal;
use crate::resolve::Resolver;

const SUGGESTIONS: usize = 5;

/// The parts of a qualified name, however its language joins them.
pub(super) fn segments(name: &str) -> Vec<&str> {
    let name = name.strip_suffix("()").unwrap_or(name);
    let parts = name.split(['.', ':', '\\', '#', '/']).flat_map(|part| part.split("->"));
    parts
        .map(|part| part.trim_matches(['(', ')', '*', ' ']))
        .filter(|part| !part.is_empty())
        .collect()
}

/// The definition that is declared on that line, or else the innermost that spans it.
pub(super) fn at_line(facts: &FileFacts, line: u32) -> Option<u32> {
    let spanning = (0..)
        .zip(&facts.definitions)
        .filter(|(_, it)| (it.start_line..=it.end_line).contains(&line));
    let rank = |(index, it): &(u32, &Definition)| {
        (
            it.kind == Kind::File,
            it.line != line,
            it.line == line && it.kind >= Kind::Module,
            if it.line == line { *index } else { !*index },
        )
    };
    spanning.min_by_key(rank).map(|(index, _)| index)
}

impl Asker<'_> {
    /// In the order of their places, and never none.
    pub(super) fn subjects(&self, text: &str) -> Result<Vec<SymbolRef>, Refusal> {
        let text = text.trim();
        let mut found = self.declared(text);
        if found.is_empty() {
            found = self.inherited(text).unwrap_or_default();
        }
        // A prototype, a type's constructor or an `impl` block is meant only if nothing else is.
        let is_stand_in = |symbol: &SymbolRef| {
            let definition = &self.project.facts(symbol.file).definitions[symbol.index as usize];
            (
                definition.kind == Kind::Impl,
                definition.is_declaration_only,
                definition.kind == Kind::Constructor,
            )
        };
        let best = found.iter().map(is_stand_in).min();
        found.retain(|symbol| Some(is_stand_in(symbol)) == best);
        found.sort_by_key(|symbol| {
            (self.project.file(symbol.file).is_generated, self.position(*symbol))
        });
        if !found.is_empty() {
            return Ok(found);
        }
        let last = segments(text.split('~').next().unwrap_or(text)).last().copied().unwrap_or(text);
        let close = self.search(last, None, None, SUGGESTIONS).best;
        let close = close.into_iter().map(|symbol| self.symbol(symbol)).collect();
        Err(Refusal::NoSuchSymbol { name: text.into(), close, doubt: self.doubt(text) })
    }

    fn doubt(&self, text: &str) -> Option<String> {
        let suspects = match self.split_files(text) {
            Some((files, _)) => files,
            None => self.project.files().map(|(id, _)| id).collect(),
        };
        let flawed = suspects.into_iter().filter_map(|id| {
            let file = self.project.file(id);
            Some((&file.path, file.summary.problem.as_ref().filter(|_| self.graph.shows(id))?))
        });
        let flawed = flawed.collect_vec();
        let (path, why) = flawed.iter().min()?;
        let path = self.inquiry.scope.show(path);
        Some(format!("{path} was not parsed in full ({why}){}", nor(flawed.len() - 1)))
    }

    fn declared(&self, text: &str) -> Vec<SymbolRef> {
        self.in_files(text).unwrap_or_else(|| self.named(text))
    }

    /// For `Type.member`, where a base of the type declares it.
    fn inherited(&self, text: &str) -> Option<Vec<SymbolRef>> {
        let member = *segments(text).last()?;
        let holder = text[..text.rfind(member)?].trim_end_matches(['.', ':', '#', '-', '>']);
        let types =
            self.declared(holder).into_iter().filter(|it| self.graph.kind_of(*it).is_type());
        let mut resolver = Resolver::new(self.project);
        let members = types.flat_map(|it| resolver.members_named(it, member));
        Some(members.filter(|it| self.graph.shows(it.file)).unique().collect())
    }

    /// The files whose path the text begins with, and the rest of it.
    fn split_files<'t>(&self, text: &'t str) -> Option<(Vec<FileId>, &'t str)> {
        let ends = text.match_indices(['#', ':']).map(|(at, _)| at).chain([text.len()]);
        ends.map(|end| (self.files_called(&text[..end]), &text[end..]))
            .find(|(files, _)| !files.is_empty())
    }

    /// `None` if the text does not begin with a file's path.
    fn in_files(&self, text: &str) -> Option<Vec<SymbolRef>> {
        let (files, rest) = self.split_files(text)?;
        let line = rest
            .strip_prefix(':')
            .and_then(|rest| rest.split([':', '-']).next()?.parse::<u32>().ok());
        let name = rest.get(1..).unwrap_or_default();
        let (name, wanted_mark) = match name.rsplit_once('~') {
            Some((name, mark)) if mark.len() == 5 && u32::from_str_radix(mark, 16).is_ok() => {
                (name, Some(mark))
            }
            _ => (name, None),
        };
        let in_file = |file: FileId| {
            let facts = self.project.facts(file);
            let indexes: Vec<u32> = match line {
                Some(line) => at_line(&facts, line).into_iter().collect(),
                None if name.is_empty() => vec![0],
                None => {
                    let all = 1..facts.definitions.len() as u32;
                    let ends_so = |index: &u32| {
                        name.ends_with(facts.text(facts.definitions[*index as usize].name))
                    };
                    let exact: Vec<u32> = all
                        .clone()
                        .filter(ends_so)
                        .filter(|index| facts.qualified_name(*index) == name)
                        .collect();
                    let marked: Vec<u32> = exact
                        .iter()
                        .copied()
                        .filter(|index| wanted_mark == Some(&mark(&facts, *index)))
                        .collect();
                    let partly = || {
                        all.filter(ends_so)
                            .filter(|index| {
                                segments(&facts.qualified_name(*index)).ends_with(&segments(name))
                            })
                            .collect()
                    };
                    [marked, exact]
                        .into_iter()
                        .find(|found| !found.is_empty())
                        .unwrap_or_else(partly)
                }
            };
            indexes.into_iter().map(move |index| SymbolRef { file, index })
        };
        Some(files.into_iter().flat_map(in_file).collect())
    }

    /// By its path as replies show it, or else by the end of its path.
    fn files_called(&self, path: &str) -> Vec<FileId> {
        let (scope, path) = (&self.inquiry.scope, path.trim_start_matches("./").replace('\\', "/"));
        if crate::language::Language::of_path(&path).is_none() {
            return Vec::new();
        }
        let exact = path
            .strip_prefix(&scope.shown)
            .and_then(|rest| self.project.file_at(&format!("{}{rest}", scope.folder)));
        let ending = format!("/{path}");
        let mut files = match exact {
            Some(file) => vec![file],
            None => self
                .project
                .files()
                .filter(|(_, file)| file.path.ends_with(&ending))
                .map(|(id, _)| id)
                .collect(),
        };
        files.retain(|file| self.graph.shows(*file));
        files
    }

    /// A qualifier may be a namespace or a type, or failing that a part of the path.
    fn named(&self, text: &str) -> Vec<SymbolRef> {
        let wanted = segments(text);
        let Some(last) = wanted.last() else { return Vec::new() };
        let (mut declared, mut by_path) = (Vec::new(), Vec::new());
        let files = self.project.files_with_key(key(last));
        for file in files.filter(|file| {
            self.graph.shows(*file) && !self.project.file(*file).language.is_manifest
        }) {
            let facts = self.project.facts(file);
            for (index, _) in
                (0..).zip(&facts.definitions).filter(|(_, it)| facts.text(it.name) == *last)
            {
                let qualified = facts.qualified_name(index);
                let own = segments(&qualified);
                let is_in_path = |part: &&str| {
                    *part == "crate"
                        || self
                            .project
                            .file(file)
                            .path
                            .split(['/', '.'])
                            .any(|it| it.replace('-', "_") == *part)
                };
                if own.ends_with(&wanted) {
                    declared.push(SymbolRef { file, index });
                } else if wanted
                    .strip_suffix(&own[..])
                    .is_some_and(|before| before.last().is_some_and(is_in_path))
                {
                    by_path.push(SymbolRef { file, index });
                }
            }
        }
        if declared.is_empty() { by_path } else { declared }
    }
}
