//! The words in names and paths.

/// `HTTP`, `Server2` and `url` for `HTTPServer2_url`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let starts_a_word = |at: &usize| {
                bytes[*at].is_ascii_uppercase()
                    && (!bytes[at - 1].is_ascii_uppercase()
                        || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
            };
            let word;
            (word, rest) =
                rest.split_at((1..bytes.len()).find(starts_a_word).unwrap_or(bytes.len()));
            (!word.is_empty()).then_some(word)
        })
    })
}
