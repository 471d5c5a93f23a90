//! C++, which adds to C's queries and shares its semantics.

use super::{Language, Reader, Words, c};

pub(super) static CPP: Language = Language::new(
    "cpp",
    Words(".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tcc"),
    Reader::Grammar(
        || tree_sitter_cpp::LANGUAGE.into(),
        &[include_str!("../../queries/cpp.scm"), c::QUERIES],
    ),
    &c::SEMANTICS,
);

/// A `.h` file may hold either language.
pub(super) fn is_used_in(text: &str) -> bool {
    let starts_a_line = |word: &str| {
        memchr::memmem::find_iter(text.as_bytes(), word).any(|at| {
            let before = text[..at].trim_end_matches([' ', '\t']);
            let mut line = text[at + word.len()..].bytes().take_while(|byte| *byte != b'\n');
            // In C these words may be the names of variables.
            (before.is_empty() || before.ends_with('\n'))
                && line.next().is_none_or(|it| !b"=|&+-".contains(&it))
        })
    };
    ["namespace ", "class ", "template <", "template<", "public:", "using namespace "]
        .into_iter()
        .any(starts_a_line)
}
