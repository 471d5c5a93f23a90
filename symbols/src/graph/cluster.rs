//! Divides a whole graph into communities.

use std::cmp::Reverse;

use itertools::Itertools;
use leiden_rs::{GraphDataBuilder, Leiden, LeidenConfig};
use petgraph::graph::{EdgeReference, NodeIndex};
use petgraph::unionfind::UnionFind;
use petgraph::visit::EdgeRef;
use tgrepd_engine::Cancel;

use super::naming::{Namer, Profile};
use super::rank::page_rank;
use super::whole::WholeGraph;
use crate::kinds::{EdgeKind, Kind};

const SEED: u64 = 1;
const MAX_HUBS: usize = 12;

pub(crate) struct Clustering {
    /// The largest first.
    pub(crate) communities: Vec<Profile>,
    /// Of each node, among those.
    pub(crate) community_of: Vec<u32>,
    /// With their ranks, the weightiest first.
    pub(crate) hubs: Vec<(NodeIndex, f32)>,
}

impl Clustering {
    /// `None` if it is cancelled.
    pub(super) fn of(whole: &WholeGraph, cancel: &Cancel) -> Option<Clustering> {
        let (graph, ranks) = (&whole.graph, page_rank(whole, cancel)?);
        let groups = groups(whole);
        let mut community_of = vec![0; graph.node_count()];
        for (number, members) in (0..).zip(&groups) {
            members.iter().for_each(|node| community_of[node.index()] = number);
        }
        let mut namer = Namer::new(whole, &community_of);
        let profiles =
            groups.iter().map(|members| (!cancel.is_cancelled()).then(|| namer.profile(members)));
        let communities = profiles.collect::<Option<_>>()?;
        let is_hub = |node: &NodeIndex| {
            let it = &graph[*node];
            it.uses > 0 && !whole.is_aside(*node) && (it.kind.is_type() || it.kind.is_callable())
        };
        // By rank alone, a helper that only one hub uses would pass for a hub itself.
        let weight =
            |node: &NodeIndex| ranks[node.index()] * (graph[*node].uses as f32).ln_1p().powi(2);
        let hubs = graph.node_indices().filter(is_hub);
        let hubs =
            hubs.k_smallest_by(MAX_HUBS, |a, b| weight(b).total_cmp(&weight(a)).then(a.cmp(b)));
        let hubs = hubs.map(|node| (node, ranks[node.index()])).collect();
        Some(Clustering { communities, community_of, hubs })
    }
}

/// How strongly an edge says that its ends belong together.
fn affinity(whole: &WholeGraph, edge: EdgeReference<EdgeKind>) -> f64 {
    let (source, target) = (&whole.graph[edge.source()], &whole.graph[edge.target()]);
    let weight = match edge.weight() {
        EdgeKind::Contains if matches!(source.kind, Kind::File | Kind::Module) => return 1.0,
        EdgeKind::Contains => return 2.0,
        EdgeKind::Inherits | EdgeKind::Implements => 2.0,
        EdgeKind::Calls | EdgeKind::Constructs => 1.5,
        EdgeKind::References => 1.0,
        EdgeKind::Imports => 0.2,
    };
    // Tests use everything, and everything uses a hub: neither says much of what belongs where.
    let from_aside = if source.is_auxiliary && !target.is_auxiliary { 0.2 } else { 1.0 };
    weight * from_aside / f64::from(target.uses).sqrt()
}

/// Plain modularity, at 1, shatters a tiny graph and merges the parts of a large one.
fn resolution(nodes: usize) -> f64 {
    ((nodes as f64).log10() / 2.0).clamp(0.5, 1.5)
}

/// The largest first, and each in the order of its nodes.
fn groups(whole: &WholeGraph) -> Vec<Vec<NodeIndex>> {
    let graph = &whole.graph;
    let mut input = GraphDataBuilder::new(graph.node_count());
    for edge in graph.edge_references() {
        let (a, b) = (edge.source().index(), edge.target().index());
        input.add_edge(a.min(b), a.max(b), affinity(whole, edge)).expect("weights are positive");
    }
    // The library's refinement takes time in nodes times communities, so this is plain Louvain.
    let config = LeidenConfig {
        seed: Some(SEED),
        resolution: resolution(graph.node_count()),
        skip_refinement: true,
        ..LeidenConfig::default()
    };
    let found = input.build().and_then(|input| Leiden::new(config).run(&input));
    let partition = found.expect("the graph and the settings are valid").partition;

    // Louvain may leave a community in pieces, and each is then one of its own.
    let mut pieces = UnionFind::new(graph.node_count());
    for edge in graph.edge_references() {
        let (a, b) = (edge.source().index(), edge.target().index());
        if partition.community_of(a) == partition.community_of(b) {
            pieces.union(a, b);
        }
    }
    let groups = graph.node_indices().into_group_map_by(|node| pieces.find_mut(node.index()));
    groups.into_values().sorted_by_key(|members| (Reverse(members.len()), members[0])).collect()
}
