// Drives tgrepd with an official TypeScript client, and prints the revision that was spoken.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const MANIFEST = "tgrepd://repo/app/manifest";
const [tgrepd, mode, top] = process.argv.slice(2);
const endpoint = process.env.ENDPOINT && JSON.parse(process.env.ENDPOINT);
const info = { name: "test", version: "0" };
const capabilities = { roots: {} };
const listRoots = () => ({
  roots: ["repo", "declared"].map((name) => ({ uri: pathToFileURL(`${top}/${name}`).href })),
});
const updated = [];
const noteUpdate = ({ params }) => void updated.push(params.uri);

function newTransport({ StdioClientTransport }, { StreamableHTTPClientTransport }) {
  if (endpoint) {
    const requestInit = { headers: { Authorization: `Bearer ${endpoint.token}` } };
    const url = new URL("/mcp?tools=search,repos", endpoint.url);
    return new StreamableHTTPClientTransport(url, { requestInit });
  }
  return new StdioClientTransport({
    command: tgrepd,
    args: ["mcp", "--tools", "search,repos"],
    cwd: `${top}/repo`,
    env: { TGREPD_HOME: `${top}/state`, HOME: `${top}/home` },
  });
}

async function connectSdk() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const types = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(types.ListRootsRequestSchema, listRoots);
  client.setNotificationHandler(types.ResourceUpdatedNotificationSchema, noteUpdate);
  const transport = newTransport(
    await import("@modelcontextprotocol/sdk/client/stdio.js"),
    await import("@modelcontextprotocol/sdk/client/streamableHttp.js"),
  );
  transport.setProtocolVersion ??= (agreed) => (transport.protocolVersion = agreed);
  await client.connect(transport);
  return [client, transport.protocolVersion];
}

async function connectClient() {
  const library = await import("@modelcontextprotocol/client");
  const client = new library.Client(info, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("roots/list", listRoots);
  client.setNotificationHandler("notifications/resources/updated", noteUpdate);
  await client.connect(newTransport(await import("@modelcontextprotocol/client/stdio"), library));
  return [client, client.getNegotiatedProtocolVersion()];
}

const [client, revision] = await (mode === "sdk" ? connectSdk() : connectClient());
try {
  // Having listed the tools, the client checks each result against its schema.
  const { tools } = await client.listTools();
  const call = async (name, input) => {
    assert.ok(tools.find((tool) => tool.name === name).outputSchema);
    return (await client.callTool({ name, arguments: input })).structuredContent;
  };
  const read = async (uri) => JSON.parse((await client.readResource({ uri })).contents[0].text);

  assert.equal((await call("tgrep_index", {})).files, 1);
  const first = await call("tgrep_search", { pattern: "hit", maxResults: 1, context: 1 });
  const second = await call("tgrep_search", { pattern: "hit", cursor: first.nextCursor });
  assert.deepEqual([first.matches[0].text, second.matches[0].text], ["one hit", "two hits"]);
  // The roots that a client declares do not widen what the token reaches.
  const declared = await call("tgrep_search", { pattern: "hit", path: `${top}/declared` });
  assert.equal(declared.error?.code ?? declared.matches[0].path, endpoint ? "PATH_NOT_ALLOWED" : "b.txt");
  assert.equal((await call("tgrep_search", { pattern: "(" })).error.code, "VALIDATION_ERROR");
  assert.equal((await call("tgrep_search", { pattern: "hit", repos: ["*"] })).matches[0].repo, "app");
  assert.equal((await call("tgrep_status", {})).status, "healthy");
  assert.equal((await call("get_source", { filePath: "a.txt", startLine: 2 })).content, "two hits");
  const calls = ["a.txt", "missing"].map((filePath) => ({ tool: "get_source", arguments: { filePath } }));
  assert.deepEqual((await call("batch", { calls })).results.map(({ ok }) => ok), [true, false]);

  assert.ok((await client.listResources()).resources.some(({ uri }) => uri === MANIFEST));
  const { resourceTemplates } = await client.listResourceTemplates();
  const kinds = resourceTemplates.map(({ uriTemplate }) => uriTemplate.match(/manifest|stats|symbol/)[0]);
  assert.deepEqual(kinds.toSorted(), ["manifest", "stats", "symbol"]);
  assert.equal((await read("tgrepd://repo/app/stats")).files, 1);
  const { generation } = await read(MANIFEST);
  await (mode === "auto"
    ? client.listen({ resourceSubscriptions: [MANIFEST] })
    : client.subscribeResource({ uri: MANIFEST }));
  writeFileSync(`${top}/repo/new.txt`, "new\n");
  for (const deadline = Date.now() + 60_000; !updated.includes(MANIFEST); await sleep(5)) {
    assert.ok(Date.now() < deadline, "no notification came");
  }
  assert.equal((await read(`${MANIFEST}?since=${generation}`)).changed[0].path, "new.txt");

  assert.equal((await call("list_repositories", {})).repositories[0].alias, "app");
  for (const [name, input] of [
    ["open_repository", { weight: 2 }],
    ["exclude_path", { pattern: "/gen/" }],
    ["close_repository", {}],
    ["remove_repository", {}],
  ]) {
    assert.equal((await call(name, { path: "app", ...input })).error, undefined);
  }
  assert.deepEqual((await call("list_repositories", {})).repositories, []);
  console.log(revision);
} finally {
  await client.close();
}
