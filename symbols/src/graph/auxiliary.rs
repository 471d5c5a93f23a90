//! Tells tests, examples, benchmarks and generated code from a project's own.

use super::words::words;
use crate::kinds::Kind;
use crate::project::File;
use crate::report::Scope;

const AUXILIARY_WORDS: [&str; 13] = [
    "test",
    "tests",
    "testdata",
    "selftests",
    "spec",
    "specs",
    "fixtures",
    "example",
    "examples",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
];

/// Whether a path says that it holds tests, examples or benchmarks.
pub(super) fn is_auxiliary(path: &str) -> bool {
    // Java's placeholder domain says nothing of the code in it.
    let parts = path.split("com/example/").flat_map(|part| part.split("org/example/"));
    parts.flat_map(words).any(|word| AUXILIARY_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

/// Whoever asks about a folder of tests wants them, so the scope's own path does not count.
pub(crate) fn is_auxiliary_file(file: &File, scope: &Scope) -> bool {
    file.is_generated || is_auxiliary(&file.path[scope.folder.len()..])
}

pub(crate) fn is_test_module(kind: Kind, name: &str) -> bool {
    kind == Kind::Module && name == "tests"
}
