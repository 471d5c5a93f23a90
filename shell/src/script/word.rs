//! One word of a command, and how much of its value is known before the shell runs.

use std::ops::Range;

use brush_parser::ParserOptions;
use brush_parser::word::{self, WordPiece, WordPieceWithSource};

pub(crate) struct Word {
    /// Without its quotes, and without the parts that only the shell can expand.
    pub(crate) value: String,
    pub(crate) kind: Kind,
    /// Its first byte in the whole command, if it stands there just as `value` reads.
    pub(crate) bare_at: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Literal,
    /// It has wildcards or braces.
    Glob,
    Dynamic,
}

/// The body of a `$(…)` or of backticks, as bytes of the word.
pub(super) struct Substitution {
    pub(super) body: Range<usize>,
    pub(super) is_backticks: bool,
}

impl Word {
    pub(super) fn dynamic() -> Word {
        Word { value: String::new(), kind: Kind::Dynamic, bare_at: None }
    }

    pub(super) fn parse(text: &str) -> Option<(Word, Vec<Substitution>)> {
        // The parser pairs brackets and quotes even inside a nested heredoc or comment.
        if text.contains("$(") && (text.contains("<<") || has_comment(text)) {
            return None;
        }
        let mut word = Word { value: String::new(), kind: Kind::Literal, bare_at: None };
        let mut substitutions = Vec::new();
        word.add(&word::parse(text, &ParserOptions::default()).ok()?, false, &mut substitutions);
        Some((word, substitutions))
    }

    fn add(&mut self, pieces: &[WordPieceWithSource], quoted: bool, found: &mut Vec<Substitution>) {
        for WordPieceWithSource { piece, start_index: start, end_index: end } in pieces {
            match piece {
                WordPiece::Text(text) => {
                    self.kind = self.kind.max(kind_of(text, quoted));
                    self.value += text;
                }
                WordPiece::SingleQuotedText(text) => self.value += text,
                WordPiece::EscapeSequence(text) => self.value.extend(text.chars().skip(1)),
                WordPiece::DoubleQuotedSequence(pieces) => self.add(pieces, true, found),
                WordPiece::CommandSubstitution(_) => {
                    self.kind = Kind::Dynamic;
                    found.push(Substitution { body: start + 2..end - 1, is_backticks: false });
                }
                WordPiece::BackquotedCommandSubstitution(_) => {
                    self.kind = Kind::Dynamic;
                    found.push(Substitution { body: start + 1..end - 1, is_backticks: true });
                }
                _ => self.kind = Kind::Dynamic,
            }
        }
    }
}

fn has_comment(text: &str) -> bool {
    let starts_one = |pair: &[u8]| b" \t\n(;|&".contains(&pair[0]) && pair[1] == b'#';
    text.contains('\n') && text.as_bytes().windows(2).any(starts_one)
}

/// zsh expands more than the parser knows of, such as `$=name`, `=name` and `*(e:code:)`.
fn kind_of(text: &str, is_quoted: bool) -> Kind {
    let is_anchor = |after: &str| after.is_empty() || after.starts_with(['|', '\\', ')', ' ']);
    if !text.split('$').skip(1).all(is_anchor) {
        Kind::Dynamic
    } else if is_quoted {
        Kind::Literal
    } else if text.contains(['$', '(', '`']) || text.starts_with(['=', '~']) {
        Kind::Dynamic
    } else if text.contains(['*', '?', '[', '{']) {
        Kind::Glob
    } else {
        Kind::Literal
    }
}
