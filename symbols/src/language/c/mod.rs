//! C, and the semantics that it shares with C++, since each includes the other's headers.

mod macros;

use super::paths::{folders, join};
use super::{Gives, Language, Place, Reader, Semantics, Sharing, Words, cpp};
use crate::project::{FileId, Project};

pub(super) const QUERIES: &str = include_str!("../../../queries/c.scm");

pub(super) static C: Language = Language::new(
    "c",
    Words(".c .h"),
    Reader::Grammar(|| tree_sitter_c::LANGUAGE.into(), &[QUERIES]),
    &SEMANTICS,
);

pub(super) static SEMANTICS: Semantics = Semantics {
    sharing: Sharing::Namespace,
    has_implicit_this: true,
    has_overloads: true,
    has_prototypes: true,
    call_member: "operator()",
    index_member: "operator[]",
    wrappers: Words("unique_ptr shared_ptr weak_ptr optional reference_wrapper"),
    tuples: Words("pair tuple"),
    numbers: Words("int long short char float double size_t int32_t int64_t uint32_t uint64_t"),
    library: &[
        (Gives::Same, Words("move forward get release value")),
        (Gives::Element, Words("at front back top")),
    ],
    common_methods: Words(
        "begin end size empty clear data c_str find insert erase push_back emplace_back pop_back
         reset swap append assign resize reserve count length lock unlock load store",
    ),
    locate,
    rewrite: Some(macros::hide),
    dialect: |text| cpp::is_used_in(text).then_some(&cpp::CPP),
    ..Semantics::PLAIN
};

/// The include path is unknown, so this tries the usual ones in each folder around the file.
fn locate(project: &Project, from: FileId, header: &str) -> Option<Place> {
    let path = &project.file(from).path;
    let mut candidates = folders(path).flat_map(|around| {
        ["", "include/", "src/"].map(|below| join(&format!("{around}{below}"), header))
    });
    candidates.find_map(|candidate| project.file_at(&candidate?)).map(Place::File)
}
