// Reads a job as JSON from standard input, and prints the oracle of its C# files. oracle.py
// compiles and runs it. The files are one compilation: no project file or package is read.

using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.Json;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

var job = JsonSerializer.Deserialize<Job>(Console.In.ReadToEnd())!;
var parsing = new CSharpParseOptions(LanguageVersion.Preview, preprocessorSymbols: job.Defines);
var trees = job.Files
    .Select(path => CSharpSyntaxTree.ParseText(File.ReadAllText(path), parsing, path))
    .ToList();
string[] implicitUsings =
[
    "System", "System.Collections.Generic", "System.IO", "System.Linq", "System.Net.Http",
    "System.Threading", "System.Threading.Tasks",
];
var usings = string.Concat(implicitUsings.Select(name => $"global using {name};"));
var compilation = CSharpCompilation.Create(
    "Subject",
    trees.Append(CSharpSyntaxTree.ParseText(usings, parsing)),
    job.References.Select(path => MetadataReference.CreateFromFile(path)),
    new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary, allowUnsafe: true));

List<object[]> callers = [], edges = [], aliases = [], constructors = [];
int sites = 0, unbound = 0;
foreach (var tree in trees)
{
    var model = compilation.GetSemanticModel(tree);
    foreach (var node in tree.GetRoot().DescendantNodes())
    {
        if (IsFunction(node) || node is BaseTypeDeclarationSyntax)
            Declare(model.GetDeclaredSymbol(node)!);
        else if (node is InvocationExpressionSyntax or ConstructorInitializerSyntax)
            Bind(model, node, "calls");
        else if (node is BaseObjectCreationExpressionSyntax)
            Bind(model, node, "constructs");
    }
}
Console.Error.WriteLine($"{unbound} of {sites} call sites did not bind");
Console.WriteLine(JsonSerializer.Serialize(
    new { folder = job.Folder, callers, edges, aliases, constructors }));

void Declare(ISymbol symbol)
{
    var place = PlaceOf(symbol.Locations[0]);
    aliases.AddRange(symbol.Locations.Skip(1).Select(part => (object[])[.. PlaceOf(part), .. place]));
    if (symbol is IMethodSymbol)
        callers.Add(place);
    if (symbol is IMethodSymbol { MethodKind: MethodKind.Constructor })
        constructors.Add([.. place, .. PlaceOf(symbol.ContainingType.Locations[0])]);
}

void Bind(SemanticModel model, SyntaxNode site, string kind)
{
    // `nameof(x)` looks like a call, and is a constant.
    if (site.Ancestors().FirstOrDefault(IsFunction) is not { } caller
        || model.GetConstantValue(site).HasValue)
        return;
    sites++;
    if (model.GetSymbolInfo(site).Symbol is not IMethodSymbol method)
    {
        unbound++;
        return;
    }
    ISymbol callee = kind == "constructs" ? method.ContainingType : method.ReducedFrom ?? method;
    var declaration = callee.OriginalDefinition.DeclaringSyntaxReferences.FirstOrDefault();
    if (declaration is null || kind == "calls" && !IsFunction(declaration.GetSyntax()))
        return;
    var from = PlaceOf(model.GetDeclaredSymbol(caller)!.Locations[0]);
    edges.Add([.. from, .. PlaceOf(callee.OriginalDefinition.Locations[0]), kind]);
}

static bool IsFunction(SyntaxNode node) =>
    node is BaseMethodDeclarationSyntax or LocalFunctionStatementSyntax;

static object[] PlaceOf(Location name) =>
    [name.SourceTree!.FilePath, name.GetLineSpan().StartLinePosition.Line + 1];

record Job(string Folder, string[] Files, string[] References, string[] Defines);
