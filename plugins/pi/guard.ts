// Passes the shell commands of watched tools through `tgrepd rewrite`.

import type {
  ExtensionAPI,
  ExtensionContext,
  ToolCallEvent,
  ToolCallEventResult,
  ToolResultEvent,
  ToolResultEventResult,
} from "@earendil-works/pi-coding-agent";
import type { Settings } from "./settings.ts";
import { findSites, type Site } from "./sites.ts";
import type { Tgrepd } from "./tgrepd.ts";

const UNREADABLE =
  "A child_process call may run a search that bypasses the tgrep index, and its command cannot be read. " +
  "Use the grep tool.";

interface Verdict {
  action: "rewrite" | "keep" | "warn" | "block";
  command: string;
  reason: string | null;
}

interface Rewrite {
  original: string;
  command: string;
}

export function registerGuard(pi: ExtensionAPI, tgrepd: Tgrepd, { policy, watchedTools }: Settings): void {
  if (policy === "off") return;
  const rewritesByCall = new Map<string, Rewrite[]>();

  async function judge({ command, replace }: Site, cwd: string): Promise<Verdict> {
    const keep: Verdict = { action: "keep", command, reason: null };
    if (!replace) return policy === "block" || policy === "warn" ? { action: policy, command, reason: UNREADABLE } : keep;
    const args = ["rewrite", "--json", ...(policy ? ["--policy", policy] : []), "--source", "pi", "--", command];
    return tgrepd.ask<Verdict>(args, cwd).catch(() => keep);
  }

  async function guard(event: ToolCallEvent, context: ExtensionContext): Promise<ToolCallEventResult | undefined> {
    if (!watchedTools.some((name) => event.toolName === name || event.toolName.endsWith(`__${name}`))) return;
    const rewrites: Rewrite[] = [];
    for (const site of findSites(event.input)) {
      const { action, command, reason } = await judge(site, context.cwd);
      const explanation = `${site.label === undefined ? "" : `${site.label}: `}${reason}`;
      if (action === "block") return { block: true, reason: explanation };
      if (action === "warn") context.ui.notify(explanation, "warning");
      if (action === "rewrite") {
        site.replace?.(command);
        rewrites.push({ original: site.command, command });
      }
    }
    if (rewrites.length > 0) rewritesByCall.set(event.toolCallId, rewrites);
    return undefined;
  }

  // pi cancels a command whose handler throws.
  pi.on("tool_call", (event, context) => guard(event, context).catch(() => undefined));
  pi.on("tool_result", (event) => {
    const rewrites = rewritesByCall.get(event.toolCallId);
    rewritesByCall.delete(event.toolCallId);
    return rewrites && annotate(event, rewrites);
  });
  // A call that another extension blocked has no result.
  pi.on("agent_end", () => rewritesByCall.clear());
}

/** The model sees only the command that it wrote, so say what ran when the result may puzzle it. */
function annotate(event: ToolResultEvent, rewrites: Rewrite[]): ToolResultEventResult {
  const details = { ...(event.details as object | undefined), engine: "tgrepd", rewrites };
  const isEmpty = event.content.every((part) => part.type === "text" && /^\s*(\(no output\))?\s*$/.test(part.text));
  if (!event.isError && !isEmpty) return { details };
  const notes = rewrites.map(({ original, command }) => `[tgrepd] ran \`${command}\` in place of \`${original}\``);
  const content = [...event.content, { type: "text" as const, text: notes.join("\n") }];
  return { details, content, structuredContent: event.structuredContent };
}
