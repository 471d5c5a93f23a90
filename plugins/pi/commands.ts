// The /tgrep-* commands.

import { type ExtensionAPI, type ExtensionContext, formatSize } from "@earendil-works/pi-coding-agent";
import { activeStatus, INDEXING, refreshFooter, setFooter, workTreeOf } from "./root.ts";
import { messageOf, type Tgrepd } from "./tgrepd.ts";

/** Resolves with what to tell the user. */
type Action = (root: string, context: ExtensionContext) => Promise<string>;

export function registerCommands(pi: ExtensionAPI, tgrepd: Tgrepd): void {
  function register(name: string, description: string, action: Action): void {
    async function handler(_arguments: string, context: ExtensionContext): Promise<void> {
      const root = workTreeOf(context.cwd);
      if (root === undefined) {
        return context.ui.notify(`tgrepd: ${context.cwd} is not in a Git work tree`, "warning");
      }
      try {
        context.ui.notify(await action(root, context), "info");
      } catch (error) {
        context.ui.notify(messageOf(error), "error");
      }
      await refreshFooter(context, tgrepd, root);
    }
    pi.registerCommand(name, { description, handler });
  }

  async function describe(root: string): Promise<string> {
    const status = await activeStatus(tgrepd, root);
    if (!status) return `${root}: stopped. The next search starts it again`;
    const figures = `${status.files} files, index of ${formatSize(status.indexBytes)}`;
    return [`${root}: ${status.state}, ${figures}`, ...status.problems].join("\n");
  }

  register("tgrep-status", "Show the state of this repository's index", describe);
  register("tgrep-reindex", "Rebuild this repository's index", async (root, context) => {
    setFooter(context, INDEXING);
    await tgrepd.run(["index", root, "--rebuild"], root);
    return describe(root);
  });
  register("tgrep-stop", "Stop serving this repository until its next search", async (root) => {
    await tgrepd.run(["close", root], root);
    return describe(root);
  });
}
