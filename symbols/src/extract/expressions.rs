//! Lowers expressions and types, and makes a site of each name in them.

use std::mem::{replace, take};

use super::matcher::Match;
use super::tree::NodeId;
use super::walk::{Lowered, Walk};
use crate::facts::{Expr, ExprId, Run, Text};
use crate::kinds::EdgeKind;
use crate::language::roles::{Form, Part};

/// A literal's first few items tell its type as well as all of them do.
const MAX_ITEMS: u32 = 16;

impl Walk<'_, '_> {
    pub(super) fn lower(&mut self, found: Match, form: Form, expected: Expr) -> Lowered {
        let name = self.part(found, Part::Name).unwrap_or(found.node);
        let expression = match form {
            Form::Identifier => {
                let lowered = self.identifier(name);
                return self.called_if_bare(lowered);
            }
            Form::Global => return self.global(name),
            Form::Qualified => {
                self.consume_children(name);
                return self.quoted_type(name);
            }
            Form::Member => return self.member(found),
            Form::Call | Form::New => return self.call(found, form, expected),
            Form::Macro => return self.macro_call(name),
            Form::Inner => return self.inner(found, expected),
            Form::Generic => return self.callee(found),
            Form::Element if self.is_in_type => {
                let generic = self.inner(found, Expr::Unknown);
                return self.with_type_arguments(found, generic);
            }
            Form::This => Expr::This,
            Form::Super => {
                self.consume_children(found.node);
                Expr::Super
            }
            Form::Null => Expr::Null,
            Form::Literal(of_type) => match self.part(found, Part::Quoted) {
                Some(quoted) if self.is_in_type => return self.quoted_type(quoted),
                _ => Expr::Literal(self.pool.text(of_type)),
            },
            Form::Named => {
                let name = self.consume(name);
                Expr::Named(self.pool.text(name), self.inner(found, Expr::Unknown).expression)
            }
            Form::Cast => {
                return self
                    .part(found, Part::Type)
                    .map(|it| self.instance(it))
                    .unwrap_or_default()
                    .into();
            }
            Form::Tuple => match self.items(found) {
                one if one.length == 1 => return self.pool.facts.list(one)[0].into(),
                items => Expr::Tuple(items),
            },
            Form::Collection => Expr::Collection(self.items(found)),
            Form::Either => {
                let mut either = ExprId::UNKNOWN;
                self.each(found, Part::Argument, |walk, node, _| _ = walk.visit(node));
                self.each(found, Part::Item, |walk, node, _| {
                    let item = walk.visit_expecting(node, expected).expression;
                    either = walk.pool.add(Expr::Either(either, item));
                });
                return either.into();
            }
            Form::Fields => self.fields(found),
            Form::Last => {
                let mut last = ExprId::UNKNOWN;
                self.each(found, Part::Item, |walk, node, _| last = walk.visit(node).expression);
                return last.into();
            }
            Form::Element => Expr::Element(self.inner(found, Expr::Unknown).expression),
            Form::Unwrap => Expr::Unwrap(self.inner(found, Expr::Unknown).expression),
            Form::Lambda => self.lambda(found, expected),
            Form::Tokens => {
                self.tokens(found.node);
                Expr::Unknown
            }
            Form::Unparsed => {
                self.calls_in_text(found.node);
                Expr::Unknown
            }
            Form::Skip => {
                self.consume_children(found.node);
                Expr::Unknown
            }
        };
        self.pool.add(expression).into()
    }

    pub(super) fn identifier(&mut self, node: NodeId) -> Lowered {
        let name = self.consume(node);
        let Some(&local) = self.locals.get(name) else { return self.global(node) };
        match self.pool.facts.expression(local) {
            Expr::Definition(index) if self.pool.facts.name(index) == name => {
                self.site(node, self.pool.facts.definition(index).name, local)
            }
            Expr::This if self.semantics.this_words.has(name) => local.into(),
            // A variable does not hide the type that it is named after.
            _ if self.is_in_type => self.global(node),
            _ => local.into(),
        }
    }

    fn global(&mut self, node: NodeId) -> Lowered {
        let name = self.consume(node);
        let name = self.pool.text(name);
        let expression = self.pool.add(Expr::Name(name));
        self.site(node, name, expression)
    }

    fn called_if_bare(&mut self, lowered: Lowered) -> Lowered {
        if self.semantics.calls_without_parentheses && lowered.site.is_some() && !self.is_in_type {
            return self.called(lowered, Run::default()).into();
        }
        lowered
    }

    /// Understands a name, and a name with one level of type arguments.
    fn quoted_type(&mut self, node: NodeId) -> Lowered {
        let (head, arguments) =
            self.tree.text(node).split_once('[').unwrap_or((self.tree.text(node), ""));
        let mut named = |text| {
            let path = str::trim(text).split(['[', ' ', '|']).next().unwrap_or_default();
            let expression = self.path(ExprId::UNKNOWN, path);
            self.site(node, self.pool.facts.last_name(expression), expression)
        };
        let generic = named(head);
        if arguments.is_empty() {
            return generic;
        }
        let arguments: Vec<_> = arguments.split(',').map(|it| named(it).expression).collect();
        let arguments = self.pool.list(&arguments);
        self.pool.add(Expr::Generic(generic.expression, arguments)).into()
    }

    fn member(&mut self, found: Match) -> Lowered {
        let Some(node) = self.part(found, Part::Name) else { return Lowered::default() };
        let name = self.consume(node);
        let name = self.pool.text(name);
        let member = match (self.part(found, Part::Object), self.part(found, Part::Qualifier)) {
            (Some(object), _) => Expr::Member(self.visit(object).expression, name),
            (_, Some(qualifier)) => Expr::Path(self.visit_as(qualifier, true).expression, name),
            _ => Expr::Member(self.pool.add(Expr::This), name),
        };
        let member = self.pool.add(member);
        let lowered = self.site(node, name, member);
        self.with_type_arguments(found, lowered)
    }

    fn inner(&mut self, found: Match, expected: Expr) -> Lowered {
        match (self.part(found, Part::Value), self.part(found, Part::Type)) {
            (Some(value), _) => self.visit_expecting(value, expected),
            (_, Some(of_type)) => self.visit_as(of_type, true),
            _ => Lowered::default(),
        }
    }

    fn callee(&mut self, found: Match) -> Lowered {
        if found.has(Part::Object) || found.has(Part::Qualifier) {
            return self.member(found);
        }
        let callee = match (self.part(found, Part::Callee), self.part(found, Part::Name)) {
            (Some(callee), _) => self.visit(callee),
            (_, Some(name)) => self.global(name),
            _ => self.inner(found, Expr::Unknown),
        };
        self.with_type_arguments(found, callee)
    }

    fn with_type_arguments(&mut self, found: Match, generic: Lowered) -> Lowered {
        if !found.has(Part::TypeArgument) {
            return generic;
        }
        let arguments = self.list_of(found, Part::TypeArgument, |walk, node, _| {
            walk.visit_as(node, true).expression
        });
        let expression = self.pool.add(Expr::Generic(generic.expression, arguments));
        if self.is_in_type {
            let instance = self.pool.add(Expr::Instance(expression));
            self.promote(generic.site, EdgeKind::References, instance);
        }
        Lowered { expression, ..generic }
    }

    fn call(&mut self, found: Match, form: Form, expected: Expr) -> Lowered {
        let was_in_type = take(&mut self.is_in_type);
        let mut callee = self.callee(found);
        let is_implicit = ![Part::Type, Part::Callee, Part::Name].iter().any(|it| found.has(*it));
        if is_implicit {
            callee.expression = self.pool.add(expected);
        }
        if callee.site.is_none() {
            let name = self.type_meant(callee.expression, is_implicit);
            if name != Text::default() {
                callee = self.site(found.node, name, callee.expression);
            }
        }
        let arguments = self.list_of(found, Part::Argument, |walk, node, nth| {
            walk.visit_expecting(node, Expr::Expected(callee.expression, nth)).expression
        });
        self.is_in_type = was_in_type;
        if form == Form::Call {
            return self.called(callee, arguments).into();
        }
        let made = self.pool.add(Expr::New(callee.expression, arguments));
        self.promote(callee.site, EdgeKind::Constructs, made);
        made.into()
    }

    pub(super) fn called(&mut self, callee: Lowered, arguments: Run) -> ExprId {
        let call = self.pool.add(Expr::Call(callee.expression, arguments));
        self.promote(callee.site, EdgeKind::Calls, call);
        call
    }

    /// The name of a type that is constructed without being named.
    fn type_meant(&self, callee: ExprId, is_implicit: bool) -> Text {
        let facts = &self.pool.facts;
        let holder = || self.enclosing_type().map(|index| facts.definition(index));
        let name = match facts.expression(callee) {
            Expr::This => holder().map(|it| it.name),
            Expr::Super => {
                holder().and_then(|it| Some(facts.last_name(*facts.list(it.bases).first()?)))
            }
            _ => is_implicit.then(|| facts.last_name(callee)),
        };
        name.unwrap_or_default()
    }

    pub(super) fn macro_call(&mut self, node: NodeId) -> Lowered {
        let name = self.consume(node);
        let name = self.pool.text(name);
        let callee = self.pool.add(Expr::Macro(name));
        let callee = self.site(node, name, callee);
        self.called(callee, Run::default());
        Lowered::default()
    }

    fn lambda(&mut self, found: Match, expected: Expr) -> Expr {
        let (frame, scope) = (take(&mut self.frame), self.open_scope(true));
        let expected = self.pool.add(expected);
        self.parameters(found, expected);
        let value = self.declared_result(found);
        self.visit_children(found.node);
        self.close_scope(scope);
        let frame = replace(&mut self.frame, frame);
        let parameters: Vec<ExprId> = frame.parameters.iter().map(|it| it.value).collect();
        Expr::Function(
            self.pool.list(&parameters),
            if value.is_known() { value } else { frame.returned },
        )
    }

    fn fields(&mut self, found: Match) -> Expr {
        let fields = self.list_of(found, Part::Name, |walk, node, _| {
            let captures = &walk.captures[found.start as usize..found.end as usize];
            let of_type =
                captures.iter().find(|(part, it)| *part == Part::Type && *it > node).copied();
            let value = of_type.map(|(_, it)| walk.instance(it)).unwrap_or_default();
            let name = walk.consume(node);
            let name = walk.pool.text(name);
            walk.pool.add(Expr::Named(name, value))
        });
        Expr::Fields(fields)
    }

    fn items(&mut self, found: Match) -> Run {
        let items = self.list_of(found, Part::Item, |walk, node, _| walk.visit(node).expression);
        Run { length: items.length.min(MAX_ITEMS), ..items }
    }

    fn list_of(
        &mut self,
        found: Match,
        part: Part,
        mut lower: impl FnMut(&mut Self, NodeId, u32) -> ExprId,
    ) -> Run {
        let start = self.items.len();
        self.each(found, part, |walk, node, nth| {
            let item = lower(walk, node, nth);
            walk.items.push(item);
        });
        self.list_from(start)
    }

    /// Takes the top of the stack of items.
    pub(super) fn list_from(&mut self, start: usize) -> Run {
        let run = self.pool.list(&self.items[start..]);
        self.items.truncate(start);
        run
    }
}
