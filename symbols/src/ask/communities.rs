//! Reports a scope's communities and hubs.

use petgraph::graph::NodeIndex;

use super::symbol::shown;
use crate::graph::{Clustering, WholeGraph};
use crate::project::{Project, SymbolRef};
use crate::report::{
    Community, CommunityLabel, CommunityQuestion, KnowledgeGraph, RankedHub, Report, Scope,
};

pub(crate) fn communities(
    project: &Project,
    scope: &Scope,
    whole: &WholeGraph,
    clustering: &Clustering,
    question: &CommunityQuestion,
) -> Report {
    let all = &clustering.communities;
    let symbol = |node: NodeIndex| Some(shown(project, scope, whole.symbol(project, node)?));
    let label = |node: NodeIndex| {
        let index = clustering.community_of[node.index()];
        CommunityLabel { id: index + 1, name: all[index as usize].name.clone() }
    };
    let listed =
        (1..).zip(all).take_while(|(_, it)| it.size >= question.min_size).take(question.most);
    let communities = listed.map(|(id, it)| Community {
        id,
        name: it.name.clone(),
        size: it.size,
        is_auxiliary: it.is_auxiliary,
        file_count: it.file_count,
        main_files: it
            .files
            .iter()
            .map(|file| scope.show(&whole.files[*file as usize].path))
            .collect(),
        top_symbols: it.symbols.iter().filter_map(|node| symbol(*node)).collect(),
        words: it.words.clone(),
    });
    let hubs = clustering.hubs.iter().filter_map(|&(node, rank)| {
        Some(RankedHub {
            symbol: symbol(node)?,
            degree: whole.graph[node].uses,
            rank: (f64::from(rank) * 100.0).round() / 100.0,
            community: label(node).id,
        })
    });
    let membership = question.symbols.iter().map(|id| {
        let node = with_id(project, scope, id).and_then(|symbol| whole.node(project, symbol));
        (id.clone(), node.map(label))
    });
    let graph = KnowledgeGraph {
        node_count: whole.graph.node_count(),
        edge_count: whole.graph.edge_count(),
        community_count: all.len(),
        singleton_count: all.iter().rev().take_while(|it| it.size == 1).count(),
        communities: communities.collect(),
        hubs: hubs.collect(),
        membership: membership.collect(),
    };
    let changed = whole.files.iter().filter(|file| file.id_in(project).is_none()).count();
    let note = (changed > 0).then(|| {
        format!(
            "{changed} of the files changed during this call, and are not shown in full; call again"
        )
    });
    Report { knowledge_graph: Some(graph), notes: note.into_iter().collect(), ..Report::default() }
}

/// Only an exact id will do: a guess would put a symbol in another's community.
fn with_id(project: &Project, scope: &Scope, id: &str) -> Option<SymbolRef> {
    id.match_indices('#').find_map(|(at, _)| {
        let (path, name) = (id[..at].strip_prefix(&scope.shown)?, &id[at + 1..]);
        let file = project.file_at(&format!("{}{path}", scope.folder))?;
        let facts = project.facts(file);
        let unmarked = name.rsplit_once('~').map_or(name, |(name, _)| name);
        (0..facts.definitions.len() as u32)
            .filter(|index| [name, unmarked].iter().any(|it| it.ends_with(facts.name(*index))))
            .filter(|index| [name, unmarked].contains(&&*facts.qualified_name(*index)))
            .map(|index| SymbolRef { file, index })
            .find(|symbol| shown(project, scope, *symbol).id == id)
    })
}
