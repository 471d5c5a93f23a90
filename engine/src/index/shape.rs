//! Records runs of character classes, which prunes patterns that have no literal.
//!
//! `[0-9a-f]{40}` has no gram, but only a block with a long run of hex digits can match it. The
//! same function measures a block's text and a pattern's positions, so the two cannot disagree.

/// One bit for each class that a byte, or every byte that a position may match, belongs to.
pub(super) type Classes = u8;

const DIGIT: Classes = 1 << 0;
pub(super) const UPPER: Classes = 1 << 1;
const LOWER: Classes = 1 << 2;
const HEX: Classes = 1 << 3;
const WORD: Classes = 1 << 4;
const SPACE: Classes = 1 << 5;
pub(super) const IN_LINE: Classes = 1 << 6;
/// A byte outside ASCII is in nearly every class, since Unicode has digits and capitals there too.
/// Only such a byte has the top bit.
pub(super) const BEYOND_ASCII: Classes = !HEX;

/// Runs are noted at lengths 1, 2, 4 and so on up to this.
pub(super) const LONGEST_RUN: usize = 128;
const RUN_LENGTHS: usize = LONGEST_RUN.ilog2() as usize + 1;
/// Classes for which the run that follows them is noted too.
const LEADING: [Classes; 3] = [DIGIT, UPPER, LOWER];
/// Runs of one and of two are noted where they end a line.
const ENDINGS: usize = 2;
const FEATURES: usize = RUN_LENGTHS + ENDINGS + 2 * LEADING.len();
pub(super) const SHAPE_ROWS: usize = 8 * FEATURES;

/// A line feed has none. Written without branches or tables, so that it compiles to vector instructions.
#[inline(always)]
pub(super) fn classes_of(byte: u8) -> Classes {
    let when = |holds: bool, classes: Classes| u8::from(holds).wrapping_neg() & classes;
    let within = |byte: u8, first: u8, count: u8| byte.wrapping_sub(first) < count;
    when(within(byte, b'0', 10), DIGIT | HEX | WORD)
        | when(within(byte, b'A', 26), UPPER | WORD)
        | when(within(byte, b'a', 26), LOWER | WORD)
        | when(within(byte | 0x20, b'a', 6), HEX)
        | when(byte == b'_', WORD)
        | when((byte == b' ') | (byte == b'\t') | within(byte, b'\x0B', 3), SPACE)
        | when(byte != b'\n', IN_LINE)
        | when(byte >= 0x80, BEYOND_ASCII)
}

/// For each feature, the classes that have it.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape([Classes; FEATURES]);

/// Working space for [`Shape::add`].
#[derive(Default)]
pub(super) struct Runs([Vec<Classes>; 3]);

impl Shape {
    /// Adds the features of a sequence of positions. `bytes` tells only where lines end, and may
    /// go on after the last position.
    #[inline(always)]
    pub(super) fn add(&mut self, ones: &[Classes], bytes: &[u8], runs: &mut Runs) {
        let Runs([twos, fours, spare]) = runs;
        let (lengths, rest) = self.0.split_at_mut(RUN_LENGTHS);
        let (endings, pairs) = rest.split_at_mut(ENDINGS);
        for classes in ones {
            lengths[0] |= classes;
        }
        lengths[1] |= double(ones, 1, twos);
        lengths[2] |= double(twos, 2, fours);
        endings[0] |= ending_lines(ones, 1, bytes);
        endings[1] |= ending_lines(twos, 2, bytes);
        for (pair, leading) in pairs.as_chunks_mut::<2>().0.iter_mut().zip(LEADING) {
            pair[0] |= following(twos, 2, leading, fours);
            pair[1] |= following(fours, 4, leading, ones);
        }
        let (mut shorter, mut longer) = (fours, spare);
        for (power, found) in lengths.iter_mut().enumerate().skip(3) {
            *found |= double(shorter, 1 << (power - 1), longer);
            std::mem::swap(&mut shorter, &mut longer);
        }
    }

    pub(super) fn rows(self) -> impl Iterator<Item = usize> {
        (0..SHAPE_ROWS).filter(move |row| self.0[row / 8] >> (row % 8) & 1 == 1)
    }
}

/// From the runs of length `len` that start at each position, finds those twice as long, and
/// returns the classes that have any. Plain loops, unlike `fold` and `extend`, are sure to be
/// inlined, and so compiled for the caller's instruction set.
#[inline(always)]
fn double(runs: &[Classes], len: usize, doubled: &mut Vec<Classes>) -> Classes {
    let later = runs.get(len..).unwrap_or_default();
    doubled.resize(later.len(), 0);
    let mut found = 0;
    for ((both, first), second) in doubled.iter_mut().zip(runs).zip(later) {
        *both = first & second;
        found |= *both;
    }
    found
}

/// The classes of the runs in `next` that come right after a run of `class` of length `len`.
#[inline(always)]
fn following(runs: &[Classes], len: usize, class: Classes, next: &[Classes]) -> Classes {
    let mut found = 0;
    for (run, next) in runs.iter().zip(next.get(len..).unwrap_or_default()) {
        found |= next & u8::from(run & class != 0).wrapping_neg();
    }
    found
}

/// The classes of the runs of length `len` that a line break follows, in either convention.
#[inline(always)]
fn ending_lines(runs: &[Classes], len: usize, bytes: &[u8]) -> Classes {
    let mut found = 0;
    for (run, &next) in runs.iter().zip(bytes.get(len..).unwrap_or_default()) {
        found |= run & u8::from((next == b'\n') | (next == b'\r')).wrapping_neg();
    }
    found
}
