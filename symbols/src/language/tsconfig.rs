//! The `paths` and `baseUrl` of TypeScript's configuration.

use std::cmp::Reverse;

use itertools::Itertools;
use jsonc_parser::cst::CstRootNode;

use super::paths::{folders, join};
use super::{Place, Words};
use crate::facts::{Expr, key};
use crate::project::Project;
use crate::summary::Mention;

pub(super) const FILES: Words =
    Words("tsconfig.json tsconfig.app.json tsconfig.base.json jsconfig.json");

/// Pairs of a pattern and where it leads from the file's folder, in the order to try them.
pub(super) fn aliases(text: &str) -> Vec<(String, String)> {
    let root = CstRootNode::parse(text, &Default::default()).ok();
    let configuration = root.and_then(|it| it.to_serde_value()).unwrap_or_default();
    let options = &configuration["compilerOptions"];
    let base = options["baseUrl"].as_str();
    let patterns = options["paths"].as_object().into_iter().flatten();
    // An exact name wins, and then the longest prefix.
    let patterns = patterns.sorted_by_key(|(pattern, _)| pattern.find('*').map(Reverse));
    let listed = patterns.flat_map(|(pattern, targets)| {
        let targets = targets.as_array().into_iter().flatten();
        targets.filter_map(|target| Some((pattern.as_str(), target.as_str()?)))
    });
    let all = listed.chain(base.map(|_| ("*", "*")));
    all.map(|(pattern, target)| (pattern.into(), format!("{}/{target}", base.unwrap_or("."))))
        .collect()
}

/// By the nearest configuration that leads to a file. One nearly always extends those above it.
pub(super) fn locate(
    project: &Project,
    from: &str,
    module: &str,
    file_in: impl Fn(&str, &str) -> Option<Place>,
) -> Option<Place> {
    project.files_with_key(key(super::ALIASES)).next()?;
    folders(from).cartesian_product(FILES.iter().collect_vec()).find_map(|(folder, name)| {
        let facts = project.facts(project.file_at(&join(folder, name)?)?);
        facts.imports.iter().find_map(|alias| {
            let Expr::Module(target) = facts.expression(alias.target) else { return None };
            let starred = match facts.text(alias.alias).split_once('*') {
                Some((before, after)) => module.strip_prefix(before)?.strip_suffix(after)?,
                None => (facts.text(alias.alias) == module).then_some("")?,
            };
            file_in(folder, &facts.text(target).replacen('*', starred, 1))
        })
    })
}

/// Whether an alias may lead to a file whose name begins with this word.
pub(super) fn may_rename(project: &Project, word: &str) -> bool {
    let mut files = project.files_with_key(key(super::ALIASES));
    files.any(|file| project.file(file).summary.may_mention(Mention::of_import(word)))
}
