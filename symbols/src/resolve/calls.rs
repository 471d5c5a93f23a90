//! Works out what a call runs and what it gives.

use super::evaluate::instantiate;
use super::value::{Bindings, Context, Found, Typed, Value, Want};
use super::{Resolution, Resolver};
use crate::facts::{Expr, ExprId, Flag, Run, Site, key};
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::SymbolRef;

/// A call, as it is written.
#[derive(Clone, Copy)]
pub(super) struct Call<'c> {
    pub(super) cx: &'c Context,
    pub(super) arguments: &'c [ExprId],
}

impl Resolver<'_> {
    /// A type if the call constructs one, and else what its callee denotes.
    fn callee(&mut self, cx: &Context, id: ExprId) -> (Value, How, Run) {
        let (callee, arguments, is_new) = match cx.facts.expression(id) {
            Expr::Call(callee, arguments) => (callee, arguments, false),
            Expr::New(callee, arguments) => (callee, arguments, true),
            _ => return (Value::Unknown, How::Type, Run::default()),
        };
        let want =
            if is_new && !cx.language.semantics.is_dynamic { Want::Type } else { Want::Callee };
        let value = self.evaluate(cx, callee, want);
        let how = if let Value::Found(found) = &value { found.how } else { How::Type };
        let constructs = match &value {
            Value::Found(found) => how != How::Ambiguous && self.kind(found.symbols[0]).is_type(),
            Value::Foreign(_) => is_new,
            _ => is_new || matches!(cx.facts.expression(callee), Expr::This | Expr::Super),
        };
        if !constructs {
            return (value, how, arguments);
        }
        let made = self.settle(cx, value, Want::Type);
        let made = match made.alternatives()[0].clone() {
            Value::Type(typed) | Value::Instance(typed) => Value::Type(typed),
            other => Value::Function([other].into()),
        };
        (made, how, arguments)
    }

    pub(super) fn resolve_call(&mut self, cx: &Context, site: &Site) -> Option<Resolution> {
        let (callee, how, arguments) = self.callee(cx, site.expression);
        let call = Call { cx, arguments: cx.facts.list(arguments) };
        match callee {
            Value::Found(found) => {
                let (chosen, found) = self.choose_or_extend(call, &found);
                let is_variant = self.kind(*chosen.first()?) == Kind::Variant;
                Resolution::of(
                    if is_variant { EdgeKind::Constructs } else { site.kind },
                    found.how,
                    chosen,
                )
            }
            Value::Type(typed) => {
                let chosen = self.constructors(&typed).map(|found| self.choose(call, &found));
                let mut chosen = chosen.unwrap_or_default();
                // One constructor that runs another makes nothing new.
                if let Expr::Call(callee, _) = cx.facts.expression(site.expression)
                    && matches!(cx.facts.expression(callee), Expr::This | Expr::Super)
                    && cx.definition().kind == Kind::Constructor
                {
                    return Resolution::of(EdgeKind::Calls, how, chosen);
                }
                let parts = self.parts(typed.symbol);
                chosen.retain(|it| self.holder(*it).is_some_and(|it| parts.contains(&it)));
                if chosen.is_empty() {
                    chosen.push(typed.symbol);
                }
                Resolution::of(EdgeKind::Constructs, how, chosen)
            }
            _ => None,
        }
    }

    /// An extension method is used only if none of the type's own fits.
    fn choose_or_extend(&mut self, call: Call, found: &Found) -> (Vec<SymbolRef>, Found) {
        let chosen = self.choose(call, found);
        if chosen.is_empty()
            && let Some(receiver) = &found.bindings.this
            && let cx = self.context(found.symbols[0])
            && let Some(Value::Found(extensions)) =
                self.extension(call.cx, receiver, cx.name(), Want::Callee)
        {
            let extensions =
                Found { type_arguments: found.type_arguments.clone(), ..(*extensions).clone() };
            return (self.choose(call, &extensions), extensions);
        }
        (chosen, found.clone())
    }

    fn constructors(&mut self, typed: &Typed) -> Option<Found> {
        let cx = self.context(typed.symbol);
        let instance = Value::Instance(typed.clone());
        // One that is named after its type is not inherited.
        let mut symbols = match cx.language.semantics.constructor_names.iter().next() {
            None => self.declared_in(typed.symbol, cx.name()),
            Some(name) => match self.declared_member(&instance, name, Want::Callee)? {
                Value::Found(found) => found.symbols.clone(),
                _ => return None,
            },
        };
        symbols.retain(|it| {
            self.kind(*it) == Kind::Constructor
                && !self.facts(it.file).definition(it.index).flags.has(Flag::Hidden)
        });
        let bindings = Bindings { this: Some(instance), types: self.type_bindings(typed) };
        let found = Found { symbols, how: How::Type, bindings, type_arguments: Vec::new() };
        (!found.symbols.is_empty()).then_some(found)
    }

    pub(super) fn result_of_call(&mut self, cx: &Context, id: ExprId) -> Value {
        let (callee, _, arguments) = self.callee(cx, id);
        self.apply(Call { cx, arguments: cx.facts.list(arguments) }, callee)
    }

    pub(super) fn apply(&mut self, call: Call, callee: Value) -> Value {
        let work = |this: &mut Self| {
            Some(match callee {
                Value::Found(found) if found.how == How::Ambiguous => Value::Unknown,
                Value::Found(found) if this.kind(found.symbols[0]).is_callable() => {
                    let (chosen, found) = this.choose_or_extend(call, &found);
                    let is_guess = found.how == How::Name && chosen.len() > 1;
                    this.returned(call, *chosen.first().filter(|_| !is_guess)?, &found)
                }
                Value::Found(_) => {
                    let held = this.settle(call.cx, callee, Want::Value);
                    this.apply(call, held)
                }
                Value::Foreign(foreign) => this.library_call(call, &foreign.0, &foreign.1),
                Value::Type(_) => instantiate(callee),
                Value::Function(parts) => parts.last()?.clone(),
                Value::Either(several) => this.apply(call, several[0].clone()),
                Value::Module(module) => {
                    let default = this.in_module(call.cx, &module, "default", Want::Callee)?;
                    this.apply(call, default)
                }
                Value::Instance(ref typed) => this.call_instance(call, typed),
                _ => Value::Unknown,
            })
        };
        self.bounded(work).unwrap_or_default()
    }

    /// If it cannot be called it was the type itself, or a wrapper of that, or a variant.
    fn call_instance(&mut self, call: Call, typed: &Typed) -> Value {
        let (instance, cx) = (Value::Instance(typed.clone()), self.context(typed.symbol));
        let method =
            self.declared_member(&instance, cx.language.semantics.call_member, Want::Callee);
        match method.or_else(|| self.as_function(&instance)) {
            Some(function) => self.apply(call, function),
            None => instance,
        }
    }

    /// Through a named function type or a delegate.
    pub(super) fn as_function(&mut self, value: &Value) -> Option<Value> {
        value.alternatives().iter().find_map(|value| match value {
            Value::Function(_) => Some(value.clone()),
            Value::Instance(typed) => {
                let bindings = Bindings { this: None, types: self.type_bindings(typed) };
                let cx = self.context(typed.symbol).with(&bindings);
                let definition = cx.definition();
                (definition.kind == Kind::Type).then_some(())?;
                let result = self.value(&cx, definition.value);
                match (self.positional(typed, &bindings), result) {
                    (_, function @ Value::Function(_)) => Some(function),
                    (Value::Tuple(parameters), result) if cx.language.semantics.has_overloads => {
                        Some(Value::Function(parameters.iter().cloned().chain([result]).collect()))
                    }
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// The function's context, with its type parameters as they are given.
    pub(super) fn inside(&mut self, function: SymbolRef, found: &Found) -> (Context, Bindings) {
        let (cx, mut bindings) = (self.context(function), found.bindings.clone());
        if !found.type_arguments.is_empty() {
            let arguments = Some(found.type_arguments[..].into());
            bindings.types.extend(self.type_bindings(&Typed { symbol: function, arguments }));
        }
        let is_extension = cx.definition().flags.has(Flag::Extension);
        let this = bindings.this.take().filter(|it| !it.is_unknown() && !is_extension);
        bindings.this = this.map(instantiate);
        (cx, bindings)
    }

    fn returned(&mut self, call: Call, function: SymbolRef, found: &Found) -> Value {
        let (cx, mut bindings) = self.inside(function, found);
        let definition = cx.definition();
        if definition.type_parameters.length > 0 && found.type_arguments.is_empty() {
            let mut parameters = cx.facts.parameters(definition.parameters);
            if let (Some(receiver), [first, rest @ ..]) = (extended(&cx, found), parameters) {
                infer(&cx, first.value, receiver, &mut bindings);
                parameters = rest;
            }
            for (parameter, argument) in parameters.iter().zip(call.arguments) {
                let argument = self.value(call.cx, *argument);
                infer(&cx, parameter.value, &argument, &mut bindings);
            }
        }
        self.value(&cx.clone().with(&bindings), definition.value)
    }

    /// The type of a parameter, in the first overload where it is a function or else in any.
    pub(super) fn expected(&mut self, cx: &Context, callee: ExprId, nth: usize) -> Value {
        let found = match self.evaluate(cx, callee, Want::Callee) {
            Value::Found(found) if found.how != How::Ambiguous => found,
            Value::Foreign(foreign) if !foreign.0.is_unknown() => {
                let item = self.project_from(cx, &foreign.0, Expr::Item(callee));
                return Value::Function([item, Value::Unknown].into());
            }
            _ => return Value::Unknown,
        };
        let mut first = None;
        for &symbol in found
            .symbols
            .iter()
            .filter(|it| self.project.file(it.file).summary.kinds[it.index as usize].is_callable())
        {
            let (inside, bindings) = self.inside(symbol, &found);
            let inside = inside.with(&bindings);
            let at = nth + usize::from(extended(&inside, &found).is_some());
            let Some(parameter) = inside.facts.parameters(inside.definition().parameters).get(at)
            else {
                continue;
            };
            let value = self.value(&inside, parameter.value);
            if let Some(function) = self.as_function(&value) {
                return function;
            }
            first.get_or_insert(value);
        }
        first.unwrap_or_default()
    }
}

/// The receiver, if it is passed as the function's first argument.
pub(super) fn extended<'f>(function: &Context, found: &'f Found) -> Option<&'f Value> {
    let is_extension = function.definition().flags.has(Flag::Extension) && found.how != How::Scope;
    found.bindings.this.as_ref().filter(|it| is_extension && !matches!(it, Value::Type(_)))
}

/// Binds the function's type parameters that `declared` mentions to the parts of `given`.
fn infer(cx: &Context, declared: ExprId, given: &Value, bindings: &mut Bindings) {
    let facts = &cx.facts;
    let generics = facts.parameters(cx.definition().type_parameters);
    match (facts.expression(declared), given) {
        (_, Value::Unknown | Value::Null) => {}
        (Expr::Instance(inner), _) => infer(cx, inner, given, bindings),
        (Expr::Name(name), _)
            if !given.is_opaque() && generics.iter().any(|it| it.name == name) =>
        {
            bindings.types.insert(0, (key(facts.text(name)), given.clone()));
        }
        (Expr::Function(_, result), Value::Function(parts)) => {
            parts.last().inspect(|last| infer(cx, result, last, bindings));
        }
        (Expr::Generic(_, declared) | Expr::Collection(declared), _) => {
            let given = match given {
                Value::Library(library) => &library.arguments[..],
                Value::Function(parts) => parts,
                Value::Instance(Typed { arguments: Some(arguments), .. }) => arguments,
                _ => return,
            };
            for (declared, given) in facts.list(declared).iter().zip(given) {
                infer(cx, *declared, given, bindings);
            }
        }
        _ => {}
    }
}
