//! How text becomes the index's terms.

use rustc_hash::FxHashMap;
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use tgrepd_symbols::words_of;

use crate::words;

/// Stands between two chunks. No text that is indexed has one.
pub(crate) const CHUNK_END: char = '\0';
const MAX_REMEMBERED: usize = 200_000;

/// Gives the [`words::terms`] of each identifier, with the number of its chunk as their position.
#[derive(Clone, Default)]
pub(crate) struct CodeTokenizer {
    /// Stemming costs far more than this lookup. The terms are in `spelled`, each before a space.
    remembered: FxHashMap<Box<str>, (u32, u32)>,
    spelled: String,
    token: Token,
}

pub(crate) struct CodeTokens<'a> {
    terms: std::vec::IntoIter<(u32, (u32, u32))>,
    current: &'a str,
    spelled: &'a str,
    token: &'a mut Token,
}

impl Tokenizer for CodeTokenizer {
    type TokenStream<'a> = CodeTokens<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> CodeTokens<'a> {
        if self.remembered.len() > MAX_REMEMBERED {
            self.remembered.clear();
            self.spelled.clear();
        }
        let mut terms = Vec::with_capacity(text.len() / 10);
        for (number, chunk) in (0..).zip(text.split(CHUNK_END)) {
            for (_, identifier) in words::identifiers(chunk) {
                terms.push((number, self.terms_of(identifier)));
            }
        }
        CodeTokens {
            terms: terms.into_iter(),
            current: "",
            spelled: &self.spelled,
            token: &mut self.token,
        }
    }
}

impl CodeTokenizer {
    fn terms_of(&mut self, identifier: &str) -> (u32, u32) {
        if let Some(known) = self.remembered.get(identifier) {
            return *known;
        }
        let parts: Vec<&str> = words_of(identifier).collect();
        let terms = if parts == [identifier] {
            words::stem(identifier) + " "
        } else {
            // Most new identifiers are made of words that are not new.
            let mut stems = String::new();
            for part in &parts {
                let (start, end) = self.terms_of(part);
                stems += &self.spelled[start as usize..end as usize];
            }
            if parts.len() > 1 { format!("{stems}{} ", stems.replace(' ', "")) } else { stems }
        };
        let start = self.spelled.len() as u32;
        self.spelled += &terms;
        *self.remembered.entry(identifier.into()).or_insert((start, self.spelled.len() as u32))
    }
}

impl TokenStream for CodeTokens<'_> {
    fn advance(&mut self) -> bool {
        loop {
            if let Some(end) = self.current.bytes().position(|byte| byte == b' ') {
                self.token.text.clear();
                self.token.text += &self.current[..end];
                self.current = &self.current[end + 1..];
                return true;
            }
            let Some((chunk, (start, end))) = self.terms.next() else { return false };
            (self.token.position, self.current) =
                (chunk as usize, &self.spelled[start as usize..end as usize]);
        }
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_and_a_query_make_the_same_terms_of_any_text() {
        let (mut random, mut tokenizer) = (fastrand::Rng::with_seed(1), CodeTokenizer::default());
        let pieces = ["get", "URL", "s", "_", "Is", "2", " ", "é", "路", "ing", "A", "İ"];
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let mut indexed = Vec::new();
            tokenizer.token_stream(&text).process(&mut |token| indexed.push(token.text.clone()));
            let asked: Vec<_> =
                words::identifiers(&text).flat_map(|(_, it)| words::terms(it)).collect();
            assert_eq!(indexed, asked, "{text}");
        }
    }
}
