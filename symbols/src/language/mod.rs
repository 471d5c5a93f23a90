//! The languages. Each is a module of tables, with queries whose dialect `query` describes and
//! whose captures `roles` does. To add one, list it in [`LANGUAGES`].

mod c;
mod cpp;
mod csharp;
mod go;
mod java;
mod javascript;
pub(crate) mod paths;
mod php;
mod python;
pub(crate) mod query;
pub(crate) mod roles;
mod ruby;
mod rust;
mod tsconfig;

use std::sync::{LazyLock, OnceLock};

use regex_automata::meta::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::project::{FileId, Project};
use query::Rules;

static LANGUAGES: &[&Language] = &[
    &c::C,
    &cpp::CPP,
    &csharp::CSHARP,
    &go::GO,
    &go::MANIFEST,
    &java::JAVA,
    &javascript::CONFIGURATION,
    &javascript::JAVASCRIPT,
    &javascript::MANIFEST,
    &javascript::TSX,
    &javascript::TYPESCRIPT,
    &php::PHP,
    &python::MANIFEST,
    &python::PYTHON,
    &ruby::RUBY,
    &rust::MANIFEST,
    &rust::RUST,
];

/// The name that a file of aliases declares, so that all such can be found.
pub(crate) const ALIASES: &str = "<aliases>";

/// Whether a line looks like a comment or an attribute, in any of the languages.
pub fn is_comment(line: &str) -> bool {
    ["//", "/*", "*", "# ", "#[", "@"].iter().any(|mark| line.trim_start().starts_with(mark))
}

/// The name of a source file's language.
pub fn language_of(path: &str) -> Option<&'static str> {
    Language::of_path(path).filter(|language| !language.is_manifest).map(|language| language.name)
}

pub fn language_names() -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().filter(|language| !language.is_manifest).map(|language| language.name)
}

/// Words between spaces.
#[derive(Clone, Copy)]
pub(crate) struct Words(pub(crate) &'static str);

impl Words {
    pub(crate) fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    pub(crate) fn has(self, word: &str) -> bool {
        self.iter().any(|it| it == word)
    }
}

pub(crate) struct Language {
    pub(crate) name: &'static str,
    /// A file such as `go.mod`, which is read only for resolving imports.
    pub(crate) is_manifest: bool,
    /// Extensions with their dots, or whole names, in which `*` may stand between the outer dots.
    files: Words,
    pub(crate) reader: Reader,
    pub(crate) semantics: &'static Semantics,
    prepared: OnceLock<Prepared>,
}

pub(crate) enum Reader {
    Grammar(fn() -> tree_sitter::Language, &'static [&'static str]),
    /// Finds the name of the package.
    Manifest(fn(&str) -> Option<String>),
    /// Finds them, or says why it cannot.
    Aliases(fn(&str) -> Result<Aliases, String>),
}

/// Other names for modules, each with what it stands for.
pub(crate) type Aliases = Vec<(String, String)>;

/// Which other files' declarations a file sees without importing them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    None,
    Folder,
    /// Those of its namespaces and of the global one, which is all that C has.
    Namespace,
}

/// Where a module is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    File(FileId),
    /// Empty, or ending in a slash.
    Folder(String),
}

/// What a library's function gives, in terms of its receiver or else its first argument.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gives {
    Same,
    /// The first type argument.
    Content,
    /// The last type argument.
    Element,
    /// A container of the last type argument.
    Elements,
    /// A container of it.
    Wrapped,
    /// A container of pairs of a number and an item.
    Numbered,
    /// A container of what the lambda returns.
    Mapped,
    /// What the lambda returns.
    Computed,
    /// A value of the type that is passed.
    Instance,
    /// A value of that library type.
    Type(&'static str),
    /// Anything, even a type of the project.
    Unknown,
}

/// How names are resolved. Languages that share one see each other's declarations.
pub(crate) struct Semantics {
    pub(crate) sharing: Sharing,
    /// A bare name may be a member of the enclosing type.
    pub(crate) has_implicit_this: bool,
    pub(crate) has_overloads: bool,
    /// A function may be declared in one file and defined in another.
    pub(crate) has_prototypes: bool,
    /// A variable may hold a type, and a value may have members that its type does not declare.
    pub(crate) is_dynamic: bool,
    /// Assigning to a new name in a function makes a local.
    pub(crate) assignment_declares: bool,
    /// Naming a method calls it.
    pub(crate) calls_without_parentheses: bool,
    /// A wildcard passes on only what is `@exported`.
    pub(crate) has_explicit_exports: bool,
    /// A type implements each interface whose methods it has.
    pub(crate) has_implicit_interfaces: bool,
    /// A macro is found only by `@macro`.
    pub(crate) has_macro_namespace: bool,
    /// The words for this module and its parent, in a language whose modules form a tree. There a
    /// module does not see its parent's names, and `locate` is asked about unknown ones.
    pub(crate) module_words: Option<(&'static str, &'static str)>,
    pub(crate) this_words: Words,
    pub(crate) constructor_names: Words,
    /// The grammar's fields that hold types.
    pub(crate) type_fields: Words,
    /// The associated type to whose members a type defers.
    pub(crate) deref_member: Option<&'static str>,
    /// The methods behind calling a value, indexing it and iterating over it.
    pub(crate) call_member: &'static str,
    pub(crate) index_member: &'static str,
    pub(crate) next_member: &'static str,
    /// Library types that stand for their first type argument.
    pub(crate) wrappers: Words,
    /// Library types that stand for any of their type arguments, or a tuple of them.
    pub(crate) unions: Words,
    pub(crate) tuples: Words,
    /// Function types, whose last type argument is or is not a result.
    pub(crate) function_types: Words,
    pub(crate) procedure_types: Words,
    /// Types that any value fits.
    pub(crate) top_types: Words,
    /// Built-in types that convert to each other, and those that convert to nothing.
    pub(crate) numbers: Words,
    pub(crate) primitives: Words,
    pub(crate) library: &'static [(Gives, Words)],
    /// Beside those in `library`: methods so common that a name alone says nothing.
    pub(crate) common_methods: Words,
    /// Finds a module as a file's import spells it.
    pub(crate) locate: fn(&Project, FileId, &str) -> Option<Place>,
    /// A word between the dots of the last part of any import that locates the file at this path.
    /// Empty if there is none such.
    pub(crate) imported_as: for<'p> fn(&Project, &'p str) -> &'p str,
    /// Finds a module within another.
    pub(crate) submodule: fn(&Project, &Place, &str) -> Option<Place>,
    /// The name that importing a module binds, unless the import gives one.
    pub(crate) module_alias: fn(&str) -> &str,
    /// Gives what to parse instead of a file's text, with every byte at the same offset.
    pub(crate) rewrite: Option<fn(&str) -> String>,
    /// Finds words that are newer than the grammar and change no edge, each as a group. A file with
    /// a syntax error is parsed again without them.
    pub(crate) newer_words: Option<&'static LazyLock<Regex>>,
    /// Finds the language whose grammar a text needs, if its file's name may mislead.
    pub(crate) dialect: fn(&str) -> Option<&'static Language>,
}

impl Semantics {
    pub(crate) const PLAIN: Semantics = Semantics {
        sharing: Sharing::None,
        has_implicit_this: false,
        has_overloads: false,
        has_prototypes: false,
        is_dynamic: false,
        assignment_declares: false,
        calls_without_parentheses: false,
        has_explicit_exports: false,
        has_implicit_interfaces: false,
        has_macro_namespace: false,
        module_words: None,
        this_words: Words(""),
        constructor_names: Words(""),
        type_fields: Words("type"),
        deref_member: None,
        call_member: "",
        index_member: "",
        next_member: "",
        wrappers: Words(""),
        unions: Words(""),
        tuples: Words(""),
        function_types: Words(""),
        procedure_types: Words(""),
        top_types: Words(""),
        numbers: Words(""),
        primitives: Words(""),
        library: &[],
        common_methods: Words(""),
        locate: |_, _, _| None,
        imported_as: |_, path| paths::first_word(path),
        submodule: |_, _, _| None,
        module_alias: |_| "",
        rewrite: None,
        newer_words: None,
        dialect: |_| None,
    };
}

#[derive(Default)]
pub(crate) struct Prepared {
    /// A manifest has none.
    pub(crate) rules: Option<Rules>,
    pub(crate) library: FxHashMap<&'static str, Gives>,
    pub(crate) common_methods: FxHashSet<&'static str>,
}

impl Language {
    const fn new(
        name: &'static str,
        files: Words,
        reader: Reader,
        semantics: &'static Semantics,
    ) -> Language {
        let is_manifest = !matches!(reader, Reader::Grammar(..));
        Language { name, is_manifest, files, reader, semantics, prepared: OnceLock::new() }
    }

    pub(crate) fn of_path(path: &str) -> Option<&'static Language> {
        static BY_FILE: OnceLock<FxHashMap<&str, &Language>> = OnceLock::new();
        let by_file = BY_FILE.get_or_init(|| {
            LANGUAGES.iter().flat_map(|it| it.files.iter().map(move |file| (file, *it))).collect()
        });
        let name = paths::file_name(path);
        let by_outer_parts = || {
            let (first, last) = (name.find('.')?, name.rfind('.')?);
            let starred = (first < last).then(|| [&name[..=first], "*", &name[last..]].concat())?;
            by_file.get(starred.as_str())
        };
        let by_extension = || by_file.get(&name[name.rfind('.')?..]);
        by_file.get(name).or_else(by_extension).or_else(by_outer_parts).copied()
    }

    /// Does the slow part of the first parse, so that it can overlap other work.
    pub(crate) fn prepare(&'static self) {
        self.prepared();
    }

    pub(crate) fn prepared(&self) -> &Prepared {
        self.prepared.get_or_init(|| {
            let Reader::Grammar(grammar, queries) = self.reader else { return Prepared::default() };
            let Semantics { library, common_methods, type_fields, .. } = self.semantics;
            let library: FxHashMap<_, _> = library
                .iter()
                .flat_map(|(gives, names)| names.iter().map(|name| (name, *gives)))
                .collect();
            Prepared {
                rules: Some(Rules::compile(grammar(), queries, *type_fields)),
                common_methods: common_methods.iter().chain(library.keys().copied()).collect(),
                library,
            }
        })
    }

    /// Unlike [`Language::is_akin_to`], a manifest counts with the sources that it is for.
    pub(crate) fn is_in_family_of(&self, other: &Language) -> bool {
        std::ptr::eq(self.semantics, other.semantics)
    }

    pub(crate) fn is_akin_to(&self, other: &Language) -> bool {
        self.is_in_family_of(other) && self.is_manifest == other.is_manifest
    }
}
