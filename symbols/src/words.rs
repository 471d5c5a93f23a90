//! The words in names and paths.

/// `parse`, `HTTP` and `Url2` for `parse_HTTPUrl2`. `URLs` is one.
pub fn words_of(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let starts_word = |at: &usize| {
                let after = &bytes[at + 1..];
                let is_plural = after.first() == Some(&b's')
                    && !after.get(1).is_some_and(u8::is_ascii_lowercase);
                bytes[*at].is_ascii_uppercase()
                    && (!bytes[at - 1].is_ascii_uppercase()
                        || (after.first().is_some_and(u8::is_ascii_lowercase) && !is_plural))
            };
            let word;
            (word, rest) = rest.split_at((1..bytes.len()).find(starts_word).unwrap_or(bytes.len()));
            Some(word).filter(|word| !word.is_empty())
        })
    })
}

/// Whether a word is among those between the spaces of `list`, in any case.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_as_their_authors_meant() {
        let split = |it| words_of(it).collect::<Vec<_>>().join(" ");
        assert_eq!(split("parse_HTTPUrl2"), "parse HTTP Url2");
        assert_eq!(split("__getURLsForIO__"), "get URLs For IO");
        assert_eq!(split("größeÄndern"), "größeÄndern");
        assert_eq!(split("app.test-utils"), "app test utils");
    }
}
