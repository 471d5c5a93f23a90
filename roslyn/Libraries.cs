using System.Text.Json.Nodes;
using Microsoft.CodeAnalysis;

/// <summary>Finds a project's compiled references, and loads each file once for all.</summary>
sealed class Libraries(string sdk)
{
    const string BaseFramework = "Microsoft.NETCore.App";

    readonly Dictionary<string, MetadataReference?> loaded = new(Paths.Comparer);

    /// <param name="frameworks">The project's own, and those of the projects it refers to.</param>
    public List<MetadataReference> Of(ProjectSettings project, IEnumerable<string> frameworks)
    {
        var (packages, packageFrameworks, packageFolders) = Restored(project);
        // A framework's library replaces a package's of the same name, as it does in a build.
        return frameworks.Concat(packageFrameworks).Prepend(BaseFramework)
            .Select(framework => string.Join('.', framework.Split('.').Take(3)))
            .Distinct()
            .SelectMany(framework => ReferencePack(framework, packageFolders))
            .Concat(packages)
            .Concat(project.HintPaths)
            .Where(File.Exists)
            .DistinctBy(Path.GetFileName, StringComparer.OrdinalIgnoreCase)
            .Select(Load)
            .OfType<MetadataReference>()
            .ToList();
    }

    MetadataReference? Load(string path)
    {
        if (loaded.TryGetValue(path, out var library))
            return library;
        try
        {
            return loaded[path] = MetadataReference.CreateFromFile(path);
        }
        catch (Exception error)
        {
            Console.Error.WriteLine($"left out {path}: {error.Message}");
            return loaded[path] = null;
        }
    }

    /// <summary>The newest pack serves every target, since older ones are rarely there.</summary>
    IEnumerable<string> ReferencePack(string framework, List<string> packageFolders)
    {
        var pack = $"{framework}.Ref";
        return packageFolders
            .Select(folder => Path.Join(folder, pack.ToLowerInvariant()))
            .Prepend(Path.GetFullPath(Path.Join(sdk, "..", "..", "packs", pack)))
            .Where(Directory.Exists)
            .Select(folder => Path.Join(Directory.GetDirectories(folder).MaxBy(VersionOf), "ref"))
            .Where(folder => Path.IsPathRooted(folder) && Directory.Exists(folder))
            .Take(1)
            .SelectMany(folder => Directory.GetFiles(folder, "*.dll", SearchOption.AllDirectories));
    }

    static Version VersionOf(string folder) =>
        Version.TryParse(Path.GetFileName(folder).Split('-')[0], out var version) ? version : new();

    static (List<string> Libraries, List<string> Frameworks, List<string> Folders) Restored(
        ProjectSettings project)
    {
        List<string> libraries = [], frameworks = [], folders = [];
        if (project.AssetsFile is null || Paths.Read(project.AssetsFile) is not { } text)
            return (libraries, frameworks, folders);
        try
        {
            var assets = JsonNode.Parse(text)!;
            folders.AddRange(Members(assets["packageFolders"]).Select(folder => folder.Key));
            foreach (var (name, package) in Members(Target(assets, project.TargetFramework)))
            {
                if ((string?)package?["type"] != "package")
                    continue;
                var path = (string?)assets["libraries"]?[name]?["path"];
                libraries.AddRange(
                    from asset in Members(package["compile"])
                    where !asset.Key.EndsWith("_._", StringComparison.Ordinal)
                    from folder in folders
                    select Path.Join(folder, path, asset.Key));
                var needed = package["frameworkReferences"]?.AsArray() ?? [];
                frameworks.AddRange(needed.Select(framework => (string)framework!));
            }
        }
        catch (Exception error)
        {
            Console.Error.WriteLine($"left out {project.AssetsFile}: {error.Message}");
        }
        return (libraries, frameworks, folders);
    }

    /// <summary>Its name is the project's, or in full: ".NETStandard,Version=v2.0".</summary>
    static JsonNode? Target(JsonNode assets, string framework)
    {
        static string Letters(string name) => string.Concat(name
            .Replace("Framework,", ",").Replace(",Version=v", "")
            .Where(char.IsLetterOrDigit));

        // A name with a slash is the same target again, for one runtime.
        var targets = Members(assets["targets"]).Where(each => !each.Key.Contains('/')).ToList();
        var wanted = Letters(framework);
        return targets
            .Where(each => Letters(each.Key).StartsWith(wanted, StringComparison.OrdinalIgnoreCase))
            .OrderBy(each => Letters(each.Key).Length)
            .Concat(targets)
            .FirstOrDefault().Value;
    }

    static JsonObject Members(JsonNode? node) => node?.AsObject() ?? [];
}
