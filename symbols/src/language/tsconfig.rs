//! The `paths`, `baseUrl` and `extends` of TypeScript's configuration.

use std::cmp::Reverse;
use std::slice;
use std::sync::Arc;

use itertools::Itertools;
use jsonc_parser::cst::CstRootNode;

use super::paths::{first_file, folder, folders, join};
use super::{Aliases, Place, Words};
use crate::facts::{FileFacts, key};
use crate::project::{FileId, Project};
use crate::summary::Mention;

pub(super) const FILES: Words =
    Words("tsconfig.json jsconfig.json tsconfig.*.json jsconfig.*.json");
/// Those that hold for the files below them. The others count where one of these extends them.
const GOVERNING: Words = Words("tsconfig.json tsconfig.app.json tsconfig.base.json jsconfig.json");
const MAX_EXTENDED: usize = 16;

/// In place of a pattern.
const BASE: &str = "<base>";
const EXTENDS: &str = "<extends>";

/// Pairs of a pattern and where it leads, in the order to try them.
pub(super) fn aliases(text: &str) -> Result<Aliases, String> {
    let root = CstRootNode::parse(text, &Default::default())
        .map_err(|error| format!("it has a syntax error at line {}", error.line_display()))?;
    let configuration = root.to_serde_value().unwrap_or_default();
    let options = &configuration["compilerOptions"];
    let patterns = options["paths"].as_object().into_iter().flatten();
    // An exact name wins, and then the longest prefix.
    let patterns = patterns.sorted_by_key(|(pattern, _)| pattern.find('*').map(Reverse));
    let settings = [(BASE, &options["baseUrl"]), (EXTENDS, &configuration["extends"])];
    let all = patterns.map(|(pattern, targets)| (pattern.as_str(), targets)).chain(settings);
    let pairs = all.flat_map(|(pattern, targets)| {
        let targets = targets.as_array().map_or(slice::from_ref(targets), Vec::as_slice);
        targets
            .iter()
            .filter_map(move |target| Some((pattern.into(), target.as_str()?.replace('\\', "/"))))
    });
    Ok(pairs.collect())
}

/// By the nearest configuration that leads to a file, since which files each covers is not read.
pub(super) fn locate(
    project: &Project,
    from: &str,
    module: &str,
    file_in: impl Fn(&str, &str) -> Option<Place>,
) -> Option<Place> {
    project.files_with_key(key(super::ALIASES)).next()?;
    folders(from).cartesian_product(GOVERNING.iter().collect_vec()).find_map(|(above, name)| {
        let lineage = lineage(project, project.file_at(&join(above, name)?)?);
        let base = lineage.iter().find_map(|(at, facts)| join(at, setting(facts, BASE).next()?));
        // One's `paths` replace those that it inherits.
        let with_paths = lineage.iter().find(|(_, facts)| patterns(facts).next().is_some());
        let aliased = with_paths.and_then(|(at, facts)| {
            patterns(facts).find_map(|(pattern, target)| {
                let starred = match pattern.split_once('*') {
                    Some((before, after)) => module.strip_prefix(before)?.strip_suffix(after)?,
                    None => (pattern == module).then_some("")?,
                };
                file_in(base.as_deref().unwrap_or(at), &target.replacen('*', starred, 1))
            })
        });
        aliased.or_else(|| file_in(base.as_deref()?, module))
    })
}

/// A configuration and all that it extends, each with its folder. An earlier one overrides a later.
fn lineage(project: &Project, first: FileId) -> Vec<(&str, Arc<FileFacts>)> {
    let (mut lineage, mut waiting) = (Vec::new(), vec![first]);
    while let Some(id) = waiting.pop().filter(|_| lineage.len() < MAX_EXTENDED) {
        let (at, facts) = (folder(&project.file(id).path), project.facts(id));
        let relative = setting(&facts, EXTENDS).filter(|path| path.starts_with('.'));
        waiting
            .extend(relative.filter_map(|it| first_file(project, &join(at, it)?, &["", ".json"])));
        lineage.push((at, facts));
    }
    lineage
}

fn pairs(facts: &FileFacts) -> impl Iterator<Item = (&str, &str)> {
    facts.imports.iter().filter_map(|it| Some((facts.text(it.alias), facts.module(it.target)?)))
}

fn patterns(facts: &FileFacts) -> impl Iterator<Item = (&str, &str)> {
    pairs(facts).filter(|(pattern, _)| ![BASE, EXTENDS].contains(pattern))
}

fn setting<'f>(facts: &'f FileFacts, name: &str) -> impl Iterator<Item = &'f str> {
    pairs(facts).filter_map(move |(pattern, value)| (pattern == name).then_some(value))
}

/// Whether an alias may lead to a file whose name begins with this word.
pub(super) fn may_rename(project: &Project, word: &str) -> bool {
    let mut files = project.files_with_key(key(super::ALIASES));
    files.any(|file| project.file(file).summary.may_mention(Mention::of_import(word)))
}
