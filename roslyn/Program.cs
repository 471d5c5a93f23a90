// A language server for C# that answers definitions and references, and nothing else.
// tgrepd compiles it with the user's .NET SDK, so it needs only C# 12 and that SDK's libraries.

global using System;
global using System.Collections.Generic;
global using System.IO;
global using System.Linq;
using System.Runtime.Loader;
using System.Threading;

static class Program
{
    // The compiler recurses as deeply as the source nests.
    const int StackBytes = 64 << 20;

    static int Main(string[] arguments)
    {
        if (arguments is not [var folder] || !File.Exists(Path.Join(folder, "MSBuild.dll")))
        {
            Console.Error.WriteLine("usage: dotnet Server.dll SDK_FOLDER");
            return 2;
        }
        var sdk = Path.TrimEndingDirectorySeparator(Path.GetFullPath(folder));
        LoadLibrariesFrom(Path.Join(sdk, "Roslyn", "bincore"), sdk);
        var connection = new Connection(Console.OpenStandardInput(), Console.OpenStandardOutput());
        // Whatever a library prints must not reach the protocol's stream.
        Console.SetOut(Console.Error);
        new Thread(() => new Server(sdk, connection).Run(), StackBytes).Start();
        return 0;
    }

    static void LoadLibrariesFrom(params string[] folders) =>
        AssemblyLoadContext.Default.Resolving += (context, name) => folders
            .Select(folder => Path.Join(folder, $"{name.Name}.dll"))
            .Where(File.Exists)
            .Select(context.LoadFromAssemblyPath)
            .FirstOrDefault();
}
