//! Rules out most texts that lack a word, without reading them.

/// The most varied names of one file set about half of so many bits.
const MAX_WORDS: usize = 128;
const BYTES_PER_WORD: usize = 128;

/// A bit for the hash of every three bytes.
pub(crate) struct Trigrams(Box<[u64]>);

fn bits(text: &str, words: usize) -> impl Iterator<Item = (usize, u64)> {
    text.as_bytes().array_windows().map(move |&[a, b, c]| {
        let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9E37_79B1);
        let bit = (u64::from(hash) * words as u64) >> 26;
        ((bit / 64) as usize, 1 << (bit % 64))
    })
}

impl Trigrams {
    pub(crate) fn of(text: &str) -> Trigrams {
        let mut words = vec![0; (text.len() / BYTES_PER_WORD + 1).min(MAX_WORDS)];
        bits(text, words.len()).for_each(|(word, bit)| words[word] |= bit);
        Trigrams(words.into())
    }

    pub(crate) fn may_hold(&self, part: &str) -> bool {
        bits(part, self.0.len()).all(|(word, bit)| self.0[word] & bit != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_passes_and_few_others() {
        let text: String = (0..500).map(|number| format!("name_{number}\n")).collect();
        let trigrams = Trigrams::of(&text);
        assert!((0..text.len() - 9).all(|at| trigrams.may_hold(&text[at..at + at % 10])));
        assert!((0..500).filter(|it| trigrams.may_hold(&format!("other{it}"))).count() < 10);
    }
}
