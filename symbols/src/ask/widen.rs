//! From a few places in the code to the symbols around them, the most closely tied first.

use std::collections::BTreeMap;

use itertools::Itertools;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::visit::EdgeRef;
use rayon::prelude::*;

use super::symbol::shown;
use crate::auxiliary::is_test_module;
use crate::graph::{Graph, Reach, WholeGraph};
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::SymbolRef;
use crate::report::{Direction, Symbol};
use crate::summary::Mention;

const HOPS: u32 = 2;
const HOP_DECAY: f32 = 0.7;
/// What each further way to a symbol adds, beside the best.
const FURTHER_WAYS: f32 = 0.25;
/// A symbol with this many edges passes on, or takes, about 70% of a score.
const USUAL_DEGREE: f32 = 8.0;
/// How many symbols each hop starts from, on a whole graph and without one, where the second gets half.
const FRONTIER: usize = 64;
const WALKED_FRONTIER: usize = 8;
/// Without a whole graph, a symbol's users are sought in so many files.
const WALKED_FILES: usize = 32;
/// And they are counted in a sample of so many.
const SAMPLED_FILES: usize = 2000;
/// Above the share of files whose filters let any name through.
const FILTER_NOISE: f32 = 0.002;

/// A symbol near a seed.
#[derive(Clone, Debug)]
pub struct Neighbour {
    pub symbol: Symbol,
    /// From the root, unlike the symbol's own.
    pub path: String,
    /// In the unit of the seeds' weights.
    pub score: f32,
    pub hops: u32,
    /// Of the last edge on the best way to it.
    pub kind: EdgeKind,
    /// `Outgoing` if that edge leads from `via` to it, and else `Incoming`.
    pub direction: Direction,
    pub via: Symbol,
}

#[derive(Clone, Copy)]
struct Step {
    to: SymbolRef,
    kind: EdgeKind,
    direction: Direction,
}

struct Reached {
    step: Step,
    via: SymbolRef,
    hops: u32,
    score: f32,
}

struct Widener<'a> {
    graph: &'a Graph<'a>,
    whole: Option<&'a WholeGraph>,
}

/// `whole` must be of the project as it is now.
pub(crate) fn widen(
    graph: &Graph,
    whole: Option<&WholeGraph>,
    seeds: &[(impl AsRef<str>, u32, f32)],
    limit: usize,
) -> Vec<Neighbour> {
    let widener = Widener { graph, whole };
    let seeds = seeds.iter().filter(|(_, _, weight)| *weight > 0.0);
    let mut frontier: Vec<(SymbolRef, f32)> = seeds
        .filter_map(|(path, line, weight)| Some((widener.seed(path.as_ref(), *line)?, *weight)))
        .sorted_by(|a, b| b.1.total_cmp(&a.1))
        .unique_by(|(symbol, _)| *symbol)
        .collect();
    let mut seen: Vec<SymbolRef> = frontier.iter().map(|(symbol, _)| *symbol).sorted().collect();
    let mut reached = Vec::new();
    for hops in 1..=HOPS {
        frontier.truncate(if whole.is_some() { FRONTIER } else { WALKED_FRONTIER / hops as usize });
        let next = widener.hop(&frontier, &seen, hops);
        frontier = next.iter().map(|it| (it.step.to, it.score * HOP_DECAY)).collect();
        seen.extend(next.iter().map(|it| it.step.to));
        seen.sort_unstable();
        reached.extend(next);
    }
    reached.sort_by(|a, b| b.score.total_cmp(&a.score));
    let neighbour = |Reached { step, via, hops, score }| Neighbour {
        symbol: shown(graph.project, graph.scope, step.to),
        path: graph.project.file(step.to.file).path.to_string(),
        score,
        hops,
        kind: step.kind,
        direction: step.direction,
        via: shown(graph.project, graph.scope, via),
    };
    reached.into_iter().take(limit).map(neighbour).collect()
}

fn strength(kind: EdgeKind) -> f32 {
    match kind {
        EdgeKind::Calls | EdgeKind::Inherits | EdgeKind::Implements => 0.8,
        EdgeKind::Constructs => 0.7,
        EdgeKind::References | EdgeKind::Contains => 0.5,
        EdgeKind::Imports => 0.2,
    }
}

fn damping(degree: f32) -> f32 {
    (1.0 + degree / USUAL_DEGREE).sqrt().recip()
}

impl Widener<'_> {
    /// The innermost definition at that line. An `impl` block speaks for its type.
    fn seed(&self, path: &str, line: u32) -> Option<SymbolRef> {
        let file = self.graph.project.file_at(path).filter(|file| self.graph.shows(*file))?;
        let index = super::subject::at_line(&self.graph.project.facts(file), line)?;
        Some(self.graph.spoken_for(SymbolRef { file, index }))
            .filter(|it| self.graph.shows(it.file))
    }

    /// What is one edge from the frontier and not yet seen, the best first.
    fn hop(&self, frontier: &[(SymbolRef, f32)], seen: &[SymbolRef], hops: u32) -> Vec<Reached> {
        let mut ways = BTreeMap::<_, Vec<Reached>>::new();
        let from = |(via, _): &(SymbolRef, f32)| self.steps(*via);
        let steps: Vec<Vec<Step>> = match self.whole {
            Some(_) => frontier.iter().map(from).collect(),
            None => frontier.par_iter().map(from).collect(),
        };
        for (&(via, score), mut steps) in frontier.iter().zip(steps) {
            // A file or a namespace would lead to all that is in it.
            steps.retain(|step| {
                !matches!(self.graph.kind_of(step.to), Kind::File | Kind::Module | Kind::Impl)
            });
            let sheaf = |step: &Step| {
                (step.direction == Direction::Incoming, step.kind == EdgeKind::Contains)
            };
            let sheaves = steps.iter().counts_by(sheaf);
            steps.sort_by_key(|step| (step.kind, sheaf(step)));
            let steps = steps.into_iter().unique_by(|step| step.to);
            for step in steps.filter(|step| seen.binary_search(&step.to).is_err()) {
                let score = score * strength(step.kind) * damping(sheaves[&sheaf(&step)] as f32);
                let position = (&*self.graph.project.file(step.to.file).path, step.to.index);
                ways.entry(position).or_default().push(Reached { step, via, hops, score });
            }
        }
        let mut reached: Vec<Reached> = ways
            .into_values()
            .filter_map(|ways| {
                let total: f32 = ways.iter().map(|way| way.score).sum();
                let best = ways.into_iter().min_by(|a, b| b.score.total_cmp(&a.score))?;
                let score = best.score + (FURTHER_WAYS * (total - best.score)).min(best.score);
                Some(Reached { score: score * self.worth(best.step.to), ..best })
            })
            .collect();
        let uses = self.uses(reached.iter().map(|it| it.step.to));
        reached.iter_mut().zip(uses).for_each(|(it, uses)| it.score *= damping(uses));
        reached.sort_by(|a, b| b.score.total_cmp(&a.score));
        reached
    }

    fn steps(&self, from: SymbolRef) -> Vec<Step> {
        let step = |to, kind, direction| Step { to, kind, direction };
        let (graph, project) = (self.graph, self.graph.project);
        if let Some(whole) = self.whole {
            let Some(node) = whole.node(project, from) else { return Vec::new() };
            let edges = |direction| whole.graph.edges_directed(node, direction);
            let out = edges(Outgoing).map(|it| (it.target(), *it.weight(), Direction::Outgoing));
            let into = edges(Incoming).map(|it| (it.source(), *it.weight(), Direction::Incoming));
            return out
                .chain(into)
                .filter_map(|(to, kind, direction)| {
                    Some(step(whole.symbol(project, to)?, kind, direction))
                })
                .collect();
        }
        if graph.cancel.is_cancelled() {
            return Vec::new();
        }
        let out = graph
            .outgoing(&[from], &EdgeKind::ALL, Reach::Own)
            .into_iter()
            .filter(|it| it.source == from);
        let into = graph.inbound_nearby(from, WALKED_FILES).into_iter();
        out.chain(into.filter(|it| it.target == from))
            .filter(|link| link.how != How::Ambiguous && link.source != link.target)
            .map(|link| match link.source == from {
                true => step(link.target, link.kind, Direction::Outgoing),
                false => step(link.source, link.kind, Direction::Incoming),
            })
            .collect()
    }

    /// Fields, constants and tests say less of how something works.
    fn worth(&self, symbol: SymbolRef) -> f32 {
        let (project, kind) = (self.graph.project, self.graph.kind_of(symbol));
        let is_aside = match self.whole {
            Some(whole) => {
                whole.node(project, symbol).is_some_and(|it| whole.graph[it].is_auxiliary)
            }
            None => {
                let facts = project.facts(symbol.file);
                let mut around = facts.enclosing(symbol.index);
                project.file(symbol.file).is_auxiliary_in(self.graph.scope)
                    || around.any(|it| is_test_module(facts.definition(it).kind, facts.name(it)))
            }
        };
        let is_minor = !kind.is_type() && !kind.is_callable();
        0.5f32.powi(i32::from(is_aside) + i32::from(is_minor))
    }

    /// Without a whole graph, it is an estimate of the files that mention each name.
    fn uses(&self, symbols: impl Iterator<Item = SymbolRef>) -> Vec<f32> {
        let (graph, project) = (self.graph, self.graph.project);
        if let Some(whole) = self.whole {
            let uses =
                |symbol| whole.node(project, symbol).map_or(0, |node| whole.graph[node].uses);
            return symbols.map(|symbol| uses(symbol) as f32).collect();
        }
        let files: Vec<_> = project.files_starting(&graph.scope.folder).collect();
        let stride = files.len().div_ceil(SAMPLED_FILES).max(1);
        let sample = files.into_iter().step_by(stride).filter(|file| graph.shows(*file));
        let sample: Vec<_> = sample.map(|file| &project.file(file).summary).collect();
        let estimate = |symbol: SymbolRef| {
            let name = Mention::of(project.facts(symbol.file).name(symbol.index));
            let hits = sample.iter().filter(|summary| summary.may_mention(name)).count();
            (hits as f32 - sample.len() as f32 * FILTER_NOISE).max(0.0) * stride as f32
        };
        symbols.map(estimate).collect()
    }
}
