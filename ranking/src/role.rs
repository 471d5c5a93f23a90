//! What a file is for, as its path tells. A question is most often about the code itself.

use serde::{Deserialize, Serialize};

use crate::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Code,
    /// It only declares or re-exports what is elsewhere.
    Stub,
    Test,
    Example,
    /// Generated, vendored or kept for old callers.
    Borrowed,
    Prose,
    Configuration,
}

const CODE_WITH_NO_GRAMMAR: &str = "ada adb asm astro awk bash bat cjs clj cljc cljs cmake cr css cu d dart \
    el elm erl ex exs f90 fish fs fsx gleam graphql groovy hrl hs html jl kt kts lisp lua m mk ml mli mm nim \
    nix pas pl pm proto ps1 r rkt s sc scala scm scss sh sol sql svelte swift tcl tf v vb vhd vim vue zig zsh";
const PROSE: &str = "adoc markdown md mdx org rst tex txt";
const CONFIGURATION: &str = "cfg conf csproj gradle ini json jsonc properties toml xml yaml yml";
const CONFIGURATION_NAMES: &str = "dockerfile gemfile justfile kconfig makefile";
const LOCK_FILES: &str = "composer.lock npm-shrinkwrap.json package-lock.json pnpm-lock.yaml";

const TESTS: &str =
    "fixture fixtures mock mocks selftests spec specs test testdata tests unittest unittests";
const EXAMPLES: &str =
    "bench benches benchmark benchmarks demo demos doc docs example examples fuzz sample samples";
const BORROWED: &str =
    "compat deprecated deps generated i18n legacy locale locales node_modules third_party vendor";

pub(crate) fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

/// The folders, the name up to its last dot, and the extension.
pub(crate) fn split(path: &str) -> (&str, &str, &str) {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (folders, stem, extension)
}

impl Role {
    /// `None` for what is not indexed: data, lock files, keys and the like.
    pub(crate) fn of(path: &str) -> Option<Role> {
        let (folders, stem, extension) = split(path);
        if tgrepd_symbols::language_of(path).is_none() && !has(CODE_WITH_NO_GRAMMAR, extension) {
            let is_configuration = has(CONFIGURATION, extension) || has(CONFIGURATION_NAMES, stem);
            return match () {
                () if has(LOCK_FILES, path.rsplit('/').next()?) => None,
                () if has(PROSE, extension) || has("readme", stem) => Some(Role::Prose),
                () => is_configuration.then_some(Role::Configuration),
            };
        }
        // Java's placeholder domain says nothing of the code in it.
        let folders = folders.replace("com/example", "").replace("org/example", "");
        // `Shop.Tests`, `__tests__` and `test-suite` are all such folders.
        let is_under = |list| {
            let mut names = folders.split(['/', '.', '-']).map(|it| it.trim_matches('_'));
            names.any(|name| {
                has(list, name) || words::parts(name).last().is_some_and(|it| it == "Tests")
            })
        };
        let parts: Vec<&str> =
            words::identifiers(stem).flat_map(|(_, it)| words::parts(it)).collect();
        let is_named_as_test = match parts[..] {
            [only] => has("conftest test tests", only),
            [first, .., last] => first == "test" || has("spec test tests unittest", last),
            [] => false,
        };
        Some(match () {
            () if is_named_as_test || is_under(TESTS) => Role::Test,
            () if is_under(EXAMPLES) => Role::Example,
            () if is_under(BORROWED) => Role::Borrowed,
            () if stem.ends_with(".d") || extension == "pyi" => Role::Stub,
            () => Role::Code,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_domain_is_no_folder_of_examples() {
        assert_eq!(Role::of("src/main/java/com/example/Cart.java"), Some(Role::Code));
        assert_eq!(Role::of("src/test/java/org/example/Cart.java"), Some(Role::Test));
        assert_eq!(Role::of("examples/com/example/Cart.java"), Some(Role::Example));
    }
}
