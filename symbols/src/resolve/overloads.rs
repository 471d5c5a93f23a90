//! Chooses among functions of one name, by the number and then the types of the arguments.

use super::Resolver;
use super::calls::{Call, extended};
use super::value::{Context, Found, Library, Value};
use crate::facts::{Expr, Flag};
use crate::kinds::{How, Kind};
use crate::language::Semantics;
use crate::project::SymbolRef;

/// How well an argument suits a parameter. The types may be wrong, so none rules a function out.
const EXACT: i32 = 8;
const DERIVED: i32 = 6;
const POSSIBLE: i32 = 4;
const CONVERTED: i32 = 2;
const UNLIKELY: i32 = -4;
const WRONG: i32 = -40;

impl Resolver<'_> {
    /// Several only if they fit equally well.
    pub(super) fn choose(&mut self, call: Call, found: &Found) -> Vec<SymbolRef> {
        let semantics = call.cx.language.semantics;
        let is_guess = found.how >= How::Name;
        let is_callable = self.kind(found.symbols[0]).is_callable();
        let is_plain = found.symbols.len() == 1 && !semantics.has_overloads && !is_guess;
        if is_plain || self.kind(found.symbols[0]) == Kind::Macro || (!is_callable && is_guess) {
            // A macro that is defined in each branch of a conditional is one macro.
            let mut symbols = found.symbols.clone();
            symbols.dedup_by(|a, b| a.file == b.file && self.kind(*a) == Kind::Macro);
            return symbols;
        }
        if !is_callable {
            return vec![found.symbols[0]];
        }
        let mut ranked: Vec<_> = found
            .symbols
            .iter()
            .filter_map(|it| Some((self.rank(call, *it, found)?, *it)))
            .collect();
        if ranked.is_empty() && !is_guess && !semantics.has_overloads {
            ranked.push((Default::default(), found.symbols[0]));
        }
        let best = ranked.iter().map(|(rank, _)| *rank).max();
        let is_apart = is_guess && !semantics.has_overloads;
        let ranked = ranked.into_iter().filter(|(rank, _)| is_apart || Some(*rank) == best);
        let mut chosen: Vec<_> = ranked.map(|(_, symbol)| symbol).collect();
        if !is_guess && let Some(&first) = chosen.first() {
            // An override hides what it overrides, and a redefinition is the same function.
            let holder =
                |this: &mut Self, it: SymbolRef| this.context(it).facts.qualified_name(it.index);
            let (path, signature) = (holder(self, first), self.signature(first));
            chosen.retain(|it| {
                let is_twin = it.file == first.file
                    && (semantics.is_dynamic || self.signature(*it) == signature);
                *it == first || (!is_twin && holder(self, *it) == path)
            });
        }
        chosen.into_iter().map(|it| self.definition_of(it, found)).collect()
    }

    /// Only a prototype has the default arguments, so it may fit where its definition does not.
    fn definition_of(&mut self, function: SymbolRef, found: &Found) -> SymbolRef {
        let cx = self.context(function);
        if !cx.definition().is_declaration_only {
            return function;
        }
        let path = cx.facts.qualified_name(function.index);
        let defined = found.symbols.iter().copied().find(|it| {
            let other = self.context(*it);
            !other.definition().is_declaration_only
                && other.definition().parameters.length == cx.definition().parameters.length
                && other.facts.qualified_name(it.index) == path
        });
        defined.unwrap_or(function)
    }

    fn signature(&mut self, symbol: SymbolRef) -> crate::facts::Text {
        self.facts(symbol.file).definition(symbol.index).signature
    }

    /// Greater is better. `None` if the arguments cannot be matched with the parameters.
    fn rank(
        &mut self,
        call: Call,
        function: SymbolRef,
        found: &Found,
    ) -> Option<(bool, i32, [bool; 3])> {
        let (cx, bindings) = self.inside(function, found);
        let cx = cx.with(&bindings);
        let (definition, semantics) = (cx.definition(), cx.language.semantics);
        let generics = definition.type_parameters.length as usize;
        if semantics.has_overloads && ![0, generics].contains(&found.type_arguments.len()) {
            return None;
        }
        let (mut parameters, mut arguments) =
            (cx.facts.parameters(definition.parameters), call.arguments);
        let mut score = 0;
        if let Some(receiver) = extended(&cx, found) {
            let declared = self.value(&cx, parameters.split_off_first()?.value);
            score = Some(self.fit(&cx, receiver, &declared)).filter(|fit| *fit > WRONG)?;
        } else if definition.flags.has(Flag::Receiver)
            && !semantics.is_dynamic
            && matches!(found.bindings.this, Some(Value::Type(_)))
        {
            arguments = arguments.get(1..)?;
        }
        let rest = parameters.iter().position(|it| it.flags.has(Flag::Variadic));
        let mut is_given = vec![false; parameters.len()];
        for (nth, argument) in arguments.iter().enumerate() {
            let at = match call.cx.facts.expression(*argument) {
                Expr::Named(name, _) if semantics.has_overloads => parameters
                    .iter()
                    .position(|it| cx.facts.text(it.name) == call.cx.facts.text(name))?,
                _ => rest.map_or(nth, |rest| nth.min(rest)),
            };
            *is_given.get_mut(at)? = true;
            if found.symbols.len() > 1 && (semantics.has_overloads || found.how < How::Name) {
                let (given, declared) =
                    (self.value(call.cx, *argument), self.value(&cx, parameters[at].value));
                let mut fit = self.fit(&cx, &given, &declared);
                if Some(at) == rest {
                    let item = self.project_from(&cx, &declared, Expr::Element(*argument));
                    fit = fit.max(self.fit(&cx, &given, &item));
                }
                score += fit;
            }
        }
        let mut missing = parameters.iter().zip(&is_given).filter(|(_, is_given)| !**is_given);
        if missing.any(|(it, _)| !it.flags.has(Flag::Optional) && !it.flags.has(Flag::Variadic)) {
            return None;
        }
        let is_specific = generics == found.type_arguments.len();
        let ties = [is_specific, rest.is_none(), !is_given.contains(&false)];
        Some((!definition.is_declaration_only, score, ties))
    }

    fn fit(&mut self, cx: &Context, given: &Value, declared: &Value) -> i32 {
        let semantics = cx.language.semantics;
        let is_builtin = |it: &Library| is_builtin(semantics, it);
        match (&given.alternatives()[0], &declared.alternatives()[0]) {
            (Value::Unknown, _) | (_, Value::Unknown) => POSSIBLE,
            (given, _) if given.is_opaque() => POSSIBLE,
            (Value::Library(given), Value::Library(declared)) if given.name == declared.name => {
                EXACT + self.fit_of_arguments(cx, &given.arguments, &declared.arguments)
            }
            (_, Value::Library(top)) if semantics.top_types.has(&top.name) => CONVERTED,
            (Value::Null, Value::Library(declared)) if semantics.numbers.has(&declared.name) => {
                UNLIKELY
            }
            (Value::Null, _) => POSSIBLE,
            (Value::Function(_) | Value::Found(_), declared) => {
                match (given, self.as_function(declared)) {
                    (Value::Function(given), Some(Value::Function(it)))
                        if given.len() != it.len() =>
                    {
                        WRONG
                    }
                    (_, Some(_)) => EXACT,
                    _ if matches!(declared, Value::Library(it) if !is_builtin(it)) => CONVERTED,
                    _ => WRONG,
                }
            }
            (given @ (Value::Instance(_) | Value::Type(_)), declared) => {
                let ancestry = self.ancestry(given);
                let at = ancestry.iter().position(|it| match (it, declared) {
                    (Value::Library(it), Value::Library(declared)) => it.name == declared.name,
                    _ => it
                        .typed()
                        .zip(declared.typed())
                        .is_some_and(|(a, b)| self.parts(a.symbol).contains(&b.symbol)),
                });
                let has_foreign_base = ancestry.iter().any(|it| it.typed().is_none());
                match (at, declared) {
                    (Some(0), _) => EXACT,
                    (Some(_), _) => DERIVED,
                    (_, Value::Library(it)) if has_foreign_base && !is_builtin(it) => CONVERTED + 1,
                    _ => WRONG,
                }
            }
            (Value::Library(given), Value::Library(declared)) => {
                if semantics.numbers.has(&given.name) && semantics.numbers.has(&declared.name) {
                    POSSIBLE
                } else if is_builtin(given) || is_builtin(declared) || &*declared.name == "[]" {
                    WRONG
                } else if given.arguments.len() == declared.arguments.len() {
                    POSSIBLE + self.fit_of_arguments(cx, &given.arguments, &declared.arguments)
                } else {
                    CONVERTED - 1
                }
            }
            (Value::Tuple(_), Value::Tuple(_)) => EXACT,
            _ => WRONG,
        }
    }

    fn fit_of_arguments(&mut self, cx: &Context, given: &[Value], declared: &[Value]) -> i32 {
        match (given.last(), declared.last()) {
            (Some(given), Some(declared)) => (self.fit(cx, given, declared) - POSSIBLE).signum(),
            _ => 0,
        }
    }
}

fn is_builtin(semantics: &Semantics, library: &Library) -> bool {
    semantics.numbers.has(&library.name) || semantics.primitives.has(&library.name)
}
