// Small pieces that the atlas's panels share.

import { messageOf } from "../api.js";
import { el } from "../dom.js";
import { counted } from "../format.js";
import { navigate } from "../route.js";

/** @import { Child } from "../dom.js" */
/** @import { CodeSymbol, Progress } from "./types.js" */

const TYPE_KINDS = new Set(["class", "struct", "interface", "trait", "enum", "type", "impl"]);
const CALLABLE_KINDS = new Set(["function", "method", "constructor", "macro"]);

/** @param {string | null} id With null, the overview is shown. */
export function reroot(id) {
  navigate({ symbol: id, pivot: null, outline: null, q: null });
}

/** @param {string} id */
export function pivotOn(id) {
  navigate({ pivot: id }, { replace: true });
}

/** @param {CodeSymbol} symbol */
export function shortName({ name, path }) {
  return name || path.slice(path.lastIndexOf("/") + 1);
}

/** @param {CodeSymbol} symbol */
export function fullName(symbol) {
  return symbol.qualifiedName || shortName(symbol);
}

/** @param {Progress} reply */
export function progressText({ building, precision }) {
  if (building) return `Parsing: ${building.done} of ${counted(building.total, "file")}…`;
  return precision === "loading" ? "The language server is loading…" : "";
}

/** @param {string} kind */
export function kindBadge(kind) {
  const family = TYPE_KINDS.has(kind) ? "type" : CALLABLE_KINDS.has(kind) ? "callable" : "value";
  return el("span", { class: `atlas-kind is-${family}`, title: kind, role: "img", "aria-label": kind }, kind[0]);
}

/**
 * @param {CodeSymbol} symbol
 * @param {(id: string) => void} [choose]
 */
export function symbolRow(symbol, choose = reroot) {
  const place = `${symbol.path}:${symbol.line}`;
  return el(
    "button",
    { class: "atlas-row", title: `${fullName(symbol)}\n${place}`, onclick: () => choose(symbol.id) },
    kindBadge(symbol.kind),
    el("span", { class: "atlas-row-text" }, el("code", null, fullName(symbol)), el("small", null, place)),
  );
}

/**
 * @param {string} title
 * @param {...Child} body
 */
export function notice(title, ...body) {
  return el("div", { class: "atlas-notice", role: "status" }, el("h2", null, title), ...body);
}

/** @param {string} title */
export function loadingNotice(title) {
  return el("div", { class: "atlas-notice is-loading", role: "status" }, el("p", null, title));
}

/**
 * @param {string} title
 * @param {unknown} error
 * @param {() => void} retry
 */
export function errorNotice(title, error, retry) {
  return el(
    "div",
    { class: "atlas-notice", role: "alert" },
    el("h2", null, title),
    el("p", { class: "error" }, messageOf(error)),
    el("button", { onclick: retry }, "Try again"),
  );
}

/**
 * Up and Down move among the elements in `container` that match `selector`.
 * @param {HTMLElement} container
 * @param {string} selector
 */
export function arrowThrough(container, selector) {
  container.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const items = [...container.querySelectorAll(selector)];
    const index = items.findIndex((item) => item === event.target);
    const next = items[index + step];
    if (index < 0 || !(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  });
}
