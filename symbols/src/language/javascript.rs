//! JavaScript and TypeScript. The TSX grammar reads JavaScript too, so all share their queries.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::paths::{first_file, first_word, folder, folders, join, package};
use super::{Gives, Language, Place, Reader, Semantics, Words, tsconfig};
use crate::project::{FileId, Project};

const QUERY: &str = include_str!("../../queries/typescript.scm");
const WITH_JSX: Reader = Reader::Grammar(
    || tree_sitter_typescript::LANGUAGE_TSX.into(),
    &[QUERY, include_str!("../../queries/jsx.scm")],
);
const ENDINGS: [&str; 15] = [
    ".ts",
    ".tsx",
    ".mts",
    ".cts",
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".d.ts",
    "",
    "/index.ts",
    "/index.tsx",
    "/index.js",
    "/index.jsx",
    "/index.d.ts",
];

pub(super) static JAVASCRIPT: Language =
    Language::new("javascript", Words(".js .jsx .mjs .cjs"), WITH_JSX, &SEMANTICS);

pub(super) static TSX: Language = Language::new("tsx", Words(".tsx"), WITH_JSX, &SEMANTICS);

pub(super) static TYPESCRIPT: Language = Language::new(
    "typescript",
    Words(".ts .mts .cts"),
    Reader::Grammar(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), &[QUERY]),
    &SEMANTICS,
);

pub(super) static MANIFEST: Language = Language::new(
    "package.json",
    Words("package.json"),
    Reader::Manifest(package_name),
    &SEMANTICS,
);

pub(super) static CONFIGURATION: Language =
    Language::new("tsconfig.json", tsconfig::FILES, Reader::Aliases(tsconfig::aliases), &SEMANTICS);

static SEMANTICS: Semantics = Semantics {
    is_dynamic: true,
    has_explicit_exports: true,
    constructor_names: Words("constructor"),
    type_fields: Words("type return_type type_arguments constraint"),
    wrappers: Words("Promise PromiseLike Awaited Readonly Partial Required NonNullable Omit Pick"),
    top_types: Words("any unknown object"),
    library: &[
        (Gives::Same, Words("filter slice concat sort reverse entries freeze from resolve bind")),
        (Gives::Element, Words("get find pop shift at")),
        (Gives::Elements, Words("values")),
        (Gives::Mapped, Words("map")),
        (Gives::Computed, Words("flatMap then")),
        (Gives::Unknown, Words("reduce assign create")),
    ],
    common_methods: Words(
        "push has set add delete clear keys forEach some every includes indexOf join split trim
         replace match test exec toString toJSON catch finally call apply on emit log error warn
         startsWith endsWith toLowerCase toUpperCase next write end length pause resume exit close once
         off pipe destroy send",
    ),
    locate,
    imported_as,
    newer_words: Some(&VARIANCE),
    ..Semantics::PLAIN
};

static VARIANCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|[<,])[\t ]*(in out|in|out) [A-Z_$]").expect("it is valid")
});

fn package_name(text: &str) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(text).ok()?;
    Some(manifest.get("name")?.as_str()?.into())
}

/// A folder's front file goes by many names, and so may one that an alias leads to.
fn imported_as<'p>(project: &Project, path: &'p str) -> &'p str {
    let word = first_word(path);
    if word == "index" || tsconfig::may_rename(project, word) { "" } else { word }
}

fn locate(project: &Project, from: FileId, module: &str) -> Option<Place> {
    let path = &project.file(from).path;
    // TypeScript imports a source by the name of what it compiles to.
    let file_in = |folder: &str, module: &str| {
        let stem = [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|it| module.strip_suffix(it));
        first_file(project, &join(folder, stem.unwrap_or(module))?, &ENDINGS).map(Place::File)
    };
    let source_in = |folder: &str, module: &str| {
        ["src/", "", "lib/"].iter().find_map(|below| file_in(&format!("{folder}{below}"), module))
    };
    if module.starts_with('.') {
        return file_in(folder(path), module);
    }
    if let Some(file) = tsconfig::locate(project, path, module, file_in) {
        return Some(file);
    }
    if let Some(rest) = module.strip_prefix("@/").or_else(|| module.strip_prefix("~/")) {
        return folders(path).find_map(|folder| source_in(folder, rest));
    }
    let slashes = module.match_indices('/').map(|(at, _)| at);
    let end = slashes.into_iter().nth(usize::from(module.starts_with('@'))).unwrap_or(module.len());
    source_in(package(project, from, &module[..end])?, &module[end..])
}
