// The work tree that a session is in, and what the daemon says about it.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Tgrepd } from "./tgrepd.ts";

export interface RootStatus {
  path: string;
  state: "indexing" | "ready" | "degraded" | "idle";
  files: number;
  indexBytes: number;
  problems: string[];
}

const FOOTER_KEY = "tgrep";
export const INDEXING = "indexing…";

/** Home never counts, even where it is a repository of dotfiles. */
export function workTreeOf(cwd: string): string | undefined {
  const home = realPath(homedir());
  for (let folder = realPath(cwd); folder !== home && folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
  }
  return undefined;
}

/** Undefined unless the daemon is serving the root now. */
export async function activeStatus(tgrepd: Tgrepd, root: string): Promise<RootStatus | undefined> {
  const { roots } = await tgrepd.ask<{ roots?: RootStatus[] }>(["status", "--json"], root);
  return roots?.find(({ path, state }) => state !== "idle" && realPath(path) === root);
}

export function setFooter(context: ExtensionContext, text: string): void {
  context.ui.setStatus(FOOTER_KEY, `tgrep: ${text}`);
}

/** Never rejects: the footer is not worth an error, and its session may be over by now. */
export async function refreshFooter(context: ExtensionContext, tgrepd: Tgrepd, root: string): Promise<void> {
  try {
    if (context.hasUI) setFooter(context, await activeStatus(tgrepd, root).then(summary, () => "unavailable"));
  } catch {}
}

function summary(status: RootStatus | undefined): string {
  if (!status) return "stopped";
  if (status.state === "indexing") return INDEXING;
  return `${status.files} files${status.state === "degraded" ? " (degraded)" : ""}`;
}

function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}
