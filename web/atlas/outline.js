// The declarations of one file.

import { callTool } from "../api.js";
import { el } from "../dom.js";
import { counted } from "../format.js";
import { errorNote } from "../notices.js";
import { createLoader } from "./data.js";
import { arrowThrough, kindBadge, reroot, shortName } from "./parts.js";

/** @import { CodeSymbol } from "./types.js" */

export function createOutline() {
  const loader = createLoader();
  const heading = el("code");
  const list = el("div", { class: "atlas-outline-list" });
  const element = el(
    "section",
    { class: "atlas-outline", "aria-label": "File outline" },
    el("header", null, el("h3", null, "Outline"), heading),
    list,
  );
  arrowThrough(list, ".atlas-row");
  let currentId = "";

  /** @param {CodeSymbol} symbol */
  const row = (symbol) =>
    el(
      "button",
      {
        class: "atlas-row",
        value: symbol.id,
        title: symbol.signature,
        // One tab stop for the list; the arrows do the rest.
        tabindex: -1,
        style: { "--depth": String(symbol.depth) },
        onclick: () => reroot(symbol.id),
      },
      kindBadge(symbol.kind),
      el("code", null, shortName(symbol)),
      el("small", null, symbol.line),
    );

  function markCurrent() {
    const rows = [...list.querySelectorAll("button")];
    const current = rows.find(({ value }) => value === currentId);
    for (const button of rows) {
      button.ariaCurrent = button === current ? "true" : null;
      button.tabIndex = button === (current ?? rows[0]) ? 0 : -1;
    }
    if (!current) return;
    const top = current.offsetTop - list.scrollTop;
    if (top < 0 || top + current.offsetHeight > list.clientHeight) list.scrollTop += top - list.clientHeight / 2;
  }

  /** @param {string} text */
  function showNote(text) {
    list.replaceChildren(el("p", { class: "note" }, text));
  }

  function clear() {
    loader.cancel();
    heading.textContent = "";
    showNote("Choose a symbol or a file to list its declarations.");
  }

  /**
   * @param {string} path
   * @param {string} filePath
   * @param {string} [symbolId]
   */
  function show(path, filePath, symbolId = "") {
    currentId = symbolId;
    markCurrent();
    loader.load(
      [path, filePath],
      async (signal) => {
        heading.textContent = heading.title = filePath;
        showNote("Loading…");
        const { symbols, total } = await callTool("file_outline", { path, filePath, maxSymbols: 2000 }, signal);
        list.replaceChildren(...symbols.map(row));
        if (total === 0) showNote("This file declares nothing.");
        if (total > symbols.length) list.append(el("p", { class: "note" }, `${counted(total - symbols.length, "declaration")} left out.`));
        markCurrent();
      },
      (error) => list.replaceChildren(errorNote(error)),
    );
  }

  return { element, show, clear };
}
