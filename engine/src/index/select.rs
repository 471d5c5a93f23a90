//! Evaluates a plan over a segment, and lists the parts of files that it nominates.

use std::iter::{self, Peekable};
use std::ops::Range;

use super::plan::Plan;
use super::segment::{FileRecord, Piece, STRIPE_WORDS, Segment};
use super::signature::TEXT_ROW;
use crate::candidate::{Extent, Part};
use crate::query::{Binary, Counting, Query};
use crate::stamp::Stamp;

/// Neighbouring pieces are read together up to this size, which stays in the processor's cache.
const MAX_PART_BYTES: u32 = 128 << 10;

/// With no more words than this left in a stripe, most of a row's cache lines are not needed.
const FEW_WORDS: usize = STRIPE_WORDS / 12;

/// A set of blocks, over some consecutive words of a row.
pub(super) struct Blocks {
    first_word: usize,
    words: Vec<u64>,
}

impl Blocks {
    /// The blocks of `files` in which `plan` holds.
    pub(super) fn select(
        segment: &Segment,
        plan: &Plan,
        files: Range<usize>,
        multiline: bool,
    ) -> Blocks {
        let blocks = segment.blocks_of(files);
        let words = blocks.start / 64..blocks.end.div_ceil(64);
        let words_start = words.start;
        Blocks {
            first_word: words_start,
            words: Selector { segment, words, multiline }.evaluate(plan),
        }
    }

    pub(super) fn count(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    pub(super) fn into_numbers(self) -> impl Iterator<Item = usize> {
        (self.first_word..).zip(self.words).flat_map(|(index, word)| bits(index, word))
    }
}

fn bits(index: usize, mut word: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(64 * index + bit)
    })
}

struct Selector<'a> {
    segment: &'a Segment,
    words: Range<usize>,
    multiline: bool,
}

impl Selector<'_> {
    fn evaluate(&self, plan: &Plan) -> Vec<u64> {
        match plan {
            Plan::Rows(rows) => self.intersect(rows),
            Plan::All(parts) => {
                self.combine(parts, u64::MAX, |part| self.spread(part), |a, b| a & b)
            }
            Plan::Any(parts) => self.combine(parts, 0, |part| part, |a, b| a | b),
        }
    }

    fn combine(
        &self,
        parts: &[Plan],
        start: u64,
        prepare: impl Fn(Vec<u64>) -> Vec<u64>,
        operation: impl Fn(u64, u64) -> u64,
    ) -> Vec<u64> {
        let mut result = vec![start; self.words.len()];
        for part in parts {
            let part = prepare(self.evaluate(part));
            result.iter_mut().zip(part).for_each(|(word, other)| *word = operation(*word, other));
        }
        result
    }

    fn intersect(&self, rows: &[u16]) -> Vec<u64> {
        let mut rows: Vec<usize> = rows.iter().map(|&row| row.into()).collect();
        rows.sort_unstable_by_key(|&row| (self.segment.row_count(row), row));
        rows.dedup();
        // Every block with text has the row for a line. One as common as that prunes nothing.
        let everywhere = self.segment.row_count(TEXT_ROW);
        rows.truncate(
            rows.partition_point(|&row| self.segment.row_count(row) < everywhere - everywhere / 50)
                .max(1),
        );

        let mut result = vec![u64::MAX; self.words.len()];
        let (mut rest, mut word) = (&mut result[..], self.words.start);
        while !rest.is_empty() {
            let (stripe, skip) = (word / STRIPE_WORDS, word % STRIPE_WORDS);
            let (here, later) = rest.split_at_mut(rest.len().min(STRIPE_WORDS - skip));
            intersect_stripe(here, rows.iter().map(|&row| &self.segment.row(stripe, row)[skip..]));
            word += here.len();
            rest = later;
        }
        result
    }

    /// Where the parts of a match may lie in different blocks of a file, a part found in one
    /// block counts for all of them.
    fn spread(&self, mut found: Vec<u64>) -> Vec<u64> {
        let segment = self.segment;
        let seeds: Vec<u64> = match &segment.wide_blocks {
            _ if self.multiline => found.clone(),
            Some(wide) => found.iter().zip(&wide[self.words.clone()]).map(|(a, b)| a & b).collect(),
            None => return found,
        };
        let mut last_file = None;
        for block in self.words.clone().zip(seeds).flat_map(|(index, word)| bits(index, word)) {
            for piece in &segment.pieces()[segment.pieces_in(block)] {
                let file = piece.file as usize;
                let spans_blocks = self.multiline || segment.files()[file].has(FileRecord::WIDE);
                if !spans_blocks || last_file.replace(file) == Some(file) {
                    continue;
                }
                for block in segment.blocks_of(file..file + 1) {
                    if self.words.contains(&(block / 64)) {
                        found[block / 64 - self.words.start] |= 1 << (block % 64);
                    }
                }
            }
        }
        found
    }
}

/// Takes the rarest rows first. Once few blocks are left, only their words are read of the others.
fn intersect_stripe<'a>(words: &mut [u64], mut rows: impl Iterator<Item = &'a [u64]>) {
    for row in rows.by_ref() {
        let mut left = 0;
        for (word, row) in words.iter_mut().zip(row) {
            *word &= row;
            left += usize::from(*word != 0);
        }
        if left <= FEW_WORDS {
            break;
        }
    }
    let mut left: Vec<usize> = (0..words.len()).filter(|&index| words[index] != 0).collect();
    while !left.is_empty()
        && let Some(row) = rows.next()
    {
        left.iter().for_each(|&index| words[index] &= row[index]);
        left.retain(|&index| words[index] != 0);
    }
}

/// How much of a file a query needs around the pieces that may match.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    before: usize,
    after: usize,
    whole_files: bool,
    binary_files: bool,
    /// The files with any of these flags are read whole.
    whole_flags: u32,
}

impl Needs {
    pub(super) fn of(query: &Query) -> Needs {
        let has_context = query.before + query.after > 0;
        Needs {
            before: query.before,
            after: query.after,
            // The context after a file's last allowed match may hold more matches.
            whole_files: query.pattern.multiline
                || (query.max_per_file.is_some()
                    && (has_context || query.counting == Counting::All)),
            whole_flags: FileRecord::WHOLE
                | if query.pattern.is_for_grep { FileRecord::ODD } else { 0 },
            binary_files: query.every_file || query.pattern.binary != Binary::Skip,
        }
    }

    /// Takes the leading pieces of `hits` that belong to `file`, and says what to read for them.
    pub(super) fn extent(
        self,
        segment: &Segment,
        file: usize,
        stamp: Stamp,
        hits: &mut Peekable<impl Iterator<Item = usize>>,
    ) -> Option<Extent> {
        let (record, all, pieces) =
            (&segment.files()[file], segment.pieces_of(file), segment.pieces());
        let hits = iter::from_fn(|| hits.next_if(|piece| *piece < all.end));
        if self.whole_files || record.has(self.whole_flags) || stamp == Stamp::UNSURE {
            hits.for_each(drop);
            let is_wanted = self.binary_files || !record.has(FileRecord::NO_TEXT);
            return is_wanted.then_some(Extent::File { size: record.size });
        }
        let mut parts: Vec<Part> = Vec::new();
        for hit in hits {
            let (first, last) = self.with_context(&pieces[all.clone()], hit - all.start);
            let end = last.offset + last.len;
            // Context must not be cut, so then neighbours are joined whatever their size.
            let may_grow = |part: &Part| self.before + self.after > 0 || part.len < MAX_PART_BYTES;
            match parts.last_mut() {
                Some(part) if first.offset <= part.offset + part.len && may_grow(part) => {
                    part.len = end - part.offset;
                }
                _ => parts.push(Part {
                    offset: first.offset,
                    len: end - first.offset,
                    lines_before: first.lines_before,
                }),
            }
        }
        Some(Extent::Parts { stamp, parts })
    }

    /// The first and last of a file's pieces that the context of a match in `hit` can reach.
    fn with_context(self, pieces: &[Piece], hit: usize) -> (&Piece, &Piece) {
        let lines =
            |from: usize, to: usize| (pieces[to].lines_before - pieces[from].lines_before) as usize;
        let first = (0..=hit).rfind(|&first| lines(first, hit) >= self.before).unwrap_or(0);
        let last = (hit..pieces.len() - 1).find(|&last| lines(hit + 1, last + 1) >= self.after);
        (&pieces[first], &pieces[last.unwrap_or(pieces.len() - 1)])
    }
}
