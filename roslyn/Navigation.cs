using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;
using Microsoft.CodeAnalysis.Text;

/// <summary>A name in code, and the keys of what it binds to: none if it does not bind.</summary>
readonly record struct Use(TextSpan Span, string[] Keys, bool IsThroughBase);

/// <summary>Finds declarations and uses across projects.</summary>
static class Navigation
{
    const int WarmUpNamesPerProject = 40;
    const int WarmUpNames = 400;

    /// <summary>Of the projects that share the file, the first in which it binds decides.</summary>
    public static List<ISymbol> SymbolsAt(Workspace workspace, SourceFile file, int offset)
    {
        foreach (var project in workspace.Projects)
        {
            if (project.Find(file.Path) is { } document
                && WordAt(document, offset) is { } token
                && Binding.SymbolsOf(token, project.ModelOf(document)) is { Count: > 0 } symbols)
            {
                return symbols;
            }
        }
        return [];
    }

    /// <summary>Empty for a library's symbols.</summary>
    public static List<Place> Declarations(Workspace workspace, IEnumerable<ISymbol> symbols)
    {
        var places =
            from symbol in symbols
            from location in LocationsOf(symbol)
            where location.IsInSource
            let file = workspace.Find(location.SourceTree!.FilePath)
            where file is not null
            select new Place(file, location.SourceSpan);
        return [.. places.Distinct()];
    }

    public static IEnumerable<Place> Uses(Workspace workspace, ISymbol symbol)
    {
        var targets = Inherited(symbol).Prepend(symbol).ToList();
        var ownKey = Binding.KeyOf(symbol);
        var keys = targets.Select(Binding.KeyOf).ToHashSet();
        var words = targets.SelectMany(target => WordsFor(workspace, target)).ToHashSet();
        // A file that several projects share is bound again only where that may tell more.
        HashSet<(SourceFile, string)> settled = [];
        foreach (var project in workspace.Projects.Where(each => targets.Any(IsSeenFrom(each))))
        {
            var searches = project.Documents.SelectMany(_ => words, ValueTuple.Create);
            foreach (var (document, word) in searches)
            {
                if (settled.Contains((document.File, word)))
                    continue;
                var uses = UsesOf(word, document, project);
                if (uses.Count == 0)
                    continue;
                if (targets.Count == 1 && IsWhollyBound(document, word, uses))
                    settled.Add((document.File, word));
                foreach (var use in uses)
                {
                    // `base.Run()` never reaches an override.
                    if (use.IsThroughBase ? use.Keys.Contains(ownKey) : keys.Overlaps(use.Keys))
                        yield return new(document.File, use.Span);
                }
            }
        }
    }

    /// <summary>Short steps that load the compiler's code before a question needs it.</summary>
    public static IEnumerable<Action> WarmUpSteps(Workspace workspace)
    {
        var samples = workspace.Projects
            .SelectMany(project => project.Documents
                .OrderByDescending(document => document.File.Text.Length)
                .SelectMany(document => document.Tree.GetRoot().DescendantNodes()
                    .OfType<InvocationExpressionSyntax>()
                    .Where((_, index) => index % 8 == 0)
                    .Select(call => (document.File.Path, call.Expression.Span.End)))
                .Take(WarmUpNamesPerProject))
            .Take(WarmUpNames)
            .ToList();
        return samples.Select(sample => (Action)(() =>
        {
            if (workspace.Find(sample.Path) is { } file && sample.End <= file.Text.Length)
                SymbolsAt(workspace, file, sample.End).ForEach(symbol => Binding.KeyOf(symbol));
        }));
    }

    /// <summary>The word that holds the offset, or ends at it.</summary>
    static SyntaxToken? WordAt(Document document, int offset)
    {
        foreach (var inside in (int[])[offset, offset - 1])
        {
            if (inside < 0 || inside >= document.File.Text.Length)
                continue;
            var token = document.Tree.GetRoot().FindToken(inside);
            if (token.Span.Contains(inside) && token.Text is [var first, ..]
                && (char.IsLetter(first) || first is '_' or '@'))
            {
                return token;
            }
        }
        return null;
    }

    static IEnumerable<Location> LocationsOf(ISymbol symbol) => symbol switch
    {
        IMethodSymbol { MethodKind: MethodKind.Constructor, IsImplicitlyDeclared: true } =>
            symbol.ContainingType.Locations,
        IMethodSymbol { PartialImplementationPart: { } body } =>
            body.Locations.Concat(symbol.Locations),
        _ => symbol.Locations,
    };

    static Func<ISymbol, bool> IsSeenFrom(Project project) => symbol =>
        symbol is INamespaceSymbol
        || symbol.Locations.All(location => !location.IsInSource)
        || symbol.Locations.Any(location => project.Sees(location.SourceTree?.FilePath ?? ""));

    /// <summary>The members that this one overrides or implements.</summary>
    static IEnumerable<ISymbol> Inherited(ISymbol symbol)
    {
        if (symbol is not (IMethodSymbol or IPropertySymbol or IEventSymbol))
            return [];
        List<ISymbol> chain = [];
        for (var member = symbol; member is not null; member = OverriddenBy(member))
            chain.Add(Binding.DefinitionOf(member));
        // An explicit implementation's name starts with its interface's.
        var name = symbol.Name[(symbol.Name.LastIndexOf('.') + 1)..];
        var type = symbol.ContainingType;
        var implemented =
            from contract in type?.AllInterfaces ?? []
            from member in contract.GetMembers(name)
            let implementation = type!.FindImplementationForInterfaceMember(member)
            where implementation is not null
                && chain.Any(Binding.DefinitionOf(implementation).Equals)
            select member.OriginalDefinition;
        return chain.Skip(1).Concat(implemented);
    }

    static ISymbol? OverriddenBy(ISymbol member) => member switch
    {
        IMethodSymbol method => method.OverriddenMethod,
        IPropertySymbol property => property.OverriddenProperty,
        IEventSymbol @event => @event.OverriddenEvent,
        _ => null,
    };

    /// <summary>Every word by which code can use the symbol.</summary>
    static IEnumerable<string> WordsFor(Workspace workspace, ISymbol symbol)
    {
        if (symbol is IMethodSymbol { MethodKind: MethodKind.Constructor })
            symbol = symbol.ContainingType;
        if (symbol is not INamespaceOrTypeSymbol)
            return [symbol.Name];
        var mentions =
            from project in workspace.Projects
            from document in project.Documents.Append(project.Generated)
            from directive in document.Aliases
            from token in directive.NamespaceOrType.DescendantTokens()
            select (Word: token.ValueText, Alias: directive.Alias!.Name.Identifier.ValueText);
        var aliases = mentions.ToLookup(mention => mention.Word, mention => mention.Alias);
        List<string> names = [symbol.Name];
        // An alias may stand for another alias.
        for (var index = 0; index < names.Count; index++)
            names.AddRange(aliases[names[index]].Except(names).ToList());
        var words = names.SelectMany(Binding.SpellingsOf);
        return symbol is ITypeSymbol ? words.Concat(Binding.ConstructingKeywords) : words;
    }

    static List<Use> UsesOf(string word, Document document, Project project)
    {
        if (document.Uses.TryGetValue(word, out var known))
            return known;
        List<Use> uses = [];
        var isMentioned = false;
        foreach (var offset in document.File.OffsetsOf(word))
        {
            isMentioned = true;
            var token = document.Tree.GetRoot().FindToken(offset);
            if (!token.Span.Contains(offset) || token.ValueText != word || !Binding.IsUse(token))
                continue;
            var keys = Binding.SymbolsOf(token, project.ModelOf(document))
                .SelectMany(symbol => symbol is IMethodSymbol { MethodKind: MethodKind.Constructor }
                    ? [symbol, symbol.ContainingType]
                    : new[] { symbol })
                .Select(Binding.KeyOf);
            var access = token.Parent!.Parent as MemberAccessExpressionSyntax;
            uses.Add(new(token.Span, [.. keys], access?.Expression is BaseExpressionSyntax));
        }
        if (isMentioned)
            document.Uses[word] = uses;
        return uses;
    }

    /// <summary>Whether each use binds here, and none is compiled out.</summary>
    static bool IsWhollyBound(Document document, string word, List<Use> uses)
    {
        var root = document.Tree.GetRoot();
        return uses.All(use => use.Keys.Length > 0)
            && !(root.ContainsDirectives && document.File.OffsetsOf(word).Any(offset =>
                root.FindTrivia(offset).IsKind(SyntaxKind.DisabledTextTrivia)));
    }
}
