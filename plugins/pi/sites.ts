// Finds the shell commands in a tool's input.

import { findCalls } from "./child-process.ts";

const SHELLS = /^(shell|sh|bash|zsh)$/i;
const SCRIPTS = /^(javascript|typescript|js|ts|node)$/i;
const MENTIONS_SEARCH = /\b([ef]?grep|rg|ag|ack|pt)\b/;

export interface Site {
  command: string;
  /** Names one entry of a batch. */
  label?: string;
  /** Puts another command in the input. Absent where the command could not be read. */
  replace?: (command: string) => void;
}

type Fields = Record<string, unknown>;

/** Goes by the input's shape, so that it also serves the tools of PI_TGREP_WATCH_TOOLS. */
export function findSites(input: object): Site[] {
  const fields = input as Fields;
  const language = String(fields.language);
  const sites = [
    ...fieldSite(fields, "command"),
    ...(SHELLS.test(language) ? fieldSite(fields, "code") : []),
    ...(SCRIPTS.test(language) ? scriptSites(fields) : []),
    ...(Array.isArray(fields.commands) ? fields.commands.flatMap(batchSites) : []),
  ];
  // Asking about a site costs a process, and most commands search nothing.
  return sites.filter(({ command }) => MENTIONS_SEARCH.test(command));
}

function fieldSite(fields: Fields, key: string, label?: string): Site[] {
  const command = fields[key];
  if (typeof command !== "string") return [];
  return [{ command, label, replace: (replacement) => void (fields[key] = replacement) }];
}

function batchSites(entry: unknown): Site[] {
  if (typeof entry !== "object" || entry === null) return [];
  const fields = entry as Fields;
  return fieldSite(fields, "command", typeof fields.label === "string" ? fields.label : undefined);
}

function scriptSites(fields: Fields): Site[] {
  const { code } = fields;
  if (typeof code !== "string") return [];
  // Sites are replaced first to last, and each replacement moves those after it.
  let growth = 0;
  return findCalls(code).flatMap((call): Site[] => {
    if (!call) return [{ command: code }];
    const replace = (command: string): void => {
      const before = String(fields.code);
      const after = before.slice(0, call.start + growth) + call.spell(command) + before.slice(call.end + growth);
      fields.code = after;
      growth = after.length - code.length;
    };
    return [{ command: call.command, replace }];
  });
}
