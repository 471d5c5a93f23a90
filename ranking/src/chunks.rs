//! Cuts a file into the pieces that a search returns, along its declarations.

use serde::{Deserialize, Serialize};
use tgrepd_symbols::{Declaration, Kind, is_among, is_comment};

use crate::words;

/// A chunk ends at the first blank line after this, or anywhere after twice as much.
const USUAL_BYTES: usize = 1200;
/// Less than this, such as a closing brace, joins the chunk before it.
const SCRAP_BYTES: usize = 24;
const DECLARING_WORDS: &str = "class data def defmacro defmodule defp defprotocol enum extension fn fun func \
    function interface message module newtype object proc protocol service struct sub trait type";
const MODIFIERS: &str = "abstract case const export final implicit inline internal local open override \
    private protected pub public sealed static suspend";

/// The kind of a document's section.
pub(crate) const SECTION: Kind = Kind::File;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chunk {
    pub(crate) start_line: u32,
    pub(crate) end_line: u32,
    pub(crate) start: u32,
    pub(crate) length: u32,
    /// The qualified name of what it declares or is inside.
    pub(crate) symbol: Option<(String, Kind)>,
    /// The line of that name, unless it is in an earlier chunk.
    pub(crate) name_line: Option<u32>,
}

impl Chunk {
    pub(crate) fn is_in_test_module(&self) -> bool {
        let mut outer = self.symbol.iter().flat_map(|(qualified, _)| qualified.rsplit('.').skip(1));
        outer.any(|name| matches!(name, "test" | "tests"))
    }

    /// Empty if the file is no longer the one that it was cut from.
    pub(crate) fn text_in<'a>(&self, file: &'a str) -> &'a str {
        file.get(self.start as usize..(self.start + self.length) as usize).unwrap_or_default()
    }
}

/// What gets a chunk of its own.
pub(crate) fn is_major(declaration: &Declaration) -> bool {
    let is_long = declaration.end_line - declaration.start_line >= 4;
    declaration.kind.is_type()
        || (declaration.kind.is_callable() && (declaration.kind != Kind::Macro || is_long))
        || declaration.kind == SECTION
        || (is_long && declaration.kind != Kind::Module)
}

/// They cover the text, with no gap.
pub(crate) fn chunks(text: &str, declarations: &[Declaration]) -> Vec<Chunk> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    // By line, from 0: the innermost declaration that owns it, with the comment above.
    let mut owners: Vec<Option<&Declaration>> = vec![None; lines.len()];
    for declaration in declarations.iter().filter(|it| is_major(it)) {
        let end = (declaration.end_line as usize).min(lines.len());
        let start = (declaration.start_line as usize - 1).min(end);
        let comment = lines[..start].iter().rev().take_while(|it| is_comment(it)).count();
        owners[start - comment..end].fill(Some(declaration));
    }

    let (mut chunks, mut offset) = (Vec::<Chunk>::new(), 0);
    let address = |owner: Option<&Declaration>| owner.map(std::ptr::from_ref);
    let mut first = 0;
    while first < lines.len() {
        let (owner, mut end, mut length) = (owners[first], first, 0);
        while end < lines.len() && length < 2 * USUAL_BYTES {
            let is_blank = lines[end].trim_ascii().is_empty();
            if !is_blank
                && (address(owners[end]) != address(owner)
                    || (length > USUAL_BYTES && lines[end - 1].trim_ascii().is_empty()))
            {
                break;
            }
            (end, length) = (end + 1, length + lines[end].len());
        }
        let (start_line, end_line) = (first as u32 + 1, end as u32);
        let within = |it: &&Declaration| (start_line..=end_line).contains(&it.line);
        let later = &declarations[declarations.partition_point(|it| it.line < start_line)..];
        let named = owner.or(later.first().filter(within));
        let is_scrap =
            !named.iter().any(within) && text[offset..][..length].trim_ascii().len() < SCRAP_BYTES;
        match chunks.last_mut() {
            Some(last) if is_scrap => {
                (last.end_line, last.length) = (end_line, last.length + length as u32)
            }
            _ => chunks.push(Chunk {
                start_line,
                end_line,
                start: offset as u32,
                length: length as u32,
                symbol: named.map(|it| (it.qualified_name.clone(), it.kind)),
                name_line: named.filter(within).map(|it| it.line),
            }),
        }
        (first, offset) = (end, offset + length);
    }
    chunks
}

/// For a language with no grammar here: the lines that begin like a declaration in most.
pub(crate) fn guess_declarations(text: &str) -> Vec<Declaration> {
    let guess = |line: &str| {
        let line = line.trim_ascii_start();
        let mut words = words::identifiers(line).skip_while(|(_, it)| is_among(MODIFIERS, it));
        let ((at, keyword), (mut start, mut name)) = (words.next()?, words.next()?);
        let is_plain = line[..start].bytes().all(|it| it.is_ascii_lowercase() || it == b' ');
        // The last part of `Shop.Cart` or `cart:add`.
        while let Some((next, part)) =
            words.next().filter(|(next, _)| matches!(&line[start + name.len()..*next], "." | ":"))
        {
            (start, name) = (next, part);
        }
        let is_function = is_among("def defmacro defp fn fun func function proc sub", keyword);
        (is_plain
            && line[at..].starts_with(char::is_lowercase)
            && is_among(DECLARING_WORDS, keyword))
        .then(|| (name.to_owned(), if is_function { Kind::Function } else { Kind::Type }))
    };
    headed(text, guess)
}

/// A document's sections.
pub(crate) fn headings(text: &str) -> Vec<Declaration> {
    let mut is_in_code = false;
    headed(text, |line| {
        is_in_code ^= line.starts_with("```");
        let title = line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?;
        (!is_in_code).then(|| (format!("{:.80}", title.trim()), SECTION))
    })
}

/// Each lasts until the next.
fn headed(text: &str, mut head: impl FnMut(&str) -> Option<(String, Kind)>) -> Vec<Declaration> {
    let mut declarations: Vec<Declaration> = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        if let Some((name, kind)) = head(content) {
            let (qualified_name, start_line, end_line) = (name.clone(), line, line);
            declarations.push(Declaration {
                name,
                qualified_name,
                kind,
                line,
                start_line,
                end_line,
            });
        } else if let Some(last) = declarations.last_mut() {
            last.end_line = line;
        }
    }
    declarations
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_any_text_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        let long = "x".repeat(900) + "\n";
        let pieces = ["fun save() {\n", "}\n", "\n", "// why\n", "class Store\r\n", &long, "é"];
        for _ in 0..500 {
            let text: String =
                (0..random.usize(..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (mut offset, mut line) = (0, 1);
            for chunk in chunks(&text, &guess_declarations(&text)) {
                assert_eq!((chunk.start, chunk.start_line), (offset, line), "{text}");
                (offset, line) = (offset + chunk.length, chunk.end_line + 1);
            }
            assert_eq!(offset as usize, text.len());
        }
    }
}
