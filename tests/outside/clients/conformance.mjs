// Runs one conformance scenario. The suite cannot send a token, so a proxy on loopback adds it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";

const { url, token } = JSON.parse(process.env.ENDPOINT);
const daemon = new URL(url);

const proxy = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
  // Only the proxy's own address is translated, so a foreign name is the daemon's to refuse.
  for (const name of ["host", "origin"].filter((name) => headers[name])) {
    headers[name] = headers[name].replace(own, daemon.host);
  }
  const { method, url: path } = incoming;
  const onward = request({ host: daemon.hostname, port: daemon.port, method, path, headers });
  onward.on("response", (response) => {
    // The suite may have hung up already.
    if (outgoing.destroyed) return response.destroy();
    outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
    pipeline(response, outgoing, () => {});
  });
  onward.on("error", () => outgoing.destroy());
  incoming.pipe(onward);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const own = `127.0.0.1:${proxy.address().port}`;

const suite = fileURLToPath(new URL("node_modules/.bin/conformance", import.meta.url));
const flags = ["--url", `http://${own}/mcp?tools=all`, "--scenario", process.argv[2]];
const child = spawn(process.execPath, [suite, "server", ...flags], { stdio: "inherit" });
const [code] = await once(child, "exit");
process.exit(code ?? 1);
