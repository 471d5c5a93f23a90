/// <summary>The projects of a tree, kept in step with the disk and the client's edits.</summary>
sealed class Workspace
{
    readonly string sdk;
    readonly string root;
    readonly string? solution;
    readonly Dictionary<string, string> openTexts = new(Paths.Comparer);
    Dictionary<string, SourceFile> files = [];
    List<(string AssetsFile, (DateTime, long)? Stamp)> restores = [];

    public Workspace(string sdk, string root, string? solution)
    {
        if (!Directory.Exists(root))
            throw new FileNotFoundException($"the root {root} does not exist as a folder");
        (this.sdk, this.root, this.solution) = (sdk, root, solution);
        Load();
    }

    /// <summary>Each comes after those that it depends on.</summary>
    public List<Project> Projects { get; private set; } = [];

    public SourceFile? Find(string path) => files.GetValueOrDefault(path);

    public void Edit(string path, string text)
    {
        openTexts[path] = text;
        Update(path);
    }

    public void Close(string path)
    {
        openTexts.Remove(path);
        Update(path);
    }

    /// <summary>Follows the disk, unless the client has the file open.</summary>
    public void Reread(string path)
    {
        if (files.ContainsKey(path) || Paths.HasExtension(path, ".cs"))
            Update(path);
    }

    /// <summary>Git ignores obj, so the client cannot tell when packages were restored.</summary>
    public void ReloadIfRestored()
    {
        if (restores.Any(restore => StampOf(restore.AssetsFile) != restore.Stamp))
            Load();
    }

    void Load()
    {
        var paths = solution is null ? Paths.Walk(root, ".csproj") : Paths.ProjectsOf(solution);
        var found = paths.Order(StringComparer.Ordinal).ToList();
        var settings = found.Count > 0 ? Evaluate(found) : new() { [root] = LooseFiles() };
        var stamps = settings.Values
            .Select(project => project?.AssetsFile)
            .OfType<string>()
            .Select(file => (file, StampOf(file)))
            .ToList();
        Dictionary<string, SourceFile> read = new(Paths.Comparer);
        Dictionary<string, Project?> built = new(Paths.Comparer);
        List<Project> ordered = [];
        var libraries = new Libraries(sdk);

        SourceFile? Read(string path) => read.GetValueOrDefault(path)
            ?? (TextOf(path) is { } text ? read[path] = new(path, text) : null);

        Project? Build(string path)
        {
            // The entry is null while its dependencies are built, which cuts a cycle.
            if (!built.TryAdd(path, null) || settings[path] is not { } project)
                return built[path];
            var dependencies = project.ProjectReferences
                .Select(Build)
                .OfType<Project>()
                .SelectMany(direct => direct.Dependencies.Append(direct))
                .Distinct()
                .ToList();
            var frameworks = dependencies.SelectMany(each => each.Settings.Frameworks);
            var references = libraries.Of(project, project.Frameworks.Concat(frameworks));
            var sources = project.Sources
                .Union(openTexts.Keys.Where(project.Holds), Paths.Comparer)
                .Select(Read)
                .OfType<SourceFile>()
                .ToList();
            ordered.Add(new(project, sources, dependencies, references));
            return built[path] = ordered[^1];
        }

        foreach (var path in settings.Keys)
            Build(path);
        (Projects, files, restores) = (ordered, read, stamps);
        // Evaluation leaves more garbage than all that is kept.
        GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
    }

    /// <summary>Those projects and all that they refer to, with null for broken ones.</summary>
    Dictionary<string, ProjectSettings?> Evaluate(List<string> paths)
    {
        using var evaluator = new Evaluator(sdk);
        Dictionary<string, ProjectSettings?> settings = new(Paths.Comparer);
        while (paths.Except(settings.Keys, Paths.Comparer).ToList() is { Count: > 0 } pending)
        {
            var projects = pending.AsParallel().AsOrdered().Select(evaluator.Evaluate).ToList();
            foreach (var (path, project) in pending.Zip(projects))
                settings[path] = project;
            paths = [.. projects.SelectMany(project => project?.ProjectReferences ?? [])];
        }
        return settings;
    }

    ProjectSettings LooseFiles() =>
        new(root, "Loose", path => Paths.HasExtension(path, ".cs") && Paths.IsWalked(root, path))
        {
            Sources = [.. Paths.Walk(root, ".cs")],
            Frameworks = ["Microsoft.AspNetCore.App"],
            GeneratedSource =
                string.Concat(Evaluator.ConsoleUsings.Select(name => $"global using {name};")),
        };

    void Update(string path)
    {
        var (old, text) = (Find(path), TextOf(path));
        if (text == old?.Text)
            return;
        var holders = Projects
            .Where(each => old is null ? each.Settings.Holds(path) : each.Find(path) is not null)
            .ToList();
        if (holders.Count == 0)
            return;
        var file = text is null ? null : new SourceFile(old?.Path ?? path, text);
        if (file is null)
            files.Remove(path);
        else
            files[path] = file;
        foreach (var holder in holders)
        {
            var before = holder.Find(path);
            holder.Set(path, file);
            var dependents = Projects.Where(each => each.Dependencies.Contains(holder)).ToList();
            foreach (var dependent in dependents)
                dependent.NoteChangedDependency();
            var others = dependents.Append(holder)
                .SelectMany(project => project.Documents.Append(project.Generated))
                .Where(document => document.File != file && document.File != old)
                .ToList();
            foreach (var document in EditReach.Among(others, before, holder.Find(path)))
                document.Uses.Clear();
        }
    }

    string? TextOf(string path) => openTexts.GetValueOrDefault(path) ?? Paths.Read(path);

    static (DateTime, long)? StampOf(string path) =>
        new FileInfo(path) is { Exists: true } file ? (file.LastWriteTimeUtc, file.Length) : null;
}
