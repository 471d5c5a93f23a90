//! PHP.

use super::paths::{folders, join};
use super::{Language, Place, Reader, Semantics, Sharing, Words};
use crate::project::{FileId, Project};

pub(super) static PHP: Language = Language::new(
    "php",
    Words(".php .phtml"),
    Reader::Grammar(
        || tree_sitter_php::LANGUAGE_PHP.into(),
        &[include_str!("../../queries/php.scm")],
    ),
    &SEMANTICS,
);

static SEMANTICS: Semantics = Semantics {
    sharing: Sharing::Namespace,
    assignment_declares: true,
    this_words: Words("$this self static"),
    constructor_names: Words("__construct"),
    type_fields: Words("type return_type"),
    call_member: "__invoke",
    index_member: "offsetGet",
    next_member: "current",
    common_methods: Words("get set format count getMessage getCode getName"),
    locate,
    ..Semantics::PLAIN
};

/// For `require` and `include`, whose paths start at the file's folder or one around it.
fn locate(project: &Project, from: FileId, file: &str) -> Option<Place> {
    let mut around = folders(&project.file(from).path);
    around.find_map(|folder| project.file_at(&join(folder, file)?)).map(Place::File)
}
