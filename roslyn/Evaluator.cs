using System.Text.RegularExpressions;
using Microsoft.Build.Definition;
using Microsoft.Build.Evaluation;
using Microsoft.Build.Evaluation.Context;
using Microsoft.Build.Globbing;
using Evaluated = Microsoft.Build.Evaluation.Project;

/// <summary>What a project file says about how its sources are compiled.</summary>
sealed record ProjectSettings(string Path, string AssemblyName, Func<string, bool> Holds)
{
    public IReadOnlyList<string> Sources { get; init; } = [];
    public IReadOnlyList<string> Defines { get; init; } = [];
    public IReadOnlyList<string> ProjectReferences { get; init; } = [];
    public IReadOnlyList<string> Frameworks { get; init; } = [];
    public IReadOnlyList<string> HintPaths { get; init; } = [];

    /// <summary>The global usings and assembly attributes that a build would write.</summary>
    public string GeneratedSource { get; init; } = "";
    public string LanguageVersion { get; init; } = "";
    public string TargetFramework { get; init; } = "";
    public string? AssetsFile { get; init; }
    public string? KeyFile { get; init; }
}

/// <summary>Reads projects with the SDK's MSBuild. No target runs and nothing is written.</summary>
sealed class Evaluator : IDisposable
{
    public static readonly string[] ConsoleUsings =
    [
        "System", "System.Collections.Generic", "System.IO", "System.Linq", "System.Net.Http",
        "System.Threading", "System.Threading.Tasks",
    ];

    readonly ProjectCollection collection;
    readonly EvaluationContext context;

    public Evaluator(string sdk)
    {
        // MSBuild reads these once, before its first object is made.
        Environment.SetEnvironmentVariable("MSBUILD_EXE_PATH", Path.Join(sdk, "MSBuild.dll"));
        Environment.SetEnvironmentVariable("MSBuildExtensionsPath", Path.Join(sdk, "/"));
        Environment.SetEnvironmentVariable("MSBuildSDKsPath", Path.Join(sdk, "Sdks"));
        // That resolver downloads the project SDKs that it lacks.
        Environment.SetEnvironmentVariable("MSBUILDDISABLENUGETSDKRESOLVER", "1");
        collection = new ProjectCollection();
        context = EvaluationContext.Create(EvaluationContext.SharingPolicy.Shared);
    }

    public void Dispose()
    {
        collection.UnloadAllProjects();
        collection.Dispose();
    }

    /// <summary>Null, with the cause on standard error, if the project is broken.</summary>
    public ProjectSettings? Evaluate(string path)
    {
        try
        {
            var project = Load(path, null);
            var frameworks = Split(project.GetPropertyValue("TargetFrameworks"));
            if (project.GetPropertyValue("TargetFramework") == "" && frameworks.Length > 0)
                project = Load(path, frameworks.MaxBy(Recency));
            return SettingsOf(project);
        }
        catch (Exception error)
        {
            Console.Error.WriteLine($"left out {path}: {error.Message}");
            return null;
        }
    }

    Evaluated Load(string path, string? framework)
    {
        Dictionary<string, string> properties = new()
        {
            ["DesignTimeBuild"] = "true",
            ["MSBuildEnableWorkloadResolver"] = "false",
            // Each of these would walk the project's folder for files that are not compiled.
            ["EnableDefaultNoneItems"] = "false",
            ["EnableDefaultContentItems"] = "false",
            ["EnableDefaultEmbeddedResourceItems"] = "false",
        };
        if (framework is not null)
            properties["TargetFramework"] = framework;
        return Evaluated.FromFile(path, new ProjectOptions
        {
            ProjectCollection = collection,
            EvaluationContext = context,
            GlobalProperties = properties,
            LoadSettings = ProjectLoadSettings.IgnoreMissingImports
                | ProjectLoadSettings.IgnoreEmptyImports
                | ProjectLoadSettings.IgnoreInvalidImports,
        });
    }

    /// <summary>Orders net48 before netstandard2.0, before netcoreapp3.1, before net8.0.</summary>
    static (int Family, Version Version) Recency(string framework)
    {
        var dotted = Regex.Match(framework, @"^net(standard|coreapp)?(\d+\.\d+)");
        if (dotted.Success)
            return (dotted.Groups[1].Value == "standard" ? 2 : 3, new(dotted.Groups[2].Value));
        var digits = Regex.Match(framework, @"^net(\d{2,3})\b").Groups[1].Value.ToCharArray();
        return digits.Length > 0 ? (1, new(string.Join('.', digits))) : (0, new());
    }

    static ProjectSettings SettingsOf(Evaluated project)
    {
        string Property(string name) => project.GetPropertyValue(name);
        string Full(string path) => Paths.Full(path, project.DirectoryPath);
        string? FileProperty(string name) => Property(name) is "" ? null : Full(Property(name));

        var sources = project.GetItems("Compile")
            .Select(item => Full(item.EvaluatedInclude))
            .ToHashSet(Paths.Comparer);
        var assemblyName = Property("AssemblyName") is { Length: > 0 } name
            ? name
            : Path.GetFileNameWithoutExtension(project.FullPath);
        return new(project.FullPath, assemblyName, Holder(project, sources))
        {
            Sources = [.. sources],
            Defines = [.. Split(Property("DefineConstants")), .. FrameworkDefines(project)],
            ProjectReferences = project.GetItems("ProjectReference")
                .Where(item => !Is(item.GetMetadataValue("ReferenceOutputAssembly"), "false"))
                .Select(item => Full(item.EvaluatedInclude))
                .Where(path => Paths.HasExtension(path, ".csproj"))
                .ToList(),
            Frameworks = [.. Includes(project, "FrameworkReference")],
            HintPaths = project.GetItems("Reference")
                .Select(item => item.GetMetadataValue("HintPath"))
                .Concat(Includes(project, "Reference"))
                .Where(path => Paths.HasExtension(path, ".dll") || Paths.HasExtension(path, ".exe"))
                .Select(Full)
                .ToList(),
            GeneratedSource = string.Join('\n', Usings(project).Concat(Friends(project))),
            LanguageVersion = Property("LangVersion"),
            TargetFramework = Property("TargetFramework"),
            AssetsFile = FileProperty("ProjectAssetsFile"),
            KeyFile = Is(Property("SignAssembly"), "true")
                ? FileProperty("AssemblyOriginatorKeyFile")
                : null,
        };
    }

    /// <summary>Tells whether the project compiles a file, which need not exist yet.</summary>
    static Func<string, bool> Holder(Evaluated project, HashSet<string> sources)
    {
        // MSBuild's own matcher roots a glob at the file that declares it, often one of the SDK.
        var folder = project.DirectoryPath;
        List<MSBuildGlob> Parse(IEnumerable<string> patterns) => patterns
            .Select(pattern => MSBuildGlob.Parse(folder, ProjectCollection.Unescape(pattern)))
            .ToList();

        var rules = project.GetAllGlobs("Compile")
            .Select(glob => (
                In: Parse(glob.IncludeGlobs),
                Out: Parse([.. glob.Excludes, .. glob.Removes])))
            .ToList();
        return path => sources.Contains(path) || rules.Any(rule =>
            rule.In.Any(glob => glob.IsMatch(path)) && !rule.Out.Any(glob => glob.IsMatch(path)));
    }

    /// <summary>A build adds these in a target, which evaluation does not run.</summary>
    static IEnumerable<string> FrameworkDefines(Evaluated project)
    {
        var family = project.GetPropertyValue("TargetFrameworkIdentifier");
        if (!Is(project.GetPropertyValue("UsingMicrosoftNETSdk"), "true")
            || Is(project.GetPropertyValue("DisableImplicitFrameworkDefines"), "true")
            || VersionIn(project.GetPropertyValue("TargetFrameworkVersion")) is not { } target)
        {
            yield break;
        }
        var familySymbol = family.Replace(".", "").ToUpperInvariant();
        string Symbol(Version version) => family switch
        {
            ".NETFramework" => "NET" + version.ToString().Replace(".", ""),
            ".NETCoreApp" when version.Major >= 5 => $"NET{version.Major}_{version.Minor}",
            _ => $"{familySymbol}{version.Major}_{version.Minor}",
        };

        yield return familySymbol;
        yield return Symbol(target);
        var known = Includes(project, "SupportedTargetFramework")
            .Where(moniker => moniker.StartsWith($"{family},", StringComparison.Ordinal))
            .Select(VersionIn)
            .OfType<Version>();
        foreach (var version in known.Where(each => each < target).Append(target))
            yield return $"{Symbol(version)}_OR_GREATER";
        if (family == ".NETCoreApp" && target.Major >= 5)
        {
            yield return "NET";
            if (project.GetPropertyValue("TargetPlatformIdentifier") is { Length: > 0 } platform)
                yield return platform.ToUpperInvariant();
        }
    }

    static IEnumerable<string> Usings(Evaluated project) =>
        from item in project.GetItems("Using")
        let alias = item.GetMetadataValue("Alias")
        let isStatic = Is(item.GetMetadataValue("Static"), "true")
        let prefix = alias != "" ? $"{alias} = " : isStatic ? "static " : ""
        select $"global using {prefix}{item.EvaluatedInclude};";

    static IEnumerable<string> Friends(Evaluated project)
    {
        const string Attribute = "System.Runtime.CompilerServices.InternalsVisibleTo";
        return project.GetItems("AssemblyAttribute")
            .Where(item => item.EvaluatedInclude.StartsWith(Attribute, StringComparison.Ordinal))
            .Select(item => item.GetMetadataValue("_Parameter1"))
            .Concat(Includes(project, "InternalsVisibleTo"))
            .Select(friend => $"[assembly: {Attribute}(\"{friend.Split(',')[0].Trim()}\")]");
    }

    static IEnumerable<string> Includes(Evaluated project, string itemType) =>
        project.GetItems(itemType).Select(item => item.EvaluatedInclude);

    static Version? VersionIn(string text) =>
        Version.TryParse(text.AsSpan(text.LastIndexOf('v') + 1), out var version) ? version : null;

    static string[] Split(string list) =>
        list.Split([';', ',', ' ', '\t', '\r', '\n'], StringSplitOptions.RemoveEmptyEntries);

    static bool Is(string value, string expected) =>
        value.Trim().Equals(expected, StringComparison.OrdinalIgnoreCase);
}
