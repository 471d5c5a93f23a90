using System.Text.Json;
using System.Text.Json.Nodes;
using Microsoft.CodeAnalysis;

/// <summary>Answers messages one at a time, so an edit always precedes the next question.</summary>
sealed class Server(string sdk, Connection connection)
{
    const int ParseError = -32700;
    const int InvalidRequest = -32600;
    const int MethodNotFound = -32601;
    const int InvalidParams = -32602;
    const int InternalError = -32603;
    const int ServerNotInitialized = -32002;

    sealed class Refusal(int code, string message) : Exception(message)
    {
        public int Code => code;
    }

    Workspace? loaded;
    IEnumerator<Action>? warmUp;

    Workspace Workspace => loaded ?? throw new Refusal(ServerNotInitialized, "not initialized");

    public void Run()
    {
        try
        {
            foreach (var message in connection.Messages)
            {
                Handle(message);
                WarmUpWhileIdle();
            }
        }
        catch (IOException)
        {
            // The client has closed its end.
        }
    }

    void Handle(byte[] body)
    {
        JsonNode? id = null;
        var isNotification = false;
        JsonObject reply;
        try
        {
            var message = JsonNode.Parse(body) as JsonObject;
            id = message?["id"]?.DeepClone();
            if (message?["method"] is not JsonValue name || !name.TryGetValue(out string? method))
                throw new Refusal(InvalidRequest, "a message needs a method");
            isNotification = id is null;
            if (isNotification)
            {
                Notice(method, message["params"]);
                return;
            }
            reply = new() { ["result"] = Answer(method, message["params"]) };
        }
        catch (Exception error)
        {
            if (isNotification)
            {
                Console.Error.WriteLine($"ignored a notification: {error.Message}");
                return;
            }
            var code = error switch
            {
                Refusal refusal => refusal.Code,
                JsonException => ParseError,
                FormatException or FileNotFoundException => InvalidParams,
                _ => InternalError,
            };
            var failure = new JsonObject { ["code"] = code, ["message"] = error.Message };
            reply = new() { ["error"] = failure };
        }
        reply["id"] = id;
        connection.Send(reply);
    }

    JsonNode? Answer(string method, JsonNode? parameters) => method switch
    {
        "initialize" => Initialize(parameters),
        "textDocument/definition" => Definition(parameters),
        "textDocument/references" => References(parameters),
        _ => throw new Refusal(MethodNotFound, $"no method {method}"),
    };

    void Notice(string method, JsonNode? parameters)
    {
        switch (method)
        {
            case "textDocument/didOpen":
                var text = Required<string>(parameters, "textDocument", "text");
                Workspace.Edit(PathOf(parameters), text);
                break;
            case "textDocument/didChange":
                var change = (Member(parameters, "contentChanges") as JsonArray)?.LastOrDefault();
                if (Member(change, "range") is not null)
                    throw new FormatException("a change must hold the whole text");
                Workspace.Edit(PathOf(parameters), Required<string>(change, "text"));
                break;
            case "textDocument/didClose":
                Workspace.Close(PathOf(parameters));
                break;
            case "workspace/didChangeWatchedFiles":
                foreach (var each in Member(parameters, "changes") as JsonArray ?? [])
                    Workspace.Reread(Paths.FromUri(Required<string>(each, "uri")));
                break;
            case "exit":
                Environment.Exit(0);
                break;
        }
    }

    JsonNode? Initialize(JsonNode? parameters)
    {
        var root = Paths.FromUri(Required<string>(parameters, "rootUri"));
        var solution = Member(parameters, "initializationOptions", "solutionPath") is null
            ? null
            : Required<string>(parameters, "initializationOptions", "solutionPath");
        loaded = new Workspace(sdk, root, solution is null ? null : Paths.Full(solution, root));
        warmUp = Navigation.WarmUpSteps(loaded).GetEnumerator();
        return JsonNode.Parse("""
            {
                "capabilities": {
                    "positionEncoding": "utf-16",
                    "textDocumentSync": {"openClose": true, "change": 1},
                    "definitionProvider": true,
                    "referencesProvider": true
                },
                "serverInfo": {"name": "tgrepd-roslyn"}
            }
            """);
    }

    JsonArray? Definition(JsonNode? parameters)
    {
        var symbols = SymbolsAt(parameters);
        if (symbols.Count == 0)
            return null;
        var places = Navigation.Declarations(Workspace, symbols);
        return places.Count > 0
            ? [.. places.Select(ToJson)]
            : [ToJson($"metadata:{Uri.EscapeDataString(symbols[0].MetadataName)}", (0, 0), (0, 0))];
    }

    JsonArray? References(JsonNode? parameters)
    {
        var symbols = SymbolsAt(parameters);
        if (symbols.Count == 0)
            return null;
        var places = symbols.SelectMany(symbol => Navigation.Uses(Workspace, symbol));
        var includeDeclaration = Member(parameters, "context", "includeDeclaration");
        if (includeDeclaration?.GetValueKind() is JsonValueKind.True)
            places = places.Concat(Navigation.Declarations(Workspace, symbols));
        var sorted = places
            .Distinct()
            .OrderBy(place => place.File.Path, StringComparer.Ordinal)
            .ThenBy(place => place.Span.Start);
        return [.. sorted.Select(ToJson)];
    }

    IReadOnlyList<ISymbol> SymbolsAt(JsonNode? parameters)
    {
        var path = PathOf(parameters);
        var line = Required<int>(parameters, "position", "line");
        var character = Required<int>(parameters, "position", "character");
        Workspace.ReloadIfRestored();
        return Workspace.Find(path) is { } file && file.OffsetOf(line, character) is { } offset
            ? Navigation.SymbolsAt(Workspace, file, offset)
            : [];
    }

    void WarmUpWhileIdle()
    {
        try
        {
            while (connection.IsIdle && warmUp is not null && warmUp.MoveNext())
                warmUp.Current();
        }
        catch (Exception error)
        {
            Console.Error.WriteLine($"stopped warming up: {error.Message}");
            warmUp = null;
        }
    }

    static string PathOf(JsonNode? parameters) =>
        Paths.FromUri(Required<string>(parameters, "textDocument", "uri"));

    static JsonNode? Member(JsonNode? node, params string[] names) =>
        names.Aggregate(node, (parent, name) => (parent as JsonObject)?[name]);

    static T Required<T>(JsonNode? node, params string[] names) =>
        Member(node, names) is JsonValue member && member.TryGetValue(out T? value)
            ? value
            : throw new FormatException($"{string.Join('.', names)} is missing or of a wrong type");

    static JsonNode ToJson(Place place) => ToJson(
        place.File.Uri,
        place.File.PositionOf(place.Span.Start),
        place.File.PositionOf(place.Span.End));

    static JsonNode ToJson(string uri, (int, int) start, (int, int) end) => new JsonObject
    {
        ["uri"] = uri,
        ["range"] = new JsonObject { ["start"] = ToJson(start), ["end"] = ToJson(end) },
    };

    static JsonNode ToJson((int Line, int Character) position) =>
        new JsonObject { ["line"] = position.Line, ["character"] = position.Character };
}
