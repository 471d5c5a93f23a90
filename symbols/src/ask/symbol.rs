//! A definition as clients see it, with an id that no edit elsewhere changes.

use xxhash_rust::xxh3::xxh3_64;

use crate::facts::FileFacts;
use crate::kinds::Kind;
use crate::language::Language;
use crate::project::{Project, SymbolRef};
use crate::report::{Scope, Symbol};

pub(super) struct Namer<'a> {
    pub(super) path: String,
    pub(super) language: &'static Language,
    pub(super) facts: &'a FileFacts,
}

pub(super) fn shown(project: &Project, scope: &Scope, symbol: SymbolRef) -> Symbol {
    let (facts, file) = (project.facts(symbol.file), project.file(symbol.file));
    Namer { path: scope.show(&file.path), language: file.language, facts: &facts }
        .symbol(symbol.index)
}

/// Tells namesakes in one file apart: by what encloses them and their signatures, and last by order.
pub(super) fn mark(facts: &FileFacts, index: u32) -> String {
    let looks = |index: u32| {
        let definition = &facts.definitions[index as usize];
        (
            definition.signature,
            facts.definitions[definition.parent as usize].signature,
            definition.name,
        )
    };
    let twins_before = (1..index).filter(|other| looks(*other) == looks(index)).count();
    let (own, parent, _) = looks(index);
    let hash =
        xxh3_64(format!("{}\n{}\n{twins_before}", facts.text(own), facts.text(parent)).as_bytes());
    format!("{:05x}", hash & 0xF_FFFF)
}

impl Namer<'_> {
    /// Its id is `path#qualified.name`, and then `~mark` if the file has a namesake.
    pub(super) fn symbol(&self, index: u32) -> Symbol {
        let (facts, path) = (self.facts, &self.path);
        let definition = &facts.definitions[index as usize];
        let (name, qualified_name, id) = if definition.kind == Kind::File {
            (path.rsplit('/').next().unwrap_or(path), path.clone(), format!("{path}#"))
        } else {
            let qualified = facts.qualified_name(index);
            let is_namesake = |(other, it): (u32, &crate::facts::Definition)| {
                let competes = it.kind != Kind::Impl || definition.kind == Kind::Impl;
                other != index
                    && it.name == definition.name
                    && competes
                    && facts.qualified_name(other) == qualified
            };
            let is_marked =
                definition.kind == Kind::Impl || (0..).zip(&facts.definitions).any(is_namesake);
            let mark = if is_marked { format!("~{}", mark(facts, index)) } else { String::new() };
            let id = format!("{path}#{qualified}{mark}");
            (facts.text(definition.name), qualified, id)
        };
        let parents = std::iter::successors(Some(definition.parent), |index| {
            Some(facts.definitions[*index as usize].parent)
        });
        Symbol {
            id,
            name: name.into(),
            qualified_name,
            kind: definition.kind,
            language: self.language.name.into(),
            path: path.clone(),
            line: definition.line,
            start_line: definition.start_line,
            end_line: definition.end_line,
            signature: facts.text(definition.signature).into(),
            depth: parents.take_while(|parent| *parent != 0).count() as u32,
        }
    }
}
