// Symbol search, with a filter by kind.

import { callTool } from "../api.js";
import { el } from "../dom.js";
import { counted } from "../format.js";
import { errorNote } from "../notices.js";
import { askUntilSettled, createLoader } from "./data.js";
import { arrowThrough, progressText, reroot, symbolRow } from "./parts.js";

/** @import { CodeSymbol, Progress } from "./types.js" */

const COMMON_KINDS = ["function", "method", "class", "struct", "interface"];
const OTHER_KINDS = "trait enum type constructor macro module constant variable property field variant".split(" ");

export function createFinder() {
  const loader = createLoader();
  let repo = "";
  let kind = "";
  let opensFirstMatch = false;
  /** @type {CodeSymbol[] | undefined} */
  let matches;

  const input = el("input", {
    type: "search",
    placeholder: "Find a symbol",
    "aria-label": "Find a symbol",
    spellcheck: "false",
    autocomplete: "off",
    oninput: search,
    onkeydown: onKey,
  });
  const chips = COMMON_KINDS.map((name) =>
    el("button", { class: "atlas-chip", value: name, "aria-pressed": false, onclick: () => filter(kind === name ? "" : name) }, name),
  );
  const otherKinds = el(
    "select",
    { class: "atlas-chip", "aria-label": "Other kinds", onchange: () => filter(otherKinds.value) },
    el("option", { value: "" }, "other"),
    OTHER_KINDS.map((name) => el("option", null, name)),
  );
  const results = el("div", { class: "atlas-results" });
  const kinds = el("div", { class: "atlas-chips", role: "group", "aria-label": "Symbol kinds" }, chips, otherKinds);
  const element = el("section", { class: "atlas-finder", role: "search" }, input, kinds, results);
  arrowThrough(element, "input, .atlas-row");

  /** @param {string} chosen */
  function filter(chosen) {
    kind = chosen;
    for (const chip of chips) chip.ariaPressed = String(chip.value === kind);
    otherKinds.value = OTHER_KINDS.includes(kind) ? kind : "";
    otherKinds.classList.toggle("is-chosen", otherKinds.value !== "");
    search();
  }

  /** @param {KeyboardEvent} event */
  function onKey({ key }) {
    if (key !== "Enter") return;
    // Enter can outrun the reply to the last letter.
    if (!matches) opensFirstMatch = true;
    else if (matches[0]) reroot(matches[0].id);
  }

  function search() {
    const query = input.value.trim();
    loader.cancel();
    matches = undefined;
    opensFirstMatch = false;
    if (!query || !repo) {
      results.replaceChildren();
      return;
    }
    const question = { path: repo, query, kind: kind || undefined, limit: 50 };
    loader.load(
      [],
      (signal) => askUntilSettled(() => callTool("search_symbols", question, signal), showMatches, signal),
      (error) => results.replaceChildren(errorNote(error)),
    );
  }

  /** @param {Progress & {symbols: CodeSymbol[], total: number, totalIsExact: boolean}} reply */
  function showMatches(reply) {
    const { symbols, total, totalIsExact } = reply;
    matches = symbols;
    const share = total > symbols.length ? `${symbols.length} of ${totalIsExact ? "" : "at least "}` : "";
    const summary = total === 0 ? `No ${kind || "symbol"} matches.` : share + counted(total, "symbol");
    results.replaceChildren(
      el("p", { class: "atlas-caption", role: "status" }, progressText(reply) || summary),
      ...symbols.map((symbol) => symbolRow(symbol)),
    );
    if (opensFirstMatch && symbols[0]) reroot(symbols[0].id);
    opensFirstMatch = false;
  }

  return {
    element,
    focus: () => input.select(),
    /**
     * @param {string} path
     * @param {string | undefined} query
     */
    update(path, query = input.value) {
      if (path === repo && query === input.value) return;
      repo = path;
      input.value = query;
      search();
    },
    hide() {
      loader.cancel();
      repo = "";
    },
  };
}
