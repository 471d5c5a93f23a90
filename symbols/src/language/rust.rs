//! Rust.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::paths::{file_name, first_file, first_word, folder, join, name_in_toml, package};
use super::{Gives, Language, Place, Reader, Semantics, Words};
use crate::facts::{FileFacts, Flag, module_file_key, namespace_key};
use crate::kinds::Kind;
use crate::project::{FileId, Project};

const MAX_MODULE_DEPTH: usize = 32;

pub(super) static RUST: Language = Language::new(
    "rust",
    Words(".rs"),
    Reader::Grammar(
        || tree_sitter_rust::LANGUAGE.into(),
        &[include_str!("../../queries/rust.scm")],
    ),
    &SEMANTICS,
);

pub(super) static MANIFEST: Language = Language::new(
    "Cargo.toml",
    Words("Cargo.toml"),
    Reader::Manifest(|text| name_in_toml(text, &["[lib]", "[package]"])),
    &SEMANTICS,
);

static SEMANTICS: Semantics = Semantics {
    has_macro_namespace: true,
    module_words: Some(("self", "super")),
    this_words: Words("self Self"),
    type_fields: Words("type return_type trait bounds type_arguments"),
    deref_member: Some("Target"),
    index_member: "index",
    next_member: "next",
    wrappers: Words(
        "Box Arc Rc Cow Pin Ref RefMut RefCell Mutex RwLock MutexGuard RwLockReadGuard
         RwLockWriteGuard Lazy LazyLock ManuallyDrop AsRef Borrow Into",
    ),
    numbers: Words("u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64"),
    primitives: Words("str bool char"),
    library: &[
        (
            Gives::Same,
            Words(
                "clone to_owned to_vec as_ref as_mut as_slice as_mut_slice as_deref as_deref_mut
                 borrow borrow_mut lock read write iter iter_mut into_iter drain rev skip take
                 filter cloned copied peekable chain skip_while take_while step_by by_ref collect
                 ok ok_or ok_or_else map_err or or_else context with_context replace entry default
                 into inspect",
            ),
        ),
        (
            Gives::Content,
            Words(
                "unwrap expect unwrap_or unwrap_or_else unwrap_or_default get_or_init get_or_insert_with",
            ),
        ),
        (Gives::Element, Words("or_insert or_insert_with or_default swap_remove")),
        (
            Gives::Elements,
            Words(
                "get get_mut first last first_mut last_mut pop pop_front pop_back next next_back
                 peek find nth values values_mut into_values max min max_by_key min_by_key",
            ),
        ),
        (Gives::Wrapped, Words("Some Ok once")),
        (Gives::Numbered, Words("enumerate")),
        (Gives::Mapped, Words("map then")),
        (Gives::Computed, Words("and_then filter_map flat_map find_map")),
        (Gives::Type("String"), Words("to_string")),
        (Gives::Unknown, Words("parse try_into fold zip flatten transpose remove")),
    ],
    common_methods: Words(
        "new len is_empty push insert contains contains_key extend clear fmt eq cmp hash from
         as_str as_bytes start end flush is_some is_none is_ok is_err any all count join split
         starts_with ends_with trim chars bytes sort truncate send recv load store kind path",
    ),
    locate,
    // A crate goes by its package's name.
    imported_as: |_, path| Some(first_word(path)).filter(|it| *it != "lib").unwrap_or(""),
    submodule,
    newer_words: Some(&NEWER_WORDS),
    ..Semantics::PLAIN
};

/// `safe` items, and the unstable syntax that the standard library and the compiler are full of.
static NEWER_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?-u)\b(safe) (?:fn|static) ",
        r"(\[const\]|~const) ",
        r"(?-u)(?:\bimpl|[>:+]) (const) \w",
        r"(?-u)\b(const|auto) (?:unsafe )?(?:trait|impl)\b",
        r"(?-u)\b(box) [\w(]",
    ];
    Regex::new_many(&patterns).expect("they are valid")
});

fn locate(project: &Project, from: FileId, name: &str) -> Option<Place> {
    let file = match name {
        "super" => parent(project, from),
        "crate" => std::iter::successors(Some(from), |file| parent(project, *file))
            .take(MAX_MODULE_DEPTH)
            .last(),
        _ => first_file(project, package(project, from, name)?, &["src/lib.rs", "lib.rs"]),
    };
    file.map(Place::File)
}

/// The file with the `mod` item for this one.
fn parent(project: &Project, file: FileId) -> Option<FileId> {
    project.parent(file, || find_parent(project, file))
}

fn find_parent(project: &Project, file: FileId) -> Option<FileId> {
    let path = &project.file(file).path;
    let stem = path.strip_suffix("/mod.rs").or_else(|| path.strip_suffix(".rs"))?;
    // That item may be within inline modules, which have folders of their own.
    let dotted = stem.replace('/', ".");
    let starts = stem.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
    let by_name = starts.flat_map(|start| project.files_with_key(namespace_key(&dotted[start..])));
    let by_name = by_name.filter(|id| stem.starts_with(folder(&project.file(*id).path)));
    let declares = |id: &FileId| {
        *id != file && project.file(*id).path.ends_with(".rs") && {
            let facts = project.facts(*id);
            let named = facts.named(file_name(stem));
            let items = named.chain(facts.imports.iter().map(|it| it.scope));
            let mut items = items.filter(|index| is_mod_item(&facts, *index));
            items.any(|item| bodies(project, *id, &facts, item).contains(&file))
        }
    };
    let by_path = |id: &FileId| &project.file(*id).path;
    let by_attribute = || project.files_with_key(module_file_key(path)).filter(declares);
    by_name.filter(declares).min_by_key(by_path).or_else(|| by_attribute().min_by_key(by_path))
}

fn is_mod_item(facts: &FileFacts, index: u32) -> bool {
    let definition = facts.definition(index);
    definition.kind == Kind::Module && definition.is_declaration_only
}

/// Of those compiled on different conditions, the first stands for all.
fn submodule(project: &Project, place: &Place, qualified: &str) -> Option<Place> {
    let Place::File(file) = *place else { return None };
    let facts = project.facts(file);
    let mut items = facts
        .named(qualified.rsplit('.').next()?)
        .filter(|index| is_mod_item(&facts, *index) && facts.qualified_name(*index) == qualified);
    items.find_map(|item| bodies(project, file, &facts, item).first().copied()).map(Place::File)
}

/// The files that a `mod` item may stand for, the usual one first.
fn bodies(project: &Project, file: FileId, facts: &FileFacts, item: u32) -> Vec<FileId> {
    let (path, definition) = (&project.file(file).path, facts.definition(item));
    let inline = facts.qualified_name(definition.parent).replace('.', "/");
    // A crate's root and a `mod.rs` have their modules beside them, and other files below them.
    let [below, beside] =
        [path.trim_end_matches(".rs"), folder(path)].map(|it| format!("{it}/{inline}"));
    let find = |folders: &[&String], name: &str, endings: &[&str]| {
        folders.iter().find_map(|folder| first_file(project, &join(folder, name)?, endings))
    };
    let has_usual = definition.flags.has(Flag::Optional);
    let usual = has_usual.then(|| find(&[&below, &beside], facts.name(item), &[".rs", "/mod.rs"]));
    // Outside inline modules, `#[path]` starts beside any file.
    let starts = if inline.is_empty() { &[&beside][..] } else { &[&below, &beside] };
    let named = facts.module_files(item).filter_map(|name| find(starts, name, &[""]));
    usual.flatten().into_iter().chain(named).collect()
}
