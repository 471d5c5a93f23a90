"""Drives the shim with the official Python client, and prints the revision that was spoken."""

import asyncio
import sys
import warnings
from pathlib import Path

from mcp import Client, StdioServerParameters, types

tgrepd, mode, top = sys.argv[1], sys.argv[2], Path(sys.argv[3])
warnings.filterwarnings("ignore", message=".*[Rr]oots.*deprecated")


async def list_roots(_context):
    roots = [types.Root(uri=(top / name).as_uri()) for name in ("repo", "declared")]
    return types.ListRootsResult(roots=roots)


async def main():
    env = {"TGREPD_HOME": str(top / "state"), "HOME": str(top / "home")}
    server = StdioServerParameters(command=tgrepd, args=["mcp"], cwd=top / "repo", env=env)
    async with Client(server, mode=mode, list_roots_callback=list_roots) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["tgrep_search", "tgrep_index", "tgrep_status"]
        assert (await call("tgrep_index"))["files"] == 1
        first = await call("tgrep_search", pattern="hit", maxResults=1, context=1)
        second = await call("tgrep_search", pattern="hit", cursor=first["nextCursor"])
        assert [page["matches"][0]["text"] for page in (first, second)] == ["one hit", "two hits"]
        declared = await call("tgrep_search", pattern="hit", path=str(top / "declared"))
        assert declared["matches"][0]["path"] == "b.txt"
        assert (await call("tgrep_search", pattern="("))["error"]["code"] == "VALIDATION_ERROR"
        assert (await call("tgrep_status"))["status"] == "healthy"
        print(client.protocol_version)


asyncio.run(main())
