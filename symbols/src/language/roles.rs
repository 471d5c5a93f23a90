//! What the queries' captures mean. A pattern's last capture is its action, and others are parts.

use crate::kinds::Kind;

/// A node's patterns are tried in order, up to the first that defines, imports or gives a value.
/// Whatever an action leaves of the node is then visited as usual.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    /// `@definition.class` and so on: one for each `@name`. A function in a type is a method, a
    /// variable there is a field, and a variable in a function does not match.
    Definition(Kind),
    /// Its `@path` is within its `@module`. Each `@item` continues from there, by its own pattern
    /// or else as a path.
    Import,
    /// The locals within it end with it.
    Scope,
    /// Each `@pattern` gets the `@type`, the `@value` or an item of the `@iterated`.
    Bind,
    /// The same, for locals that may exist already.
    Assign,
    /// Gives the enclosing definition each `@base` and `@interface`.
    Bases,
    /// Gives the enclosing record the `@value` as its member `@name`, or else all its members.
    Include,
    /// A `@name` and each `@bound`.
    TypeParameter,
    /// Its `@value` is the result of a function that declares none.
    Return,
    /// Tried only on a `@parameter`, which otherwise is a bare pattern.
    Parameter,
    Pattern(Shape),
    Expression(Form),
}

/// `@pattern.name` and so on. They are tried only on a `@pattern`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Name,
    /// Each `@item` gets the whole value, or one of the `@type`.
    Inner,
    /// Each `@item` gets its part of a tuple, or of the variant that is the `@type`.
    Tuple,
    /// The `@item`, or else the `@name`, gets the member of that `@name`.
    Field,
}

/// An expression or a type. Where a `@name` is missing, the node itself is taken.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// `@identifier`
    Identifier,
    /// A name that is never a local.
    Global,
    /// Names with anything between them, which the grammar does not nest.
    Qualified,
    This,
    Super,
    Null,
    /// `@literal.string` and so on, for a value of that built-in type.
    Literal(&'static str),
    /// A `@name` of an `@object`, of a `@qualifier`, or else of `this`.
    Member,
    /// Of a `@callee` or of a member as above, with each `@argument` and `@type_argument`.
    Call,
    /// The same, of a `@type` or else of the type that is expected.
    New,
    /// A call of the macro of that `@name`.
    Macro,
    /// An argument's `@name` and `@value`.
    Named,
    /// Whatever its `@value` or `@type` is.
    Inner,
    /// A value of the `@type`.
    Cast,
    /// A `@callee` with each `@type_argument`.
    Generic,
    /// These three are of each `@item`.
    Tuple,
    Collection,
    /// Any `@argument` is visited first, as a condition that may bind locals.
    Either,
    /// A type with no name. Each `@name` in it has the next `@type`.
    Fields,
    /// The last `@item`.
    Last,
    /// Indexes the `@value`. In a type, it is a generic with each `@type_argument`.
    Element,
    Unwrap,
    /// A lambda or a function's type: each `@parameter`, and a `@type` or a `@value`.
    Lambda,
    /// The unparsed arguments of a macro.
    Tokens,
    /// Code that the grammar leaves as text, in which only calls of bare names are found.
    Unparsed,
    /// Nothing within it is looked at.
    Skip,
}

macro_rules! parts {
    ($($(#[$doc:meta])* $part:ident $name:literal,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Part { $($(#[$doc])* $part,)* }

        impl Part {
            pub(super) fn named(name: &str) -> Option<Part> {
                match name { $($name => Some(Part::$part),)* _ => None }
            }
        }
    };
}

parts! {
    Name "name",
    Type "type",
    Value "value",
    /// Where a signature ends, if that is not the field `body`.
    Body "body",
    /// A definition's lines, if they are not the node's.
    Span "span",
    /// The type that a definition outside it belongs to.
    Owner "owner",
    /// A name for `this`.
    Receiver "receiver",
    Parameter "parameter",
    /// The type of a field that has only a number.
    Positional "positional",
    Base "base",
    Interface "interface",
    Bound "bound",
    Pattern "pattern",
    Iterated "iterated",
    Item "item",
    Object "object",
    Qualifier "qualifier",
    Callee "callee",
    Argument "argument",
    TypeArgument "type_argument",
    /// The text of a literal, which within a type is a type's name.
    Quoted "quoted",
    /// The path of the file that holds a declared module, or with `@optional` may hold it.
    File "file",
    Module "module",
    Path "path",
    Alias "alias",
    /// From here on they are flags, which may be on any node. An import with this one brings in
    /// only its items, a parameter with it is none, and a definition skips the node.
    Group "group",
    /// It imports or exports what is called `default`.
    Default "default",
    Declaration "declaration",
    /// The definition is a member of the enclosing type, once, wherever it is assigned.
    OfThis "of_this",
    /// The definition does not match within a function.
    Outermost "outermost",
    /// The definition holds the rest of the file.
    ToEnd "to_end",
    /// The others are `Flag`s.
    Exported "exported",
    Optional "optional",
    Variadic "variadic",
    Wildcard "wildcard",
    Private "private",
    Partial "partial",
    Record "record",
    Extension "extension",
    Hidden "hidden",
}

impl Action {
    pub(super) fn named(name: &'static str) -> Option<Action> {
        Some(match name.split_once('.').unwrap_or((name, "")) {
            ("definition", kind) => {
                use serde::Deserialize;
                let kind = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(kind);
                Action::Definition(Kind::deserialize(kind).ok()?)
            }
            ("import", _) => Action::Import,
            ("scope", _) => Action::Scope,
            ("bind", _) => Action::Bind,
            ("assign", _) => Action::Assign,
            ("bases", _) => Action::Bases,
            ("include", _) => Action::Include,
            ("type_parameter", _) => Action::TypeParameter,
            ("return", _) => Action::Return,
            ("parameter", _) => Action::Parameter,
            ("pattern", "name") => Action::Pattern(Shape::Name),
            ("pattern", "inner") => Action::Pattern(Shape::Inner),
            ("pattern", "tuple") => Action::Pattern(Shape::Tuple),
            ("pattern", "field") => Action::Pattern(Shape::Field),
            (form, detail) => Action::Expression(match form {
                "identifier" => Form::Identifier,
                "global" => Form::Global,
                "qualified" => Form::Qualified,
                "this" => Form::This,
                "super" => Form::Super,
                "null" => Form::Null,
                "literal" => Form::Literal(detail),
                "member" => Form::Member,
                "call" => Form::Call,
                "new" => Form::New,
                "macro" => Form::Macro,
                "named" => Form::Named,
                "inner" => Form::Inner,
                "cast" => Form::Cast,
                "generic" => Form::Generic,
                "tuple" => Form::Tuple,
                "collection" => Form::Collection,
                "either" => Form::Either,
                "fields" => Form::Fields,
                "last" => Form::Last,
                "element" => Form::Element,
                "unwrap" => Form::Unwrap,
                "lambda" => Form::Lambda,
                "tokens" => Form::Tokens,
                "unparsed" => Form::Unparsed,
                "skip" => Form::Skip,
                _ => return None,
            }),
        })
    }
}
