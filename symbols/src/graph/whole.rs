//! All of a scope's symbols, and the edges between them that are not ambiguous.

use std::path::Path;
use std::sync::Arc;

use parking_lot::RwLock;
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tgrepd_engine::Cancel;

use super::cache::BuiltOnce;
use super::cluster::Clustering;
use super::{FILES_PER_JOB, Graph};
use crate::auxiliary::is_test_module;
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::{FileId, Project, SymbolRef};
use crate::report::Scope;

/// Resolving so many files leaves memory worth giving back.
const MANY_FILES: usize = 500;

/// What a whole graph is built from.
pub(crate) struct Source<'a> {
    pub(crate) project: &'a RwLock<Project>,
    pub(crate) root: &'a Path,
    pub(crate) scope: &'a Scope,
    pub(crate) cancel: &'a Cancel,
}

impl Source<'_> {
    /// In the order of their paths.
    fn files<'p>(&'p self, project: &'p Project) -> impl Iterator<Item = FileId> {
        project.files_starting(&self.scope.folder).filter(|id| {
            let file = project.file(*id);
            !file.language.is_manifest && self.scope.holds(&file.path)
        })
    }

    /// Whether the scope has no more files and definitions than that.
    pub(crate) fn fits(&self, project: &Project, most_files: usize, most_symbols: usize) -> bool {
        let mut symbols = 0;
        self.files(project).enumerate().all(|(before, file)| {
            symbols += project.file(file).summary.kinds.len();
            before < most_files && symbols <= most_symbols
        })
    }

    pub(crate) fn graph<'p>(&'p self, project: &'p Project) -> Graph<'p> {
        Graph { project, root: self.root, scope: self.scope, cancel: self.cancel, witness: None }
    }
}

pub(crate) struct Node {
    /// Among the graph's files.
    pub(crate) file: u32,
    pub(crate) kind: Kind,
    pub(crate) name: Box<str>,
    /// Part of a test, an example, a benchmark or a generated file.
    pub(crate) is_auxiliary: bool,
    /// How many edges lead into it, containment aside.
    pub(crate) uses: u32,
}

pub(crate) struct GraphFile {
    /// The project's own allocation, which tells this reading of the file from any later one.
    pub(crate) path: Arc<str>,
    /// Its definitions' nodes follow in their order.
    first_node: u32,
}

impl GraphFile {
    /// `None` if the file has changed since.
    pub(crate) fn id_in(&self, project: &Project) -> Option<FileId> {
        project.file_at(&self.path).filter(|id| Arc::ptr_eq(&project.file(*id).path, &self.path))
    }
}

/// Nodes and edges are in an order that depends on the sources alone.
pub(crate) struct WholeGraph {
    /// The project's, when the build began.
    pub(crate) version: u64,
    pub(crate) files: Vec<GraphFile>,
    pub(crate) graph: DiGraph<Node, EdgeKind>,
    /// If not, the tests and examples are what is being asked about.
    pub(super) has_own_code: bool,
    folder_length: usize,
    clustering: BuiltOnce<Clustering>,
}

impl WholeGraph {
    /// `None` if it is cancelled. It lets go of the project between batches of files, so that
    /// neither parses nor the questions behind them wait. A file that changes meanwhile loses edges.
    pub(super) fn build(source: &Source) -> Option<WholeGraph> {
        let mut whole = WholeGraph::without_edges(source);
        let (mut edges, batch) = (Vec::new(), FILES_PER_JOB * rayon::current_num_threads());
        for start in (0..whole.files.len()).step_by(batch) {
            let project = source.project.read();
            let files = &whole.files[start..whole.files.len().min(start + batch)];
            let files: Vec<FileId> = files.iter().filter_map(|file| file.id_in(&project)).collect();
            let graph = source.graph(&project);
            edges.par_extend(
                files
                    .par_chunks(FILES_PER_JOB)
                    .flat_map_iter(|files| whole.edges_in(&graph, files)),
            );
            if source.cancel.is_cancelled() {
                return None;
            }
            files.iter().for_each(|file| whole.name_nodes(&project, *file));
        }
        edges.sort_unstable();
        edges.dedup();
        whole.graph.reserve_exact_edges(edges.len());
        for (from, to, kind) in edges {
            whole.graph.add_edge(from, to, kind);
            whole.graph[to].uses += u32::from(kind != EdgeKind::Contains);
        }
        if whole.files.len() > MANY_FILES {
            tgrepd_engine::return_free_memory();
        }
        Some(whole)
    }

    fn without_edges(source: &Source) -> WholeGraph {
        let project = source.project.read();
        let (mut files, mut graph) = (Vec::new(), DiGraph::new());
        for (number, id) in (0..).zip(source.files(&project)) {
            let file = project.file(id);
            let is_auxiliary = file.is_auxiliary_in(source.scope);
            files.push(GraphFile {
                path: Arc::clone(&file.path),
                first_node: graph.node_count() as u32,
            });
            for &kind in &file.summary.kinds {
                graph.add_node(Node {
                    file: number,
                    kind,
                    name: Box::default(),
                    is_auxiliary,
                    uses: 0,
                });
            }
        }
        graph.shrink_to_fit_nodes();
        WholeGraph {
            version: project.version,
            files,
            has_own_code: graph.node_weights().any(|node| !node.is_auxiliary),
            graph,
            folder_length: source.scope.folder.len(),
            clustering: BuiltOnce::default(),
        }
    }

    fn edges_in(&self, graph: &Graph, files: &[FileId]) -> Vec<(NodeIndex, NodeIndex, EdgeKind)> {
        let mut first_nodes = FxHashMap::default();
        let mut node = |symbol: SymbolRef| {
            let first = first_nodes
                .entry(symbol.file)
                .or_insert_with(|| self.first_node(graph.project, symbol.file));
            first.map(|first| NodeIndex::from(first + symbol.index))
        };
        let links = graph.all_in(files).into_iter();
        links
            .filter(|link| link.how != How::Ambiguous && link.source != link.target)
            .filter_map(|link| Some((node(link.source)?, node(link.target)?, link.kind)))
            .collect()
    }

    fn name_nodes(&mut self, project: &Project, file: FileId) {
        let Some(first) = self.first_node(project, file) else { return };
        let facts = project.facts(file);
        for (index, definition) in (first..).zip(&facts.definitions) {
            let name = facts.text(definition.name);
            let is_within = self.graph[NodeIndex::from(first + definition.parent)].is_auxiliary;
            let node = &mut self.graph[NodeIndex::from(index)];
            node.name = name.into();
            node.is_auxiliary = is_within || is_test_module(node.kind, name);
        }
    }

    fn first_node(&self, project: &Project, file: FileId) -> Option<u32> {
        let path = &project.file(file).path;
        let ours = &self.files[self.files.binary_search_by(|it| it.path.cmp(path)).ok()?];
        Arc::ptr_eq(&ours.path, path).then_some(ours.first_node)
    }

    /// `None` if it is cancelled.
    pub(crate) fn clustering(&self, cancel: &Cancel) -> Option<Arc<Clustering>> {
        self.clustering.get_or_build(cancel, || Clustering::of(self, cancel))
    }

    /// Whether it is auxiliary, and there is other code to prefer.
    pub(super) fn is_aside(&self, node: NodeIndex) -> bool {
        self.has_own_code && self.graph[node].is_auxiliary
    }

    pub(super) fn path_in_scope(&self, file: u32) -> &str {
        &self.files[file as usize].path[self.folder_length..]
    }

    /// `None` if its file is out of scope, or has changed since.
    pub(crate) fn node(&self, project: &Project, symbol: SymbolRef) -> Option<NodeIndex> {
        Some(NodeIndex::from(self.first_node(project, symbol.file)? + symbol.index))
    }

    /// `None` if its file has changed since.
    pub(crate) fn symbol(&self, project: &Project, node: NodeIndex) -> Option<SymbolRef> {
        let file = &self.files[self.graph[node].file as usize];
        Some(SymbolRef { file: file.id_in(project)?, index: node.index() as u32 - file.first_node })
    }
}
