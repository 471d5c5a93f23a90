//! The signature of one block of text: which rows of the index have its bit set.

use super::grams::{self, ASCII_TWINS, GRAM_ROWS, HASH_RANGE, WINDOW};
use super::shape::{self, Classes, Runs, SHAPE_ROWS, Shape};

/// Set for a block with a file that has a NUL byte. Nothing after that byte is indexed.
pub(super) const BINARY_ROW: usize = GRAM_ROWS + SHAPE_ROWS;
/// The same, where the byte comes so late that a multi-line search does not stop for it.
pub(super) const LATE_BINARY_ROW: usize = BINARY_ROW + 1;
pub(super) const ROWS: usize = LATE_BINARY_ROW + 1;

const SET: u8 = 0xFF;

pub(super) fn shape_rows(shape: Shape) -> impl Iterator<Item = usize> {
    shape.rows().map(|row| GRAM_ROWS + row)
}

pub(super) struct Signature {
    /// A byte for each hash: storing one is several times faster than setting a bit.
    grams: Box<[u8; HASH_RANGE]>,
    others: [u8; ROWS - GRAM_ROWS],
    shape: Shape,
    folded: Vec<u8>,
    classes: Vec<Classes>,
    runs: Runs,
}

impl Signature {
    pub(super) fn new() -> Signature {
        Signature {
            grams: Box::new([0; HASH_RANGE]),
            others: [0; _],
            shape: Shape::default(),
            folded: Vec::new(),
            classes: Vec::new(),
            runs: Runs::default(),
        }
    }

    /// Adds some text, and returns how many gram rows are now set.
    pub(super) fn add(&mut self, text: &[u8]) -> usize {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            // SAFETY: the processor has the features that the function is compiled for.
            return unsafe { self.add_with_avx2(text) };
        }
        self.add_portably(text)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi2")]
    fn add_with_avx2(&mut self, text: &[u8]) -> usize {
        self.add_portably(text)
    }

    #[inline(always)]
    fn add_portably(&mut self, text: &[u8]) -> usize {
        self.classes.clear();
        self.classes.extend(text.iter().map(|&byte| shape::classes_of(byte)));
        self.shape.add(&self.classes, &mut self.runs);

        self.folded.clear();
        self.folded.extend_from_slice(text);
        grams::fold(&mut self.folded);
        self.folded.extend_from_slice(&[b'\n'; WINDOW - 1]);
        let table = &mut *self.grams;
        for &window in self.folded.array_windows::<WINDOW>() {
            for hash in grams::hashes(window) {
                table[hash] = SET;
            }
        }
        if !text.is_ascii() && has_ascii_twin(text) {
            self.saturate();
        }
        // Summed in bytes, 128 to a lane, which vectorizes far better than a plain count.
        let lanes = |rows: &[[u8; 64]]| {
            let add = |sums: [u8; 64], row: &[u8; 64]| {
                std::array::from_fn(|i| sums[i].wrapping_sub(row[i]))
            };
            rows.iter().fold([0; 64], add).iter().map(|&sum| usize::from(sum)).sum::<usize>()
        };
        self.grams[..GRAM_ROWS].as_chunks::<64>().0.chunks(128).map(lanes).sum()
    }

    pub(super) fn set(&mut self, row: usize) {
        self.others[row - GRAM_ROWS] = SET;
    }

    /// Makes the block a candidate for every search.
    pub(super) fn saturate(&mut self) {
        self.grams.fill(SET);
        self.others.fill(SET);
    }

    /// Sets `bit` in the byte of `plane` for each row that is set, and starts afresh.
    pub(super) fn drain_into(&mut self, plane: &mut [u8; ROWS], bit: u8) {
        for row in shape_rows(std::mem::take(&mut self.shape)) {
            self.set(row);
        }
        let (grams, others) = plane.split_at_mut(GRAM_ROWS);
        for (to, from) in [(grams, &mut self.grams[..GRAM_ROWS]), (others, &mut self.others)] {
            to.iter_mut().zip(from).for_each(|(to, from)| *to |= std::mem::take(from) & bit);
        }
    }
}

fn has_ascii_twin(text: &[u8]) -> bool {
    let holds = |twin: &char| memchr::memmem::find(text, twin.encode_utf8(&mut [0; 4]).as_bytes());
    ASCII_TWINS.iter().any(|twin| holds(twin).is_some())
}
