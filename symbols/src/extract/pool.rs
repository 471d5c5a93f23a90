//! Builds a file's facts, keeping each string, list and expression once.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::facts::{Expr, ExprId, FileFacts, Parameter, Run, Text};

pub(super) struct Pool<'s> {
    pub(super) facts: FileFacts,
    texts: FxHashMap<&'s str, Text>,
    owned_texts: FxHashMap<u64, Text>,
    lists: FxHashMap<u64, Run>,
    expressions: FxHashMap<Expr, ExprId>,
}

impl<'s> Pool<'s> {
    pub(super) fn new() -> Pool<'s> {
        Pool {
            facts: FileFacts::unparsed(None),
            texts: [("", Text::default())].into_iter().collect(),
            owned_texts: FxHashMap::default(),
            lists: FxHashMap::default(),
            expressions: [(Expr::Unknown, ExprId::UNKNOWN)].into_iter().collect(),
        }
    }

    pub(super) fn text(&mut self, text: &'s str) -> Text {
        *self.texts.entry(text).or_insert_with(|| append(&mut self.facts, text))
    }

    /// For one that is not a slice of the source.
    pub(super) fn owned_text(&mut self, text: &str) -> Text {
        let facts = &mut self.facts;
        let known = self.owned_texts.entry(FxBuildHasher.hash_one(text));
        let known = *known.or_insert_with(|| append(facts, text));
        if facts.text(known) == text { known } else { append(facts, text) }
    }

    pub(super) fn add(&mut self, expression: Expr) -> ExprId {
        use Expr::{Element, Input, Instance, Item, Nth, Unwrap};
        match expression {
            Instance(of) | Element(of) | Item(of) | Unwrap(of) | Nth(of, _) | Input(of, _)
                if !of.is_known() =>
            {
                of
            }
            Expr::Either(first, second) if !first.is_known() || first == second => second,
            Expr::Either(first, second) if !second.is_known() => first,
            _ => *self.expressions.entry(expression).or_insert_with(|| {
                self.facts.expressions.push(expression);
                ExprId(self.facts.expressions.len() as u32 - 1)
            }),
        }
    }

    pub(super) fn list(&mut self, items: &[ExprId]) -> Run {
        let hash = FxBuildHasher.hash_one(items);
        if let Some(run) = self.lists.get(&hash).filter(|run| self.facts.list(**run) == items) {
            return *run;
        }
        let run = extend(&mut self.facts.lists, items);
        self.lists.insert(hash, run);
        run
    }

    pub(super) fn parameters(&mut self, parameters: &[Parameter]) -> Run {
        extend(&mut self.facts.parameters, parameters)
    }

    pub(super) fn finish(self) -> FileFacts {
        let mut by_name: Vec<u32> = (1..self.facts.definitions.len() as u32).collect();
        by_name.sort_by_key(|index| self.facts.name(*index));
        FileFacts { by_name, ..self.facts }
    }
}

fn append(facts: &mut FileFacts, text: &str) -> Text {
    facts.strings.push_str(text);
    facts.string_ends.push(facts.strings.len() as u32);
    Text(facts.string_ends.len() as u32 - 1)
}

fn extend<T: Copy>(all: &mut Vec<T>, items: &[T]) -> Run {
    let start = if items.is_empty() { 0 } else { all.len() as u32 };
    all.extend_from_slice(items);
    Run { start, length: items.len() as u32 }
}
