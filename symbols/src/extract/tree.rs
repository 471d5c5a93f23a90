//! A syntax tree in one array, where a parent or a sibling costs an index and not a search.

use std::iter::successors;
use std::ops::Range;

/// The walk recurses this far, and what is deeper is left out.
const MAX_DEPTH: usize = 400;

pub(super) type NodeId = u32;

pub(super) struct Node {
    pub(super) kind: u16,
    /// Or 0, for none.
    pub(super) field: u16,
    pub(super) is_named: bool,
    pub(super) parent: NodeId,
    /// The first node that is not within it.
    after: NodeId,
    pub(super) start: u32,
    pub(super) end: u32,
}

/// Its nodes are in the order of the source, the root first, with no comments.
pub(super) struct Tree<'s> {
    pub(super) source: &'s str,
    /// The source before any rewriting, for lines and signatures.
    pub(super) written: &'s str,
    pub(super) nodes: Vec<Node>,
    comments: Vec<Range<usize>>,
    line_ends: Vec<u32>,
    is_ascii: bool,
    is_too_deep: bool,
    first_error: Option<u32>,
}

impl<'s> Tree<'s> {
    pub(super) fn flatten(
        parsed: &tree_sitter::Tree,
        source: &'s str,
        written: &'s str,
    ) -> Tree<'s> {
        let mut nodes: Vec<Node> = Vec::with_capacity(parsed.root_node().descendant_count());
        let (mut cursor, mut open) = (parsed.walk(), Vec::<NodeId>::new());
        let (has_error, mut first_error) = (parsed.root_node().has_error(), None);
        let (mut comments, mut is_too_deep) = (Vec::new(), false);
        'nodes: loop {
            let (node, id) = (cursor.node(), nodes.len() as NodeId);
            let is_error = has_error && (node.is_error() || node.is_missing());
            if is_error {
                first_error.get_or_insert(node.start_byte() as u32);
            }
            if is_error || !node.is_extra() {
                nodes.push(Node {
                    kind: node.kind_id(),
                    field: cursor.field_id().map_or(0, |field| field.get()),
                    is_named: node.is_named(),
                    parent: open.last().copied().unwrap_or(0),
                    after: id + 1,
                    start: node.start_byte() as u32,
                    end: node.end_byte() as u32,
                });
                if open.len() == MAX_DEPTH {
                    is_too_deep = true;
                } else if cursor.goto_first_child() {
                    open.push(id);
                    continue;
                }
            } else {
                comments.push(node.byte_range());
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { break 'nodes };
                nodes[parent as usize].after = nodes.len() as NodeId;
                cursor.goto_parent();
            }
        }
        let line_ends =
            memchr::memchr_iter(b'\n', written.as_bytes()).map(|at| at as u32).collect();
        let is_ascii = written.is_ascii();
        Tree { source, written, nodes, comments, line_ends, is_ascii, is_too_deep, first_error }
    }

    pub(super) fn problem(&self) -> Option<String> {
        if self.is_too_deep {
            return Some("it is nested too deeply".into());
        }
        self.first_error.map(|at| format!("it has a syntax error at line {}", self.line_at(at)))
    }

    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub(super) fn text(&self, id: NodeId) -> &'s str {
        let Node { start, end, .. } = *self.node(id);
        self.source.get(start as usize..end as usize).unwrap_or_default()
    }

    /// What is written in a range, between its comments.
    pub(super) fn code_in(&self, range: Range<usize>) -> impl Iterator<Item = &'s str> {
        let first = self.comments.partition_point(|it| it.start < range.start);
        let comments = self.comments[first..].iter().take_while(move |it| it.start < range.end);
        let mut start = range.start;
        comments.cloned().chain(std::iter::once(range.end..range.end)).filter_map(move |comment| {
            self.written.get(std::mem::replace(&mut start, comment.end)..comment.start)
        })
    }

    pub(super) fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let (mut next, after) = (id + 1, self.node(id).after);
        std::iter::from_fn(move || {
            let child = (next < after).then_some(next)?;
            next = self.node(child).after;
            Some(child)
        })
    }

    /// The nearest first.
    pub(super) fn siblings_before(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let parent = self.node(id).parent;
        let before = move |id: &NodeId| {
            let upward = successors(id.checked_sub(1), |it| Some(self.node(*it).parent));
            upward.take_while(|it| *it > parent).last()
        };
        successors(before(&id), before)
    }

    pub(super) fn child_in(&self, id: NodeId, field: u16) -> Option<NodeId> {
        self.children(id).find(|child| self.node(*child).field == field)
    }

    pub(super) fn line(&self, id: NodeId) -> u32 {
        self.line_at(self.node(id).start)
    }

    pub(super) fn last_line(&self, id: NodeId) -> u32 {
        let Node { start, end, .. } = *self.node(id);
        self.line_at(end.saturating_sub(1).max(start))
    }

    /// The line and the UTF-16 column.
    pub(super) fn position_at(&self, byte: u32) -> (u32, u32) {
        let line = self.line_at(byte);
        let start = line.checked_sub(2).map_or(0, |before| self.line_ends[before as usize] + 1);
        match self.written.get(start as usize..byte as usize) {
            Some(before) if !self.is_ascii => (line, before.encode_utf16().count() as u32),
            _ => (line, byte - start),
        }
    }

    /// Where a node spells `name`, or else its first word, as in `: base(x)`.
    pub(super) fn position_of(&self, id: NodeId, name: &str) -> (u32, u32) {
        let text = self.text(id);
        let offset = if text.len() == name.len() || name.is_empty() {
            0
        } else {
            let head = text.split_once('(').map_or(text, |(head, _)| head);
            head.rfind(name).or_else(|| head.find(char::is_alphabetic)).unwrap_or(0)
        };
        self.position_at(self.node(id).start + offset as u32)
    }

    pub(super) fn line_at(&self, byte: u32) -> u32 {
        self.line_ends.partition_point(|end| *end < byte) as u32 + 1
    }
}
