//! Python.

use super::paths::{first_file, first_word, folder, folders, name_in_toml, package};
use super::{Gives, Language, Place, Reader, Semantics, Words};
use crate::project::{FileId, Project};

pub(super) static PYTHON: Language = Language::new(
    "python",
    Words(".py .pyi"),
    Reader::Grammar(
        || tree_sitter_python::LANGUAGE.into(),
        &[include_str!("../../queries/python.scm")],
    ),
    &SEMANTICS,
);

pub(super) static MANIFEST: Language = Language::new(
    "pyproject.toml",
    Words("pyproject.toml"),
    Reader::Manifest(|text| {
        Some(name_in_toml(text, &["[project]", "[tool.poetry]"])?.to_lowercase())
    }),
    &SEMANTICS,
);

static SEMANTICS: Semantics = Semantics {
    is_dynamic: true,
    assignment_declares: true,
    this_words: Words("self cls Self"),
    constructor_names: Words("__init__"),
    type_fields: Words("type return_type"),
    call_member: "__call__",
    index_member: "__getitem__",
    next_member: "__next__",
    wrappers: Words(
        "Optional Final ClassVar Annotated Awaitable type Type ContextManager AbstractContextManager",
    ),
    unions: Words("Union"),
    tuples: Words("tuple Tuple"),
    function_types: Words("Callable"),
    top_types: Words("Any object"),
    library: &[
        (Gives::Same, Words("copy deepcopy items list sorted reversed set iter tuple")),
        (Gives::Element, Words("get pop popleft setdefault next min max")),
        (Gives::Elements, Words("values")),
        (Gives::Numbered, Words("enumerate")),
        (Gives::Instance, Words("cast")),
        (Gives::Unknown, Words("getattr TypeVar zip partial")),
    ],
    common_methods: Words(
        "append extend insert remove clear update add discard keys join split strip format encode
         decode read write close open flush seek index count sort replace lower upper startswith
         endswith match search group send run start recv connect shutdown info debug warning error
         result done cancel wait put acquire release",
    ),
    locate,
    // A package may be no more than the dots of a relative import.
    imported_as: |_, path| Some(first_word(path)).filter(|it| *it != "__init__").unwrap_or(""),
    submodule,
    module_alias: |module| module,
    ..Semantics::PLAIN
};

fn locate(project: &Project, from: FileId, module: &str) -> Option<Place> {
    let path = &project.file(from).path;
    let name = module.trim_start_matches('.');
    if let Some(levels) = (module.len() - name.len()).checked_sub(1) {
        return module_in(project, folders(path).nth(levels)?, name);
    }
    let is_root = |folder: &&str| first_file(project, folder, &["__init__.py"]).is_none();
    let distribution = package(project, from, name.split('.').next()?);
    let roots = folders(path).filter(is_root).chain(distribution);
    let mut roots =
        roots.flat_map(|root| ["", "src/", "lib/"].map(|below| format!("{root}{below}")));
    // A folder with no `__init__.py` is a package only if nothing else has the name.
    let mut bare = None;
    let file = roots.find_map(|root| match module_in(project, &root, name)? {
        file @ Place::File(_) => Some(file),
        folder => {
            bare.get_or_insert(folder);
            None
        }
    });
    file.or(bare)
}

fn submodule(project: &Project, place: &Place, name: &str) -> Option<Place> {
    match place {
        Place::Folder(folder) => module_in(project, folder, name),
        Place::File(file) => {
            let path = &project.file(*file).path;
            path.contains("__init__.py").then(|| module_in(project, folder(path), name))?
        }
    }
}

fn module_in(project: &Project, folder: &str, name: &str) -> Option<Place> {
    let stem = format!("{folder}{}", name.replace('.', "/"));
    let stem = stem.trim_end_matches('/');
    let file = first_file(project, stem, &["/__init__.py", ".py", "/__init__.pyi", ".pyi"]);
    file.map(Place::File).or_else(|| {
        let folder = if stem.is_empty() { String::new() } else { format!("{stem}/") };
        let exists = project.files_starting(&folder).next().is_some();
        exists.then_some(Place::Folder(folder))
    })
}
