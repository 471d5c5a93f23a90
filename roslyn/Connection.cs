using System.Collections.Concurrent;
using System.Text;
using System.Text.Json.Nodes;
using System.Threading;

/// <summary>The protocol's framing: each message follows a Content-Length header.</summary>
sealed class Connection
{
    const string LengthHeader = "Content-Length:";
    const int LargestMessageBytes = 256 << 20;

    readonly BlockingCollection<byte[]> inbox = [];
    readonly Stream output;

    public Connection(Stream input, Stream output)
    {
        this.output = output;
        new Thread(() => ReadAll(new BufferedStream(input))) { IsBackground = true }.Start();
    }

    public bool IsIdle => inbox.Count == 0 && !inbox.IsAddingCompleted;

    /// <summary>Ends when the input does.</summary>
    public IEnumerable<byte[]> Messages => inbox.GetConsumingEnumerable();

    public void Send(JsonObject message)
    {
        message["jsonrpc"] = "2.0";
        var body = Encoding.UTF8.GetBytes(message.ToJsonString());
        var header = Encoding.ASCII.GetBytes($"{LengthHeader} {body.Length}\r\n\r\n");
        output.Write([.. header, .. body]);
        output.Flush();
    }

    void ReadAll(Stream input)
    {
        var length = 0;
        while (ReadLine(input) is { } header)
        {
            if (header.StartsWith(LengthHeader, StringComparison.OrdinalIgnoreCase))
            {
                var isNumber = int.TryParse(header.AsSpan(LengthHeader.Length), out length);
                if (!isNumber || length is < 0 or > LargestMessageBytes)
                    length = 0;
            }
            else if (header.Length == 0)
            {
                var body = new byte[length];
                if (input.ReadAtLeast(body, length, throwOnEndOfStream: false) < length)
                    break;
                inbox.Add(body);
                length = 0;
            }
        }
        inbox.CompleteAdding();
        // Leaves time for the last answers, but a long load must not outlive the client.
        Thread.Sleep(TimeSpan.FromSeconds(5));
        Environment.Exit(0);
    }

    static string? ReadLine(Stream input)
    {
        var line = new StringBuilder();
        for (int next; (next = input.ReadByte()) != '\n'; line.Append((char)next))
        {
            if (next < 0)
                return null;
        }
        return line.ToString().Trim();
    }
}
