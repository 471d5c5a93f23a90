//! Definitions, with their signatures, type parameters and bases.

use std::mem::{replace, take};

use super::matcher::Match;
use super::tree::NodeId;
use super::walk::{Lowered, Walk};
use crate::facts::{Definition, Expr, ExprId, Flag, Flags, Parameter, Text};
use crate::kinds::{EdgeKind, Kind};
use crate::language::roles::Part;

const MAX_SIGNATURE_BYTES: usize = 200;

impl Walk<'_, '_> {
    /// `None` if it defines nothing here, so that later patterns are tried.
    pub(super) fn define(&mut self, found: Match, kind: Kind) -> Option<Lowered> {
        if found.has(Part::OfThis) {
            return self.define_on_this(found, kind);
        }
        if (kind == Kind::Variable || found.has(Part::Outermost)) && self.is_local {
            return None;
        }
        let name = self.part(found, Part::Name).or(self.part(found, Part::Owner))?;
        let index = self.declare(found, name, kind, self.definition);
        self.fill(found, index);
        self.each(found, Part::File, |walk, file, _| walk.import_body(file, index));
        if kind == Kind::Variable && !found.has(Part::Type) {
            self.untyped_members.insert(index);
        }
        self.each(found, Part::Name, |walk, name, nth| {
            if nth > 0 {
                let other = walk.declare(found, name, kind, walk.definition);
                walk.at(other).value = walk.at(index).value;
            }
        });
        if found.has(Part::ToEnd) {
            self.at(index).end_line = self.at(0).end_line;
            self.definition = index;
        }
        Some(self.pool.add(Expr::Definition(index)).into())
    }

    fn at(&mut self, index: u32) -> &mut Definition {
        &mut self.pool.facts.definitions[index as usize]
    }

    pub(super) fn enclosing_type(&self) -> Option<u32> {
        let facts = &self.pool.facts;
        facts.enclosing(self.definition).find(|index| facts.definition(*index).has_members())
    }

    /// The calls in the value still belong to the method that assigns it.
    fn define_on_this(&mut self, found: Match, kind: Kind) -> Option<Lowered> {
        let (holder, node) = (self.enclosing_type()?, self.part(found, Part::Name)?);
        let name = self.pool.text(self.tree.text(node));
        let index = self.members.get(&(holder, name)).copied().unwrap_or_else(|| {
            let index = self.declare(found, node, kind, holder);
            self.untyped_members.insert(index);
            index
        });
        let value = self.declared_value(found);
        if self.untyped_members.contains(&index) {
            let earlier = self.at(index).value;
            self.at(index).value = self.pool.add(Expr::Either(earlier, value));
        }
        Some(Lowered::default())
    }

    fn declare(&mut self, found: Match, node: NodeId, kind: Kind, parent: u32) -> u32 {
        let index = self.pool.facts.definitions.len() as u32;
        let written = if found.has(Part::Name) { self.consume(node) } else { self.tree.text(node) };
        let written = written.trim_matches(['"', '\'', ':']);
        let name = match kind {
            Kind::Module if written.contains(['\\', ':']) => {
                self.pool.owned_text(&written.replace("::", ".").replace('\\', "."))
            }
            _ => self.pool.text(written),
        };
        let is_inside =
            self.at(parent).has_members() && (!self.is_local || parent != self.definition);
        let is_member = is_inside || found.has(Part::Owner);
        let kind = match kind {
            Kind::Function | Kind::Method if is_member => {
                let constructs = self.semantics.constructor_names.has(written);
                if constructs { Kind::Constructor } else { Kind::Method }
            }
            Kind::Variable if is_member => Kind::Field,
            kind => kind,
        };
        let mut flags = found.flags();
        flags.set(Flag::Local, self.is_local && !is_member);
        if is_inside {
            self.members.entry((parent, name)).or_insert(index);
        } else if self.is_local
            && !is_member
            && !matches!(kind, Kind::Method | Kind::Impl | Kind::Macro)
        {
            // Of those compiled on different conditions, the first stands for all.
            let earlier = self.locals.get(written).map(|it| self.pool.facts.expression(*it));
            let is_twin =
                matches!(earlier, Some(Expr::Definition(it)) if self.at(it).parent == parent);
            if !is_twin || self.semantics.is_dynamic {
                let itself = self.pool.add(Expr::Definition(index));
                self.set_local(written, itself);
            }
        }
        if found.has(Part::Default) {
            self.export_as_default(index);
        }
        let span = self.part(found, Part::Span).unwrap_or(found.node);
        let (line, column) = self.tree.position_at(self.tree.node(node).start);
        let definition = Definition {
            parent,
            line,
            column,
            start_line: self.tree.line(span),
            end_line: self.tree.last_line(span),
            signature: self.signature(found, span),
            is_declaration_only: found.has(Part::Declaration),
            flags,
            ..Definition::new(name, kind)
        };
        self.pool.facts.definitions.push(definition);
        index
    }

    /// Visits all that is within the definition.
    fn fill(&mut self, found: Match, index: u32) {
        let (outer, frame) = (replace(&mut self.definition, index), take(&mut self.frame));
        let was_in_type = take(&mut self.is_in_type);
        let holds_definitions = self.at(index).has_members() || self.at(index).kind == Kind::Module;
        let scope = self.open_scope(!holds_definitions);
        if let Some(owner) = self.part(found, Part::Owner) {
            let owner = self.instance(owner);
            self.at(index).owner = owner;
            let name = self.pool.facts.last_name(owner);
            if !found.has(Part::Name) && name != Text::default() {
                self.at(index).name = name;
            }
        }
        self.each(found, Part::Group, |walk, node, _| _ = walk.consume(node));
        self.parameters(found, ExprId::UNKNOWN);
        self.bases(found);
        let value = self.declared_result(found);
        // In `f = () => …` the lambda is the definition, so its type parameters are too.
        let holder = self.part(found, Part::Body).map(|body| self.tree.node(body).parent);
        if let Some(holder) = holder.filter(|holder| *holder > found.node) {
            self.consume(holder);
            self.visit_children(holder);
        }
        self.visit_children(found.node);
        self.close_scope(scope);
        (self.definition, self.is_in_type) = (outer, was_in_type);

        let frame = replace(&mut self.frame, frame);
        let parameters = self.pool.parameters(&frame.parameters);
        let type_parameters = self.pool.parameters(&frame.type_parameters);
        let bases = self.pool.list(&frame.bases);
        let definition = self.at(index);
        definition.value = if value.is_known() { value } else { frame.returned };
        (definition.parameters, definition.type_parameters) = (parameters, type_parameters);
        definition.bases = bases;
        definition.flags.set(Flag::Receiver, frame.has_receiver);
        definition.flags.set(Flag::Extension, frame.is_extension);
    }

    /// From after any attributes up to the body.
    fn signature(&mut self, found: Match, span: NodeId) -> Text {
        let tree = self.tree;
        let is_attribute =
            |node: &NodeId| ["[", "@", "#["].iter().any(|mark| tree.text(*node).starts_with(mark));
        let first = tree.children(span).find(|child| !is_attribute(child)).unwrap_or(span);
        let body = self.part(found, Part::Body);
        let body = body.or_else(|| tree.child_in(found.node, self.rules.body_field));
        let end = body.map_or(tree.node(found.node).end, |body| tree.node(body).start);
        let code = tree.code_in(tree.node(first).start as usize..end as usize);
        let code = code.map(|text| &text[..text.floor_char_boundary(4 * MAX_SIGNATURE_BYTES)]);
        let mut line = String::with_capacity(MAX_SIGNATURE_BYTES);
        for word in code.flat_map(str::split_whitespace) {
            if line.len() > MAX_SIGNATURE_BYTES {
                break;
            }
            // Parameters that had a line each are written as if they shared one.
            if word.starts_with(')') {
                line.truncate(line.trim_end_matches([' ', ',']).len());
            }
            line.push_str(word);
            line.extend((!word.ends_with('(')).then_some(' '));
        }
        let line = &line[..line.floor_char_boundary(MAX_SIGNATURE_BYTES)];
        self.pool.owned_text(line.trim_end_matches([' ', ';', ':', '=', '{']))
    }

    pub(super) fn bases(&mut self, found: Match) {
        for (part, kind) in
            [(Part::Base, EdgeKind::Inherits), (Part::Interface, EdgeKind::Implements)]
        {
            self.each(found, part, |walk, node, _| {
                let lowered = walk.visit_as(node, true);
                let base = walk.pool.add(Expr::Instance(lowered.expression));
                walk.promote(lowered.site, kind, base);
                if base.is_known() {
                    walk.frame.bases.push(base);
                }
            });
        }
        // A call of `super` is named after the first, before the definition is complete.
        if let Some(first) = self.frame.bases.first().copied() {
            self.at(self.definition).bases = self.pool.list(&[first]);
        }
    }

    /// A record has no other use for parameters, so they hold what it includes.
    pub(super) fn include(&mut self, found: Match) {
        if self.is_local || !self.at(self.definition).has_own_members() {
            return;
        }
        let name = self.part(found, Part::Name).map_or("", |node| self.tree.text(node));
        let name = self.pool.text(name);
        let value = match self.part(found, Part::Value) {
            Some(node) => self.visit(node).expression,
            None => self.pool.add(Expr::Name(name)),
        };
        self.frame.parameters.push(Parameter { name, value, flags: Flags::default() });
    }

    /// A `where` clause adds to the bounds of one that is declared already.
    pub(super) fn type_parameter(&mut self, found: Match) {
        let name = self.consume(self.part(found, Part::Name).unwrap_or(found.node));
        let name = self.pool.text(name);
        let known = self.frame.type_parameters.iter().position(|it| it.name == name);
        let mut value = known.map_or(ExprId::UNKNOWN, |at| self.frame.type_parameters[at].value);
        self.each(found, Part::Bound, |walk, node, _| {
            let bound = walk.instance(node);
            value = walk.pool.add(Expr::Either(value, bound));
        });
        match known {
            Some(at) => self.frame.type_parameters[at].value = value,
            None => {
                self.frame.type_parameters.push(Parameter { name, value, flags: Flags::default() })
            }
        }
    }

    pub(super) fn returns(&mut self, found: Match) {
        let Some(node) = self.part(found, Part::Value) else { return };
        let expected = self.pool.facts.expression(self.frame.declared);
        let value = self.visit_expecting(node, expected).expression;
        if !self.frame.declared.is_known() {
            self.frame.returned = self.pool.add(Expr::Either(self.frame.returned, value));
        }
    }
}
