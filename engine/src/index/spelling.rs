//! What a pattern tells of neighbouring positions of its matches, and the rows that this implies.

use itertools::Itertools;
use regex_syntax::hir::{Class, Look};

use super::grams::{self, ASCII_TWINS, Hashes, NO_ROW, PADDING};
use super::shape::{self, BEYOND_ASCII, Classes, LONGEST_RUN, Runs, Shape};
use super::signature::shape_rows;

/// A class with more members than this, once case is folded, gives no grams.
const MAX_CLASS: usize = 4;

/// Neighbouring positions within one line.
pub(super) type Spelling = Vec<Cell>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cell {
    /// Folded, with the classes of every byte that it may be.
    Byte(u8, Classes),
    /// A character that is no ASCII word character.
    Gap(Classes),
    Unknown(Classes),
    /// Takes no room. It does not have an ASCII word character on both sides.
    Edge,
    /// An edge that a line break or the end of the text follows.
    LineEnd,
}

/// The rows that a block holding these positions has set.
pub(super) fn rows(cells: &[Cell]) -> Vec<u16> {
    let cells = &cells[..cells.len().min(LONGEST_RUN)];
    let mut rows = gram_rows(cells);
    rows.extend(shape_rows(shape(cells)).map(|row| row as u16));
    rows
}

fn gram_rows(cells: &[Cell]) -> Vec<u16> {
    let mut positions = Vec::new();
    for cell in cells {
        match *cell {
            Cell::Byte(byte, classes) => positions.push(Some((byte, classes))),
            Cell::Unknown(_) => positions.push(None),
            // Its width is not known, and no gram reaches across two.
            Cell::Gap(_) | Cell::Edge | Cell::LineEnd => positions.extend([Some((b'\n', 0)); 2]),
        }
    }
    positions.extend([None; PADDING]);
    let (folded, classes): (Vec<_>, Vec<_>) =
        positions.iter().map(|position| position.unwrap_or_default()).unzip();
    let mut hashes = Hashes::default();
    grams::hash(&folded, &classes, &mut hashes);
    // An unknown position has no class, which keeps it out of the other grams.
    let fours = hashes.fours.iter().zip(positions.windows(4));
    let fours = fours.filter(|(_, four)| !four.contains(&None)).map(|(row, _)| row);
    let rows = hashes.threes.iter().chain(fours).chain(&hashes.capitals);
    rows.copied().filter(|&row| row != NO_ROW).collect()
}

fn shape(cells: &[Cell]) -> Shape {
    let positions = cells.iter().filter_map(|cell| match *cell {
        Cell::Byte(byte, classes) => Some((byte, classes)),
        Cell::Gap(classes) | Cell::Unknown(classes) => Some((0, classes)),
        Cell::Edge | Cell::LineEnd => None,
    });
    let (mut bytes, classes): (Vec<_>, Vec<_>) = positions.unzip();
    bytes.extend((cells.last() == Some(&Cell::LineEnd)).then_some(b'\n'));
    let mut shape = Shape::default();
    shape.add(&classes, &bytes, &mut Runs::default());
    shape
}

pub(super) fn spell(text: &[u8]) -> Spelling {
    spell_with(text, shape::classes_of)
}

fn spell_with(text: &[u8], classes_of: impl Fn(u8) -> Classes) -> Spelling {
    let mut cells = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        let mut folded = chunk.valid().as_bytes().to_vec();
        grams::fold(&mut folded);
        let cell = |(byte, &raw)| Cell::Byte(byte, classes_of(raw));
        cells.extend(folded.into_iter().zip(chunk.valid().as_bytes()).map(cell));
        // A stray byte may be half of a character in the text, which folding would change.
        cells.extend(chunk.invalid().iter().map(|_| Cell::Unknown(BEYOND_ASCII)));
    }
    cells
}

pub(super) fn spell_look(look: Look) -> Spelling {
    match look {
        Look::WordAsciiNegate | Look::WordUnicodeNegate => Vec::new(),
        Look::End | Look::EndLF | Look::EndCRLF => vec![Cell::LineEnd],
        _ => vec![Cell::Edge],
    }
}

/// `None` if the class can match a line break, which no run crosses.
pub(super) fn spell_class(class: &Class, multiline: bool) -> Option<Vec<Spelling>> {
    let ranges: Vec<(u32, u32)> = match class {
        Class::Unicode(class) => class.iter().map(|r| (r.start().into(), r.end().into())).collect(),
        Class::Bytes(class) => class.iter().map(|r| (r.start().into(), r.end().into())).collect(),
    };
    let members = || ranges.iter().flat_map(|&(start, end)| start..=end);
    let ascii = || members().map_while(|code| u8::try_from(code).ok().filter(u8::is_ascii));
    if multiline && ascii().contains(&b'\n') {
        return None;
    }
    let shared = |all, byte| all & shape::classes_of(byte);
    let is_ascii = ranges.last().is_none_or(|&(_, end)| end < 0x80);
    let beyond = if is_ascii { Classes::MAX } else { BEYOND_ASCII };
    let classes = ascii().filter(|&byte| byte != b'\n').fold(beyond, shared);
    let vague = if ascii().any(grams::is_word_byte) { Cell::Unknown } else { Cell::Gap };
    let vague = Some(vec![vec![vague(classes)]]);

    let mut spellings: Vec<Spelling> = Vec::new();
    for code in members() {
        let member =
            char::from_u32(code).filter(|c| c.is_ascii() || matches!(class, Class::Unicode(_)));
        let Some(member) = member else { return vague };
        if ASCII_TWINS.contains(&member) && !spellings.is_empty() {
            continue;
        }
        let cells = spell_with(member.encode_utf8(&mut [0; 4]).as_bytes(), |_| classes);
        if !spellings.contains(&cells) {
            spellings.push(cells);
        }
        if spellings.len() > MAX_CLASS {
            return vague;
        }
    }
    Some(spellings)
}
