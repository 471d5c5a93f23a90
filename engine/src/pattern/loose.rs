//! A cheap stand-in for a pattern with large Unicode classes.
//!
//! Compiling `\w` takes longer than most indexed searches do. The loose pattern lets such a class
//! match any character outside ASCII instead. So it matches every line that the real one does,
//! and on an ASCII line the two agree exactly.

use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition,
};

use super::syntax::map_leaves;

/// A class with fewer ranges compiles quickly as it is.
const LARGE_CLASS: usize = 16;
/// With more copies of large classes the real pattern may be too big to compile, and the user
/// must hear that before the search starts.
const MAX_COPIES: u64 = 200;

/// `None` if the pattern gains nothing.
pub(super) fn loosen(hir: &Hir) -> Option<Hir> {
    (1..=MAX_COPIES)
        .contains(&large_classes(hir))
        .then(|| map_leaves(hir, &|leaf| Some(loosen_leaf(leaf))))?
}

fn large_classes(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => u64::from(class.ranges().len() >= LARGE_CLASS),
        HirKind::Repetition(Repetition { min, max, sub, .. }) => {
            large_classes(sub).saturating_mul(max.unwrap_or(*min).max(1).into())
        }
        other => other.subs().iter().map(large_classes).fold(0, u64::saturating_add),
    }
}

fn loosen_leaf(leaf: &Hir) -> Hir {
    match leaf.kind() {
        HirKind::Class(Class::Unicode(class)) if class.ranges().len() >= LARGE_CLASS => {
            let mut ascii = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
            ascii.intersect(class);
            Hir::alternation(vec![Hir::class(Class::Unicode(ascii)), beyond_ascii()])
        }
        _ => leaf.clone(),
    }
}

fn beyond_ascii() -> Hir {
    let bytes =
        |from, to| Hir::class(Class::Bytes(ClassBytes::new([ClassBytesRange::new(from, to)])));
    let rest = Repetition { min: 1, max: None, greedy: true, sub: Box::new(bytes(0x80, 0xBF)) };
    Hir::concat(vec![bytes(0xC2, 0xF4), Hir::repetition(rest)])
}
