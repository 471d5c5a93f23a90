//! Works out which symbol a site means.

mod calls;
mod evaluate;
mod library;
mod members;
mod memo;
mod names;
mod overloads;
mod relations;
mod value;
mod wildcards;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::facts::{Expr, ExprId, FileFacts, Site};
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::{FileId, Project, SymbolRef};
use memo::Memo;
pub(crate) use relations::Aliases;
use value::{Context, Module, Value, Want};

/// Of the files that declare a name, only so many are read.
const MAX_FILES: usize = 64;

pub(crate) struct Resolution {
    /// What looks like a call may construct, and a base may be an interface.
    pub(crate) kind: EdgeKind,
    pub(crate) how: How,
    /// One, unless it is ambiguous.
    pub(crate) targets: Vec<SymbolRef>,
}

impl Resolution {
    fn of(kind: EdgeKind, how: How, targets: Vec<SymbolRef>) -> Option<Resolution> {
        let how = if targets.len() > 1 { How::Ambiguous } else { how };
        (!targets.is_empty()).then_some(Resolution { kind, how, targets })
    }
}

/// Lasts for one question, on one thread, so it may remember whatever it works out.
pub(crate) struct Resolver<'p> {
    project: &'p Project,
    memo: Memo,
    loaded: FxHashMap<FileId, Arc<FileFacts>>,
    parts: FxHashMap<SymbolRef, Vec<SymbolRef>>,
    includes: FxHashMap<FileId, Vec<FileId>>,
    wildcards: FxHashMap<SymbolRef, wildcards::Wildcards>,
}

impl<'p> Resolver<'p> {
    pub(crate) fn new(project: &'p Project) -> Resolver<'p> {
        let (memo, loaded, parts, includes, wildcards) = Default::default();
        Resolver { project, memo, loaded, parts, includes, wildcards }
    }

    /// `None` for a name from outside the project. A construction leads to the constructor if one
    /// is declared, and else to the type. An import of a whole file leads to that file's symbol.
    pub(crate) fn resolve(&mut self, file: FileId, site: &Site) -> Option<Resolution> {
        self.memo.start_anew();
        let cx = self.context(SymbolRef { file, index: site.from });
        let (targets, how) = match cx.facts.expression(site.expression) {
            Expr::Call(..) | Expr::New(..) => return self.resolve_call(&cx, site),
            Expr::Instance(of_type) => self.denoted(&cx, site, of_type, Want::Type)?,
            _ => self.denoted(&cx, site, site.expression, Want::Value)?,
        };
        let implements = site.kind == EdgeKind::Inherits
            && self.kind(targets[0]) == Kind::Interface
            && cx.definition().kind != Kind::Interface;
        Resolution::of(if implements { EdgeKind::Implements } else { site.kind }, how, targets)
    }

    fn denoted(
        &mut self,
        cx: &Context,
        site: &Site,
        id: ExprId,
        want: Want,
    ) -> Option<(Vec<SymbolRef>, How)> {
        let is_import = site.kind == EdgeKind::Imports;
        match self.evaluate(cx, id, want) {
            Value::Found(found) if found.how == How::Ambiguous => {
                Some((found.symbols.clone(), found.how))
            }
            Value::Found(found) => {
                let symbol = self.by_type_arity(&found);
                Some((vec![symbol], if is_import { How::Import } else { found.how }))
            }
            module @ Value::Module(Module::Namespace(_)) if cx.language.semantics.is_dynamic => {
                Some((vec![self.as_mixin(cx, module).typed()?.symbol], How::Scope))
            }
            Value::Module(Module::Symbol(module)) if is_import => Some((vec![module], How::Import)),
            _ => None,
        }
    }

    fn facts(&mut self, file: FileId) -> Arc<FileFacts> {
        Arc::clone(self.loaded.entry(file).or_insert_with(|| self.project.facts(file)))
    }

    fn context(&mut self, SymbolRef { file, index }: SymbolRef) -> Context {
        let language = self.project.file(file).language;
        Context { file, scope: index, facts: self.facts(file), language, bindings: None }
    }

    fn kind(&self, symbol: SymbolRef) -> Kind {
        self.project.file(symbol.file).summary.kinds[symbol.index as usize]
    }
}
