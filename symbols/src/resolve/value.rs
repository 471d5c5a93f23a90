//! What expressions evaluate to.

use std::rc::Rc;
use std::sync::Arc;

use crate::facts::{Definition, FileFacts, Key, Run};
use crate::kinds::How;
use crate::language::{Language, Place};
use crate::project::{FileId, SymbolRef};

const MAX_ALTERNATIVES: usize = 6;
const MAX_PARTS: usize = 200;

/// Which of several namesakes a use prefers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Want {
    Value,
    Type,
    Callee,
}

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Unknown,
    Null,
    /// What a name denotes. Settling it gives what that holds, unless it is a function.
    Found(Rc<Found>),
    Module(Module),
    Type(Typed),
    Instance(Typed),
    /// A type from outside the project, or a value of one.
    Library(Rc<Library>),
    /// A name that the project does not declare, and what it is a member of.
    Foreign(Rc<(Value, Box<str>)>),
    Tuple(Rc<[Value]>),
    /// Evaluated only when one is read, since they may be many.
    Fields(Rc<Context>, Run),
    /// The parameters, and last the result.
    Function(Rc<[Value]>),
    Either(Rc<[Value]>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Module {
    /// A file, or a module within one.
    Symbol(SymbolRef),
    Folder(Rc<str>),
    Namespace(Rc<str>),
}

impl From<Place> for Module {
    fn from(place: Place) -> Module {
        match place {
            Place::File(file) => Module::Symbol(SymbolRef { file, index: 0 }),
            Place::Folder(folder) => Module::Folder(folder.into()),
        }
    }
}

#[derive(Clone)]
pub(super) struct Typed {
    pub(super) symbol: SymbolRef,
    pub(super) arguments: Option<Rc<[Value]>>,
}

pub(super) struct Library {
    /// Empty if it is not known.
    pub(super) name: Box<str>,
    pub(super) arguments: Vec<Value>,
}

#[derive(Clone)]
pub(super) struct Found {
    /// Never none. Those that hide others come first.
    pub(super) symbols: Vec<SymbolRef>,
    pub(super) how: How,
    pub(super) bindings: Bindings,
    pub(super) type_arguments: Vec<Value>,
}

/// What `this` and the type parameters stand for. The latter go by the keys of their names.
#[derive(Clone, Default)]
pub(super) struct Bindings {
    pub(super) this: Option<Value>,
    pub(super) types: Vec<(Key, Value)>,
}

/// Where an expression is evaluated.
#[derive(Clone)]
pub(super) struct Context {
    pub(super) file: FileId,
    pub(super) scope: u32,
    pub(super) facts: Arc<FileFacts>,
    pub(super) language: &'static Language,
    pub(super) bindings: Option<Rc<Bindings>>,
}

impl Context {
    pub(super) fn definition(&self) -> &Definition {
        self.facts.definition(self.scope)
    }

    pub(super) fn name(&self) -> &str {
        self.facts.name(self.scope)
    }

    pub(super) fn symbol(&self, index: u32) -> SymbolRef {
        SymbolRef { file: self.file, index }
    }

    pub(super) fn within(&self, scope: u32) -> Context {
        Context { scope, bindings: None, ..self.clone() }
    }

    pub(super) fn with(self, bindings: &Bindings) -> Context {
        let is_empty = bindings.this.is_none() && bindings.types.is_empty();
        Context { bindings: (!is_empty).then(|| Rc::new(bindings.clone())), ..self }
    }
}

impl Value {
    pub(super) fn found(symbols: Vec<SymbolRef>, how: How) -> Option<Value> {
        Value::bound(symbols, how, Bindings::default())
    }

    pub(super) fn bound(symbols: Vec<SymbolRef>, how: How, bindings: Bindings) -> Option<Value> {
        let found = Found { symbols, how, bindings, type_arguments: Vec::new() };
        (!found.symbols.is_empty()).then(|| Value::Found(Rc::new(found)))
    }

    pub(super) fn library(name: &str, arguments: Vec<Value>) -> Value {
        Value::Library(Rc::new(Library { name: name.into(), arguments }))
    }

    /// Something of a library's, whose type is not known.
    pub(super) fn opaque() -> Value {
        Value::library("", Vec::new())
    }

    pub(super) fn foreign(receiver: Value, name: &str) -> Value {
        Value::Foreign(Rc::new((receiver, name.into())))
    }

    pub(super) fn instance_of(symbol: SymbolRef) -> Value {
        Value::Instance(Typed { symbol, arguments: None })
    }

    /// Leaves out those that say nothing.
    pub(super) fn either(values: impl IntoIterator<Item = Value>) -> Value {
        let (mut kept, mut least) = (Vec::new(), Value::Null);
        for value in values {
            match value {
                Value::Null => {}
                Value::Unknown => least = Value::Unknown,
                Value::Either(several) => kept.extend(several.iter().cloned()),
                value => kept.push(value),
            }
        }
        kept.truncate(MAX_ALTERNATIVES);
        if kept.len() > 1 { Value::Either(kept.into()) } else { kept.pop().unwrap_or(least) }
    }

    pub(super) fn alternatives(&self) -> &[Value] {
        match self {
            Value::Either(several) => several,
            one => std::slice::from_ref(one),
        }
    }

    pub(super) fn typed(&self) -> Option<&Typed> {
        match self {
            Value::Type(typed) | Value::Instance(typed) => Some(typed),
            _ => None,
        }
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(self, Value::Unknown)
    }

    pub(super) fn is_opaque(&self) -> bool {
        matches!(self, Value::Library(it) if it.name.is_empty() && it.arguments.is_empty())
    }

    /// Values are built of remembered ones, so nothing else bounds how deeply they nest.
    pub(super) fn unless_huge(self) -> Value {
        let mut room = MAX_PARTS;
        if self.fits_in(&mut room) { self } else { Value::Unknown }
    }

    fn fits_in(&self, room: &mut usize) -> bool {
        let Some(left) = room.checked_sub(1) else { return false };
        *room = left;
        let parts = match self {
            Value::Unknown | Value::Null | Value::Module(_) => &[][..],
            Value::Fields(cx, _) => {
                return cx.bindings.iter().all(|it| {
                    it.this
                        .iter()
                        .chain(it.types.iter().map(|(_, it)| it))
                        .all(|it| it.fits_in(room))
                });
            }
            Value::Found(found) => found.bindings.this.as_slice(),
            Value::Type(it) | Value::Instance(it) => it.arguments.as_deref().unwrap_or_default(),
            Value::Library(library) => &library.arguments,
            Value::Foreign(foreign) => std::slice::from_ref(&foreign.0),
            Value::Tuple(parts) | Value::Function(parts) | Value::Either(parts) => parts,
        };
        parts.iter().all(|part| part.fits_in(room))
    }

    pub(super) fn by(self, how: How) -> Value {
        match self {
            Value::Found(mut found) if found.how != how => {
                Rc::make_mut(&mut found).how = how;
                Value::Found(found)
            }
            other => other,
        }
    }
}
