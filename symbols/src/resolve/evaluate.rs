//! Evaluates expressions and types.

use std::rc::Rc;

use super::Resolver;
use super::memo::Task;
use super::value::{Bindings, Context, Found, Module, Typed, Value, Want};
use crate::facts::{Expr, ExprId, Flag, Run, key};
use crate::kinds::{How, Kind};
use crate::language::{Place, Sharing};

impl Resolver<'_> {
    /// A name is left as what it denotes.
    pub(super) fn evaluate(&mut self, cx: &Context, id: ExprId, want: Want) -> Value {
        let work = |this: &mut Self| Some(this.compute(cx, id, want).unless_huge());
        match cx.bindings {
            _ if !id.is_known() => None,
            Some(_) => self.bounded(work),
            None => self.once(Task::Evaluate(cx.symbol(cx.scope), id, want), work),
        }
        .unwrap_or_default()
    }

    pub(super) fn settled(&mut self, cx: &Context, id: ExprId, want: Want) -> Value {
        let value = self.evaluate(cx, id, want);
        self.settle(cx, value, want)
    }

    pub(super) fn value(&mut self, cx: &Context, id: ExprId) -> Value {
        self.settled(cx, id, Want::Value)
    }

    pub(super) fn instance(&mut self, cx: &Context, id: ExprId) -> Value {
        let of_type = self.settled(cx, id, Want::Type);
        instantiate(of_type)
    }

    fn instances(&mut self, cx: &Context, types: Run) -> Vec<Value> {
        cx.facts.list(types).iter().map(|id| self.instance(cx, *id)).collect()
    }

    fn all(&mut self, cx: &Context, items: Run, want: Want) -> Vec<Value> {
        match want {
            Want::Type => self.instances(cx, items),
            _ => cx.facts.list(items).iter().map(|id| self.value(cx, *id)).collect(),
        }
    }

    fn compute(&mut self, cx: &Context, id: ExprId, want: Want) -> Value {
        let facts = &*cx.facts;
        match facts.expression(id) {
            Expr::Unknown => Value::Unknown,
            Expr::Null => Value::Null,
            Expr::This => self.this(cx),
            Expr::Super => {
                let this = self.this(&cx.within(cx.scope));
                Value::either(this.typed().map(|it| self.bases(it)).unwrap_or_default())
            }
            Expr::Name(name) => self.name(cx, facts.text(name), want),
            Expr::Macro(name) => self.macro_named(cx, facts.text(name)).unwrap_or_default(),
            Expr::Module(module) => {
                let module = facts.text(module);
                self.locate(cx, module).unwrap_or_else(|| Value::foreign(Value::opaque(), module))
            }
            Expr::Definition(index) => {
                Value::found(vec![cx.symbol(index)], How::Scope).unwrap_or_default()
            }
            Expr::Literal(name) => Value::library(facts.text(name), Vec::new()),
            Expr::Member(object, name) => {
                let object_want = if want == Want::Type { want } else { Want::Value };
                let object = self.evaluate(cx, object, object_want);
                // A name that the project does not declare is a library's type, with its own members.
                let is_static = matches!(&object, Value::Foreign(it) if it.0.is_unknown());
                let object = self.settle(cx, object, object_want);
                if is_static && matches!(object, Value::Library(_)) {
                    return Value::foreign(object, facts.text(name));
                }
                self.member(cx, object, facts.text(name), want)
            }
            Expr::Path(outer, name) => {
                let outer = self.settled(cx, outer, Want::Type);
                self.member(cx, outer, facts.text(name), want)
            }
            Expr::Call(..) | Expr::New(..) => self.result_of_call(cx, id),
            Expr::Named(_, value) => self.evaluate(cx, value, want),
            Expr::Instance(of_type) => self.instance(cx, of_type),
            Expr::Generic(generic, arguments) => self.generic(cx, generic, arguments, want),
            Expr::Tuple(items) => Value::Tuple(self.all(cx, items, want).into()),
            Expr::Fields(fields) => Value::Fields(Rc::new(cx.clone()), fields),
            Expr::Collection(items) => Value::library("[]", self.all(cx, items, want)),
            Expr::Either(first, second) => {
                Value::either([self.settled(cx, first, want), self.settled(cx, second, want)])
            }
            Expr::Function(parameters, result) => {
                // An untyped lambda's parameters depend on the call that it is an argument of.
                let parts = facts.list(parameters).iter().chain([&result]).enumerate();
                let parts = parts.map(|(at, part)| match facts.expression(*part) {
                    Expr::Input(..) if at < parameters.length as usize => Value::Unknown,
                    _ => self.value(cx, *part),
                });
                Value::Function(parts.collect())
            }
            Expr::Expected(callee, nth) => self.expected(cx, callee, nth as usize),
            Expr::Payload(variant, matched) => self.payload(cx, variant, matched),
            projection @ (Expr::Element(of)
            | Expr::Item(of)
            | Expr::Unwrap(of)
            | Expr::Nth(of, _)
            | Expr::Input(of, _)) => {
                let whole = self.value(cx, of);
                self.project_from(cx, &whole, projection)
            }
        }
    }

    fn name(&mut self, cx: &Context, name: &str, want: Want) -> Value {
        if let Some(bindings) = &cx.bindings
            && !bindings.types.is_empty()
            && let wanted = key(name)
            && let Some((_, bound)) = bindings.types.iter().rfind(|(it, _)| *it == wanted)
        {
            return bound.clone();
        }
        self.lexical(cx, name, want).unwrap_or_else(|| Value::foreign(Value::Unknown, name))
    }

    pub(super) fn this(&mut self, cx: &Context) -> Value {
        if let Some(this) = cx.bindings.as_ref().and_then(|it| it.this.clone()) {
            return this;
        }
        for index in cx.facts.enclosing(cx.scope) {
            let definition = cx.facts.definition(index);
            if definition.owner.is_known() && !definition.kind.is_type() {
                // The type is found from outside, so that it is not sought among its own members.
                let is_block = definition.kind == Kind::Impl;
                let scope = if is_block { index } else { definition.parent };
                return self.value(&cx.within(scope), definition.owner);
            }
            let is_associated = definition.parent != 0
                && matches!(definition.kind, Kind::Type | Kind::Variant)
                && cx.facts.definition(definition.parent).has_members();
            if definition.has_members() && !is_associated {
                return Value::instance_of(cx.symbol(index));
            }
        }
        Value::Unknown
    }

    /// What a name holds or stands for.
    pub(super) fn settle(&mut self, cx: &Context, value: Value, want: Want) -> Value {
        match value {
            Value::Found(found) => {
                self.bounded(|this| Some(this.held_by(found, want))).unwrap_or_default()
            }
            Value::Foreign(foreign) => self.foreign_value(cx, &foreign.0, &foreign.1, want),
            settled => settled,
        }
    }

    fn held_by(&mut self, found: Rc<Found>, want: Want) -> Value {
        if found.how == How::Ambiguous {
            return Value::Unknown;
        }
        let symbol = self.by_type_arity(&found);
        let cx = self.context(symbol);
        let (definition, semantics) = (cx.definition(), cx.language.semantics);
        let arguments = (!found.type_arguments.is_empty()).then(|| found.type_arguments[..].into());
        let typed = Typed { symbol, arguments };
        match definition.kind {
            Kind::Module if semantics.sharing == Sharing::Namespace => {
                Value::Module(Module::Namespace(cx.facts.qualified_name(symbol.index).into()))
            }
            Kind::Module if definition.is_declaration_only => {
                let path = cx.facts.qualified_name(symbol.index);
                let place = (semantics.submodule)(self.project, &Place::File(symbol.file), &path);
                place.map_or(Value::Unknown, |place| Value::Module(place.into()))
            }
            Kind::Module => Value::Module(Module::Symbol(symbol)),
            Kind::Type if !definition.has_own_members() => {
                let mut bindings = found.bindings.clone();
                bindings.types.extend(self.type_bindings(&typed));
                match self.value(&cx.clone().with(&bindings), definition.value) {
                    Value::Instance(typed) => Value::Type(typed),
                    other => other,
                }
            }
            kind if kind.is_type() => Value::Type(typed),
            Kind::Variant if want == Want::Type => Value::Type(typed),
            Kind::Variant => Value::instance_of(cx.symbol(definition.parent)),
            kind if kind.is_callable() => Value::Found(found),
            _ if definition.flags.has(Flag::Record) => Value::Instance(typed),
            _ => self.value(&cx.clone().with(&found.bindings), definition.value),
        }
    }

    /// `A` and `A<T>` may be different types.
    pub(super) fn by_type_arity(&mut self, found: &Found) -> crate::project::SymbolRef {
        let fits = |symbol: &&crate::project::SymbolRef| {
            let facts = self.facts(symbol.file);
            let definition = facts.definition(symbol.index);
            definition.type_parameters.length as usize == found.type_arguments.len()
                && !definition.is_declaration_only
        };
        match &found.symbols[..] {
            [only] => *only,
            several => *several.iter().find(fits).unwrap_or(&several[0]),
        }
    }

    pub(super) fn type_bindings(&mut self, typed: &Typed) -> Vec<(u32, Value)> {
        let Some(arguments) = &typed.arguments else { return Vec::new() };
        let facts = self.facts(typed.symbol.file);
        let generics = facts.parameters(facts.definition(typed.symbol.index).type_parameters);
        let pairs = generics.iter().zip(arguments.iter()).filter(|(_, value)| !value.is_unknown());
        pairs.map(|(generic, value)| (key(facts.text(generic.name)), value.clone())).collect()
    }

    fn generic(&mut self, cx: &Context, generic: ExprId, arguments: Run, want: Want) -> Value {
        let (generic, mut arguments) =
            (self.evaluate(cx, generic, want), self.instances(cx, arguments));
        let semantics = cx.language.semantics;
        match generic {
            Value::Found(mut found) => {
                Rc::make_mut(&mut found).type_arguments = arguments;
                Value::Found(found)
            }
            Value::Foreign(_) if want == Want::Callee => {
                Value::Function([Value::either(arguments.pop())].into())
            }
            Value::Foreign(foreign) if !arguments.is_empty() => match &*foreign.1 {
                name if semantics.wrappers.has(name) => arguments.swap_remove(0),
                name if semantics.unions.has(name) => Value::either(arguments),
                name if semantics.tuples.has(name) => Value::Tuple(arguments.into()),
                name if semantics.function_types.has(name) => Value::Function(arguments.into()),
                name if semantics.procedure_types.has(name) => {
                    Value::Function(arguments.into_iter().chain([Value::opaque()]).collect())
                }
                name => Value::library(name, arguments),
            },
            other => other,
        }
    }

    fn payload(&mut self, cx: &Context, variant: ExprId, matched: ExprId) -> Value {
        let matched = self.value(cx, matched);
        match self.value(cx, variant) {
            Value::Instance(variant) => {
                let types = matched.typed().map(|it| self.type_bindings(it)).unwrap_or_default();
                self.positional(&variant, &Bindings { this: None, types })
            }
            _ => {
                let name = cx.facts.text(cx.facts.last_name(variant));
                let is_wrapped = cx.language.prepared().library.contains_key(name);
                let content =
                    is_wrapped.then(|| self.project_from(cx, &matched, Expr::Unwrap(variant)));
                Value::Tuple([content.unwrap_or_default()].into())
            }
        }
    }

    /// The fields of a tuple struct or variant.
    pub(super) fn positional(&mut self, typed: &Typed, bindings: &Bindings) -> Value {
        let cx = self.context(typed.symbol).with(bindings);
        let fields = cx.facts.parameters(cx.definition().parameters);
        Value::Tuple(fields.iter().map(|field| self.value(&cx, field.value)).collect())
    }
}

pub(super) fn instantiate(of_type: Value) -> Value {
    match of_type {
        Value::Type(typed) => Value::Instance(typed),
        Value::Either(several) => Value::either(several.iter().cloned().map(instantiate)),
        other => other,
    }
}
