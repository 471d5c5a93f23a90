//! What ranked search takes from the symbols.

use std::sync::Arc;

use itertools::Itertools;
use tgrepd_engine::Cancel;

use crate::analyzer::Analyzer;
use crate::graph::Graph;
use crate::kinds::Kind;
use crate::language::Language;
use crate::report::Scope;

pub struct Declaration {
    pub name: String,
    pub qualified_name: String,
    pub kind: Kind,
    /// Of its name.
    pub line: u32,
    pub start_line: u32,
    pub end_line: u32,
}

impl Analyzer {
    /// In the order of the source, without those inside functions. `None` unless this very text has
    /// been parsed.
    pub fn declarations(&self, path: &str, text: &str) -> Option<Vec<Declaration>> {
        let facts = self.saved_facts(Language::of_path(path)?, text)?;
        let is_local = |index: u32| {
            facts.enclosing(index).skip(1).any(|it| facts.definition(it).kind.is_callable())
        };
        let outer = (0..)
            .zip(&facts.definitions)
            .filter(|(index, it)| it.kind < Kind::Impl && !is_local(*index));
        let declarations = outer.map(|(index, it)| Declaration {
            name: facts.name(index).into(),
            qualified_name: facts.qualified_name(index),
            kind: it.kind,
            line: it.line,
            start_line: it.start_line,
            end_line: it.end_line,
        });
        Some(declarations.collect())
    }

    /// Pairs of a file and another that it uses. In a large root, they come from a sample of files.
    pub fn file_edges(&self) -> Vec<(Arc<str>, Arc<str>)> {
        let (project, scope, cancel) = (self.project(), Scope::default(), Cancel::default());
        let graph = Graph {
            project: &project,
            root: self.root(),
            scope: &scope,
            cancel: &cancel,
            witness: None,
        };
        let files = project.files_starting("").collect_vec();
        let (pairs, _) = graph.sample_edges(&files, |links| {
            let pairs = links.iter().map(|link| (link.file, link.target.file));
            pairs.filter(|(user, used)| user != used).unique().collect_vec()
        });
        let path = |file| Arc::clone(&project.file(file).path);
        pairs.into_iter().flatten().map(|(user, used)| (path(user), path(used))).collect()
    }
}
