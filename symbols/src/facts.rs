//! What one file says. It depends on the file's content and language, and never on its path.

use serde::{Deserialize, Serialize};

use crate::kinds::{EdgeKind, Kind};
use crate::language::paths::file_name;

/// One of a file's strings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Text(pub(crate) u32);

/// Under which a project finds the files that declare something. Keys may collide.
pub(crate) type Key = u32;

pub(crate) fn key(name: &str) -> Key {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as Key
}

/// For a member that is declared outside its type. With no member, for any such; with no owner,
/// for an extension method.
pub(crate) fn member_key(owner: &str, member: &str) -> Key {
    key(owner).rotate_left(11).wrapping_mul(31) ^ key(member)
}

/// For the files that declare a namespace, or one within it.
pub(crate) fn namespace_key(qualified_name: &str) -> Key {
    member_key("<namespace>", qualified_name)
}

/// For the files that declare a module whose body is in a file of this name.
pub(crate) fn module_file_key(path: &str) -> Key {
    member_key("<file>", file_name(path))
}

/// The owner in the key of the files whose wildcard imports hold for others too.
pub(crate) const EXPORTED_WILDCARDS: &str = "<wildcards>";

/// For the files that give something another name: by an import, an alias or a derived type.
pub(crate) fn alias_key(original: &str) -> Key {
    member_key("<alias>", original)
}

/// One of a file's expressions. The default is [`Expr::Unknown`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ExprId(pub(crate) u32);

impl ExprId {
    pub(crate) const UNKNOWN: ExprId = ExprId(0);

    pub(crate) fn is_known(self) -> bool {
        self != ExprId::UNKNOWN
    }
}

/// A run of `FileFacts::lists` or of `FileFacts::parameters`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) start: u32,
    pub(crate) length: u32,
}

/// As much of an expression or a type as decides what it names. A local is replaced by its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Expr {
    Unknown,
    Null,
    This,
    Super,
    Name(Text),
    /// Where macros have names of their own.
    Macro(Text),
    /// As an import spells it.
    Module(Text),
    /// A local function or type.
    Definition(u32),
    /// A value of the built-in type of that name.
    Literal(Text),
    Member(ExprId, Text),
    /// A member of a type or a module, never of a value.
    Path(ExprId, Text),
    Call(ExprId, Run),
    New(ExprId, Run),
    /// An argument that names its parameter.
    Named(Text, ExprId),
    /// A value of a type.
    Instance(ExprId),
    Generic(ExprId, Run),
    Tuple(Run),
    /// A type with no name, whose fields are each a `Named`.
    Fields(Run),
    /// A built-in list of one type, or map of two.
    Collection(Run),
    Either(ExprId, ExprId),
    /// A lambda or a function's type: the parameters and the result.
    Function(Run, ExprId),
    /// What indexing gives.
    Element(ExprId),
    /// What iterating gives.
    Item(ExprId),
    Nth(ExprId, u32),
    Unwrap(ExprId),
    /// The tuple within a variant, given the variant and the value matched.
    Payload(ExprId, ExprId),
    /// What a callee expects as an argument.
    Expected(ExprId, u32),
    /// What a function is given as a parameter.
    Input(ExprId, u32),
}

/// What a query's flags say of a definition, a parameter or an import.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Flags(u16);

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    Exported,
    Optional,
    Variadic,
    Wildcard,
    /// It is declared within a function or a block.
    Local,
    /// No other file sees it.
    Private,
    /// Others of the same qualified name add to it.
    Partial,
    /// A variable or a named type that has members of its own.
    Record,
    /// Its first parameter may be written as a receiver.
    Extension,
    /// Its receiver is written as a parameter, which `parameters` leaves out.
    Receiver,
    /// It is reached only through an interface.
    Hidden,
}

impl Flags {
    pub(crate) fn has(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u16 != 0
    }

    pub(crate) fn set(&mut self, flag: Flag, is_set: bool) {
        self.0 |= u16::from(is_set) << flag as u16;
    }
}

/// For a type parameter, `value` is of its bounds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Parameter {
    pub(crate) name: Text,
    pub(crate) value: ExprId,
    pub(crate) flags: Flags,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Import {
    /// The name that it brings in, unless it is a wildcard.
    pub(crate) alias: Text,
    pub(crate) target: ExprId,
    /// The definition that it is in.
    pub(crate) scope: u32,
    pub(crate) flags: Flags,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct FileFacts {
    pub(crate) strings: String,
    pub(crate) string_ends: Vec<u32>,
    /// In the order of the source. The first is the file itself, with no name.
    pub(crate) definitions: Vec<Definition>,
    /// The definitions but the first, in the order of their names and then of the source.
    pub(crate) by_name: Vec<u32>,
    pub(crate) sites: Vec<Site>,
    pub(crate) imports: Vec<Import>,
    pub(crate) expressions: Vec<Expr>,
    pub(crate) lists: Vec<ExprId>,
    pub(crate) parameters: Vec<Parameter>,
    /// Why some or all of the file is missing here.
    pub(crate) problem: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub(crate) name: Text,
    pub(crate) kind: Kind,
    pub(crate) parent: u32,
    /// The line of its name, from 1.
    pub(crate) line: u32,
    /// Of its name, from 0, in UTF-16 units.
    pub(crate) column: u32,
    pub(crate) start_line: u32,
    pub(crate) end_line: u32,
    /// On one line, and of bounded length.
    pub(crate) signature: Text,
    /// A prototype or an overload's signature, which stands in for a definition elsewhere.
    pub(crate) is_declaration_only: bool,
    pub(crate) flags: Flags,
    /// The type that it belongs to, if it is declared outside that.
    pub(crate) owner: ExprId,
    /// What it holds, returns or stands for.
    pub(crate) value: ExprId,
    pub(crate) parameters: Run,
    pub(crate) type_parameters: Run,
    pub(crate) bases: Run,
}

impl Definition {
    pub(crate) fn new(name: Text, kind: Kind) -> Definition {
        Definition {
            name,
            kind,
            parent: 0,
            line: 1,
            column: 0,
            start_line: 1,
            end_line: 1,
            signature: Text::default(),
            is_declaration_only: false,
            flags: Flags::default(),
            owner: ExprId::UNKNOWN,
            value: ExprId::UNKNOWN,
            parameters: Run::default(),
            type_parameters: Run::default(),
            bases: Run::default(),
        }
    }

    /// Unlike an alias.
    pub(crate) fn has_own_members(&self) -> bool {
        self.flags.has(Flag::Record)
    }

    pub(crate) fn has_members(&self) -> bool {
        self.kind.is_type() || self.kind == Kind::Impl || self.flags.has(Flag::Record)
    }
}

/// A place where a name is used.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    pub(crate) kind: EdgeKind,
    /// The last name as it is written, or the type's where a word such as `super` stands for it.
    pub(crate) name: Text,
    pub(crate) line: u32,
    /// From 0, in UTF-16 units.
    pub(crate) column: u32,
    /// The definition that it is in.
    pub(crate) from: u32,
    pub(crate) expression: ExprId,
}

impl FileFacts {
    /// For a file that was not parsed.
    pub(crate) fn unparsed(problem: Option<String>) -> FileFacts {
        FileFacts {
            string_ends: vec![0],
            definitions: vec![Definition::new(Text::default(), Kind::File)],
            expressions: vec![Expr::Unknown],
            problem,
            ..FileFacts::default()
        }
    }

    pub(crate) fn text(&self, Text(index): Text) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.string_ends[before as usize]);
        &self.strings[start as usize..self.string_ends[index as usize] as usize]
    }

    pub(crate) fn definition(&self, index: u32) -> &Definition {
        &self.definitions[index as usize]
    }

    pub(crate) fn name(&self, definition: u32) -> &str {
        self.text(self.definition(definition).name)
    }

    pub(crate) fn expression(&self, ExprId(index): ExprId) -> Expr {
        self.expressions[index as usize]
    }

    /// As an import spells it.
    pub(crate) fn module(&self, expression: ExprId) -> Option<&str> {
        let Expr::Module(module) = self.expression(expression) else { return None };
        Some(self.text(module))
    }

    /// The files that a module's declaration names as its body.
    pub(crate) fn module_files(&self, declaration: u32) -> impl Iterator<Item = &str> {
        let is_declaration = self.definition(declaration).is_declaration_only;
        let imports = if is_declaration { &self.imports[..] } else { &[] };
        imports
            .iter()
            .filter(move |it| it.scope == declaration)
            .filter_map(|it| self.module(it.target))
    }

    pub(crate) fn list(&self, run: Run) -> &[ExprId] {
        &self.lists[run.start as usize..][..run.length as usize]
    }

    pub(crate) fn parameters(&self, run: Run) -> &[Parameter] {
        &self.parameters[run.start as usize..][..run.length as usize]
    }

    pub(crate) fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = u32> + 'a {
        let start = self.by_name.partition_point(|index| self.name(*index) < name);
        self.by_name[start..].iter().copied().take_while(move |index| self.name(*index) == name)
    }

    /// A definition and those around it, the file last.
    pub(crate) fn enclosing(&self, definition: u32) -> impl Iterator<Item = u32> {
        let parent = |index: &u32| (*index != 0).then(|| self.definition(*index).parent);
        std::iter::successors(Some(definition), parent)
    }

    /// `C` for `a.b.C<D>`, and the empty text for what has no name.
    pub(crate) fn last_name(&self, mut expression: ExprId) -> Text {
        loop {
            match self.expression(expression) {
                Expr::Name(name) | Expr::Member(_, name) | Expr::Path(_, name) => return name,
                Expr::Definition(index) => return self.definition(index).name,
                Expr::Instance(inner) | Expr::Generic(inner, _) => expression = inner,
                _ => return Text::default(),
            }
        }
    }

    /// `a::b` for `a::b::C`.
    fn qualifier(&self, expression: ExprId) -> Option<ExprId> {
        match self.expression(expression) {
            Expr::Path(outer, _) => Some(outer),
            Expr::Instance(inner) | Expr::Generic(inner, _) => self.qualifier(inner),
            _ => None,
        }
    }

    /// The type that a member declared out of line belongs to.
    pub(crate) fn owner(&self, definition: u32) -> ExprId {
        let definition = self.definition(definition);
        match self.definition(definition.parent) {
            block if block.kind == Kind::Impl => block.owner,
            _ => definition.owner,
        }
    }

    /// The types whose constructors may be called by the definition's name.
    pub(crate) fn stands_for(&self, definition: &Definition) -> impl Iterator<Item = ExprId> {
        let aliased = (definition.kind == Kind::Type).then_some(definition.value);
        let bases = if definition.kind == Kind::Class { self.list(definition.bases) } else { &[] };
        bases.iter().copied().chain(aliased)
    }

    /// With its namespaces and its type, between dots in every language.
    pub(crate) fn qualified_name(&self, definition: u32) -> String {
        let mut parts = Vec::new();
        for definition in self.enclosing(definition).map(|index| self.definition(index)) {
            parts.push(self.text(definition.name));
            if definition.kind != Kind::Impl {
                let path = std::iter::successors(Some(definition.owner), |it| self.qualifier(*it));
                parts.extend(path.map(|it| self.text(self.last_name(it))));
            }
        }
        parts.retain(|part| !part.is_empty());
        parts.reverse();
        parts.join(".")
    }

    /// They include the key of each definition's name.
    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> {
        let mut keys = Vec::new();
        for (index, definition) in (0..).zip(&self.definitions).skip(1) {
            let name = self.text(definition.name);
            keys.push(key(name));
            keys.extend(
                self.stands_for(definition).map(|it| alias_key(self.text(self.last_name(it)))),
            );
            if self.owner(index).is_known() {
                let owner = self.text(self.last_name(self.owner(index)));
                keys.extend([member_key(owner, name), member_key(owner, "")]);
            }
            if definition.flags.has(Flag::Extension) {
                keys.push(member_key("", name));
            }
            if definition.kind == Kind::Module {
                let path = self.qualified_name(index);
                let ends = path.match_indices('.').map(|(at, _)| at).chain([path.len()]);
                keys.extend(ends.map(|end| namespace_key(&path[..end])));
                keys.extend(self.module_files(index).map(module_file_key));
            } else if self.definition(definition.parent).kind == Kind::Module
                || definition.owner.is_known()
            {
                keys.push(key(&self.qualified_name(index)));
            }
        }
        for import in &self.imports {
            let original = self.last_name(import.target);
            if import.flags.has(Flag::Wildcard) && import.flags.has(Flag::Exported) {
                keys.push(member_key(EXPORTED_WILDCARDS, ""));
            } else if original != import.alias && original != Text::default() {
                keys.push(alias_key(self.text(original)));
            }
        }
        keys.into_iter()
    }
}
