//! PageRank, in time linear in the edges. petgraph's own is quadratic in the nodes.

use petgraph::visit::EdgeRef;
use tgrepd_engine::Cancel;

use super::whole::WholeGraph;
use crate::kinds::EdgeKind;

const DAMPING: f64 = 0.85;
const MAX_ROUNDS: usize = 50;
const SETTLED: f64 = 1e-5;

/// Each node's rank, where the mean is 1. Rank flows along uses, and not from tests or imports.
pub(super) fn page_rank(whole: &WholeGraph, cancel: &Cancel) -> Option<Vec<f32>> {
    let (graph, count) = (&whole.graph, whole.graph.node_count());
    let uses: Vec<(usize, usize)> = graph
        .edge_references()
        .filter(|edge| *edge.weight() < EdgeKind::Imports && !whole.is_aside(edge.source()))
        .map(|edge| (edge.source().index(), edge.target().index()))
        .collect();
    let mut leaving = vec![0.0; count];
    uses.iter().for_each(|(from, _)| leaving[*from] += 1.0);
    let mut ranks = vec![1.0; count];
    for _ in 0..MAX_ROUNDS {
        if cancel.is_cancelled() {
            return None;
        }
        let mut next = vec![0.0; count];
        uses.iter().for_each(|&(from, to)| next[to] += DAMPING * ranks[from] / leaving[from]);
        // What no edge carried, from dead ends too, is shared by all.
        let rest = 1.0 - next.iter().sum::<f64>() / count as f64;
        next.iter_mut().for_each(|rank| *rank += rest);
        let moved: f64 = next.iter().zip(&ranks).map(|(new, old)| (new - old).abs()).sum();
        ranks = next;
        if moved <= SETTLED * count as f64 {
            break;
        }
    }
    Some(ranks.into_iter().map(|rank| rank as f32).collect())
}
