//! Matches one pattern against one node.

use super::tree::{NodeId, Tree};
use crate::facts::{Flag, Flags};
use crate::language::query::{Step, Test};
use crate::language::roles::Part;

/// The captures of all the matches in use, as a stack.
pub(super) type Captures = Vec<(Part, NodeId)>;

#[derive(Clone, Copy)]
pub(super) struct Match {
    pub(super) node: NodeId,
    pub(super) start: u32,
    pub(super) end: u32,
    parts: u64,
}

impl Match {
    pub(super) fn of(tree: &Tree, root: &Step, node: NodeId, out: &mut Captures) -> Option<Match> {
        let start = out.len();
        fits(tree, root, node, out).then(|| {
            let parts = out[start..].iter().fold(0, |parts, (part, _)| parts | 1 << *part as u64);
            Match { node, start: start as u32, end: out.len() as u32, parts }
        })
    }

    pub(super) fn has(self, part: Part) -> bool {
        self.parts & 1 << part as u64 != 0
    }

    pub(super) fn flags(self) -> Flags {
        let mut flags = Flags::default();
        flags.set(Flag::Exported, self.has(Part::Exported));
        flags.set(Flag::Optional, self.has(Part::Optional));
        flags.set(Flag::Variadic, self.has(Part::Variadic));
        flags.set(Flag::Wildcard, self.has(Part::Wildcard));
        flags.set(Flag::Private, self.has(Part::Private));
        flags.set(Flag::Partial, self.has(Part::Partial));
        flags.set(Flag::Record, self.has(Part::Record));
        flags.set(Flag::Extension, self.has(Part::Extension));
        flags.set(Flag::Hidden, self.has(Part::Hidden));
        flags
    }
}

/// Captures nothing unless it fits.
fn fits(tree: &Tree, step: &Step, id: NodeId, out: &mut Captures) -> bool {
    let (node, start) = (tree.node(id), out.len());
    let passes = match &step.test {
        Test::Named => node.is_named,
        Test::Kinds(kinds) => kinds.contains(&node.kind),
        Test::Text(text) => tree.text(id) == *text,
        Test::Capitalized => tree.text(id).starts_with(char::is_uppercase),
        Test::AnyOf(steps) => steps.iter().any(|step| fits(tree, step, id, out)),
    };
    let mut previous = id;
    if passes && step.steps.iter().all(|inner| holds(tree, inner, id, &mut previous, out)) {
        out.extend(step.parts.iter().map(|part| (*part, id)));
        return true;
    }
    out.truncate(start);
    false
}

fn holds(tree: &Tree, step: &Step, id: NodeId, previous: &mut NodeId, out: &mut Captures) -> bool {
    let mut is_found = false;
    if step.is_parent {
        is_found = id != 0 && fits(tree, step, tree.node(id).parent, out);
    } else if let (true, Test::Kinds(kinds)) = (step.is_before, &step.test) {
        let run = tree.siblings_before(id).take_while(|it| kinds.contains(&tree.node(*it).kind));
        let in_order = run.collect::<Vec<_>>().into_iter().rev();
        let most = if step.is_repeated { usize::MAX } else { 1 };
        is_found = in_order.filter(|it| fits(tree, step, *it, out)).take(most).count() > 0;
    } else {
        let is_in_order = step.field == 0 && step.test.takes_any_named();
        let after = if is_in_order { *previous } else { id };
        for child in tree.children(id).filter(|child| *child > after) {
            let is_in_field = step.field == 0 || tree.node(child).field == step.field;
            if is_in_field && fits_at_depth(tree, step, child, out) {
                (is_found, *previous) = (true, child);
                if !step.is_repeated {
                    break;
                }
            }
        }
    }
    is_found != step.is_negated || step.is_optional
}

fn fits_at_depth(tree: &Tree, step: &Step, mut id: NodeId, out: &mut Captures) -> bool {
    while !fits(tree, step, id, out) {
        if !step.is_deep {
            return false;
        }
        let last = || tree.children(id).filter(|child| tree.node(*child).is_named).last();
        let Some(inner) = tree.child_in(id, step.field).filter(|_| step.field != 0).or_else(last)
        else {
            return false;
        };
        id = inner;
    }
    true
}
