//! Imports of everything in a module.

use std::rc::Rc;

use super::Resolver;
use super::names::{Access, children, imports};
use super::value::{Context, Module, Value, Want};
use crate::facts::Flag;
use crate::kinds::How;
use crate::language::Sharing;

/// What the wildcards of one scope lead to, and whether each is exported.
#[derive(Clone, Default)]
pub(super) struct Wildcards {
    sources: Rc<Vec<(Value, bool)>>,
    is_complete: bool,
}

impl Resolver<'_> {
    /// Each is found through those before it only, since trying every order would never end.
    pub(super) fn open_wildcards(&mut self, cx: &Context) {
        let scope = cx.symbol(cx.scope);
        if self.wildcards.contains_key(&scope) {
            return;
        }
        let mut wildcards = Wildcards::default();
        // With bindings it is evaluated afresh, even if the same name is under way already.
        let cx = Context { bindings: Some(Rc::default()), ..cx.clone() };
        for import in imports(&cx).filter(|it| it.flags.has(Flag::Wildcard)) {
            self.wildcards.insert(scope, wildcards.clone());
            let source = self.apart(|this| this.settled(&cx, import.target, Want::Type));
            if matches!(source, Value::Module(_)) || source.typed().is_some() {
                Rc::make_mut(&mut wildcards.sources)
                    .push((source, import.flags.has(Flag::Exported)));
            }
        }
        self.wildcards.insert(scope, Wildcards { is_complete: true, ..wildcards });
    }

    pub(super) fn in_wildcards(
        &mut self,
        cx: &Context,
        name: &str,
        want: Want,
        access: Access,
    ) -> Option<Value> {
        self.open_wildcards(cx);
        let (semantics, wildcards) =
            (cx.language.semantics, self.wildcards[&cx.symbol(cx.scope)].clone());
        if !wildcards.is_complete {
            self.memo.distrust();
        }
        let mut sources = wildcards.sources.iter().filter(|(_, is_exported)| match access {
            Access::Inside => !(semantics.has_explicit_exports && *is_exported),
            _ => semantics.sharing == Sharing::None || *is_exported,
        });
        let found = sources.find_map(|(source, _)| {
            let found = match source {
                Value::Module(module) => {
                    self.in_module_by(cx, module, name, want, Access::Wildcard)
                }
                // There it is an enum, which gives its variants and none of its methods.
                other if semantics.module_words.is_some() => {
                    let holder = self.context(other.typed()?.symbol);
                    Value::found(children(&holder, name).collect(), How::Import)
                }
                other => self.declared_member(other, name, want),
            };
            found.filter(|found| !matches!(found, Value::Module(Module::Namespace(_))))
        });
        found.map(|found| found.by(How::Import))
    }
}
