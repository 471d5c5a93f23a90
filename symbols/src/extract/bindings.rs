//! Locals and parameters. Each stands for an expression, which replaces it wherever it is used.

use super::matcher::Match;
use super::tree::NodeId;
use super::walk::Walk;
use crate::facts::{Expr, ExprId, Flag, Flags, Parameter};
use crate::language::roles::{Action, Part, Shape};

pub(super) struct Scope {
    shadowed: usize,
    was_local: bool,
}

impl<'s> Walk<'_, 's> {
    pub(super) fn open_scope(&mut self, is_local: bool) -> Scope {
        let was_local = std::mem::replace(&mut self.is_local, is_local);
        Scope { shadowed: self.shadowed.len(), was_local }
    }

    pub(super) fn close_scope(&mut self, scope: Scope) {
        self.is_local = scope.was_local;
        for (name, earlier) in self.shadowed.drain(scope.shadowed..).rev() {
            match earlier {
                Some(value) => self.locals.insert(name, value),
                None => self.locals.remove(name),
            };
        }
    }

    pub(super) fn set_local(&mut self, name: &'s str, value: ExprId) {
        let earlier = self.locals.insert(name, value);
        self.shadowed.push((name, earlier));
    }

    /// By the `@type` if there is one, and else by the `@value` or the `@iterated`.
    pub(super) fn declared_value(&mut self, found: Match) -> ExprId {
        let declared = self.part(found, Part::Type).map_or(ExprId::UNKNOWN, |it| self.instance(it));
        let expected = self.pool.facts.expression(declared);
        let mut value = ExprId::UNKNOWN;
        if let Some(node) = self.part(found, Part::Value) {
            value = self.visit_expecting(node, expected).expression;
        } else if let Some(node) = self.part(found, Part::Iterated) {
            let iterated = self.visit(node).expression;
            value = self.pool.add(Expr::Item(iterated));
        }
        if declared.is_known() { declared } else { value }
    }

    /// The same, where the type is also what a `return` is expected to give.
    pub(super) fn declared_result(&mut self, found: Match) -> ExprId {
        self.frame.declared =
            self.part(found, Part::Type).map(|it| self.instance(it)).unwrap_or_default();
        self.declared_value(found)
    }

    pub(super) fn bind(&mut self, found: Match, is_assignment: bool) {
        let value = self.declared_value(found);
        self.each(found, Part::Pattern, |walk, node, _| {
            walk.destructure(node, value, is_assignment)
        });
    }

    fn destructure(&mut self, node: NodeId, mut value: ExprId, is_assignment: bool) {
        let found = self.first_match(node, |action| matches!(action, Action::Pattern(_)));
        let Some((Action::Pattern(shape), found)) = found else { return };
        let name = self.part(found, Part::Name).unwrap_or(node);
        let of_type = self.part(found, Part::Type).map(|node| self.instance(node));
        match shape {
            Shape::Name => return self.bind_name(name, value, is_assignment),
            Shape::Inner => value = of_type.unwrap_or(value),
            Shape::Tuple => {
                value =
                    of_type.map_or(value, |variant| self.pool.add(Expr::Payload(variant, value)));
            }
            Shape::Field => {
                let field = self.pool.text(self.tree.text(name));
                value = self.pool.add(Expr::Member(value, field));
                self.site(name, field, value);
                if !found.has(Part::Item) {
                    self.bind_name(name, value, is_assignment);
                }
                self.consume(name);
            }
        }
        self.each(found, Part::Item, |walk, item, nth| {
            let part =
                if shape == Shape::Tuple { walk.pool.add(Expr::Nth(value, nth)) } else { value };
            walk.destructure(item, part, is_assignment);
        });
    }

    fn bind_name(&mut self, node: NodeId, value: ExprId, is_assignment: bool) {
        let name = self.tree.text(node);
        match self.locals.get(name).copied() {
            // Either may hold, since branches are not followed.
            Some(earlier) if is_assignment && !self.semantics.this_words.has(name) => {
                self.locals.insert(name, self.pool.add(Expr::Either(value, earlier)));
            }
            None if is_assignment && !self.semantics.assignment_declares => return,
            _ => self.set_local(name, value),
        }
        self.consume(node);
    }

    /// Those that have no type get theirs from `expected`, the type of the whole function.
    pub(super) fn parameters(&mut self, found: Match, expected: ExprId) {
        if let Some(receiver) = self.part(found, Part::Receiver) {
            let this = self.pool.add(Expr::This);
            self.bind_name(receiver, this, false);
            self.frame.has_receiver = true;
        }
        self.each(found, Part::Positional, |walk, node, _| {
            let value = walk.instance(node);
            walk.add_parameter("", value, Flags::default());
        });
        self.each(found, Part::Parameter, |walk, node, nth| {
            let given = walk.pool.add(Expr::Input(expected, nth));
            match walk.first_match(node, |action| action == Action::Parameter) {
                Some((_, found)) => walk.parameter(found, given),
                None => walk.bind_parameter(node, given, given, Flags::default()),
            }
        });
    }

    fn parameter(&mut self, found: Match, given: ExprId) {
        let declared = self.part(found, Part::Type).map(|node| self.instance(node));
        let (value, flags) = (declared.unwrap_or(given), found.flags());
        self.frame.is_extension |= flags.has(Flag::Extension);
        self.frame.has_receiver |= found.has(Part::Receiver);
        // Where the type is that of each argument, the local is a list of them.
        let mut local = value;
        if found.has(Part::Item) {
            let item = self.pool.list(&[value]);
            local = self.pool.add(Expr::Collection(item));
        }
        if !found.has(Part::Pattern) && !found.has(Part::Receiver) && !found.has(Part::Group) {
            self.add_parameter("", value, flags);
        }
        self.each(found, Part::Pattern, |walk, node, _| {
            walk.bind_parameter(node, value, local, flags)
        });
        // A parameter may declare a field as well.
        if let Some((Action::Definition(kind), field)) =
            self.first_match(found.node, |action| matches!(action, Action::Definition(_)))
        {
            self.define(field, kind);
        }
        self.consume(found.node);
        self.visit_children(found.node);
    }

    fn bind_parameter(&mut self, node: NodeId, value: ExprId, local: ExprId, mut flags: Flags) {
        let name = self.tree.text(node);
        if self.frame.parameters.is_empty() && self.semantics.this_words.has(name) {
            self.frame.has_receiver = true;
            self.consume(node);
        } else {
            // Not every grammar has a kind of node for this.
            flags.set(Flag::Variadic, name == "...");
            self.add_parameter(name, value, flags);
            self.destructure(node, local, false);
        }
    }

    fn add_parameter(&mut self, name: &'s str, value: ExprId, flags: Flags) {
        // Only the choice among overloads needs the names.
        let name = self.pool.text(if self.semantics.has_overloads { name } else { "" });
        self.frame.parameters.push(Parameter { name, value, flags });
    }
}
