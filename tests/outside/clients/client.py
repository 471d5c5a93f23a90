"""Drives tgrepd with the official Python client, and prints the revision that was spoken."""

import asyncio
import json
import os
import sys
import warnings
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

MANIFEST = "tgrepd://repo/app/manifest"
tgrepd, mode, top = sys.argv[1], sys.argv[2], Path(sys.argv[3])
endpoint = json.loads(os.environ.get("ENDPOINT") or "null")
warnings.filterwarnings("ignore", message=".*[Rr]oots.*deprecated|resources/subscribe is removed")
updated = asyncio.Queue()


async def list_roots(_context):
    roots = [types.Root(uri=(top / name).as_uri()) for name in ("repo", "declared")]
    return types.ListRootsResult(roots=roots)


async def note_update(message):
    if isinstance(message, types.ResourceUpdatedNotification):
        updated.put_nowait(str(message.params.uri))


async def connect(stack):
    if endpoint:
        headers = {"Authorization": f"Bearer {endpoint['token']}"}
        http = httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False)
        url = f"{endpoint['url']}/mcp?tools=search,repos"
        server = streamable_http_client(url, http_client=await stack.enter_async_context(http))
    else:
        env = {"TGREPD_HOME": str(top / "state"), "HOME": str(top / "home")}
        args = ["mcp", "--tools", "search,repos"]
        server = StdioServerParameters(command=tgrepd, args=args, cwd=top / "repo", env=env)
    client = Client(server, mode=mode, list_roots_callback=list_roots, message_handler=note_update)
    return await stack.enter_async_context(client)


async def notified_of_a_write(client):
    if mode == "auto":
        async with client.listen(resource_subscriptions=[MANIFEST]) as events:
            (top / "repo/new.txt").write_text("new\n")
            return (await anext(events)).uri
    await client.subscribe_resource(MANIFEST)
    (top / "repo/new.txt").write_text("new\n")
    return await updated.get()


async def drive(client):
    # Having listed the tools, the client checks each result against its schema.
    schemas = {tool.name: tool.output_schema for tool in (await client.list_tools()).tools}

    async def call(name, **arguments):
        assert schemas[name]
        return (await client.call_tool(name, arguments)).structured_content

    async def read(uri):
        return json.loads((await client.read_resource(uri)).contents[0].text)

    assert (await call("tgrep_index"))["files"] == 1
    first = await call("tgrep_search", pattern="hit", maxResults=1, context=1)
    second = await call("tgrep_search", pattern="hit", cursor=first["nextCursor"])
    assert [page["matches"][0]["text"] for page in (first, second)] == ["one hit", "two hits"]
    declared = await call("tgrep_search", pattern="hit", path=str(top / "declared"))
    if endpoint:
        assert declared["error"]["code"] == "PATH_NOT_ALLOWED"
    else:
        assert declared["matches"][0]["path"] == "b.txt"
    assert (await call("tgrep_search", pattern="("))["error"]["code"] == "VALIDATION_ERROR"
    assert (await call("tgrep_search", pattern="hit", repos=["*"]))["matches"][0]["repo"] == "app"
    assert (await call("tgrep_status"))["status"] == "healthy"
    assert (await call("get_source", filePath="a.txt", startLine=2))["content"] == "two hits"
    calls = [{"tool": "get_source", "arguments": {"filePath": path}} for path in ("a.txt", "none")]
    assert [step["ok"] for step in (await call("batch", calls=calls))["results"]] == [True, False]

    assert MANIFEST in [str(listed.uri) for listed in (await client.list_resources()).resources]
    assert (await read("tgrepd://repo/app/stats"))["files"] == 1
    generation = (await read(MANIFEST))["generation"]
    assert await asyncio.wait_for(notified_of_a_write(client), 60) == MANIFEST
    assert (await read(f"{MANIFEST}?since={generation}"))["changed"][0]["path"] == "new.txt"

    assert (await call("list_repositories"))["repositories"][0]["alias"] == "app"
    assert "error" not in await call("open_repository", path="app", weight=2)
    assert "error" not in await call("exclude_path", path="app", pattern="/gen/")
    assert "error" not in await call("close_repository", path="app")
    assert "error" not in await call("remove_repository", path="app")
    assert (await call("list_repositories"))["repositories"] == []
    print(client.protocol_version)


async def main():
    async with AsyncExitStack() as stack:
        await drive(await connect(stack))


asyncio.run(main())
