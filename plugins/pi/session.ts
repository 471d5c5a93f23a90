// Warms the session's work tree, and keeps the footer current.

import type { ChildProcess } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { activeStatus, INDEXING, refreshFooter, setFooter, workTreeOf } from "./root.ts";
import type { Settings } from "./settings.ts";
import type { Tgrepd } from "./tgrepd.ts";

interface Session {
  root: string;
  /** Whether the root is this session's to close. */
  ownsRoot: boolean;
  warming?: ChildProcess;
}

export function registerSession(pi: ExtensionAPI, tgrepd: Tgrepd, settings: Settings): void {
  let current: Session | undefined;

  async function warm(session: Session, context: ExtensionContext): Promise<void> {
    if (settings.closesOnExit) session.ownsRoot = !(await activeStatus(tgrepd, session.root));
    if (session !== current) return;
    session.warming = tgrepd.detach(["index", session.root], session.root);
    session.warming.on("close", () => void refreshFooter(context, tgrepd, session.root));
  }

  pi.on("session_start", (_event, context) => {
    const root = workTreeOf(context.cwd);
    if (root === undefined) return;
    current = { root, ownsRoot: false };
    setFooter(context, INDEXING);
    // Not awaited, and free to fail: the first search starts the index too.
    warm(current, context).catch(() => refreshFooter(context, tgrepd, root));
  });

  pi.on("agent_end", (_event, context) => {
    if (current) void refreshFooter(context, tgrepd, current.root);
  });

  pi.on("session_shutdown", () => {
    if (current?.ownsRoot) {
      // Left running, it could open the root again after the close.
      current.warming?.kill();
      tgrepd.detach(["close", current.root], current.root);
    }
    current = undefined;
  });
}
