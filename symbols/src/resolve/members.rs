//! Finds a member of a value: in its type, out of line, in bases, or as an extension.

use itertools::Itertools;

use super::memo::{Name, Task};
use super::names::children;
use super::value::{Bindings, Context, Typed, Value, Want};
use super::{MAX_FILES, Resolver};
use crate::facts::{Expr, ExprId, Flag, key, member_key};
use crate::kinds::{How, Kind};
use crate::project::{FileId, SymbolRef};

const MAX_ANCESTORS: usize = 48;

impl Resolver<'_> {
    pub(super) fn member(
        &mut self,
        cx: &Context,
        receiver: Value,
        name: &str,
        want: Want,
    ) -> Value {
        let semantics = cx.language.semantics;
        if let Ok(nth) = name.parse() {
            return self.project_from(cx, &receiver, Expr::Nth(ExprId::UNKNOWN, nth));
        }
        let found = match &receiver {
            // A module with no default export stands for it, as in CommonJS.
            Value::Module(module) => self
                .in_module(cx, module, name, want)
                .or_else(|| (name == "default").then(|| receiver.clone())),
            Value::Fields(inside, fields) => {
                let is_it = |field: &&ExprId| matches!(inside.facts.expression(**field), Expr::Named(it, _) if inside.facts.text(it) == name);
                let field = inside.facts.list(*fields).iter().find(is_it);
                return field.map(|field| self.value(inside, *field)).unwrap_or_default();
            }
            Value::Unknown | Value::Null => {
                return self.guess(cx, name, want).unwrap_or_default();
            }
            _ => self
                .declared_member(&receiver, name, want)
                .or_else(|| self.included(&receiver, name, want))
                .or_else(|| self.added_to_library(cx, &receiver, name, want))
                .or_else(|| self.extension(cx, &receiver, name, want)),
        };
        // It may have been narrowed to a subtype, in a way that is not followed.
        let is_open = semantics.is_dynamic && matches!(receiver, Value::Instance(_));
        let found = found.or_else(|| {
            let is_all_known =
                is_open && self.ancestry(&receiver).iter().all(|it| it.typed().is_some());
            is_all_known.then(|| self.guess(cx, name, want))?
        });
        found.unwrap_or_else(|| Value::foreign(receiver, name))
    }

    pub(super) fn declared_member(
        &mut self,
        receiver: &Value,
        name: &str,
        want: Want,
    ) -> Option<Value> {
        receiver.alternatives().iter().find_map(|receiver| {
            let cx = self.context(receiver.typed()?.symbol);
            let semantics = cx.language.semantics;
            self.inherited(receiver, name, want).or_else(|| {
                let target = self.inherited(receiver, semantics.deref_member?, Want::Type)?;
                let target = super::evaluate::instantiate(self.settle(&cx, target, Want::Type));
                self.bounded(|this| this.inherited(&target, name, want))
            })
        })
    }

    fn inherited(&mut self, receiver: &Value, name: &str, want: Want) -> Option<Value> {
        let typed = receiver.typed()?;
        let has_overloads = self.project.file(typed.symbol.file).language.semantics.has_overloads;
        let (mut symbols, mut bindings) = (Vec::new(), Bindings::default());
        let mut take_from = |this: &mut Self, holder: &Typed| {
            let own = this.declared_in(holder.symbol, name);
            let mut own = this.best(own, want);
            own.retain(|it| !this.facts(it.file).definition(it.index).flags.has(Flag::Hidden));
            if symbols.is_empty() && !own.is_empty() {
                bindings.types = this.type_bindings(holder);
            }
            symbols.extend(own);
            symbols.first().is_some_and(|it| !has_overloads || !this.kind(*it).is_callable())
        };
        if !take_from(self, typed) {
            let ancestry = self.ancestry(receiver);
            ancestry[1..].iter().filter_map(Value::typed).any(|holder| take_from(self, holder));
        }
        bindings.this = Some(receiver.clone());
        Value::bound(symbols, How::Type, bindings)
    }

    /// What an object literal takes from elsewhere. The last to give a name wins.
    fn included(&mut self, receiver: &Value, name: &str, want: Want) -> Option<Value> {
        let cx = self.context(receiver.typed()?.symbol);
        let is_literal = cx.definition().has_own_members() && !cx.definition().kind.is_type();
        let entries = is_literal.then(|| cx.facts.parameters(cx.definition().parameters))?;
        entries.iter().rev().find_map(|entry| match cx.facts.text(entry.name) {
            "" => self.bounded(|this| match this.value(&cx, entry.value) {
                Value::Module(module) => this.in_module(&cx, &module, name, want),
                other => this
                    .declared_member(&other, name, want)
                    .or_else(|| this.included(&other, name, want)),
            }),
            own => (own == name).then(|| self.evaluate(&cx, entry.value, want)),
        })
    }

    /// Not through its bases. An `impl` of a trait comes after the type's own.
    pub(super) fn declared_in(&mut self, holder: SymbolRef, name: &str) -> Vec<SymbolRef> {
        let found = self.once(Task::Declared(holder, Name::of(name)), |this| {
            let (cx, mut symbols) = (this.context(holder), Vec::new());
            for part in this.parts(holder) {
                symbols.extend(children(&this.context(part), name));
            }
            let files = this.files_with(&cx, member_key(cx.name(), name));
            let mut outside = this.named_in(&files, name);
            outside.retain(|it| this.is_owned_by(*it, holder));
            symbols.extend(outside);
            let inherent: Vec<_> =
                symbols.iter().copied().filter(|it| !this.is_for_trait(*it)).collect();
            Value::found(if inherent.is_empty() { symbols } else { inherent }, How::Type)
        });
        symbols_of(found)
    }

    fn is_for_trait(&mut self, member: SymbolRef) -> bool {
        let facts = self.facts(member.file);
        let block = facts.definition(facts.definition(member.index).parent);
        block.kind == Kind::Impl && block.bases.length > 0
    }

    /// Of a member that is declared out of line, or of an `impl` block.
    pub(super) fn owner_of(&mut self, member: SymbolRef) -> Value {
        let cx = self.context(member);
        if !cx.facts.owner(member.index).is_known() {
            return Value::Unknown;
        }
        let parent = cx.definition().parent;
        if cx.definition().kind.is_type() {
            return self.value(&cx.within(parent), cx.facts.owner(member.index));
        }
        self.this(&if cx.definition().owner.is_known() { cx } else { cx.within(parent) })
    }

    /// All the declarations of a partial type.
    pub(super) fn parts(&mut self, symbol: SymbolRef) -> Vec<SymbolRef> {
        let cx = self.context(symbol);
        if !cx.definition().flags.has(Flag::Partial) {
            return vec![symbol];
        }
        if let Some(parts) = self.parts.get(&symbol) {
            return parts.clone();
        }
        let path = cx.facts.qualified_name(symbol.index);
        let files = self.files_with(&cx, key(cx.name()));
        let mut parts = self.named_in(&files, cx.name());
        parts.retain(|it| {
            let other = self.context(*it);
            other.definition().flags.has(Flag::Partial)
                && other.definition().type_parameters.length
                    == cx.definition().type_parameters.length
                && other.facts.qualified_name(it.index) == path
        });
        self.parts.insert(symbol, parts.clone());
        parts
    }

    /// The `impl` blocks that are for a type.
    fn blocks(&mut self, cx: &Context) -> Vec<SymbolRef> {
        let holder = cx.symbol(cx.scope);
        symbols_of(self.once(Task::Blocks(holder), |this| {
            let files = this.files_with(cx, member_key(cx.name(), ""));
            let mut blocks = this.named_in(&files, cx.name());
            blocks.retain(|it| this.kind(*it) == Kind::Impl && this.is_owned_by(*it, holder));
            Value::found(blocks, How::Type)
        }))
    }

    fn is_owned_by(&mut self, member: SymbolRef, holder: SymbolRef) -> bool {
        self.owner_of(member).typed().is_some_and(|it| it.symbol == holder)
    }

    pub(super) fn bases(&mut self, typed: &Typed) -> Vec<Value> {
        let bindings = Bindings { this: None, types: self.type_bindings(typed) };
        let work = |this: &mut Self| {
            let cx = this.context(typed.symbol).with(&bindings);
            let mut bases = Vec::new();
            for part in this.parts(typed.symbol).into_iter().chain(this.blocks(&cx)) {
                let cx = this.context(part).with(&bindings);
                bases.extend(
                    cx.facts.list(cx.definition().bases).iter().map(|it| this.value(&cx, *it)),
                );
            }
            // A named type has the fields and elements of the type that it is made from.
            if cx.definition().kind == Kind::Type && cx.definition().parameters.length == 0 {
                bases.extend_from_slice(this.value(&cx, cx.definition().value).alternatives());
            }
            let mut bases: Vec<_> =
                bases.into_iter().map(|base| this.as_mixin(&cx, base)).collect();
            bases.retain(|base| !base.is_unknown());
            Some(Value::Tuple(bases.into()))
        };
        let bases = match bindings.types.is_empty() {
            true => self.once(Task::Bases(typed.symbol), work),
            false => self.bounded(work),
        };
        match bases {
            Some(Value::Tuple(bases)) => bases.to_vec(),
            _ => Vec::new(),
        }
    }

    /// A module that is a base, as in Ruby, gives its methods as a class does.
    pub(super) fn as_mixin(&mut self, cx: &Context, base: Value) -> Value {
        let Value::Module(super::value::Module::Namespace(path)) = &base else { return base };
        let name = path.rsplit('.').next().unwrap_or(path);
        let modules = self.named_in(&self.files_with(cx, key(name)), name);
        let module =
            modules.into_iter().find(|it| self.facts(it.file).qualified_name(it.index) == **path);
        module.map_or(Value::Unknown, Value::instance_of)
    }

    /// The value itself and then its bases, each before its own, and interfaces after classes.
    pub(super) fn ancestry(&mut self, value: &Value) -> Vec<Value> {
        let (mut all, mut next) = (vec![value.clone()], 0);
        while next < all.len().min(MAX_ANCESTORS) {
            let bases = all[next].typed().cloned().map(|it| self.bases(&it)).unwrap_or_default();
            next += 1;
            for base in bases {
                let symbol = base.typed().map(|it| it.symbol);
                if symbol.is_none() || all.iter().all(|it| it.typed().map(|it| it.symbol) != symbol)
                {
                    all.push(base);
                }
            }
        }
        all[1..]
            .sort_by_key(|it| it.typed().is_some_and(|it| self.kind(it.symbol) == Kind::Interface));
        all
    }

    /// What the project's `impl` blocks give a library's type.
    fn added_to_library(
        &mut self,
        cx: &Context,
        receiver: &Value,
        name: &str,
        want: Want,
    ) -> Option<Value> {
        let Value::Library(library) = receiver else { return None };
        let is_common = cx.language.prepared().common_methods.contains(name);
        let key =
            (!library.name.is_empty() && !is_common).then(|| member_key(&library.name, name))?;
        let files = self.files_with(cx, key);
        let mut symbols = self.named_in(&files, name);
        symbols.retain(
            |it| matches!(self.owner_of(*it), Value::Library(it) if it.name == library.name),
        );
        Value::found(self.best(symbols, want), How::Type)
    }

    /// Which of them suits the receiver is left to the choice among overloads.
    pub(super) fn extension(
        &mut self,
        cx: &Context,
        receiver: &Value,
        name: &str,
        want: Want,
    ) -> Option<Value> {
        if want != Want::Callee || matches!(receiver, Value::Type(_)) {
            return None;
        }
        let files = self.files_with(cx, member_key("", name));
        let mut symbols = self.named_in(&files, name);
        symbols.retain(|it| self.facts(it.file).definition(it.index).flags.has(Flag::Extension));
        let is_vague = receiver.is_unknown() || receiver.is_opaque();
        if is_vague && cx.language.prepared().common_methods.contains(name) {
            return None;
        }
        let how = if is_vague { How::Name } else { How::Type };
        Value::bound(symbols, how, Bindings { this: Some(receiver.clone()), types: Vec::new() })
    }

    /// For a receiver of unknown type, every member of that name.
    fn guess(&mut self, cx: &Context, name: &str, want: Want) -> Option<Value> {
        self.once(Task::Guess(cx.language.semantics, Name::of(name), want), |this| {
            let all = this.all_files_with(cx, key(name)).collect_vec();
            let path = |id: &FileId| &this.project.file(*id).path;
            let files = all.iter().copied().k_smallest_by_key(MAX_FILES, path).collect_vec();
            let mut symbols = this.named_in(&files, name);
            symbols.retain(|it| {
                let facts = this.facts(it.file);
                let definition = facts.definition(it.index);
                definition.owner.is_known() || facts.definition(definition.parent).has_members()
            });
            let symbols = this.best(symbols, want);
            let is_doubtful = all.len() > MAX_FILES
                || cx.language.prepared().common_methods.contains(name)
                || (want != Want::Callee && symbols.len() > 1);
            let bindings = Bindings { this: Some(Value::Unknown), types: Vec::new() };
            Value::bound(symbols, if is_doubtful { How::Ambiguous } else { How::Name }, bindings)
        })
    }
}

pub(super) fn symbols_of(value: Option<Value>) -> Vec<SymbolRef> {
    match value {
        Some(Value::Found(found)) => found.symbols.clone(),
        _ => Vec::new(),
    }
}
