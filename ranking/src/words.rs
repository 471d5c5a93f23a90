//! Splits identifiers into words, and words into their stems.

use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use tgrepd_symbols::words_of;

/// Longer ones are data.
const MAX_IDENTIFIER_BYTES: usize = 64;

/// Each identifier or word, with its offset. A number is neither.
pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    // The length of the character there, and whether it is part of a word.
    let class = move |at: usize| match bytes[at] {
        byte @ ..0x80 => (1, byte.is_ascii_alphanumeric() || byte == b'_'),
        _ => {
            text[at..].chars().next().map_or((1, false), |it| (it.len_utf8(), it.is_alphanumeric()))
        }
    };
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let start = at;
            let (length, is_word) = class(at);
            at += length;
            if !is_word {
                continue;
            }
            if length < 3 {
                while at < bytes.len()
                    && let (length @ ..3, true) = class(at)
                {
                    at += length;
                }
            }
            // Otherwise it is of a script such as Han, which has no spaces, so each is a word.
            if !bytes[start].is_ascii_digit() && at - start <= MAX_IDENTIFIER_BYTES {
                return Some((start, &text[start..at]));
            }
        }
        None
    })
}

pub(crate) fn stem(word: &str) -> String {
    static ENGLISH: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::new(Algorithm::English));
    ENGLISH.stem(&word.to_lowercase()).into_owned()
}

/// The same for `route_context` and `RouteContext`.
pub(crate) fn whole(identifier: &str) -> String {
    identifier.replace('_', "").to_lowercase()
}

/// The stem of each part and, if there are several, their concatenation. So `render_template` is
/// also found by "rendering templates".
pub(crate) fn terms(identifier: &str) -> Vec<String> {
    let mut terms: Vec<String> = words_of(identifier).map(stem).collect();
    if terms.len() > 1 {
        terms.push(terms.concat());
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_split_as_their_authors_meant() {
        assert_eq!(terms("renderTemplates"), ["render", "templat", "rendertemplat"]);
        let found: Vec<_> = identifiers("a.b(0x1F, día)路由").map(|(_, it)| it).collect();
        assert_eq!(found, ["a", "b", "día", "路", "由"]);
    }
}
