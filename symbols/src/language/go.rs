//! Go.

use super::paths::package;
use super::{Gives, Language, Place, Reader, Semantics, Sharing, Words};
use crate::project::{FileId, Project};

pub(super) static GO: Language = Language::new(
    "go",
    Words(".go"),
    Reader::Grammar(|| tree_sitter_go::LANGUAGE.into(), &[include_str!("../../queries/go.scm")]),
    &SEMANTICS,
);

pub(super) static MANIFEST: Language =
    Language::new("go.mod", Words("go.mod"), Reader::Manifest(module_name), &SEMANTICS);

static SEMANTICS: Semantics = Semantics {
    sharing: Sharing::Folder,
    has_implicit_interfaces: true,
    type_fields: Words("type result type_arguments"),
    top_types: Words("any"),
    library: &[(Gives::Instance, Words("make new")), (Gives::Same, Words("append Clone"))],
    common_methods: Words(
        "Error String Close Read Write Len Get Set Add Lock Unlock Done Wait Reset Bytes Name",
    ),
    locate,
    module_alias,
    ..Semantics::PLAIN
};

fn module_name(text: &str) -> Option<String> {
    let rest = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
    Some(rest.split_whitespace().next()?.trim_matches('"').into())
}

/// By the longest module path that it begins with.
fn locate(project: &Project, from: FileId, path: &str) -> Option<Place> {
    let mut ends = [path.len()].into_iter().chain(path.rmatch_indices('/').map(|(at, _)| at));
    let folder = ends.find_map(|end| {
        let rest = format!("{}/", &path[end..]);
        Some(format!("{}{}", package(project, from, &path[..end])?, &rest[1..]))
    });
    // The standard library's own imports leave out the name of its module.
    let folder = folder.or_else(|| Some(format!("{}{path}/", package(project, from, "std")?)))?;
    let exists = project.files_starting(&folder).next().is_some();
    exists.then_some(Place::Folder(folder))
}

/// By convention, since the package's own clause is in another file.
fn module_alias(path: &str) -> &str {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|n| n.parse::<u32>().is_ok());
    let last = path.rsplit(['/', '.']).find(|part| !is_version(part)).unwrap_or(path);
    last.trim_start_matches("go-").trim_end_matches("-go")
}
