//! Remembers what has been worked out, and bounds the work: cycles, depth and steps.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Resolver;
use super::names::Access;
use super::value::{Module, Value, Want};
use crate::facts::ExprId;
use crate::project::{FileId, SymbolRef};

const MAX_DEPTH: usize = 100;
const STEPS_PER_SITE: u32 = 20_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Task {
    Evaluate(SymbolRef, ExprId, Want),
    Lexical(SymbolRef, Name, Want),
    InModule(Module, Name, Want, Access),
    Declared(SymbolRef, Name),
    Bases(SymbolRef),
    Blocks(SymbolRef),
    /// In a file, as it spells a module.
    Locate(FileId, Name),
    Guess(*const crate::language::Semantics, Name, Want),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Name(u64);

impl Name {
    pub(super) fn of(name: &str) -> Name {
        Name(xxh3_64(name.as_bytes()))
    }
}

enum State {
    UnderWay { depth: usize },
    Done(Option<Value>),
}

#[derive(Default)]
pub(super) struct Memo {
    tasks: FxHashMap<Task, State>,
    depth: usize,
    steps: u32,
    /// The least depth of a task whose result was needed before it had one.
    cut_at: Option<usize>,
}

impl Memo {
    pub(super) fn start_anew(&mut self) {
        (self.steps, self.cut_at) = (0, None);
    }

    /// Nothing that is under way will be kept.
    pub(super) fn distrust(&mut self) {
        self.cut(0);
    }

    fn cut(&mut self, depth: usize) -> Option<Value> {
        self.cut_at = Some(self.cut_at.map_or(depth, |earlier| earlier.min(depth)));
        None
    }
}

impl Resolver<'_> {
    pub(super) fn bounded(
        &mut self,
        work: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        self.memo.steps = self.memo.steps.saturating_add(1);
        if self.memo.depth >= MAX_DEPTH || self.memo.steps > STEPS_PER_SITE {
            return self.memo.cut(0);
        }
        self.memo.depth += 1;
        let result = work(self);
        self.memo.depth -= 1;
        result
    }

    /// A result that lacks part of a cycle is not kept, since it depends on where that was entered.
    pub(super) fn once(
        &mut self,
        task: Task,
        work: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        match self.memo.tasks.get(&task) {
            Some(State::Done(result)) => return result.clone(),
            Some(&State::UnderWay { depth }) => return self.memo.cut(depth),
            None => {}
        }
        let (depth, outer_cut) = (self.memo.depth + 1, self.memo.cut_at.take());
        self.memo.tasks.insert(task.clone(), State::UnderWay { depth });
        let result = self.bounded(work);
        match std::mem::replace(&mut self.memo.cut_at, outer_cut).filter(|at| *at < depth) {
            Some(at) => {
                self.memo.cut(at);
                self.memo.tasks.remove(&task);
            }
            None => _ = self.memo.tasks.insert(task, State::Done(result.clone())),
        }
        result
    }

    /// For a result that the caller keeps itself, whatever cycles it met.
    pub(super) fn apart(&mut self, work: impl FnOnce(&mut Self) -> Value) -> Value {
        let (cut_at, steps) = (self.memo.cut_at, std::mem::take(&mut self.memo.steps));
        let result = work(self);
        (self.memo.cut_at, self.memo.steps) = (cut_at, steps);
        result
    }
}
