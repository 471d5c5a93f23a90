//! Finds a name in the scopes around a place, and in modules.

use super::memo::{Name, Task};
use super::value::{Context, Module, Value, Want};
use super::{MAX_FILES, Resolver};
use crate::facts::{
    Definition, EXPORTED_WILDCARDS, Flag, Import, Key, key, member_key, namespace_key,
};
use crate::kinds::{How, Kind};
use crate::language::paths::{distance, folder};
use crate::language::{Place, Sharing};
use crate::project::{FileId, SymbolRef};

const MAX_INCLUDE_DEPTH: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Access {
    Inside,
    Outside,
    Wildcard,
}

impl<'p> Resolver<'p> {
    pub(super) fn lexical(&mut self, cx: &Context, name: &str, want: Want) -> Option<Value> {
        // A method does not see its class's names, but the class's own body does.
        if cx.definition().has_members() && cx.language.semantics.assignment_declares {
            let found = self.best(children(cx, name).collect(), want);
            if let Some(found) = Value::found(found, How::Scope) {
                return Some(found);
            }
        }
        self.outwards(&cx.within(cx.scope), name, want)
    }

    fn outwards(&mut self, cx: &Context, name: &str, want: Want) -> Option<Value> {
        self.open_wildcards(cx);
        self.once(Task::Lexical(cx.symbol(cx.scope), Name::of(name), want), |this| {
            this.in_scope(cx, name, want).or_else(|| {
                let is_closed = cx.language.semantics.module_words.is_some()
                    && cx.definition().kind == Kind::Module;
                if cx.scope == 0 || is_closed {
                    this.beyond_file(cx, name, want)
                } else {
                    this.outwards(&cx.within(cx.definition().parent), name, want)
                }
            })
        })
    }

    fn in_scope(&mut self, cx: &Context, name: &str, want: Want) -> Option<Value> {
        let (definition, semantics) = (cx.definition(), cx.language.semantics);
        let generics = cx.facts.parameters(definition.type_parameters);
        if let Some(generic) = generics.iter().find(|it| cx.facts.text(it.name) == name) {
            return Some(self.value(cx, generic.value));
        }
        if definition.kind == Kind::Module && semantics.sharing == Sharing::Namespace {
            if let Some(imported) = self.imported(cx, name, want, false) {
                return Some(imported);
            }
            let path = cx.facts.qualified_name(cx.scope);
            let outer = path.len() - cx.name().len();
            let ends = path.rmatch_indices('.').map(|(at, _)| at).filter(|at| *at >= outer);
            let found = [path.len()].into_iter().chain(ends).find_map(|end| {
                self.in_module(cx, &Module::Namespace(path[..end].into()), name, want)
            });
            if found.is_some() {
                return found.map(|found| found.by(How::Scope));
            }
        }
        if !definition.has_members() {
            let found = self.in_definition(cx, name, want, Access::Inside);
            if found.is_some() || !definition.owner.is_known() {
                return found;
            }
        }
        if !semantics.has_implicit_this {
            return None;
        }
        let this = self.this(cx);
        self.declared_member(&this, name, want).map(|found| found.by(How::Scope))
    }

    fn beyond_file(&mut self, cx: &Context, name: &str, want: Want) -> Option<Value> {
        let semantics = cx.language.semantics;
        if let Some((_, parent)) = semantics.module_words {
            return if name == parent { self.parent_module(cx) } else { self.locate(cx, name) };
        }
        if semantics.sharing != Sharing::Namespace {
            return None;
        }
        let files = self.every_file_with(cx, member_key(EXPORTED_WILDCARDS, ""));
        files.into_iter().find_map(|file| {
            let other = self.context(SymbolRef { file, index: 0 });
            self.in_wildcards(&other, name, want, Access::Outside)
        })
    }

    pub(super) fn locate(&mut self, cx: &Context, module: &str) -> Option<Value> {
        self.once(Task::Locate(cx.file, Name::of(module)), |this| {
            let place = (cx.language.semantics.locate)(this.project, cx.file, module)?;
            Some(Value::Module(place.into()))
        })
    }

    fn parent_module(&mut self, cx: &Context) -> Option<Value> {
        match cx.scope {
            0 => self.locate(cx, cx.language.semantics.module_words?.1),
            _ => Some(Value::Module(Module::Symbol(cx.symbol(cx.definition().parent)))),
        }
    }

    /// Among what a file, a module or a function declares and imports.
    fn in_definition(
        &mut self,
        cx: &Context,
        name: &str,
        want: Want,
        access: Access,
    ) -> Option<Value> {
        let semantics = cx.language.semantics;
        let is_strict = access == Access::Wildcard && semantics.has_explicit_exports;
        let is_visible = |it: &Definition| match access {
            _ if it.kind == Kind::Method || it.owner.is_known() => false,
            _ if it.kind == Kind::Module && semantics.sharing == Sharing::Namespace => false,
            Access::Inside => true,
            _ => !it.flags.has(Flag::Local) && (!is_strict || it.flags.has(Flag::Exported)),
        };
        if access != Access::Inside
            && let Some(exported) = self.imported(cx, name, want, true)
        {
            return Some(exported);
        }
        let mut own: Vec<_> =
            children(cx, name).filter(|it| is_visible(cx.facts.definition(it.index))).collect();
        // One in a block was not in scope where it was used, unless it is hoisted.
        let is_local = |it: &SymbolRef| cx.facts.definition(it.index).flags.has(Flag::Local);
        let hoisted: Vec<_> = own.extract_if(.., |it| cx.scope == 0 && is_local(it)).collect();
        let how = if access == Access::Inside { How::Scope } else { How::Import };
        let is_shared = cx.scope == 0 && access == Access::Inside;
        let is_complete = own.iter().any(|it| !cx.facts.definition(it.index).is_declaration_only);
        let shared = |this: &mut Self| {
            let module = match semantics.sharing {
                Sharing::Folder => Module::Folder(folder(&this.project.file(cx.file).path).into()),
                Sharing::Namespace => Module::Namespace("".into()),
                Sharing::None => return None,
            };
            is_shared.then(|| this.in_module(cx, &module, name, want))?.map(|it| it.by(How::Scope))
        };
        if !is_complete
            && !own.is_empty()
            && let Some(defined) = shared(self)
        {
            return Some(defined);
        }
        Value::found(self.best(own, want), how)
            .or_else(|| (!is_strict).then(|| self.imported(cx, name, want, false))?)
            .or_else(|| shared(self))
            .or_else(|| self.in_wildcards(cx, name, want, access))
            .or_else(|| Value::found(self.best(hoisted, want), how))
    }

    fn imported(
        &mut self,
        cx: &Context,
        name: &str,
        want: Want,
        is_exported: bool,
    ) -> Option<Value> {
        let is_apart = cx.language.semantics.has_explicit_exports;
        let imports = imports(cx).filter(|it| {
            !it.flags.has(Flag::Wildcard)
                && (is_apart && it.flags.has(Flag::Exported)) == is_exported
                && cx.facts.text(it.alias) == name
        });
        let mut foreign = None;
        for import in imports {
            match self.evaluate(cx, import.target, want) {
                Value::Unknown => {}
                value @ Value::Foreign(_) => _ = foreign.get_or_insert(value),
                value => return Some(value.by(How::Import)),
            }
        }
        // The import of a function does not hide a module or a crate of the same name.
        let is_miss = |value: &Value| {
            matches!(value, Value::Foreign(it) if matches!(it.0, Value::Module(_)))
                && cx.language.semantics.module_words.is_some()
        };
        foreign.filter(|value| !is_miss(value))
    }

    pub(super) fn in_module(
        &mut self,
        cx: &Context,
        module: &Module,
        name: &str,
        want: Want,
    ) -> Option<Value> {
        self.in_module_by(cx, module, name, want, Access::Outside)
    }

    pub(super) fn in_module_by(
        &mut self,
        cx: &Context,
        module: &Module,
        name: &str,
        want: Want,
        access: Access,
    ) -> Option<Value> {
        let submodule = |this: &Self, place| {
            Some(Value::Module(
                (cx.language.semantics.submodule)(this.project, &place, name)?.into(),
            ))
        };
        match module {
            Module::Symbol(symbol) => {
                let inside = self.context(*symbol);
                self.open_wildcards(&inside);
                self.once(Task::InModule(module.clone(), Name::of(name), want, access), |this| {
                    match inside.language.semantics.module_words {
                        Some((_, parent)) if name == parent => {
                            (access == Access::Outside).then(|| this.parent_module(&inside))?
                        }
                        Some(_) => this.in_definition(&inside, name, want, access),
                        None => this
                            .in_definition(&inside, name, want, access)
                            .filter(|found| !matches!(found, Value::Foreign(it) if matches!(it.0, Value::Module(_))))
                            .or_else(|| submodule(this, Place::File(symbol.file))),
                    }
                })
            }
            Module::Folder(path) if cx.language.semantics.sharing == Sharing::Folder => {
                let is_in_it = |id: &FileId| {
                    let rest = self.project.file(*id).path.strip_prefix(&**path);
                    rest.is_some_and(|name| !name.contains('/'))
                };
                let files = self.all_files_with(cx, key(name)).filter(is_in_it);
                let files = self.nearest(cx, files, MAX_FILES);
                self.shared(cx, files, "", name, want)
            }
            Module::Folder(path) => submodule(self, Place::Folder(path.to_string())),
            Module::Namespace(path) => {
                let full = if path.is_empty() { name.into() } else { format!("{path}.{name}") };
                let files = self.files_with(cx, key(&full));
                self.shared(cx, files, path, name, want).or_else(|| {
                    let exists = self.project.files_with_key(namespace_key(&full)).next().is_some();
                    (exists && want != Want::Callee)
                        .then(|| Value::Module(Module::Namespace(full.into())))
                })
            }
        }
    }

    /// What these files declare directly in a namespace.
    fn shared(
        &mut self,
        cx: &Context,
        files: Vec<FileId>,
        path: &str,
        name: &str,
        want: Want,
    ) -> Option<Value> {
        let mut symbols = Vec::new();
        for file in files {
            let facts = self.facts(file);
            symbols.extend(facts.named(name).map(|index| SymbolRef { file, index }).filter(|it| {
                let (index, it) = (it.index, facts.definition(it.index));
                // As in `void space::function() {}` or `class Space::Name`.
                let is_qualified = it.owner.is_known()
                    && !path.is_empty()
                    && facts.qualified_name(index) == format!("{path}.{name}");
                let is_in_namespace = match it.parent {
                    0 => path.is_empty(),
                    parent => {
                        facts.definition(parent).kind == Kind::Module
                            && facts.qualified_name(parent) == path
                    }
                };
                let is_private = it.flags.has(Flag::Private) && file != cx.file;
                let is_free = it.kind != Kind::Module && !it.owner.is_known();
                (is_in_namespace && is_free || is_qualified)
                    && !is_private
                    && !it.flags.has(Flag::Local)
            }));
        }
        let symbols = self.best(symbols, want);
        Value::found(self.prefer_included(cx, symbols), How::Import)
    }

    /// Of namesakes in several files, those in the files that this one includes most directly.
    /// A prototype there still leads to a definition anywhere.
    fn prefer_included(&mut self, cx: &Context, mut symbols: Vec<SymbolRef>) -> Vec<SymbolRef> {
        let mut defined = symbols.clone();
        defined.retain(|it| !self.facts(it.file).definition(it.index).is_declaration_only);
        let mut files = vec![cx.file];
        for _ in 0..MAX_INCLUDE_DEPTH {
            if defined.iter().all(|it| it.file == defined[0].file) {
                break;
            }
            files = files.into_iter().flat_map(|file| self.included_files(file).to_vec()).collect();
            files.sort_unstable();
            files.dedup();
            if defined.iter().any(|it| files.contains(&it.file)) {
                symbols.retain(|it| files.contains(&it.file));
                break;
            }
        }
        symbols
    }

    /// The files that a file imports whole.
    fn included_files(&mut self, file: FileId) -> &[FileId] {
        if !self.includes.contains_key(&file) {
            let cx = self.context(SymbolRef { file, index: 0 });
            let locate = cx.language.semantics.locate;
            let files = imports(&cx).filter_map(|it| {
                match locate(self.project, file, cx.facts.module(it.target)?)? {
                    Place::File(included) => Some(included),
                    Place::Folder(_) => None,
                }
            });
            self.includes.insert(file, files.collect());
        }
        &self.includes[&file]
    }

    pub(super) fn macro_named(&mut self, cx: &Context, name: &str) -> Option<Value> {
        let files = self.files_with(cx, key(name));
        let mut macros = self.named_in(&files, name);
        macros.retain(|it| {
            let is_outermost = self.facts(it.file).definition(it.index).parent == 0;
            self.kind(*it) == Kind::Macro && (is_outermost || it.file == cx.file)
        });
        let is_here = macros.iter().any(|it| it.file == cx.file);
        macros.retain(|it| !is_here || it.file == cx.file);
        Value::found(macros, if is_here { How::Scope } else { How::Name })
    }

    /// In this language, in no order that a result may depend on.
    pub(super) fn all_files_with(
        &self,
        cx: &Context,
        key: Key,
    ) -> impl Iterator<Item = FileId> + use<'p> {
        let (project, language) = (self.project, cx.language);
        project
            .files_with_key(key)
            .filter(move |id| project.file(*id).language.is_akin_to(language))
    }

    /// As many of those as are read, the nearest first.
    pub(super) fn files_with(&self, cx: &Context, key: Key) -> Vec<FileId> {
        self.nearest(cx, self.all_files_with(cx, key), MAX_FILES)
    }

    fn nearest(
        &self,
        cx: &Context,
        files: impl Iterator<Item = FileId>,
        most: usize,
    ) -> Vec<FileId> {
        let from = &self.project.file(cx.file).path;
        let rank = |id| (id != cx.file, distance(from, &self.project.file(id).path), id);
        let mut ranked: Vec<_> = files.map(rank).collect();
        if most < ranked.len() {
            ranked.select_nth_unstable(most);
            ranked.truncate(most);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, _, id)| id).collect()
    }

    /// The nearest first.
    pub(super) fn every_file_with(&self, cx: &Context, key: Key) -> Vec<FileId> {
        self.nearest(cx, self.all_files_with(cx, key), usize::MAX)
    }

    pub(super) fn named_in(&mut self, files: &[FileId], name: &str) -> Vec<SymbolRef> {
        let mut symbols = Vec::new();
        for &file in files {
            symbols.extend(self.facts(file).named(name).map(|index| SymbolRef { file, index }));
        }
        symbols
    }

    /// Those of the kinds that suit the use best.
    pub(super) fn best(&self, mut symbols: Vec<SymbolRef>, want: Want) -> Vec<SymbolRef> {
        let rank = |symbol: &SymbolRef| {
            let semantics = self.project.file(symbol.file).language.semantics;
            match (want, self.kind(*symbol)) {
                (_, Kind::Impl | Kind::File) => None,
                (_, Kind::Macro) if semantics.has_macro_namespace => None,
                (_, Kind::Constructor) if semantics.constructor_names.0.is_empty() => None,
                (Want::Callee, Kind::Module) => None,
                (Want::Type, kind) if kind.is_type() || kind == Kind::Module => Some(0),
                (Want::Type, Kind::Variant) => Some(1),
                (Want::Type, _) => semantics.is_dynamic.then_some(2),
                (_, kind) if kind.is_type() || kind == Kind::Module => Some(2),
                (want, kind) => Some(u8::from(kind.is_callable() != (want == Want::Callee))),
            }
        };
        let best = symbols.iter().filter_map(rank).min();
        symbols.retain(|symbol| best.is_some() && rank(symbol) == best);
        symbols
    }
}

pub(super) fn children<'a>(cx: &'a Context, name: &'a str) -> impl Iterator<Item = SymbolRef> + 'a {
    let named = cx.facts.named(name);
    named
        .filter(|index| cx.facts.definition(*index).parent == cx.scope)
        .map(|index| cx.symbol(index))
}

pub(super) fn imports(cx: &Context) -> impl Iterator<Item = &Import> {
    cx.facts.imports.iter().filter(|import| import.scope == cx.scope)
}
