using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp.Syntax;

/// <summary>
/// Tells which other documents may bind differently after an edit. Binding them all again is what
/// would make the next question slow, and most edits change only a body or a method.
/// </summary>
static class EditReach
{
    /// <summary>Members that the compiler looks up where the source does not name them.</summary>
    static readonly HashSet<string> ImplicitlyUsed =
    [
        "Add", "AppendFormatted", "AppendLiteral", "Cast", "Count", "Create", "Current",
        "Deconstruct", "Dispose", "DisposeAsync", "GetAsyncEnumerator", "GetAwaiter",
        "GetEnumerator", "GetPinnableReference", "GetResult", "GroupBy", "GroupJoin",
        "IsCompleted", "Join", "Length", "MoveNext", "MoveNextAsync", "OrderBy",
        "OrderByDescending", "Select", "SelectMany", "Slice", "Task", "ThenBy",
        "ThenByDescending", "Where",
    ];

    enum Reach
    {
        /// <summary>A member matters only to code that names it.</summary>
        WhereNamed,

        /// <summary>A type or a constant also shapes the declarations that name it.</summary>
        EverywhereIfNamed,
        Everywhere,
    }

    readonly record struct Declaration(Reach Reach, string Name, string Scope, string Signature);

    public static IEnumerable<Document> Among(List<Document> others, Document? old, Document? @new)
    {
        var (before, after) = (DeclarationsOf(old), DeclarationsOf(@new));
        var changes = before.Except(after).Select(each => (each.Reach, each.Name, Without: @new))
            .Concat(after.Except(before).Select(each => (each.Reach, each.Name, Without: old)))
            .Distinct();
        HashSet<Document> reached = [];
        foreach (var (reach, name, without) in changes)
        {
            if (reach is Reach.Everywhere || name == "" || ImplicitlyUsed.Contains(name))
                return others;
            var spellings = Binding.SpellingsOf(name);
            bool Names(Document? document) =>
                document is not null && spellings.Any(document.File.Mentions);
            if (reach is Reach.WhereNamed)
                reached.UnionWith(others.Where(Names));
            else if (Names(without) || others.Any(Names))
                return others;
        }
        return reached;
    }

    static List<Declaration> DeclarationsOf(Document? document)
    {
        List<Declaration> found = [];
        if (document is null)
            return found;
        var text = document.File.Text;

        void Visit(SyntaxNode node, string scope, string typeName)
        {
            void Add(Reach reach, string name, SyntaxNode? body = null) => found.Add(
                new(reach, name, scope, text[node.SpanStart..(body?.SpanStart ?? node.Span.End)]));

            switch (node)
            {
                case CompilationUnitSyntax unit:
                    var shared = unit.Usings.Where(each => each.GlobalKeyword.RawKind != 0);
                    foreach (var each in shared.Concat<SyntaxNode>(unit.AttributeLists))
                        found.Add(new(Reach.Everywhere, "", "", each.ToString()));
                    foreach (var member in unit.Members)
                        Visit(member, $"{unit.Externs}{string.Concat(unit.Usings)}", "");
                    break;
                case BaseNamespaceDeclarationSyntax space:
                    scope += $" {space.Name} {space.Externs}{string.Concat(space.Usings)}";
                    foreach (var member in space.Members)
                        Visit(member, scope, "");
                    break;
                case TypeDeclarationSyntax type:
                    var name = type.Identifier.ValueText ?? "";
                    var brace = type.OpenBraceToken.Span;
                    var header = text[type.SpanStart..(brace.IsEmpty ? type.Span : brace).End];
                    found.Add(new(Reach.EverywhereIfNamed, name, scope, header));
                    foreach (var member in type.Members)
                        Visit(member, $"{scope} {header}", name);
                    break;
                case EnumDeclarationSyntax enumeration:
                    Add(Reach.EverywhereIfNamed, enumeration.Identifier.ValueText);
                    break;
                case DelegateDeclarationSyntax callback:
                    Add(Reach.EverywhereIfNamed, callback.Identifier.ValueText);
                    break;
                case MethodDeclarationSyntax method:
                    Add(Reach.WhereNamed, method.Identifier.ValueText, BodyOf(method));
                    break;
                case PropertyDeclarationSyntax property:
                    Add(Reach.WhereNamed, property.Identifier.ValueText);
                    break;
                case EventDeclarationSyntax @event:
                    Add(Reach.WhereNamed, @event.Identifier.ValueText);
                    break;
                case BaseFieldDeclarationSyntax field:
                    var isConstant = field.Modifiers.Any(modifier => modifier.Text == "const");
                    var reach = isConstant ? Reach.EverywhereIfNamed : Reach.WhereNamed;
                    foreach (var variable in field.Declaration.Variables)
                        Add(reach, variable.Identifier.ValueText);
                    break;
                case GlobalStatementSyntax:
                    found.Add(new(Reach.EverywhereIfNamed, "Program", "", ""));
                    break;
                default:
                    // Constructors, operators and indexers are reached through their type.
                    Add(Reach.EverywhereIfNamed, typeName, BodyOf(node));
                    break;
            }
        }

        Visit(document.Tree.GetRoot(), "", "");
        return found;
    }

    static SyntaxNode? BodyOf(SyntaxNode node) => node is BaseMethodDeclarationSyntax method
        ? method.Body ?? (SyntaxNode?)method.ExpressionBody
        : null;
}
