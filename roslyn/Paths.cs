using System.Text.RegularExpressions;
using System.Xml.Linq;

/// <summary>Spells paths and URIs, and finds the files of a tree or a solution.</summary>
static class Paths
{
    const string Scheme = "file://";

    static readonly string[] SkippedFolders = ["bin", "obj", ".git", "node_modules"];

    public static readonly StringComparer Comparer =
        OperatingSystem.IsLinux() ? StringComparer.Ordinal : StringComparer.OrdinalIgnoreCase;

    /// <summary>Project files may use either kind of slash on any system.</summary>
    public static string Full(string path, string folder) =>
        Path.GetFullPath(path.Replace('\\', '/'), folder);

    public static bool HasExtension(string path, string extension) =>
        path.EndsWith(extension, StringComparison.OrdinalIgnoreCase);

    public static string FromUri(string uri)
    {
        if (!uri.StartsWith(Scheme, StringComparison.OrdinalIgnoreCase))
            throw new FormatException($"{uri} is not a file URI");
        var path = Uri.UnescapeDataString(uri[Scheme.Length..]);
        if (!path.StartsWith('/'))
            path = $"//{path}";
        else if (OperatingSystem.IsWindows() && path is [_, _, ':', ..])
            path = path[1..];
        return Path.TrimEndingDirectorySeparator(Path.GetFullPath(path));
    }

    public static string ToUri(string path)
    {
        var parts = path.Split(Path.DirectorySeparatorChar);
        var escaped = string.Join('/', parts.Select(Uri.EscapeDataString));
        return parts switch
        {
            ["", "", ..] => $"file:{escaped}",
            ["", ..] => Scheme + escaped,
            _ => $"{Scheme}/{escaped}",
        };
    }

    /// <summary>The files with that extension which are neither built nor installed.</summary>
    public static IEnumerable<string> Walk(string folder, string extension)
    {
        var options = new EnumerationOptions { AttributesToSkip = FileAttributes.ReparsePoint };
        var files = Directory.EnumerateFiles(folder, "*", options)
            .Where(file => HasExtension(file, extension));
        var deeper = Directory.EnumerateDirectories(folder, "*", options)
            .Where(child => !SkippedFolders.Contains(Path.GetFileName(child)) && !IsWorktree(child))
            .SelectMany(child => Walk(child, extension));
        return files.Concat(deeper);
    }

    public static bool IsWalked(string root, string file) => !Path.GetRelativePath(root, file)
        .Split(Path.DirectorySeparatorChar)
        .Any(part => part == ".." || SkippedFolders.Contains(part));

    public static IEnumerable<string> ProjectsOf(string solution)
    {
        if (!File.Exists(solution))
            throw new FileNotFoundException($"solutionPath {solution} does not exist as a file");
        IEnumerable<string> projects = Path.GetExtension(solution).ToLowerInvariant() switch
        {
            ".csproj" => [solution],
            ".sln" => Regex.Matches(File.ReadAllText(solution), "\"([^\"\n]+)\", *\"{")
                .Select(match => match.Groups[1].Value),
            ".slnx" => XDocument.Parse(File.ReadAllText(solution)).Descendants("Project")
                .Select(project => project.Attribute("Path")?.Value ?? ""),
            _ => throw new FormatException($"solutionPath {solution} is no .sln, .slnx or .csproj"),
        };
        return projects
            .Where(project => HasExtension(project, ".csproj"))
            .Select(project => Full(project, Path.GetDirectoryName(solution)!));
    }

    // Agents keep worktrees inside the checkout, and each holds a copy of every project.
    static bool IsWorktree(string folder)
    {
        var link = Path.Join(folder, ".git");
        return File.Exists(link) && Regex.IsMatch(Read(link) ?? "", @"/worktrees/[^/]+\s*$");
    }

    /// <summary>Null if the file is gone or unreadable.</summary>
    public static string? Read(string path)
    {
        try
        {
            return File.Exists(path) ? File.ReadAllText(path) : null;
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            return null;
        }
    }
}
