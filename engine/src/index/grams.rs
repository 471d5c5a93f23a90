//! Hashes short runs of case-folded bytes to rows of a signature.
//!
//! A long word has many grams, so even weak ones add up. A short word has few, and its rows decide
//! how much is read in vain. So the rows go where short words need them:
//!
//! - every three bytes within a line;
//! - every four bytes of which three or more are ASCII word characters. The fourth then counts only
//!   as a gap, like the end of a line, which tells `\bfree` from `kfree`;
//! - every three capitals once more, which tells `TODO` from `to_dot`.

use std::sync::LazyLock;

use super::shape::{Classes, IN_LINE, UPPER};

pub(super) const GRAM_ROWS: usize = 1 << ROW_BITS;
const ROW_BITS: u32 = 13;
/// Stands where a position starts no gram of some kind.
pub(super) const NO_ROW: u16 = GRAM_ROWS as u16;
/// How many positions, of no class, must follow the text given to [`hash`].
pub(super) const PADDING: usize = 3;

/// The two characters outside ASCII that match an ASCII letter when case is ignored. A block that
/// has one is nominated for every search, so that plans need no variant for each `k` and `s`.
pub(crate) const ASCII_TWINS: [char; 2] = ['\u{17F}', '\u{212A}'];

/// For each kind of gram, the row of the one that starts at each position.
#[derive(Default)]
pub(super) struct Hashes {
    pub(super) threes: Vec<u16>,
    pub(super) fours: Vec<u16>,
    pub(super) capitals: Vec<u16>,
    /// The text with a zero for each gap.
    words: Vec<u8>,
}

/// Serves both text and patterns. A pattern may know fewer classes of a position than the text
/// has, and then only asks for fewer rows. Written in 16 bits and without branches, so that it
/// compiles to vector instructions.
#[inline(always)]
pub(super) fn hash(folded: &[u8], classes: &[Classes], hashes: &mut Hashes) {
    let Hashes { threes, fours, capitals, words } = hashes;
    let len = folded.len() - PADDING;
    let [threes, fours, capitals] = [threes, fours, capitals].map(|rows| {
        rows.resize(len, 0);
        &mut rows[..len]
    });
    words.resize(len + PADDING, 0);
    for (word, &byte) in words.iter_mut().zip(folded) {
        *word = if is_word_byte(byte) { byte } else { 0 };
    }
    let [folded, classes, words] = [folded, classes, words].map(|bytes| &bytes[..len + PADDING]);
    for at in 0..len {
        let term = |bytes: &[u8], ahead: usize, factor: u16| {
            u16::from(bytes[at + ahead]).wrapping_mul(factor)
        };
        let three = |bytes: &[u8]| {
            let two = term(bytes, 0, 0x9E37).wrapping_add(term(bytes, 1, 0x6A09));
            two.wrapping_add(term(bytes, 2, 0xBB67))
        };
        let row = |wanted: bool, hash: u16| if wanted { hash >> (16 - ROW_BITS) } else { NO_ROW };

        let four =
            (three(words) ^ 0x5BE0).wrapping_mul(0xA54F).wrapping_add(term(words, 3, 0x510F));
        let shared = u16::from(classes[at] & classes[at + 1] & classes[at + 2]);
        let gap = |ahead: usize| u16::from(words[at + ahead] == 0);

        threes[at] = row(shared & u16::from(IN_LINE) != 0, three(folded));
        fours[at] = row(gap(0) + gap(1) + gap(2) + gap(3) <= 1, four);
        capitals[at] = row(shared & u16::from(UPPER) != 0, three(folded).wrapping_mul(0x9B05));
    }
}

#[inline(always)]
pub(super) fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// Lowers the case of ASCII letters and of two-byte characters, such as Greek and Cyrillic.
/// The length stays the same. Text and patterns go through the same mapping.
#[inline(always)]
pub(super) fn fold(text: &mut [u8]) {
    text.make_ascii_lowercase();
    if text.is_ascii() {
        return;
    }
    for at in 1..text.len() {
        if let [lead @ 0xC2..=0xDF, rest @ 0x80..=0xBF] = text[at - 1..=at] {
            let code = usize::from(lead & 0x1F) << 6 | usize::from(rest & 0x3F);
            text[at - 1..=at].copy_from_slice(&TWO_BYTE_LOWERCASE[code - 0x80]);
        }
    }
}

static TWO_BYTE_LOWERCASE: LazyLock<Vec<[u8; 2]>> = LazyLock::new(|| {
    let lower = |upper: char| {
        let mut lowered = upper.to_lowercase();
        let single = lowered.next().filter(|c| c.len_utf8() == 2 && lowered.len() == 0);
        let mut bytes = [0; 2];
        single.unwrap_or(upper).encode_utf8(&mut bytes);
        bytes
    };
    ('\u{80}'..='\u{7FF}').map(lower).collect()
});
