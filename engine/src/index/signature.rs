//! The signature of one block of text: which rows of the index have its bit set.

use super::grams::{self, GRAM_ROWS, Hashes, PADDING};
use super::shape::{self, Classes, Runs, SHAPE_ROWS, Shape};

/// Set for a block that has any text.
pub(super) const TEXT_ROW: usize = GRAM_ROWS + shape::IN_LINE.ilog2() as usize;
/// Set for a block with a file that has a NUL byte. Nothing after that byte is indexed.
pub(super) const BINARY_ROW: usize = GRAM_ROWS + SHAPE_ROWS;
/// The same, where the byte comes so late that a multi-line search does not stop for it.
pub(super) const LATE_BINARY_ROW: usize = BINARY_ROW + 1;
/// Set where a grep may find what the rows do not show: in UTF-16, in bytes that are not UTF-8, and
/// at a dotless `ı`, which the C library takes for a case of `i`.
pub(super) const UNUSUAL_ROW: usize = LATE_BINARY_ROW + 1;
pub(super) const ROWS: usize = UNUSUAL_ROW + 1;

const SET: u8 = 0xFF;

pub(super) fn shape_rows(shape: Shape) -> impl Iterator<Item = usize> {
    shape.rows().map(|row| GRAM_ROWS + row)
}

pub(super) struct Signature {
    /// A byte for each hash: storing one is several times faster than setting a bit. It has
    /// room for any `u16`, which spares a bounds check.
    grams: Box<[u8; 1 << u16::BITS]>,
    others: [u8; ROWS - GRAM_ROWS],
    shape: Shape,
    folded: Vec<u8>,
    classes: Vec<Classes>,
    runs: Runs,
    hashes: Hashes,
}

impl Signature {
    pub(super) fn new() -> Signature {
        Signature {
            grams: Box::new([0; _]),
            others: [0; _],
            shape: Shape::default(),
            folded: Vec::new(),
            classes: Vec::new(),
            runs: Runs::default(),
            hashes: Hashes::default(),
        }
    }

    /// Adds some text, and returns how many gram rows are now set.
    pub(super) fn add(&mut self, text: &[u8]) -> usize {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("avx512vl") {
            // SAFETY: the processor has the features that the function is compiled for.
            return unsafe { self.add_with_avx512(text) };
        }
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

    /// The processors before VBMI2 slow their clocks for such wide vectors.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512vbmi2,avx512vl")]
    fn add_with_avx512(&mut self, text: &[u8]) -> usize {
        self.add_portably(text)
    }

    #[inline(always)]
    fn add_portably(&mut self, text: &[u8]) -> usize {
        // The text's ends count as those of lines.
        self.folded.clear();
        self.folded.push(b'\n');
        self.folded.extend_from_slice(text);
        self.folded.extend_from_slice(&[b'\n'; PADDING]);
        grams::fold(&mut self.folded);
        self.classes.resize(1 + text.len(), 0);
        for (classes, &byte) in self.classes[1..].iter_mut().zip(text) {
            *classes = shape::classes_of(byte);
        }
        self.shape.add(&self.classes, &self.folded, &mut self.runs);
        self.classes.extend_from_slice(&[0; PADDING]);
        grams::hash(&self.folded, &self.classes, &mut self.hashes);

        let table = &mut *self.grams;
        let Hashes { threes, fours, capitals, .. } = &self.hashes;
        for ((&three, &four), &capital) in threes.iter().zip(fours).zip(capitals) {
            for row in [three, four, capital] {
                table[usize::from(row)] = SET;
            }
        }

        let mut set = 0u16;
        for &row in &self.grams[..GRAM_ROWS] {
            set += u16::from(row & 1);
        }
        set.into()
    }

    pub(super) fn set(&mut self, row: usize) {
        self.others[row - GRAM_ROWS] = SET;
    }

    /// Makes the block a candidate for every search.
    pub(super) fn saturate(&mut self) {
        self.grams[..GRAM_ROWS].fill(SET);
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
