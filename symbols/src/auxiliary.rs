//! Tells tests and examples from a project's own code.

use crate::kinds::Kind;
use crate::language::paths::{file_name, folder};
use crate::words::{is_among, words_of};

const TEST_FOLDERS: &str =
    "fixture fixtures mock mocks selftests spec specs test testdata tests unittest unittests";
const EXAMPLE_FOLDERS: &str =
    "bench benches benchmark benchmarks demo demos doc docs example examples fuzz sample samples";
const EXAMPLE_FILES: &str = "bench benches benchmark benchmarks example examples";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Auxiliary {
    Test,
    /// Or a benchmark.
    Example,
}

impl Auxiliary {
    /// What a path says of its file, or of its folder if it ends in a slash.
    pub fn of(path: &str) -> Option<Auxiliary> {
        let name = file_name(path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        // Java's placeholder domain says nothing of the code in it.
        let folders = folder(path).split("com/example/").flat_map(|it| it.split("org/example/"));
        // `Shop.Tests`, `__tests__` and `test-suite` are all such folders.
        let mut folders =
            folders.flat_map(|it| it.split(['/', '.', '-'])).map(|it| it.trim_matches('_'));
        let is_test_folder = |name| is_among(TEST_FOLDERS, name) || is_marked(name, "test tests");
        if is_among("conftest test tests", stem)
            || is_marked(stem, "spec test tests unittest")
            || folders.clone().any(is_test_folder)
        {
            return Some(Auxiliary::Test);
        }
        (is_among(EXAMPLE_FILES, stem) || folders.any(|name| is_among(EXAMPLE_FOLDERS, name)))
            .then_some(Auxiliary::Example)
    }
}

/// Whether a name of several words begins with `test`, or ends in one of these.
fn is_marked(name: &str, endings: &str) -> bool {
    let mut words = words_of(name);
    words
        .next()
        .zip(words.last())
        .is_some_and(|(first, last)| first == "test" || is_among(endings, last))
}

pub(crate) fn is_test_module(kind: Kind, name: &str) -> bool {
    kind == Kind::Module && name == "tests"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_of_a_path_tell_what_it_is_for() {
        let check = |expected, paths: &str| {
            paths.split(' ').for_each(|path| assert_eq!(Auxiliary::of(path), expected, "{path}"))
        };
        check(None, "src/latest.rs attestation/a.go spec.rs src/main/java/com/example/Cart.java");
        check(Some(Auxiliary::Test), "a_test.go test_a.py a.spec.ts Shop.Tests/A.cs CartTest.java");
        check(Some(Auxiliary::Test), "__tests__/a.js ui_tests/a.rs src/test/org/example/A.java");
        check(Some(Auxiliary::Example), "examples/com/example/Cart.java src/bench.rs docs/");
    }
}
