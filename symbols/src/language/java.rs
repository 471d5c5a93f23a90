//! Java.

use super::{Gives, Language, Reader, Semantics, Sharing, Words};

pub(super) static JAVA: Language = Language::new(
    "java",
    Words(".java"),
    Reader::Grammar(
        || tree_sitter_java::LANGUAGE.into(),
        &[include_str!("../../queries/java.scm")],
    ),
    &SEMANTICS,
);

static SEMANTICS: Semantics = Semantics {
    sharing: Sharing::Namespace,
    has_implicit_this: true,
    has_overloads: true,
    next_member: "next",
    function_types: Words("Function BiFunction Supplier Callable"),
    procedure_types: Words("Consumer BiConsumer Predicate"),
    top_types: Words("Object"),
    numbers: Words("int long short byte float double Integer Long Short Byte Float Double Number"),
    primitives: Words("String boolean char Class"),
    library: &[
        (
            Gives::Same,
            Words("stream filter sorted distinct iterator toList requireNonNull findFirst"),
        ),
        (Gives::Element, Words("get getOrDefault next poll peek pop orElse orElseThrow getValue")),
        (Gives::Elements, Words("values")),
        (Gives::Mapped, Words("map")),
        (Gives::Type("String"), Words("toString substring trim format getName")),
        (Gives::Type("int"), Words("size length indexOf hashCode")),
        (Gives::Type("boolean"), Words("equals isEmpty contains containsKey startsWith")),
        (Gives::Type("Class"), Words("getClass")),
    ],
    common_methods: Words(
        "add addAll put remove clear append close flush read write run apply accept",
    ),
    ..Semantics::PLAIN
};
