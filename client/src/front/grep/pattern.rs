//! Converts grep's patterns, or refuses to.
//!
//! On a line of ASCII, a converted pattern matches exactly when grep's does. Beyond ASCII, letter
//! case, classes and word boundaries are the locale's to decide. There it matches wherever grep's
//! might, and [`Doubts`] says that such a line needs the real grep.

use std::fmt::Write;

use super::dialect::{Dialect, Flavour};
use super::flags::Flags;

const MAX_DEPTH: usize = 32;
/// The least that POSIX lets a grep allow.
const MAX_REPEAT: u32 = 255;
const BEYOND_ASCII: &str = r"(?-i:[^\x00-\x7F])";
const CLASSES: [&str; 9] =
    ["alnum", "alpha", "blank", "digit", "lower", "punct", "space", "upper", "xdigit"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Basic,
    Extended,
    Fixed,
}

/// Which matching lines prove nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Doubts {
    pub(super) beyond_ascii: bool,
    pub(super) carriage_return: bool,
}

impl Doubts {
    pub(super) fn apply_to(self, line: &[u8]) -> bool {
        (self.beyond_ascii && !line.is_ascii()) || (self.carriage_return && line.contains(&b'\r'))
    }
}

pub(super) struct Converted {
    /// For the index, which nominates the files that make the difference by itself.
    pub(super) for_index: String,
    pub(super) for_matching: String,
    pub(super) doubts: Doubts,
}

pub(super) fn convert(flags: &Flags, dialect: Dialect) -> Option<Converted> {
    let patterns = || flags.patterns.iter().flat_map(|pattern| pattern.split('\n'));
    let mut doubts = Doubts::default();
    let mut regex = |is_for_matching| {
        let mut alternatives = Vec::new();
        for rest in patterns() {
            let syntax = flags.syntax.unwrap_or(Syntax::Basic);
            let mut converter =
                Converter { rest, syntax, dialect, flags, is_for_matching, doubts, depth: 0 };
            alternatives.push(converter.whole()?);
            doubts = converter.doubts;
        }
        let modes = match (flags.ignore_case, dialect.is_utf8) {
            (true, true) => "(?i)",
            (true, false) => "(?i-u)",
            (false, true) => "",
            (false, false) => "(?-u)",
        };
        Some(format!("{modes}{}", alternatives.join("|")))
    };
    let (for_index, for_matching) = (regex(false)?, regex(true)?);
    (!doubts.beyond_ascii || dialect.has_plain_letters).then_some(Converted {
        for_index,
        for_matching,
        doubts,
    })
}

/// A converted part of a pattern.
#[derive(Clone, Default)]
struct Piece {
    regex: String,
    may_be_empty: bool,
    /// Whether each match begins, and ends, with a word character or one beyond ASCII.
    starts_word: bool,
    ends_word: bool,
}

impl Piece {
    fn character(regex: String, is_word: bool) -> Piece {
        Piece { regex, may_be_empty: false, starts_word: is_word, ends_word: is_word }
    }
}

struct Converter<'a> {
    rest: &'a str,
    syntax: Syntax,
    dialect: Dialect,
    flags: &'a Flags,
    is_for_matching: bool,
    doubts: Doubts,
    depth: usize,
}

impl Converter<'_> {
    fn whole(&mut self) -> Option<String> {
        if self.flags.ignore_case {
            self.doubt_beyond_ascii();
        }
        let piece = self.alternation()?;
        // The greps differ over empty matches, and no index helps with them.
        if !self.rest.is_empty() || piece.may_be_empty {
            return None;
        }
        if self.flags.whole_line {
            return (!self.flags.whole_word)
                .then(|| format!("^(?:{}){}", piece.regex, self.line_end()));
        }
        if self.flags.whole_word {
            let (start, end) = (self.word_edge(false), self.word_edge(true));
            return (piece.starts_word && piece.ends_word)
                .then(|| format!("{start}(?:{}){end}", piece.regex));
        }
        Some(piece.regex)
    }

    fn doubt_beyond_ascii(&mut self) {
        self.doubts.beyond_ascii |= self.dialect.is_utf8 || !self.dialect.has_plain_letters;
    }

    /// The other side is known to be a word character, if it is ASCII.
    fn word_edge(&mut self, closes_word: bool) -> &'static str {
        self.doubt_beyond_ascii();
        if closes_word { r"(?-u:\b{end-half})" } else { r"(?-u:\b{start-half})" }
    }

    fn line_end(&mut self) -> &'static str {
        let allows_return = self.dialect.flavour == Flavour::Ugrep;
        self.doubts.carriage_return |= allows_return;
        if allows_return { r"\r?$" } else { "$" }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next_char(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// What follows, if the next thing is this operator. A basic pattern puts a backslash before it.
    fn after_operator(&self, operator: char) -> Option<&'_ str> {
        match self.syntax {
            Syntax::Basic => self.rest.strip_prefix('\\')?.strip_prefix(operator),
            Syntax::Extended => self.rest.strip_prefix(operator),
            Syntax::Fixed => None,
        }
    }

    fn eat_operator(&mut self, operator: char) -> bool {
        let left = self.after_operator(operator).map(str::len);
        left.map(|left| self.rest = &self.rest[self.rest.len() - left..]).is_some()
    }

    fn is_at_branch_end(&self) -> bool {
        self.rest.is_empty() || self.after_operator('|').or(self.after_operator(')')).is_some()
    }

    fn alternation(&mut self) -> Option<Piece> {
        let mut all = self.branch()?;
        while self.eat_operator('|') {
            let next = self.branch()?;
            all = Piece {
                regex: format!("{}|{}", all.regex, next.regex),
                may_be_empty: all.may_be_empty || next.may_be_empty,
                starts_word: all.starts_word && next.starts_word,
                ends_word: all.ends_word && next.ends_word,
            };
        }
        Some(all)
    }

    fn branch(&mut self) -> Option<Piece> {
        let is_regex = self.syntax != Syntax::Fixed;
        let has_gnu_escapes = is_regex && self.dialect.flavour != Flavour::Bsd;
        let mut all = Piece { may_be_empty: true, ..Piece::default() };
        let (mut is_first, mut needs_word) = (true, false);
        if is_regex && self.eat("^") {
            all.regex.push('^');
        }
        while !self.is_at_branch_end() {
            if is_regex && self.eat("$") {
                if self.is_at_branch_end() {
                    // BSD's has been known to take it for a dollar sign before `\|`.
                    let is_sure = self.rest.is_empty()
                        || self.syntax != Syntax::Basic
                        || self.dialect.flavour == Flavour::Gnu;
                    all.regex.push_str(is_sure.then(|| self.line_end())?);
                    break;
                }
                // In mid-pattern it is a dollar sign, but only to GNU's basic syntax for certain.
                (self.syntax == Syntax::Basic && self.dialect.flavour == Flavour::Gnu)
                    .then_some(())?;
                let dollar = Piece::character(r"\$".into(), false);
                let dollar = self.repeated(dollar)?;
                all = join(all, dollar, std::mem::take(&mut is_first));
                (!needs_word).then_some(())?;
            } else if has_gnu_escapes
                && let Some(edge) = [r"\b", r"\<", r"\>"].into_iter().find(|edge| self.eat(edge))
            {
                let closes_word = edge != r"\<" && all.ends_word;
                (closes_word || edge != r"\>").then_some(())?;
                needs_word |= !closes_word;
                all.regex.push_str(self.word_edge(closes_word));
            } else {
                let atom = self.atom()?;
                let piece = self.repeated(atom)?;
                (!std::mem::take(&mut needs_word) || piece.starts_word).then_some(())?;
                all = join(all, piece, std::mem::take(&mut is_first));
            }
        }
        // `(^|x)` has a branch with only an anchor, which is fine; one with nothing is not.
        (!needs_word && !all.regex.is_empty()).then_some(all)
    }

    fn atom(&mut self) -> Option<Piece> {
        if self.syntax == Syntax::Fixed {
            return self.next_char().and_then(|next| self.literal(next));
        }
        if self.eat_operator('(') {
            self.depth += 1;
            let inner = (self.depth < MAX_DEPTH).then(|| self.alternation())??;
            self.depth -= 1;
            return self
                .eat_operator(')')
                .then(|| Piece { regex: format!("(?:{})", inner.regex), ..inner });
        }
        let (is_basic, flavour) = (self.syntax == Syntax::Basic, self.dialect.flavour);
        match self.next_char()? {
            '.' => Some(self.any_but(r"\n")),
            '[' => self.bracket(),
            '*' | '^' => None,
            '+' | '?' | '{' if !is_basic => None,
            '}' | ']' if !is_basic && flavour != Flavour::Gnu => None,
            '\\' => match self.next_char()? {
                'w' if flavour != Flavour::Bsd => {
                    Some(Piece::character(self.class("[:word:]", false, true).regex, true))
                }
                's' if flavour != Flavour::Bsd => Some(self.class("[:space:]", false, true)),
                'S' if flavour != Flavour::Bsd => Some(self.class("[:space:]", true, true)),
                // ugrep's also matches a line break.
                'W' if flavour == Flavour::Gnu => Some(self.class("[:word:]", true, true)),
                'd' if flavour == Flavour::Ugrep => Some(self.class("0-9", false, true)),
                '+' | '?' | '{' | '}' if is_basic => None,
                next if r#".*[]^$\/-"(){}+?|#:=@!,;&%~"#.contains(next) => self.literal(next),
                _ => None,
            },
            next => self.literal(next),
        }
    }

    fn literal(&mut self, character: char) -> Option<Piece> {
        let folds_widely = self.flags.ignore_case && self.dialect.is_utf8;
        let regex = match character {
            '\0' | '\r' => return None,
            // The C library and Unicode's simple folding pair these with ASCII letters differently.
            'ı' | 'İ' | '\u{212A}' if folds_widely => return None,
            'i' | 'I' if folds_widely && self.is_for_matching => "[iı]".into(),
            _ if character.is_ascii() || self.dialect.is_utf8 => {
                regex_syntax::escape(character.encode_utf8(&mut [0; 4]))
            }
            // Each byte is a character, so a repeat applies to the last one alone.
            _ => character
                .encode_utf8(&mut [0; 4])
                .bytes()
                .map(|byte| format!(r"\x{byte:X}"))
                .collect(),
        };
        Some(Piece::character(regex, character.is_ascii_alphanumeric() || character == '_'))
    }

    /// Any character but some of ASCII. To ugrep, a stray byte may be one.
    fn any_but(&mut self, members: &str) -> Piece {
        let class = format!("[^{members}]");
        self.doubts.beyond_ascii |= self.dialect.flavour == Flavour::Ugrep;
        let is_wide = self.is_for_matching && self.dialect.flavour == Flavour::Ugrep;
        Piece::character(
            if is_wide { format!(r"(?:{class}|(?-u:[\x80-\xFF]))") } else { class },
            false,
        )
    }

    fn class(&mut self, members: &str, is_negated: bool, is_locales: bool) -> Piece {
        if is_locales {
            self.doubt_beyond_ascii();
        }
        if is_negated {
            // Folding would also take out the two letters beyond ASCII that fold to `k` and `s`.
            let piece = self.any_but(members);
            let twins = self.flags.ignore_case && self.dialect.is_utf8;
            return if twins {
                Piece::character(format!("(?:{}|{BEYOND_ASCII})", piece.regex), false)
            } else {
                piece
            };
        }
        let is_wide = self.dialect.is_utf8 && (is_locales || self.flags.ignore_case);
        let regex = if is_wide {
            format!("(?:[{members}]|{BEYOND_ASCII})")
        } else {
            format!("[{members}]")
        };
        Piece::character(regex, false)
    }

    fn bracket(&mut self) -> Option<Piece> {
        let (is_negated, mut members, mut is_locales) = (self.eat("^"), String::new(), false);
        // `[:space:]` without its outer brackets is an error.
        (!self.rest.starts_with(':')).then_some(())?;
        let mut is_word = !is_negated;
        while members.is_empty() || !self.eat("]") {
            if self.eat("[:") {
                let (name, rest) = self.rest.split_once(":]")?;
                let is_cased = name == "upper" || name == "lower";
                (CLASSES.contains(&name) && !(is_cased && self.flags.ignore_case)).then_some(())?;
                // The greps differ over which ASCII symbols are punctuation.
                (name != "punct" || self.dialect.flavour == Flavour::Gnu).then_some(())?;
                (self.rest, is_locales) = (rest, true);
                is_word &= !["blank", "punct", "space"].contains(&name);
                let _ = write!(members, "[:{name}:]");
                (!self.rest.starts_with('-') || self.rest.starts_with("-]")).then_some(())?;
                continue;
            }
            let first =
                self.next_char().filter(|first| first.is_ascii() && !"\0\r".contains(*first))?;
            let is_special = match first {
                '[' => self.dialect.flavour == Flavour::Ugrep || self.rest.starts_with(['.', '=']),
                '\\' => self.dialect.flavour != Flavour::Gnu,
                '-' => !members.is_empty() && !self.rest.starts_with(']'),
                '&' | '|' => self.dialect.flavour == Flavour::Ugrep && self.rest.starts_with(first),
                _ => false,
            };
            (!is_special).then_some(())?;
            is_word &= first.is_ascii_alphanumeric() || first == '_';
            let _ = write!(members, r"\x{:02X}", first as u8);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let last = self.next_char()?;
                let spans = |range: &std::ops::RangeInclusive<char>| {
                    range.contains(&first) && range.contains(&last)
                };
                (first <= last && ['a'..='z', 'A'..='Z', '0'..='9'].iter().any(spans))
                    .then_some(())?;
                let _ = write!(members, "-{last}");
                is_locales |= self.dialect.flavour != Flavour::Ugrep;
            }
        }
        let piece = self.class(&members, is_negated, is_locales);
        Some(Piece::character(piece.regex, is_word))
    }

    fn repeated(&mut self, atom: Piece) -> Option<Piece> {
        let Some((least, operator)) = self.repeat()? else { return Some(atom) };
        // A second one is lazy to ugrep, and an error to some. Repeating nothing is as uncertain.
        (self.repeat()?.is_none() && !atom.may_be_empty).then_some(())?;
        let is_one_atom = !atom.regex.starts_with(r"\x") || atom.regex.len() == 4;
        Some(Piece {
            regex: format!("{}{operator}", atom.regex),
            may_be_empty: least == 0 && is_one_atom,
            starts_word: atom.starts_word && least > 0,
            ends_word: atom.ends_word && least > 0,
        })
    }

    /// The least count and the operator, if one comes next. `None` for one that we refuse.
    fn repeat(&mut self) -> Option<Option<(u32, String)>> {
        if self.syntax != Syntax::Fixed && self.eat("*") {
            return Some(Some((0, "*".into())));
        }
        if let Some(operator) = ['+', '?'].into_iter().find(|operator| self.eat_operator(*operator))
        {
            let is_portable =
                self.syntax == Syntax::Extended || self.dialect.flavour != Flavour::Bsd;
            return is_portable.then(|| Some((u32::from(operator == '+'), operator.into())));
        }
        if !self.eat_operator('{') {
            return Some(None);
        }
        let (bounds, rest) =
            self.rest.split_once(if self.syntax == Syntax::Basic { r"\}" } else { "}" })?;
        let number = |text: &str| {
            text.parse().ok().filter(|count| *count <= MAX_REPEAT && !text.starts_with('+'))
        };
        let (least, most) = match bounds.split_once(',') {
            None => (number(bounds)?, number(bounds)?),
            Some((least, "")) => (number(least)?, MAX_REPEAT),
            Some((least, most)) => (number(least)?, number(most)?),
        };
        self.rest = rest;
        (least <= most && most > 0).then(|| Some((least, format!("{{{bounds}}}"))))
    }
}

fn join(all: Piece, next: Piece, is_first: bool) -> Piece {
    Piece {
        regex: all.regex + &next.regex,
        may_be_empty: all.may_be_empty && next.may_be_empty,
        starts_word: if is_first { next.starts_word } else { all.starts_word },
        ends_word: next.ends_word,
    }
}
