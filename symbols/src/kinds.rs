//! The kinds of symbols and edges, which are the same for every language.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Class,
    Struct,
    Interface,
    Trait,
    Enum,
    /// An alias, or another named type.
    Type,
    Function,
    Method,
    Constructor,
    Macro,
    Module,
    Constant,
    Variable,
    Property,
    Field,
    Variant,
    /// A block that adds members to a type declared elsewhere.
    Impl,
    /// Holds a file's top-level code.
    File,
}

impl Kind {
    pub fn is_type(self) -> bool {
        self <= Kind::Type
    }

    pub fn is_callable(self) -> bool {
        (Kind::Function..=Kind::Macro).contains(&self)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    Calls,
    Constructs,
    Inherits,
    Implements,
    References,
    Imports,
    Contains,
}

impl EdgeKind {
    /// All but containment.
    pub const USES: [EdgeKind; 6] = *EdgeKind::ALL.first_chunk().expect("there are seven");
    pub const ALL: [EdgeKind; 7] = {
        use EdgeKind::{Calls, Constructs, Contains, Implements, Imports, Inherits, References};
        [Calls, Constructs, Inherits, Implements, References, Imports, Contains]
    };
}

/// How an edge was resolved, the surest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum How {
    /// A language server says so. All the others come from the syntax.
    Compiler,
    /// The name is declared in an enclosing scope, package or namespace.
    Scope,
    Import,
    /// By the type of the receiver.
    Type,
    /// Nothing else of that name fits.
    Name,
    /// Several fit.
    Ambiguous,
}

impl How {
    /// Sites of different standings are never made one edge.
    pub(crate) fn standing(self) -> How {
        match self {
            How::Compiler | How::Ambiguous => self,
            _ => How::Name,
        }
    }
}

macro_rules! display_in_lower_case {
    ($($kind:ty),*) => {$(
        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}
display_in_lower_case!(Kind, EdgeKind, How);
