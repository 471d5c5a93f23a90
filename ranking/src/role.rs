//! What a file is for, as its path tells. A question is most often about the code itself.

use serde::{Deserialize, Serialize};
use tgrepd_symbols::{Auxiliary, is_among};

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

const BORROWED: &str =
    "compat deprecated deps generated i18n legacy locale locales node_modules third_party vendor";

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
        if tgrepd_symbols::language_of(path).is_none() && !is_among(CODE_WITH_NO_GRAMMAR, extension)
        {
            let is_configuration =
                is_among(CONFIGURATION, extension) || is_among(CONFIGURATION_NAMES, stem);
            return match () {
                () if is_among(LOCK_FILES, path.rsplit('/').next()?) => None,
                () if is_among(PROSE, extension) || is_among("readme", stem) => Some(Role::Prose),
                () => is_configuration.then_some(Role::Configuration),
            };
        }
        let mut folders = folders.split(['/', '.', '-']).map(|it| it.trim_matches('_'));
        Some(match Auxiliary::of(path) {
            Some(Auxiliary::Test) => Role::Test,
            Some(Auxiliary::Example) => Role::Example,
            None if folders.any(|name| is_among(BORROWED, name)) => Role::Borrowed,
            None if stem.ends_with(".d") || extension == "pyi" => Role::Stub,
            None => Role::Code,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_the_role() {
        assert_eq!(Role::of("src/main/java/com/example/Cart.java"), Some(Role::Code));
        assert_eq!(Role::of("src/test/java/org/example/Cart.java"), Some(Role::Test));
        assert_eq!(Role::of("examples/com/example/Cart.java"), Some(Role::Example));
        assert_eq!(Role::of("third_party/a.c"), Some(Role::Borrowed));
        assert_eq!(Role::of("tsconfig.json"), Some(Role::Configuration));
    }
}
