using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

/// <summary>Says which symbol a token stands for.</summary>
static class Binding
{
    /// <summary>These construct a type without naming it.</summary>
    public static readonly string[] ConstructingKeywords = ["new", "base", "this"];

    /// <summary>An attribute may be written without its suffix.</summary>
    public static string[] SpellingsOf(string name) =>
        name.EndsWith("Attribute", StringComparison.Ordinal) && name != "Attribute"
            ? [name, name[..^"Attribute".Length]]
            : [name];

    public static bool IsUse(SyntaxToken token) => token.Parent switch
    {
        SimpleNameSyntax { Parent: NameEqualsSyntax { Parent: UsingDirectiveSyntax } } => false,
        SimpleNameSyntax or ImplicitObjectCreationExpressionSyntax => true,
        ConstructorInitializerSyntax initializer => token == initializer.ThisOrBaseKeyword,
        _ => false,
    };

    /// <summary>Empty if it does not bind. Only `nameof` of overloads gives several.</summary>
    public static List<ISymbol> SymbolsOf(SyntaxToken token, SemanticModel model) =>
        Bind(token, model)
            .OfType<ISymbol>()
            .Select(DefinitionOf)
            .Where(each => each is not (IErrorTypeSymbol or IDiscardSymbol or IDynamicTypeSymbol))
            .ToList();

    public static ISymbol DefinitionOf(ISymbol symbol) => symbol switch
    {
        IAliasSymbol alias => DefinitionOf(alias.Target),
        IMethodSymbol { ReducedFrom: { } unreduced } => DefinitionOf(unreduced),
        IMethodSymbol { OriginalDefinition.PartialDefinitionPart: { } part } => part,
        _ => symbol.OriginalDefinition,
    };

    /// <summary>
    /// Equal for one declaration in every project that compiles or sees it, and across edits that
    /// only move it. Symbols themselves are equal only within one compilation.
    /// </summary>
    public static string KeyOf(ISymbol symbol)
    {
        if (symbol is INamespaceSymbol)
            return symbol.ToDisplayString();
        if (symbol is IParameterSymbol or ITypeParameterSymbol && symbol.ContainingSymbol != null)
            return $"{KeyOf(DefinitionOf(symbol.ContainingSymbol))} {symbol.Name}";
        var home = symbol.Locations
            .Where(location => location.IsInSource)
            .MinBy(location => location.SourceTree!.FilePath, StringComparer.Ordinal);
        var isLocal = symbol is ILocalSymbol or ILabelSymbol or IRangeVariableSymbol
            or IMethodSymbol { MethodKind: MethodKind.LocalFunction or MethodKind.LambdaMethod }
            or { ContainingType.IsAnonymousType: true };
        var name = isLocal ? $"{home?.SourceSpan.Start}" : symbol.GetDocumentationCommentId();
        return $"{home?.SourceTree!.FilePath} {name} {symbol.Name}";
    }

    static IEnumerable<ISymbol?> Bind(SyntaxToken token, SemanticModel model)
    {
        switch (token.Parent)
        {
            case SimpleNameSyntax { Parent.Parent: UsingDirectiveSyntax alias } when !IsUse(token):
                return [model.GetDeclaredSymbol(alias)];
            case SimpleNameSyntax name:
                if (ConstructionNamedBy(name) is { } construction)
                    return Constructed(construction, model);
                var isCalled = WholeNameOf(name).Parent is InvocationExpressionSyntax;
                return Resolved(name, isCalled ? WholeNameOf(name).Parent : null, model);
            case BaseObjectCreationExpressionSyntax or ConstructorInitializerSyntax:
                return Constructed(token.Parent, model);
            case { } declaration when token.IsKind(SyntaxKind.IdentifierToken):
                return [model.GetDeclaredSymbol(declaration)];
            default:
                return [];
        }
    }

    /// <summary>From `C` to `A.B.C`.</summary>
    static SyntaxNode WholeNameOf(SimpleNameSyntax name) => name.Parent switch
    {
        QualifiedNameSyntax qualified when qualified.Right == name => qualified,
        AliasQualifiedNameSyntax qualified when qualified.Name == name => qualified,
        MemberAccessExpressionSyntax access when access.Name == name => access,
        MemberBindingExpressionSyntax binding => binding,
        _ => name,
    };

    static SyntaxNode? ConstructionNamedBy(SimpleNameSyntax name) =>
        WholeNameOf(name).Parent is
            ObjectCreationExpressionSyntax or AttributeSyntax or PrimaryConstructorBaseTypeSyntax
            ? WholeNameOf(name).Parent
            : null;

    /// <summary>The constructor, or the type where that is all that is known.</summary>
    static IEnumerable<ISymbol?> Constructed(SyntaxNode construction, SemanticModel model)
    {
        if (Resolved(construction, construction, model) is [IMethodSymbol constructor])
            return [constructor];
        return construction switch
        {
            ObjectCreationExpressionSyntax creation => [model.GetSymbolInfo(creation.Type).Symbol],
            PrimaryConstructorBaseTypeSyntax parent => [model.GetSymbolInfo(parent.Type).Symbol],
            _ => [model.GetTypeInfo(construction).Type],
        };
    }

    static List<ISymbol> Resolved(SyntaxNode node, SyntaxNode? call, SemanticModel model)
    {
        var info = model.GetSymbolInfo(node);
        if (info.Symbol is { } symbol)
            return [symbol];
        if (info.CandidateReason is CandidateReason.MemberGroup)
            return [.. info.CandidateSymbols];
        if (info.CandidateReason is not CandidateReason.OverloadResolutionFailure)
            return [];
        var arguments = call?.ChildNodes()
            .Where(child => child is ArgumentListSyntax or AttributeArgumentListSyntax)
            .SelectMany(list => list.ChildNodes())
            .ToList();
        var fitting = info.CandidateSymbols
            .OfType<IMethodSymbol>()
            .Where(method => arguments is null || Takes(method, arguments.Count))
            .ToList();
        if (fitting is not [var only])
            return [];
        // A method that is passed rather than called fails with the statement around it.
        var context = call ?? node.Ancestors().FirstOrDefault(each => each is StatementSyntax);
        var types = (context?.DescendantNodes() ?? [])
            .OfType<IdentifierNameSyntax>()
            .Where(name => name != node)
            .Select(name => model.GetTypeInfo(name).Type);
        return only.Parameters.Select(parameter => parameter.Type).Concat(types).Any(IsMissing)
            ? [only]
            : [];
    }

    static bool Takes(IMethodSymbol method, int count) =>
        count >= method.Parameters.Count(parameter => !parameter.IsOptional && !parameter.IsParams)
        && (count <= method.Parameters.Length || method.Parameters.Any(each => each.IsParams));

    /// <summary>Whether the type is, holds or derives from one of a missing package.</summary>
    static bool IsMissing(ITypeSymbol? type) => type switch
    {
        IErrorTypeSymbol => true,
        IArrayTypeSymbol array => IsMissing(array.ElementType),
        INamedTypeSymbol named => named.TypeArguments.Any(IsMissing)
            || named.AllInterfaces.Any(each => each is IErrorTypeSymbol)
            || IsMissing(named.BaseType?.OriginalDefinition),
        _ => false,
    };
}
