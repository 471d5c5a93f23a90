//! Visits each node once, and does what its patterns say.

use rustc_hash::{FxHashMap, FxHashSet};

use super::matcher::{Captures, Match};
use super::pool::Pool;
use super::tree::{NodeId, Tree};
use crate::facts::{Expr, ExprId, FileFacts, Parameter, Site, Text};
use crate::kinds::EdgeKind;
use crate::language::Semantics;
use crate::language::query::Rules;
use crate::language::roles::{Action, Part};

/// What a node comes to.
#[derive(Clone, Copy, Default)]
pub(super) struct Lowered {
    pub(super) expression: ExprId,
    /// That of its last name, which an enclosing call may take over.
    pub(super) site: Option<u32>,
}

impl From<ExprId> for Lowered {
    fn from(expression: ExprId) -> Lowered {
        Lowered { expression, site: None }
    }
}

/// What is gathered for the innermost definition or lambda.
#[derive(Default)]
pub(super) struct Frame {
    pub(super) parameters: Vec<Parameter>,
    pub(super) type_parameters: Vec<Parameter>,
    pub(super) bases: Vec<ExprId>,
    pub(super) declared: ExprId,
    pub(super) returned: ExprId,
    pub(super) has_receiver: bool,
    pub(super) is_extension: bool,
}

pub(super) struct Walk<'a, 's> {
    pub(super) tree: &'a Tree<'s>,
    pub(super) rules: &'static Rules,
    pub(super) semantics: &'static Semantics,
    pub(super) pool: Pool<'s>,
    pub(super) captures: Captures,
    /// For each node that has been visited.
    lowered: Vec<Option<Lowered>>,
    /// The lists being built, as a stack.
    pub(super) items: Vec<ExprId>,
    pub(super) locals: FxHashMap<&'s str, ExprId>,
    /// What each binding replaced, to be put back when its scope ends.
    pub(super) shadowed: Vec<(&'s str, Option<ExprId>)>,
    /// By type and name, so that assigning to a member again does not define it again.
    pub(super) members: FxHashMap<(u32, Text), u32>,
    pub(super) untyped_members: FxHashSet<u32>,
    pub(super) frame: Frame,
    pub(super) definition: u32,
    pub(super) is_local: bool,
    pub(super) is_in_type: bool,
}

impl<'a, 's> Walk<'a, 's> {
    pub(super) fn new(
        tree: &'a Tree<'s>,
        rules: &'static Rules,
        semantics: &'static Semantics,
    ) -> Walk<'a, 's> {
        let mut pool = Pool::new();
        let this = pool.add(Expr::This);
        Walk {
            tree,
            rules,
            semantics,
            pool,
            captures: Vec::new(),
            lowered: vec![None; tree.nodes.len()],
            items: Vec::new(),
            locals: semantics.this_words.iter().map(|word| (word, this)).collect(),
            shadowed: Vec::new(),
            members: FxHashMap::default(),
            untyped_members: FxHashSet::default(),
            frame: Frame::default(),
            definition: 0,
            is_local: false,
            is_in_type: false,
        }
    }

    pub(super) fn run(mut self) -> FileFacts {
        self.pool.facts.definitions[0].end_line = self.tree.last_line(0);
        self.visit(0);
        self.pool.finish()
    }

    pub(super) fn visit(&mut self, node: NodeId) -> Lowered {
        self.visit_expecting(node, Expr::Unknown)
    }

    /// `expected` gives their types to a lambda's parameters, and to a `new` that names none.
    pub(super) fn visit_expecting(&mut self, node: NodeId, expected: Expr) -> Lowered {
        if let Some(lowered) = self.lowered[node as usize] {
            return lowered;
        }
        let text = self.consume(node);
        // Some grammars have no kind of node for these, so a pattern captures the keyword.
        if !self.tree.node(node).is_named {
            return match text {
                "this" => self.pool.add(Expr::This).into(),
                "base" | "super" | "parent" => self.pool.add(Expr::Super).into(),
                _ => Lowered::default(),
            };
        }
        let (rules, captures, was_in_type) = (self.rules, self.captures.len(), self.is_in_type);
        self.is_in_type |= rules.type_fields.contains(&self.tree.node(node).field);
        let (mut scope, mut lowered) = (None, None);
        for rule in rules.of_kind(self.tree.node(node).kind) {
            if matches!(rule.action, Action::Parameter | Action::Pattern(_)) {
                continue;
            }
            let Some(found) = Match::of(self.tree, &rule.root, node, &mut self.captures) else {
                continue;
            };
            match rule.action {
                Action::Definition(kind) => lowered = self.define(found, kind),
                Action::Expression(form) => lowered = Some(self.lower(found, form, expected)),
                Action::Import => {
                    self.import(found, ExprId::UNKNOWN, found.flags());
                    lowered = Some(Lowered::default());
                }
                Action::Scope => scope = scope.or_else(|| Some(self.open_scope(true))),
                Action::Bind => self.bind(found, false),
                Action::Assign => self.bind(found, true),
                Action::Bases => self.bases(found),
                Action::Include => self.include(found),
                Action::TypeParameter => self.type_parameter(found),
                Action::Return => self.returns(found),
                Action::Parameter | Action::Pattern(_) => {}
            }
            if lowered.is_some() {
                break;
            }
        }
        self.visit_children(node);
        if let Some(scope) = scope {
            self.close_scope(scope);
        }
        self.captures.truncate(captures);
        self.is_in_type = was_in_type;
        *self.lowered[node as usize].insert(lowered.unwrap_or_default())
    }

    pub(super) fn visit_children(&mut self, node: NodeId) {
        let tree = self.tree;
        for child in tree.children(node).filter(|child| tree.node(*child).is_named) {
            self.visit(child);
        }
    }

    pub(super) fn visit_as(&mut self, node: NodeId, is_type: bool) -> Lowered {
        let was_in_type = std::mem::replace(&mut self.is_in_type, is_type);
        let lowered = self.visit(node);
        self.is_in_type = was_in_type;
        lowered
    }

    /// A value of the type that the node spells.
    pub(super) fn instance(&mut self, node: NodeId) -> ExprId {
        let lowered = self.visit_as(node, true);
        self.pool.add(Expr::Instance(lowered.expression))
    }

    /// Takes a node as text, so that it is not also a use of a name.
    pub(super) fn consume(&mut self, node: NodeId) -> &'s str {
        self.lowered[node as usize].get_or_insert_default();
        self.tree.text(node)
    }

    pub(super) fn consume_children(&mut self, node: NodeId) {
        let tree = self.tree;
        tree.children(node).for_each(|child| _ = self.consume(child));
    }

    /// The first of a node's patterns whose action is wanted.
    pub(super) fn first_match(
        &mut self,
        node: NodeId,
        is_wanted: impl Fn(Action) -> bool,
    ) -> Option<(Action, Match)> {
        let rules = self.rules.of_kind(self.tree.node(node).kind);
        rules.filter(|rule| is_wanted(rule.action)).find_map(|rule| {
            Some((rule.action, Match::of(self.tree, &rule.root, node, &mut self.captures)?))
        })
    }

    pub(super) fn part(&self, found: Match, part: Part) -> Option<NodeId> {
        let captures = found.has(part).then(|| &self.captures[found.start as usize..])?;
        captures.iter().find(|(it, _)| *it == part).map(|(_, node)| *node)
    }

    /// With the number of each.
    pub(super) fn each(
        &mut self,
        found: Match,
        part: Part,
        mut act: impl FnMut(&mut Self, NodeId, u32),
    ) {
        let mut count = 0;
        for at in found.start..if found.has(part) { found.end } else { 0 } {
            let (it, node) = self.captures[at as usize];
            if it == part {
                act(self, node, count);
                count += 1;
            }
        }
    }

    /// A use of a name, which is a reference until something makes more of it.
    pub(super) fn site(&mut self, node: NodeId, name: Text, expression: ExprId) -> Lowered {
        let (line, column) = self.tree.position_of(node, self.pool.facts.text(name));
        let site = Site {
            kind: EdgeKind::References,
            name,
            line,
            column,
            from: self.definition,
            expression: if self.is_in_type {
                self.pool.add(Expr::Instance(expression))
            } else {
                expression
            },
        };
        self.pool.facts.sites.push(site);
        Lowered { expression, site: Some(self.pool.facts.sites.len() as u32 - 1) }
    }

    pub(super) fn promote(&mut self, site: Option<u32>, kind: EdgeKind, expression: ExprId) {
        if let Some(site) = site {
            let site = &mut self.pool.facts.sites[site as usize];
            (site.kind, site.expression) = (kind, expression);
        }
    }
}
