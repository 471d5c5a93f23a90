//! Hashes short runs of case-folded bytes to rows of a signature.

use std::sync::LazyLock;

pub(super) const GRAM_ROWS: usize = 1 << ROW_BITS;
const ROW_BITS: u32 = 13;

/// Every gram of 3 and of 4 bytes has a row. Long grams tell `register_device_state` from its
/// common parts, but they are many, so only one in this many has a row.
const LONG_SAMPLE: usize = 2;
const LONG_LEN: usize = 7;
/// Hashes from `GRAM_ROWS` up belong to long grams that were not sampled.
pub(super) const HASH_RANGE: usize = GRAM_ROWS * LONG_SAMPLE;

/// How many bytes [`hashes`] reads at a time.
pub(super) const WINDOW: usize = 8;
const LENGTHS: [usize; 3] = [3, 4, LONG_LEN];

/// The two characters outside ASCII that match an ASCII letter when case is ignored. A block that
/// has one is nominated for every search, so that plans need no variant for each `k` and `s`.
pub(super) const ASCII_TWINS: [char; 2] = ['\u{17F}', '\u{212A}'];

/// The hashes of the grams that start a window, in the order of `LENGTHS`. One multiplication
/// serves all three, since the low `n` bytes of a product depend only on those of its factor.
#[inline(always)]
pub(super) fn hashes(window: [u8; WINDOW]) -> [usize; 3] {
    let product = u64::from_le_bytes(window).wrapping_mul(0xD6E8_FEB8_9E37_79B1);
    let top =
        |len: usize, range: usize| (product >> (8 * len as u32 - range.ilog2())) as usize % range;
    [top(LENGTHS[0], GRAM_ROWS), top(LENGTHS[1], GRAM_ROWS), top(LENGTHS[2], HASH_RANGE)]
}

/// The rows that any block holding the folded text `text` has set.
pub(super) fn rows_of(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).flat_map(move |start| {
        let known = WINDOW.min(text.len() - start);
        let mut window = [0; WINDOW];
        window[..known].copy_from_slice(&text[start..start + known]);
        let grams = LENGTHS.into_iter().zip(hashes(window));
        grams.filter(move |&(len, row)| len <= known && row < GRAM_ROWS).map(|(_, row)| row)
    })
}

/// Lowers the case of ASCII letters and of two-byte characters, such as Greek and Cyrillic.
/// The length stays the same. Text and patterns go through the same mapping.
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
