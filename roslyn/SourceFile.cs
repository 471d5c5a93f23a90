using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.Text;

readonly record struct Place(SourceFile File, TextSpan Span);

/// <summary>One version of a file's text, shared by the projects that compile it.</summary>
sealed class SourceFile(string path, string text)
{
    List<int>? lineStarts;
    string? uri;

    public string Path => path;
    public string Text => text;
    public string Uri => uri ??= Paths.ToUri(path);

    // Roslyn's own table also ends lines at U+0085 and U+2028, which the protocol does not.
    List<int> LineStarts => lineStarts ??= FindLineStarts();

    /// <summary>Null if the file has no such line.</summary>
    public int? OffsetOf(int line, int character)
    {
        if (line < 0 || line >= LineStarts.Count || character < 0)
            return null;
        var end = line + 1 < LineStarts.Count ? LineStarts[line + 1] - 1 : text.Length;
        return LineStarts[line] + Math.Min(character, end - LineStarts[line]);
    }

    public (int Line, int Character) PositionOf(int offset)
    {
        var found = LineStarts.BinarySearch(offset);
        var line = found >= 0 ? found : ~found - 1;
        return (line, offset - LineStarts[line]);
    }

    public bool Mentions(string word) => OffsetsOf(word).Any();

    /// <summary>Where the whole word occurs, in code or not.</summary>
    public IEnumerable<int> OffsetsOf(string word)
    {
        if (word.Length == 0)
            yield break;
        int Next(int from) => text.IndexOf(word, from, StringComparison.Ordinal);
        for (var start = 0; (start = Next(start)) >= 0; start++)
        {
            if (!IsInWord(start - 1) && !IsInWord(start + word.Length))
                yield return start;
        }
    }

    /// <summary>The one replacement that turns the older text into this one.</summary>
    public TextChange ChangeFrom(SourceFile older)
    {
        var before = older.Text;
        var start = before.AsSpan().CommonPrefixLength(text);
        var (oldEnd, newEnd) = (before.Length, text.Length);
        while (oldEnd > start && newEnd > start && before[oldEnd - 1] == text[newEnd - 1])
            (oldEnd, newEnd) = (oldEnd - 1, newEnd - 1);
        return new(TextSpan.FromBounds(start, oldEnd), text[start..newEnd]);
    }

    bool IsInWord(int offset) => offset >= 0
        && offset < text.Length
        && text[offset] != '\uFEFF'
        && SyntaxFacts.IsIdentifierPartCharacter(text[offset]);

    List<int> FindLineStarts()
    {
        List<int> starts = [0];
        for (int length; (length = text.AsSpan(starts[^1]).IndexOfAny('\r', '\n')) >= 0;)
        {
            var end = starts[^1] + length;
            starts.Add(end + (text.AsSpan(end).StartsWith("\r\n") ? 2 : 1));
        }
        return starts;
    }
}
