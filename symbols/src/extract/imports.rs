//! Imports and re-exports.

use super::matcher::Match;
use super::tree::NodeId;
use super::walk::Walk;
use crate::facts::{Expr, ExprId, Flag, Flags, Import, Text};
use crate::kinds::EdgeKind;
use crate::language::roles::{Action, Part};

impl<'s> Walk<'_, 's> {
    /// `target` and `flags` are those of the import that this one is an item of.
    pub(super) fn import(&mut self, found: Match, mut target: ExprId, mut flags: Flags) {
        flags.set(Flag::Wildcard, found.has(Part::Wildcard));
        let mut alias = "";
        if let Some(node) = self.part(found, Part::Module) {
            let module = self.consume(node).trim_matches(['"', '\'', '`', '<', '>']);
            alias = (self.semantics.module_alias)(module);
            let text = self.pool.text(module);
            target = self.pool.add(Expr::Module(text));
            self.import_site(node, Text::default(), target);
            // `import a.b` binds `a`.
            if let Some((first, _)) = alias.split_once('.')
                && !found.has(Part::Alias)
                && !found.has(Part::Group)
                && !found.has(Part::Wildcard)
            {
                let text = self.pool.text(first);
                (alias, target) = (first, self.pool.add(Expr::Module(text)));
            }
        }
        let path = self.part(found, Part::Path);
        if let Some(path) = path {
            let path = self.consume(path);
            (alias, target) = ("", self.path(target, path));
        }
        if found.has(Part::Default) && flags.has(Flag::Exported) {
            alias = "default";
        } else if found.has(Part::Default) {
            target = self.path(target, "default");
        }
        if let Some(node) = self.part(found, Part::Alias) {
            alias = self.consume(node);
        }
        self.each(found, Part::Item, |walk, item, _| {
            match walk.first_match(item, |action| action == Action::Import) {
                Some((_, found)) => walk.import(found, target, flags),
                None => {
                    let target = walk.path(target, walk.tree.text(item));
                    walk.add_import(item, "", target, flags);
                }
            }
        });
        if !found.has(Part::Group) {
            self.add_import(path.unwrap_or(found.node), alias, target, flags);
        }
        self.consume_children(found.node);
    }

    /// Follows names from `start`, whatever is between them.
    pub(super) fn path(&mut self, start: ExprId, path: &'s str) -> ExprId {
        let this_module = self.semantics.module_words.map(|(this, _)| this);
        let path = path.split('<').next().unwrap_or(path);
        let names = path.split(|c: char| !c.is_alphanumeric() && !"_$#".contains(c));
        names.filter(|name| !name.is_empty() && Some(*name) != this_module).fold(
            start,
            |outer, name| {
                let name = self.pool.text(name);
                self.pool.add(if outer.is_known() {
                    Expr::Path(outer, name)
                } else {
                    Expr::Name(name)
                })
            },
        )
    }

    /// A module's declaration imports the files that it names as its body.
    pub(super) fn import_body(&mut self, file: NodeId, declaration: u32) {
        let path = self.pool.text(self.tree.text(file));
        let (alias, target) = (Text::default(), self.pool.add(Expr::Module(path)));
        let import = Import { alias, target, scope: declaration, flags: Flags::default() };
        self.pool.facts.imports.push(import);
    }

    pub(super) fn export_as_default(&mut self, definition: u32) {
        let (alias, target) =
            (self.pool.text("default"), self.pool.add(Expr::Definition(definition)));
        let mut flags = Flags::default();
        flags.set(Flag::Exported, true);
        self.pool.facts.imports.push(Import { alias, target, scope: 0, flags });
    }

    fn add_import(&mut self, node: NodeId, alias: &'s str, target: ExprId, flags: Flags) {
        let name = self.pool.facts.last_name(target);
        let alias = if alias.is_empty() { name } else { self.pool.text(alias) };
        if name != Text::default() {
            let is_default = self.pool.facts.text(name) == "default";
            self.import_site(node, if is_default { alias } else { name }, target);
        }
        self.pool.facts.imports.push(Import { alias, target, scope: self.definition, flags });
    }

    /// That of a whole module has no name, since a file is spelled in too many ways.
    fn import_site(&mut self, node: NodeId, name: Text, target: ExprId) {
        let site = self.site(node, name, target).site;
        self.promote(site, EdgeKind::Imports, target);
    }
}
