//! The plain text that every match of a pattern holds, for a nominator that is not our index.

use itertools::Itertools;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::syntax;
use crate::query::{Binary, Query};

/// Shorter text has no trigram.
const MIN_LEN: usize = 3;

/// Some line of every matching file matches this, unless the file is not [plain].
///
/// [plain]: crate::Tree::plain_files
#[derive(Debug, PartialEq, Eq)]
pub struct Literals {
    /// Printable ASCII, joined by `.*` and `|` only, which every regex engine reads alike.
    pub regex: String,
    pub ignore_case: bool,
}

impl Literals {
    /// `None` if the query has none, or wants files that do not match.
    pub fn of(query: &Query) -> Option<Literals> {
        if query.invert || query.every_file || query.pattern.binary != Binary::Skip {
            return None;
        }
        let mut finder = Finder { is_one_line: !query.pattern.multiline, ignore_case: false };
        let regex = finder.required(&syntax::parse(&query.pattern).ok()?.hir)?;
        Some(Literals { regex, ignore_case: finder.ignore_case })
    }
}

struct Finder {
    is_one_line: bool,
    ignore_case: bool,
}

impl Finder {
    fn required(&mut self, hir: &Hir) -> Option<String> {
        match hir.kind() {
            HirKind::Capture(group) => self.required(&group.sub),
            HirKind::Repetition(repetition) if repetition.min > 0 => self.required(&repetition.sub),
            HirKind::Alternation(branches) => {
                let branches: Option<Vec<_>> =
                    branches.iter().map(|branch| self.required(branch)).collect();
                Some(format!("(?:{})", branches?.join("|")))
            }
            HirKind::Concat(parts) => self.in_sequence(parts),
            HirKind::Literal(_) => self.in_sequence(std::slice::from_ref(hir)),
            _ => None,
        }
    }

    fn in_sequence(&mut self, parts: &[Hir]) -> Option<String> {
        let (mut found, mut run) = (Vec::new(), Vec::new());
        for part in parts {
            match part.kind() {
                HirKind::Literal(literal) => run.extend_from_slice(&literal.0),
                HirKind::Class(class) if let Some(letter) = either_case(class) => {
                    self.ignore_case = true;
                    run.push(letter);
                }
                _ => {
                    found.extend(stretches(&std::mem::take(&mut run)));
                    found.extend(self.required(part));
                }
            }
        }
        found.extend(stretches(&run));
        match self.is_one_line {
            true => (!found.is_empty()).then(|| found.join(".*")),
            false => found.into_iter().max_by_key(String::len),
        }
    }
}

/// The long enough stretches of printable ASCII in `text`, escaped.
fn stretches(text: &[u8]) -> Vec<String> {
    let printable =
        text.split(|byte| !(b' '..=b'~').contains(byte)).filter(|text| text.len() >= MIN_LEN);
    printable.map(|text| regex_syntax::escape(&String::from_utf8_lossy(text))).collect()
}

/// The letter, if a class is one ASCII letter in either case. No plain file has its other members.
fn either_case(class: &Class) -> Option<u8> {
    let Class::Unicode(class) = class else { return None };
    let members = class.iter().flat_map(|range| range.start()..=range.end());
    let (upper, lower) =
        members.filter(|c| !crate::index::ASCII_TWINS.contains(c)).collect_tuple()?;
    (upper.is_ascii_uppercase() && upper.to_ascii_lowercase() == lower).then_some(lower as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn literals(pattern: &str, multiline: bool) -> Option<(String, bool)> {
        let mut query = Query::default();
        (query.pattern.alternatives, query.pattern.multiline) = (vec![pattern.into()], multiline);
        Literals::of(&query).map(|literals| (literals.regex, literals.ignore_case))
    }

    #[test]
    fn keeps_what_every_match_holds() {
        let expect = |regex: &str, ignore_case| Some((regex.to_owned(), ignore_case));
        assert_eq!(literals(r"^static \w+_probe\(", false), expect(r"static .*_probe\(", false));
        assert_eq!(literals("(get|put)_mems?", false), expect("(?:get|put).*_mem", false));
        assert_eq!(literals("(?i)Task.é", false), expect("task", true));
        assert_eq!(literals(r"one\s+three", true), expect("three", false));
        assert_eq!(literals("abc|e", false), None);
    }
}
