// The shortcuts that work in every view, and the list of them all.

import { showDialog } from "./dialog.js";
import { el, isTyping } from "./dom.js";
import { navigate, toView } from "./route.js";
import { toggleTheme } from "./theme.js";

/** @type {Record<string, [keys: string[], job: string][]>} */
const HELP = {
  "Outside a field": [
    [["1", "2", "3"], "Dashboard, search, atlas"],
    [["/"], "Search"],
    [["p"], "Pick a repository"],
    [["t"], "Switch theme"],
    [["?"], "This list"],
  ],
  "In search": [
    [["↑", "↓"], "Select a result"],
    [["Alt", "1–4"], "Regex, files, symbols, ranked"],
    [["Alt", "C"], "Match case"],
    [["Enter"], "Read the source"],
    [["Shift", "Enter"], "Open it in the atlas"],
    [["Esc"], "Leave the source, or the field"],
  ],
  "In the atlas's graph": [
    [["Arrows"], "Pan, or with Shift orbit"],
    [["+", "−", "0"], "Zoom in, zoom out, reset"],
    [["[", "]"], "Pivot to another symbol"],
    [["Enter"], "Re-root on the pivot"],
  ],
};

export function showHelp() {
  const sections = Object.entries(HELP).flatMap(([title, shortcuts]) => [
    el("h3", null, title),
    el("dl", null, shortcuts.flatMap(([keys, job]) => [el("dt", null, keys.map((key) => el("kbd", null, key))), el("dd", null, job)])),
  ]);
  void showDialog("Keyboard shortcuts", sections, [el("button", null, "Close")]);
}

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  1: () => navigate({ view: "dashboard" }),
  2: () => navigate({ view: "search" }),
  3: () => navigate(toView("atlas")),
  "/": () => {
    navigate({ view: "search" });
    document.getElementById("query")?.focus();
  },
  p: () => document.getElementById("repository")?.focus(),
  t: toggleTheme,
  "?": showHelp,
};

export function listenForShortcuts() {
  // On the window, so that a view's own listeners come first.
  addEventListener("keydown", (event) => {
    const taken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isTyping(event);
    if (taken || !Object.hasOwn(SHORTCUTS, event.key)) return;
    event.preventDefault();
    SHORTCUTS[event.key]();
  });
}
