//! What is known of libraries: how containers hold values, and what common methods give.

use super::Resolver;
use super::calls::Call;
use super::evaluate::instantiate;
use super::value::{Bindings, Context, Value, Want};
use crate::facts::{Expr, ExprId};
use crate::language::Gives;

const WHOLE: ExprId = ExprId::UNKNOWN;

impl Resolver<'_> {
    /// Applies an `Element`, `Item`, `Unwrap`, `Nth` or `Input`, whose operand is `whole`.
    pub(super) fn project_from(&mut self, cx: &Context, whole: &Value, projection: Expr) -> Value {
        let work = |this: &mut Self| match (projection, whole) {
            (_, Value::Either(several)) => {
                Some(Value::either(several.iter().map(|it| this.project_from(cx, it, projection))))
            }
            (Expr::Input(_, nth), _) => match this.as_function(whole)? {
                Value::Function(parts) => parts.split_last()?.1.get(nth as usize).cloned(),
                _ => None,
            },
            (Expr::Nth(_, nth), Value::Tuple(items)) => items.get(nth as usize).cloned(),
            (Expr::Element(_) | Expr::Item(_), Value::Tuple(items)) => items.first().cloned(),
            (Expr::Nth(..), Value::Instance(typed))
                if this.context(typed.symbol).definition().parameters.length > 0 =>
            {
                let bindings = Bindings { this: None, types: this.type_bindings(typed) };
                let fields = this.positional(typed, &bindings);
                Some(this.project_from(cx, &fields, projection))
            }
            // In Go, `value, ok` may stand where one value does.
            (Expr::Nth(_, 0), _) if cx.language.semantics.has_implicit_interfaces => {
                Some(whole.clone())
            }
            (_, Value::Library(library)) => match (projection, &library.arguments[..]) {
                (Expr::Unwrap(_) | Expr::Nth(..), []) => Some(Value::opaque()),
                (Expr::Unwrap(_), [first, ..]) => Some(first.clone()),
                (Expr::Item(_), pair @ [_, _]) => Some(Value::Tuple(pair.into())),
                (_, arguments) => arguments.last().cloned(),
            },
            (Expr::Unwrap(_), _) => Some(whole.clone()),
            (_, Value::Instance(_)) => this.element_of_instance(cx, whole, projection),
            _ => None,
        };
        self.bounded(work).unwrap_or_default()
    }

    fn element_of_instance(
        &mut self,
        cx: &Context,
        whole: &Value,
        projection: Expr,
    ) -> Option<Value> {
        let (semantics, is_item) = (cx.language.semantics, matches!(projection, Expr::Item(_)));
        let name = if is_item { semantics.next_member } else { semantics.index_member };
        if let Some(member) = self.declared_member(whole, name, Want::Callee) {
            let result = match self.settle(cx, member, Want::Value) {
                method @ Value::Found(_) => self.apply(Call { cx, arguments: &[] }, method),
                held => held,
            };
            return Some(if is_item {
                self.project_from(cx, &result, Expr::Unwrap(WHOLE))
            } else {
                result
            });
        }
        let ancestry = self.ancestry(whole);
        let container = ancestry
            .iter()
            .find(|it| matches!(it, Value::Library(it) if !it.arguments.is_empty()))?;
        Some(self.project_from(cx, container, projection))
    }

    /// A library's type, or a field or property that is read.
    pub(super) fn foreign_value(
        &mut self,
        cx: &Context,
        receiver: &Value,
        name: &str,
        want: Want,
    ) -> Value {
        let semantics = cx.language.semantics;
        if semantics.is_dynamic && semantics.top_types.has(name) {
            return Value::Unknown;
        }
        match (want, receiver) {
            (Want::Type, Value::Instance(_) | Value::Type(_)) => Value::Unknown,
            (Want::Type, _) | (_, Value::Unknown) => Value::library(name, Vec::new()),
            (_, Value::Tuple(_)) => Value::Unknown,
            _ if semantics.has_overloads => {
                self.library_call(Call { cx, arguments: &[] }, receiver, name)
            }
            _ => Value::opaque(),
        }
    }

    pub(super) fn library_call(&mut self, call: Call, receiver: &Value, name: &str) -> Value {
        let (cx, semantics) = (call.cx, call.cx.language.semantics);
        let first = call.arguments.first().copied().unwrap_or_default();
        if matches!(receiver, Value::Library(it) if semantics.wrappers.has(&it.name))
            && first.is_known()
        {
            return self.value(cx, first);
        }
        let Some(gives) = cx.language.prepared().library.get(name).copied() else {
            // What a container of the project's types gives may well be one of those.
            let holds_own = match receiver {
                Value::Library(library) => {
                    library.arguments.iter().any(|it| !matches!(it, Value::Library(_)))
                }
                other => other.typed().is_some() && semantics.is_dynamic,
            };
            return if holds_own { Value::Unknown } else { Value::opaque() };
        };
        let is_static = receiver.is_unknown()
            || (matches!(receiver, Value::Library(it) if it.arguments.is_empty())
                && gives == Gives::Same
                && semantics.is_dynamic
                && first.is_known());
        let subject = if is_static { self.value(cx, first) } else { instantiate(receiver.clone()) };
        let containing = |item| Value::library("", vec![item]);
        match gives {
            Gives::Same => subject,
            Gives::Content => self.project_from(cx, &subject, Expr::Unwrap(WHOLE)),
            Gives::Element | Gives::Elements if subject.is_opaque() => subject,
            Gives::Element => self.project_from(cx, &subject, Expr::Element(WHOLE)),
            Gives::Elements => containing(self.project_from(cx, &subject, Expr::Element(WHOLE))),
            Gives::Wrapped => containing(subject),
            Gives::Numbered => {
                let item = self.project_from(cx, &subject, Expr::Item(WHOLE));
                containing(Value::Tuple([Value::opaque(), item].into()))
            }
            Gives::Mapped | Gives::Computed => {
                let function = self.evaluate(cx, first, Want::Callee);
                let result = self.apply(Call { cx, arguments: &[] }, function);
                if gives == Gives::Mapped { containing(result) } else { result }
            }
            Gives::Instance => self.instance(cx, first),
            Gives::Type(name) => Value::library(name, Vec::new()),
            Gives::Unknown => Value::Unknown,
        }
    }
}
