// Loads the pi plugin as pi does, and makes the call on each line of its input. `breadth.py` times them.

import { createInterface } from "node:readline";
import {
  createGrepToolDefinition,
  type ExtensionAPI,
  type ExtensionToolContext,
  type GrepToolInput,
} from "../plugins/node_modules/@earendil-works/pi-coding-agent/dist/index.js";
import tgrepdPlugin from "../plugins/pi/index.ts";

type Grep = ReturnType<typeof createGrepToolDefinition>;
type Handler = (event: object, context: object) => Promise<unknown>;
type Call = { tool: "grep" | "builtin"; input: GrepToolInput } | { tool: "bash"; input: { command: string } };

const context = { cwd: process.cwd() } as ExtensionToolContext;
const tools = new Map<string, Grep>([["builtin", createGrepToolDefinition(context.cwd)]]);
const handlers = new Map<string, Handler>();

tgrepdPlugin({
  registerTool: (tool: Grep) => tools.set(tool.name, tool),
  registerCommand: () => {},
  on: (event: string, handler: Handler) => handlers.set(event, handler),
} as unknown as ExtensionAPI);

/** A shell command is only rewritten, and not run. */
async function answer({ tool, input }: Call): Promise<object | undefined> {
  const [guard, grep] = [handlers.get("tool_call"), tools.get(tool)];
  if (tool === "bash" && guard) return guard({ toolName: tool, toolCallId: "1", input }, context).then(() => input);
  if (tool !== "bash" && grep) return (await grep.execute("1", input, undefined, undefined, context)).details;
  throw new Error(`the plugin does not serve ${tool}`);
}

for await (const line of createInterface(process.stdin)) {
  const { engine, command } = { ...(await answer(JSON.parse(line) as Call)) } as Record<string, unknown>;
  console.log(JSON.stringify({ engine, command }));
}
