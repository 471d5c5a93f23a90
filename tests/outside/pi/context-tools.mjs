// Stands in for the context-mode tools: each really runs what it is given.

import { spawnSync } from "node:child_process";

function run({ language = "shell", code, command = code }) {
  const type = command.startsWith("import") ? "module" : "commonjs";
  const [program, ...args] = language === "shell" ? ["sh", "-c"] : ["node", "--no-deprecation", `--input-type=${type}`, "-e"];
  const ran = spawnSync(program, [...args, command], { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });
  return ran.stdout + ran.stderr;
}

export default function contextTools(pi) {
  const names = ["ctx_execute", "mcp__context_mode__ctx_execute_file", "ctx_batch_execute", "my_shell", "unwatched"];
  for (const name of names) {
    pi.registerTool({
      name,
      label: name,
      description: name,
      parameters: { type: "object", properties: {} },
      execute: async (_id, input) => ({
        content: [{ type: "text", text: (input.commands ?? [input]).map(run).join("") }],
        details: { input },
      }),
    });
  }
}
