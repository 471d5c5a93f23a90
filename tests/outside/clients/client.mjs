// Drives the shim with an official TypeScript client, and prints the revision that was spoken.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const [tgrepd, mode, top] = process.argv.slice(2);
const server = {
  command: tgrepd,
  args: ["mcp"],
  cwd: `${top}/repo`,
  env: { TGREPD_HOME: `${top}/state`, HOME: `${top}/home` },
};
const info = { name: "test", version: "0" };
const capabilities = { roots: {} };
const listRoots = () => ({
  roots: ["repo", "declared"].map((name) => ({ uri: pathToFileURL(`${top}/${name}`).href })),
});

async function connectSdk() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { ListRootsRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(ListRootsRequestSchema, listRoots);
  const transport = new StdioClientTransport(server);
  let revision;
  transport.setProtocolVersion = (agreed) => (revision = agreed);
  await client.connect(transport);
  return [client, revision];
}

async function connectClient() {
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(info, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("roots/list", listRoots);
  await client.connect(new StdioClientTransport(server));
  return [client, client.getNegotiatedProtocolVersion()];
}

const [client, revision] = await (mode === "sdk" ? connectSdk() : connectClient());
try {
  // Having listed the tools, the client checks each result against its schema.
  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map((tool) => tool.name),
    ["tgrep_search", "tgrep_index", "tgrep_status"],
  );
  const call = async (name, input) =>
    (await client.callTool({ name, arguments: input })).structuredContent;

  assert.equal((await call("tgrep_index", {})).files, 1);
  const first = await call("tgrep_search", { pattern: "hit", maxResults: 1, context: 1 });
  const second = await call("tgrep_search", { pattern: "hit", cursor: first.nextCursor });
  assert.deepEqual([first.matches[0].text, second.matches[0].text], ["one hit", "two hits"]);
  const declared = await call("tgrep_search", { pattern: "hit", path: `${top}/declared` });
  assert.equal(declared.matches[0].path, "b.txt");
  assert.equal((await call("tgrep_search", { pattern: "(" })).error.code, "VALIDATION_ERROR");
  assert.equal((await call("tgrep_status", {})).status, "healthy");
  console.log(revision);
} finally {
  await client.close();
}
