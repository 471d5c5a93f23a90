//! Rules out most texts that lack a word, without reading them.

/// A long text repeats its trigrams, so it needs no more than this.
const MAX_WORDS: usize = 512;
const BYTES_PER_WORD: usize = 128;

/// A bit for the hash of every three bytes.
pub(crate) struct Trigrams(Box<[u64]>);

#[derive(Clone, Copy)]
pub(crate) struct Trigram(u32);

impl Trigram {
    pub(crate) fn all_in(text: &str) -> impl Iterator<Item = Trigram> {
        let hash =
            |&[a, b, c]: &[u8; 3]| u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9E37_79B1);
        text.as_bytes().array_windows().map(hash).map(Trigram)
    }

    /// Its word among so many, and its bit there.
    fn place(self, words: usize) -> (usize, u64) {
        let bit = (u64::from(self.0) * words as u64) >> 26;
        ((bit / 64) as usize, 1 << (bit % 64))
    }
}

impl Trigrams {
    pub(crate) fn of(text: &str) -> Trigrams {
        let mut words = vec![0; (text.len() / BYTES_PER_WORD + 1).min(MAX_WORDS)];
        for trigram in Trigram::all_in(text) {
            let (word, bit) = trigram.place(words.len());
            words[word] |= bit;
        }
        Trigrams(words.into())
    }

    pub(crate) fn may_hold(&self, trigrams: &[Trigram]) -> bool {
        let mut places = trigrams.iter().map(|it| it.place(self.0.len()));
        places.all(|(word, bit)| self.0[word] & bit != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_passes_and_few_others() {
        let text: String = (0..500).map(|number| format!("name_{number}\n")).collect();
        let trigrams = Trigrams::of(&text);
        let may_hold = |part: &str| trigrams.may_hold(&Vec::from_iter(Trigram::all_in(part)));
        assert!((0..text.len() - 9).all(|at| may_hold(&text[at..at + at % 10])));
        assert!((0..500).filter(|it| may_hold(&format!("other{it}"))).count() < 10);
    }
}
