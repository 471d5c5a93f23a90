//! Says what a community is: where it lies, which symbols are central to it, and its words.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use super::whole::WholeGraph;
use crate::auxiliary::Auxiliary;
use crate::kinds::{EdgeKind, Kind};
use crate::words::words_of;

const TOP_FILES: usize = 3;
const TOP_SYMBOLS: usize = 5;
const TOP_WORDS: usize = 5;
const SYMBOLS_IN_NAME: usize = 3;
/// A further symbol is left out if it would make the name's list longer than this.
const MAX_LIST_BYTES: usize = 56;
const MAX_PART_CHARS: usize = 48;
/// A community with less of other code than one part in so many is named for its tests.
const ASIDE_RATIO: usize = 8;
/// Parts of a path that tell nothing.
const PLAIN_PARTS: [&str; 12] = [
    "src", "lib", "main", "java", "crates", "packages", "pkg", "com", "org", "mod", "index",
    "__init__",
];
const PLAIN_WORDS: [&str; 16] = [
    "get", "set", "new", "the", "for", "and", "with", "from", "not", "has", "into", "test",
    "tests", "should", "init", "fmt",
];

pub(crate) struct Profile {
    pub(crate) name: String,
    pub(crate) size: usize,
    /// It is nearly all tests, examples or generated code.
    pub(crate) is_auxiliary: bool,
    pub(crate) file_count: usize,
    /// Among the graph's files.
    pub(crate) files: Vec<u32>,
    pub(crate) symbols: Vec<NodeIndex>,
    pub(crate) words: Vec<String>,
}

pub(super) struct Namer<'a> {
    whole: &'a WholeGraph,
    /// Each node's edges within its community, with those of its members.
    centrality: Vec<f32>,
    /// How many nodes have each word in their names.
    word_counts: FxHashMap<String, usize>,
    taken: HashMap<String, usize>,
}

impl<'a> Namer<'a> {
    pub(super) fn new(whole: &'a WholeGraph, community_of: &[u32]) -> Namer<'a> {
        let graph = &whole.graph;
        let inner = graph.edge_references().filter(|edge| {
            let (from, to) = (edge.source(), edge.target());
            community_of[from.index()] == community_of[to.index()]
                && graph[from].is_auxiliary == graph[to].is_auxiliary
        });
        let mut own = vec![1.0; graph.node_count()];
        for edge in inner.clone().filter(|edge| *edge.weight() < EdgeKind::Imports) {
            own[edge.source().index()] += 0.5;
            own[edge.target().index()] += 1.0;
        }
        let mut centrality = own.clone();
        for edge in inner.filter(|edge| *edge.weight() == EdgeKind::Contains) {
            centrality[edge.source().index()] += own[edge.target().index()];
        }
        let mut namer =
            Namer { whole, centrality, word_counts: FxHashMap::default(), taken: HashMap::new() };
        namer.word_counts = namer.count_words(graph.node_indices());
        namer
    }

    /// No two get the same name.
    pub(super) fn profile(&mut self, members: &[NodeIndex]) -> Profile {
        let graph = &self.whole.graph;
        let own_code = members.iter().filter(|node| !graph[**node].is_auxiliary).count();
        let is_auxiliary = own_code * ASIDE_RATIO < members.len();
        let telling: Vec<NodeIndex> = members
            .iter()
            .copied()
            .filter(|node| graph[*node].is_auxiliary == is_auxiliary)
            .collect();
        let files: Vec<(usize, u32)> =
            telling.iter().map(|node| graph[*node].file).dedup_with_count().collect();
        let (symbols, words) = (self.central_symbols(&telling), self.distinctive_words(&telling));
        Profile {
            name: self.name(&files, &symbols, is_auxiliary),
            size: members.len(),
            is_auxiliary,
            file_count: members.iter().map(|node| graph[*node].file).dedup().count(),
            files: files
                .iter()
                .k_smallest_by_key(TOP_FILES, |(count, file)| (Reverse(*count), *file))
                .map(|(_, file)| *file)
                .collect(),
            symbols,
            words,
        }
    }

    fn name(
        &mut self,
        files: &[(usize, u32)],
        symbols: &[NodeIndex],
        is_auxiliary: bool,
    ) -> String {
        let mut list = String::new();
        for symbol in symbols.iter().take(SYMBOLS_IN_NAME) {
            let name = shortened(&self.whole.graph[*symbol].name);
            if list.is_empty() {
                list = name.into();
            } else if list.len() + name.len() <= MAX_LIST_BYTES {
                list = format!("{list}, {name}");
            }
        }
        let first = symbols.first().map_or("", |symbol| &self.whole.graph[*symbol].name);
        let place = self.place(files, first, is_auxiliary && self.whole.has_own_code);
        let name = [shortened(&place), &list].iter().filter(|part| !part.is_empty()).join(": ");
        let namesakes = self.taken.entry(name.clone()).or_default();
        *namesakes += 1;
        if *namesakes > 1 { format!("{name} ({namesakes})") } else { name }
    }

    /// The end of the deepest folder or file that holds most of the community, or else of its main file.
    fn place(&self, files: &[(usize, u32)], first_symbol: &str, is_aside: bool) -> String {
        let parts_of = |file: u32| {
            let path = self.whole.path_in_scope(file);
            path.rsplit_once('.').map_or(path, |(stem, _)| stem).split('/').collect::<Vec<_>>()
        };
        let paths: Vec<(usize, Vec<&str>)> =
            files.iter().map(|(count, file)| (*count, parts_of(*file))).collect();
        let mut held = HashMap::<&[&str], usize>::new();
        for (count, parts) in &paths {
            (1..=parts.len()).for_each(|depth| *held.entry(&parts[..depth]).or_default() += count);
        }
        let total: usize = files.iter().map(|(count, _)| count).sum();
        let common = held
            .iter()
            .filter(|(_, count)| **count * 2 > total)
            .map(|(parts, _)| *parts)
            .max_by_key(|parts| parts.len());
        let main = paths
            .iter()
            .min_by_key(|(count, _)| Reverse(*count))
            .map_or(&[][..], |(_, parts)| parts);
        let ending = |parts: &[&str]| {
            // A file that is named for the symbol would only repeat it.
            let parts =
                parts.strip_suffix(&[first_symbol]).filter(|it| !it.is_empty()).unwrap_or(parts);
            let telling: Vec<_> =
                parts.iter().filter(|part| !PLAIN_PARTS.contains(part)).dedup().collect();
            (!telling.is_empty())
                .then(|| telling[telling.len().saturating_sub(2)..].iter().join("/"))
        };
        let place =
            common.and_then(ending).or_else(|| ending(main)).unwrap_or_else(|| main.join("/"));
        // A part may be a folder, or a file without its extension.
        let is_auxiliary =
            |part: &str| Auxiliary::of(part).or(Auxiliary::of(&format!("{part}/"))).is_some();
        if !is_aside || is_auxiliary(&place) {
            return place;
        }
        match main.split_last().and_then(|(_, folders)| folders.iter().find(|it| is_auxiliary(it)))
        {
            Some(folder) => format!("{folder}/…/{}", place.rsplit('/').next().unwrap_or(&place)),
            None => format!("{place} (auxiliary)"),
        }
    }

    /// Types and functions come before the rest, and no name comes twice.
    fn central_symbols(&self, members: &[NodeIndex]) -> Vec<NodeIndex> {
        let graph = &self.whole.graph;
        let weight = |node: &NodeIndex| {
            self.centrality[node.index()]
                * match graph[*node].kind {
                    kind if kind.is_type() => 1.0,
                    Kind::Function => 1.0,
                    Kind::Method | Kind::Macro => 0.4,
                    _ => 0.2,
                }
        };
        let named = members.iter().copied().filter(|node| {
            !matches!(graph[*node].kind, Kind::File | Kind::Impl | Kind::Module | Kind::Constructor)
        });
        let best = named.sorted_by(|a, b| weight(b).total_cmp(&weight(a)));
        best.unique_by(|node| &graph[*node].name).take(TOP_SYMBOLS).collect()
    }

    /// Those that are common here, and rare elsewhere.
    fn distinctive_words(&self, members: &[NodeIndex]) -> Vec<String> {
        let counts =
            self.count_words(members.iter().copied()).into_iter().filter(|(_, count)| *count > 1);
        let scored = counts.map(|(word, count)| {
            (count as f64 * (count as f64 / self.word_counts[&word] as f64).sqrt(), word)
        });
        let best =
            scored.k_smallest_by(TOP_WORDS, |a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        best.map(|(_, word)| word).collect()
    }

    fn count_words(&self, nodes: impl Iterator<Item = NodeIndex>) -> FxHashMap<String, usize> {
        let mut counts = FxHashMap::default();
        let nodes = nodes
            .map(|node| &self.whole.graph[node])
            .filter(|node| !matches!(node.kind, Kind::Impl | Kind::Module));
        for word in nodes
            .flat_map(|node| words_of(&node.name))
            .filter(|word| (3..=MAX_PART_CHARS).contains(&word.len()))
        {
            let word = word.to_lowercase();
            if word.starts_with(char::is_alphabetic) && !PLAIN_WORDS.contains(&&*word) {
                *counts.entry(word).or_default() += 1;
            }
        }
        counts
    }
}

fn shortened(text: &str) -> &str {
    text.char_indices().nth(MAX_PART_CHARS).map_or(text, |(end, _)| &text[..end])
}
