using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

/// <summary>A file as one project parses it.</summary>
sealed class Document(SourceFile file, SyntaxTree tree)
{
    List<UsingDirectiveSyntax>? aliases;

    public SourceFile File => file;
    public SyntaxTree Tree => tree;

    /// <summary>By word. They outlive compilations, until an edit may have changed them.</summary>
    public Dictionary<string, List<Use>> Uses { get; } = [];

    public List<UsingDirectiveSyntax> Aliases => aliases ??= tree.GetRoot()
        .DescendantNodes(node => node is CompilationUnitSyntax or BaseNamespaceDeclarationSyntax)
        .OfType<UsingDirectiveSyntax>()
        .Where(directive => directive.Alias is not null)
        .ToList();
}

/// <summary>A project's documents, and a compilation that follows their edits.</summary>
sealed class Project
{
    readonly CSharpParseOptions parsing;
    readonly List<MetadataReference> libraries;
    readonly Dictionary<string, Document> documents = new(Paths.Comparer);
    readonly Dictionary<SyntaxTree, SemanticModel> models = [];
    CSharpCompilation compilation;
    bool areReferencesStale = true;

    public Project(
        ProjectSettings settings,
        IEnumerable<SourceFile> files,
        List<Project> dependencies,
        List<MetadataReference> libraries)
    {
        (Settings, Dependencies, this.libraries) = (settings, dependencies, libraries);
        // The version decides between some overloads, such as those for spans and for arrays.
        if (!LanguageVersionFacts.TryParse(settings.LanguageVersion, out var version))
            version = LanguageVersion.Latest;
        parsing = new(version, DocumentationMode.None, preprocessorSymbols: settings.Defines);
        foreach (var document in files.AsParallel().AsOrdered().Select(Parse))
            documents[document.File.Path] = document;
        Generated = Parse(new SourceFile("", settings.GeneratedSource));
        var options = new CSharpCompilationOptions(
            OutputKind.DynamicallyLinkedLibrary,
            allowUnsafe: true,
            assemblyIdentityComparer: DesktopAssemblyIdentityComparer.Default);
        // InternalsVisibleTo may name its friend by public key.
        if (File.Exists(settings.KeyFile))
            options = options.WithCryptoKeyFile(settings.KeyFile).WithPublicSign(true);
        var trees = Documents.Append(Generated).Select(document => document.Tree);
        compilation = CSharpCompilation.Create(settings.AssemblyName, trees, options: options);
    }

    public ProjectSettings Settings { get; }

    /// <summary>Direct and indirect ones.</summary>
    public List<Project> Dependencies { get; }
    public Document Generated { get; }
    public IEnumerable<Document> Documents => documents.Values;

    CSharpCompilation Compilation
    {
        get
        {
            if (areReferencesStale)
            {
                var projects = Dependencies.Select(each => each.Compilation.ToMetadataReference());
                compilation = compilation.WithReferences(libraries.Concat(projects));
                areReferencesStale = false;
            }
            return compilation;
        }
    }

    public Document? Find(string path) => documents.GetValueOrDefault(path);

    public bool Sees(string path) =>
        documents.ContainsKey(path) || Dependencies.Any(each => each.documents.ContainsKey(path));

    public SemanticModel ModelOf(Document document) =>
        models.TryGetValue(document.Tree, out var model)
            ? model
            : models[document.Tree] = Compilation.GetSemanticModel(document.Tree);

    /// <summary>Adds or replaces the file at that path, or with null removes it.</summary>
    public void Set(string path, SourceFile? file)
    {
        var old = Find(path);
        models.Clear();
        if (file is null)
        {
            if (documents.Remove(path))
                compilation = compilation.RemoveSyntaxTrees(old!.Tree);
        }
        else if (old is null)
        {
            documents[path] = Parse(file);
            compilation = compilation.AddSyntaxTrees(documents[path].Tree);
        }
        else
        {
            var text = old.Tree.GetText().WithChanges(file.ChangeFrom(old.File));
            documents[path] = new(file, old.Tree.WithChangedText(text));
            compilation = compilation.ReplaceSyntaxTree(old.Tree, documents[path].Tree);
        }
    }

    public void NoteChangedDependency()
    {
        models.Clear();
        areReferencesStale = true;
    }

    Document Parse(SourceFile file) =>
        new(file, CSharpSyntaxTree.ParseText(file.Text, parsing, file.Path));
}
