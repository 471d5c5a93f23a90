//! C#.

use super::{Gives, Language, Reader, Semantics, Sharing, Words};

pub(super) static CSHARP: Language = Language::new(
    "csharp",
    Words(".cs"),
    Reader::Grammar(
        || tree_sitter_c_sharp::LANGUAGE.into(),
        &[include_str!("../../queries/csharp.scm")],
    ),
    &SEMANTICS,
);

static SEMANTICS: Semantics = Semantics {
    sharing: Sharing::Namespace,
    has_implicit_this: true,
    has_overloads: true,
    type_fields: Words("type returns"),
    index_member: "this",
    wrappers: Words("Task ValueTask Nullable Lazy"),
    tuples: Words("Tuple ValueTuple"),
    function_types: Words("Func"),
    procedure_types: Words("Action Predicate"),
    top_types: Words("object dynamic Object"),
    numbers: Words("int long short byte sbyte uint ulong ushort float double decimal"),
    primitives: Words("string bool char Type"),
    library: &[
        (
            Gives::Same,
            Words(
                "Where OrderBy OrderByDescending ThenBy ThenByDescending Skip Take Distinct ToList
                 ToArray AsEnumerable Concat Reverse ConfigureAwait GetAwaiter GetResult Result
                 Value GetEnumerator AsSpan GetValueOrDefault",
            ),
        ),
        (
            Gives::Element,
            Words(
                "First FirstOrDefault Single SingleOrDefault Last LastOrDefault ElementAt Find Pop
                 Peek Dequeue Current GetOrAdd",
            ),
        ),
        (Gives::Elements, Words("Values")),
        (Gives::Mapped, Words("Select")),
        (Gives::Computed, Words("SelectMany Run")),
        (Gives::Type("string"), Words("ToString Format Join Substring Trim Replace nameof Name")),
        (Gives::Type("int"), Words("Count Length IndexOf GetHashCode")),
        (Gives::Type("bool"), Words("Equals Contains Any StartsWith EndsWith")),
        (Gives::Type("Type"), Words("GetType")),
    ],
    common_methods: Words(
        "Add AddRange Remove Clear Dispose Close Open Read Write Append TryGetValue ContainsKey
         Invoke MoveNext CompareTo CopyTo GetValue SetValue",
    ),
    ..Semantics::PLAIN
};
