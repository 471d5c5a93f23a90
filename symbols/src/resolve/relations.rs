//! How symbols relate, apart from any site.

use itertools::Itertools;

use super::Resolver;
use super::members::symbols_of;
use super::value::{Context, Value, Want};
use crate::facts::{alias_key, key, member_key};
use crate::kinds::Kind;
use crate::project::SymbolRef;

const MAX_SPELLINGS: usize = 64;

/// Which other names of a symbol are sought.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aliases {
    None,
    Imported,
    /// Those of the types that stand for it too.
    All,
}

impl Resolver<'_> {
    /// Every `Site::name` that may lead to the symbol: its own, its aliases, a constructor's type.
    pub(crate) fn spellings(&mut self, symbol: SymbolRef, aliases: Aliases) -> Vec<String> {
        let cx = self.context(symbol);
        let mut names = vec![cx.name().to_owned()];
        let mut named = symbol;
        if self.kind(symbol) == Kind::Constructor {
            named = self.container(symbol).unwrap_or(symbol);
            names.push(self.context(named).name().to_owned());
        } else if self.kind(symbol) == Kind::File {
            names.extend(
                self.project
                    .file(symbol.file)
                    .path
                    .rsplit(['/', '.'])
                    .skip(1)
                    .take(2)
                    .map(String::from),
            );
        }
        let (mut next, with_types) = (0, aliases == Aliases::All && self.kind(named).is_type());
        while aliases != Aliases::None && next < names.len().min(MAX_SPELLINGS) {
            let more = self.aliases(&cx, &names[next], named, with_types);
            names = names.into_iter().chain(more).unique().collect();
            next += 1;
        }
        names
    }

    /// The other names under which files import `name`, or declare a type that is or extends it.
    fn aliases(
        &mut self,
        cx: &Context,
        name: &str,
        symbol: SymbolRef,
        with_types: bool,
    ) -> Vec<String> {
        let mut aliases = Vec::new();
        // A file has no name, and shares that with every other module and unnamed type.
        let files =
            if name.is_empty() { Vec::new() } else { self.every_file_with(cx, alias_key(name)) };
        for file in files {
            let cx = self.context(SymbolRef { file, index: 0 });
            let is_of_it = |id| cx.facts.text(cx.facts.last_name(id)) == name;
            for import in cx.facts.imports.iter().filter(|it| is_of_it(it.target)) {
                self.memo.start_anew();
                // So many things are called `default` that each import of one is followed.
                let leads_there = name != "default"
                    || matches!(self.evaluate(&cx.within(import.scope), import.target, Want::Value),
                        Value::Found(found) if found.symbols.contains(&symbol));
                aliases.extend(leads_there.then(|| cx.facts.text(import.alias).to_owned()));
            }
            for (index, it) in (0..).zip(&cx.facts.definitions).filter(|_| with_types) {
                if cx.facts.stands_for(it).any(is_of_it)
                    && (it.kind != Kind::Type || self.may_be_alias(&cx.within(index), symbol))
                {
                    aliases.push(cx.facts.text(it.name).to_owned());
                }
            }
        }
        aliases
    }

    /// Aliases have names such as `Item` and `Error`, so one of a mere namesake brings in many files.
    fn may_be_alias(&mut self, alias: &Context, of: SymbolRef) -> bool {
        self.memo.start_anew();
        let value = self.value(alias, alias.definition().value);
        let mut types = value.alternatives().iter().filter_map(Value::typed);
        // A class may derive from it.
        types.any(|it| self.kind(it.symbol) == Kind::Class || self.parts(of).contains(&it.symbol))
    }

    /// The type, module or file that it is a member of, even if it is declared outside that.
    pub(crate) fn container(&mut self, symbol: SymbolRef) -> Option<SymbolRef> {
        self.memo.start_anew();
        self.holder(symbol)
    }

    pub(super) fn holder(&mut self, symbol: SymbolRef) -> Option<SymbolRef> {
        let owner = self.owner_of(symbol).typed().map(|it| it.symbol);
        let cx = self.context(symbol);
        owner.or((symbol.index != 0).then(|| cx.symbol(cx.definition().parent)))
    }

    /// The reverse of [`Resolver::container`], for the kinds that are wanted.
    pub(crate) fn members(
        &mut self,
        symbol: SymbolRef,
        is_wanted: fn(Kind) -> bool,
    ) -> Vec<SymbolRef> {
        let (cx, parts) = (self.context(symbol), self.parts(symbol));
        let elsewhere = self.every_file_with(&cx, member_key(cx.name(), ""));
        let mut members = Vec::new();
        for file in parts.iter().map(|part| part.file).chain(elsewhere).unique() {
            if !self.project.file(file).summary.kinds.iter().any(|kind| is_wanted(*kind)) {
                continue;
            }
            let facts = self.facts(file);
            let definitions = (0..).zip(&facts.definitions).skip(1);
            for (index, definition) in definitions.filter(|(_, it)| is_wanted(it.kind)) {
                let (member, owner) = (SymbolRef { file, index }, facts.owner(index));
                let may_be = parts.contains(&SymbolRef { file, index: definition.parent })
                    || (owner.is_known() && facts.text(facts.last_name(owner)) == cx.name());
                if may_be
                    && definition.kind != Kind::Impl
                    && self.container(member).is_some_and(|it| parts.contains(&it))
                {
                    members.push(member);
                }
            }
        }
        members
    }

    /// The methods of bases and interfaces through which a method can be called.
    pub(crate) fn overridden(&mut self, method: SymbolRef) -> Vec<SymbolRef> {
        let cx = self.context(method);
        let Some(holder) = self.container(method).filter(|_| cx.definition().kind == Kind::Method)
        else {
            return Vec::new();
        };
        let ancestry = self.ancestry(&Value::instance_of(holder));
        let mut bases: Vec<_> =
            ancestry[1..].iter().filter_map(|it| Some(it.typed()?.symbol)).collect();
        let implicit = self.implicit_implementations(holder).into_iter();
        bases.extend(implicit.filter(|(it, _)| *it == holder).map(|(_, interface)| interface));
        let mut methods = Vec::new();
        for base in bases {
            self.memo.start_anew();
            methods.extend(self.declared_in(base, cx.name()));
        }
        methods.retain(|it| {
            self.kind(*it) == Kind::Method
                && (!cx.language.semantics.has_overloads || self.same_arity(*it, method))
        });
        methods.into_iter().unique().collect()
    }

    fn same_arity(&mut self, one: SymbolRef, other: SymbolRef) -> bool {
        let [one, other] = [one, other].map(|it| self.context(it).definition().parameters.length);
        one == other
    }

    /// Pairs of a type and an interface, one of them `symbol`, that no site declares, as in Go.
    pub(crate) fn implicit_implementations(
        &mut self,
        symbol: SymbolRef,
    ) -> Vec<(SymbolRef, SymbolRef)> {
        let cx = self.context(symbol);
        if !cx.language.semantics.has_implicit_interfaces || !self.kind(symbol).is_type() {
            return Vec::new();
        }
        let is_interface = self.kind(symbol) == Kind::Interface;
        let mut others = Vec::new();
        for method in self.methods(symbol) {
            let method = self.context(method);
            for file in self.every_file_with(&cx, key(method.name())) {
                let namesakes = self.named_in(&[file], method.name());
                others.extend(namesakes.into_iter().filter_map(|it| self.container(it)));
            }
        }
        others.retain(|it| {
            self.kind(*it).is_type() && (self.kind(*it) == Kind::Interface) != is_interface
        });
        let pairs = others
            .into_iter()
            .unique()
            .map(|it| if is_interface { (it, symbol) } else { (symbol, it) });
        pairs.filter(|(concrete, interface)| self.satisfies(*concrete, *interface)).collect()
    }

    fn satisfies(&mut self, concrete: SymbolRef, interface: SymbolRef) -> bool {
        self.methods(interface).into_iter().all(|wanted| {
            self.memo.start_anew();
            let method = self.context(wanted);
            match self.declared_member(&Value::instance_of(concrete), method.name(), Want::Callee) {
                Some(Value::Found(found)) => self.same_arity(found.symbols[0], wanted),
                _ => false,
            }
        })
    }

    /// With those that it inherits.
    fn methods(&mut self, symbol: SymbolRef) -> Vec<SymbolRef> {
        self.memo.start_anew();
        let ancestry = self.ancestry(&Value::instance_of(symbol));
        let types = ancestry.iter().filter_map(Value::typed);
        types.flat_map(|it| self.members(it.symbol, |kind| kind == Kind::Method)).collect()
    }

    /// The members of that name which a type has, or else inherits.
    pub(crate) fn members_named(&mut self, holder: SymbolRef, name: &str) -> Vec<SymbolRef> {
        self.memo.start_anew();
        symbols_of(self.declared_member(&Value::instance_of(holder), name, Want::Callee))
    }
}
