// Forwards each shell command to `tgrepd hook opencode`, which decides everything.
// OpenCode calls every export as a plugin, so there is just one.

import { execFile } from "node:child_process";

const installed: { program: string; home?: string } = { program: "tgrepd" };
const TIMEOUT_MS = 5000;

interface Permitted {
  permission?: unknown;
}

interface Config extends Permitted {
  agent?: Record<string, Permitted | undefined>;
}

interface Reply {
  command?: unknown;
  warn?: unknown;
  block?: unknown;
}

interface Call {
  tool: string;
  callID: string;
}

interface Hooks {
  config(loaded: Config): Promise<void>;
  "tool.execute.before"(call: Call, pending: { args: { command?: unknown } }): Promise<void>;
  "tool.execute.after"(call: Call, result: { output: string }): Promise<void>;
}

/** Any failure is an empty reply, which leaves the command alone. */
async function ask(payload: object): Promise<Reply> {
  const home = installed.home === undefined ? [] : ["--home", installed.home];
  try {
    const text = await new Promise<string>((resolve) => {
      const child = execFile(
        installed.program,
        [...home, "hook", "opencode"],
        { timeout: TIMEOUT_MS, windowsHide: true },
        (error, stdout) => resolve(error ? "" : stdout),
      );
      child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
    });
    return (JSON.parse(text) as Reply | null) ?? {};
  } catch {
    return {};
  }
}

export const Tgrepd = async ({ directory }: { directory: string }): Promise<Hooks> => {
  let config: Config | undefined;
  const warnings = new Map<string, string>();
  return {
    config: async (loaded) => {
      config = loaded;
    },

    "tool.execute.before": async ({ tool, callID }, { args }) => {
      // Without the user's rules, a rewrite might get round one.
      if (tool !== "bash" || config === undefined) return;
      const permissions = [config, ...Object.values(config.agent ?? {})].map((it) => it?.permission);
      const reply = await ask({ tool_name: tool, tool_input: args, cwd: directory, permissions });
      // Throwing is how a plugin refuses a call.
      if (typeof reply.block === "string") throw new Error(reply.block);
      if (typeof reply.warn === "string") warnings.set(callID, reply.warn);
      if (typeof reply.command === "string") args.command = reply.command;
    },

    "tool.execute.after": async ({ callID }, result) => {
      const warning = warnings.get(callID);
      if (warnings.delete(callID)) result.output += `\n[tgrepd] ${warning}`;
    },
  };
};
