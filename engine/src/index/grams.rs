//! Hashes short runs of case-folded bytes to rows of a signature.
//!
//! A long word has many grams, so even weak ones add up. A short word has few, and its rows decide
//! how much is read in vain. So the rows go where short words need them:
//!
//! - every three bytes within a line;
//! - every four bytes of which three or more are word characters;
//! - every three capitals once more, which tells `TODO` from `to_dot`.

use std::sync::LazyLock;

use super::shape::{Classes, IN_LINE, UPPER, WORD};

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
pub(super) struct Hashes(pub(super) [Vec<u16>; 3]);

/// Serves both text and patterns. A pattern may know fewer classes of a position than the text
/// has, and then only asks for fewer rows. Written in 16 bits and without branches, so that it
/// compiles to vector instructions.
#[inline(always)]
pub(super) fn hash(folded: &[u8], classes: &[Classes], Hashes(kinds): &mut Hashes) {
    let len = folded.len() - PADDING;
    let [threes, fours, capitals] = kinds.each_mut().map(|rows| {
        rows.resize(len, 0);
        &mut rows[..len]
    });
    let (folded, classes) = (&folded[..len + PADDING], &classes[..len + PADDING]);
    for at in 0..len {
        let term = |ahead: usize, factor: u16| u16::from(folded[at + ahead]).wrapping_mul(factor);
        let class = |ahead: usize| u16::from(classes[at + ahead]);
        let row = |wanted: bool, hash: u16| if wanted { hash >> (16 - ROW_BITS) } else { NO_ROW };

        let three = term(0, 0x9E37).wrapping_add(term(1, 0x6A09)).wrapping_add(term(2, 0xBB67));
        let four = (three ^ 0x3C6F).wrapping_mul(0xA54F).wrapping_add(term(3, 0x510F));
        let shared = class(0) & class(1) & class(2);
        let word = |ahead: usize| class(ahead) & u16::from(WORD);
        let is_wordy = word(0) + word(1) + word(2) + word(3) >= 3 * u16::from(WORD);

        threes[at] = row(shared & u16::from(IN_LINE) != 0, three);
        fours[at] = row((shared & class(3) & u16::from(IN_LINE) != 0) & is_wordy, four);
        capitals[at] = row(shared & u16::from(UPPER) != 0, three.wrapping_mul(0x9B05));
    }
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
