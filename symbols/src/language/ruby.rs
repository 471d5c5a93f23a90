//! Ruby.

use super::paths::{first_file, folder, folders, join};
use super::{Gives, Language, Place, Reader, Semantics, Sharing, Words};
use crate::project::{FileId, Project};

pub(super) static RUBY: Language = Language::new(
    "ruby",
    Words(".rb .rake .gemspec .ru Rakefile"),
    Reader::Grammar(
        || tree_sitter_ruby::LANGUAGE.into(),
        &[include_str!("../../queries/ruby.scm")],
    ),
    &SEMANTICS,
);

static SEMANTICS: Semantics = Semantics {
    sharing: Sharing::Namespace,
    has_implicit_this: true,
    is_dynamic: true,
    assignment_declares: true,
    calls_without_parentheses: true,
    constructor_names: Words("initialize"),
    type_fields: Words(""),
    index_member: "[]",
    library: &[
        (Gives::Same, Words("dup clone freeze tap select reject sort sort_by compact uniq to_a")),
        (Gives::Element, Words("first last fetch find pop shift")),
        (Gives::Elements, Words("values")),
        (Gives::Type("String"), Words("to_s inspect join strip downcase upcase gsub sub")),
    ],
    common_methods: Words(
        "new call each map size length empty? nil? include? key? keys delete clear merge merge! push
         replace read write close flush puts split match to_i to_h name class respond_to? is_a?",
    ),
    locate,
    ..Semantics::PLAIN
};

/// Beside the file, as for `require_relative`, or else in a `lib` folder around it.
fn locate(project: &Project, from: FileId, feature: &str) -> Option<Place> {
    let path = &project.file(from).path;
    let libraries = folders(path).map(|around| format!("{around}lib/"));
    let mut roots = std::iter::once(folder(path).to_owned()).chain(libraries);
    roots
        .find_map(|root| first_file(project, &join(&root, feature)?, &[".rb", ""]))
        .map(Place::File)
}
