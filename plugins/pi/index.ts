// The tgrepd plugin for pi. It only forwards: searching and shell parsing happen in the binary.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { installed } from "./binary.ts";
import { registerCommands } from "./commands.ts";
import { registerGrep } from "./grep.ts";
import { registerGuard } from "./guard.ts";
import { registerSession } from "./session.ts";
import { readSettings } from "./settings.ts";
import { Tgrepd } from "./tgrepd.ts";

export default function tgrepdPlugin(pi: ExtensionAPI): void {
  const settings = readSettings(process.env);
  if (settings.disabled) return;

  const tgrepd = Tgrepd.find(installed.program);
  const warnings = tgrepd
    ? settings.problems
    : [`${installed.program} was not found, so pi searches without it`];
  pi.on("session_start", (_event, context) => {
    for (const warning of warnings) context.ui.notify(`tgrepd: ${warning}`, "warning");
  });
  if (!tgrepd) return;

  // Set for all of pi, because rewritten commands are started by its bash tool, not by us.
  if (installed.home !== undefined) process.env.TGREPD_HOME = installed.home;
  registerGrep(pi, tgrepd);
  registerGuard(pi, tgrepd, settings);
  registerSession(pi, tgrepd, settings);
  registerCommands(pi, tgrepd);
}
