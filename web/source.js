// A file's source with line numbers. More is fetched as either end scrolls into view.

import { callTool } from "./api.js";
import { el } from "./dom.js";
import { marked } from "./highlight.js";
import { errorNote } from "./notices.js";

const LINES_ABOVE = 40;
const FIRST_LINES = 140;
const PAGE_LINES = 300;

/**
 * @typedef {object} SourceTarget
 * @property {string} root
 * @property {string} path
 * @property {number} [line] The first line to highlight.
 * @property {number} [endLine]
 * @property {RegExp} [pattern] What to mark in each line.
 */

/** @typedef {{startLine: number, endLine: number, totalLines: number, content: string}} Page */

/** @type {WeakMap<HTMLElement, AbortController>} */
const loads = new WeakMap();

/**
 * Fills `container`, which needs a height. What it held stays until the source has come. Never rejects.
 * @param {HTMLElement} container
 * @param {SourceTarget} target
 */
export async function showSource(container, target) {
  cancelSource(container);
  const load = new AbortController();
  loads.set(container, load);
  const { signal } = load;

  /** @type {(startLine: number, endLine: number) => Promise<Page>} */
  const fetchLines = (startLine, endLine) =>
    callTool("get_source", { path: target.root, filePath: target.path, startLine, endLine, clamp: true }, signal);

  try {
    const start = Math.max(1, (target.line ?? 1) - LINES_ABOVE);
    let page = await fetchLines(start, start + FIRST_LINES);
    // Long lines can fill a reply before the wanted one.
    if (target.line && page.endLine < Math.min(target.line, page.totalLines)) {
      page = await fetchLines(target.line, target.line + FIRST_LINES);
    }
    if (page.totalLines === 0) {
      container.replaceChildren(el("p", { class: "note" }, "This file is empty."));
      return;
    }
    const lines = el("div", { class: "source-lines" }, rows(page, target));
    const view = el("div", { class: "source", tabindex: 0, role: "region", "aria-label": target.path }, lines);
    view.style.setProperty("--digits", String(String(page.totalLines).length));
    container.replaceChildren(view);
    const first = lines.querySelector(".highlighted");
    if (first instanceof HTMLElement) view.scrollTop = first.offsetTop - view.clientHeight / 4;
    extendOnScroll(view, lines, page, target, fetchLines, signal);
  } catch (error) {
    if (!signal.aborted) container.replaceChildren(errorNote(error));
  }
}

/** @param {HTMLElement} container */
export function cancelSource(container) {
  loads.get(container)?.abort();
}

/**
 * @param {HTMLElement} view
 * @param {HTMLElement} lines
 * @param {Page} firstPage
 * @param {SourceTarget} target
 * @param {(startLine: number, endLine: number) => Promise<Page>} fetchLines
 * @param {AbortSignal} signal
 */
function extendOnScroll(view, lines, firstPage, target, fetchLines, signal) {
  let { startLine, endLine, totalLines } = firstPage;
  let busy = false;
  const failure = el("div");
  view.append(failure);

  async function extendDown() {
    const page = await fetchLines(endLine + 1, endLine + PAGE_LINES);
    // The file may have shrunk, and then the reply is clamped to lines that are already shown.
    if (page.startLine > endLine) lines.append(...rows(page, target));
    ({ totalLines } = page);
    endLine = Math.max(endLine, page.endLine);
  }

  async function extendUp() {
    const from = Math.max(1, startLine - PAGE_LINES);
    const above = [];
    for (let next = from; next < startLine; ) {
      // oxlint-disable-next-line no-await-in-loop -- a reply that is cut short says where the next begins
      const page = await fetchLines(next, startLine - 1);
      if (page.endLine < next) break;
      above.push(...rows(page, target));
      next = page.endLine + 1;
    }
    const fromBottom = view.scrollHeight - view.scrollTop;
    lines.prepend(...above);
    view.scrollTop = view.scrollHeight - fromBottom;
    startLine = from;
  }

  async function extend() {
    if (busy || signal.aborted || view.clientHeight === 0) return;
    const margin = 200;
    const down = endLine < totalLines && view.scrollHeight - view.scrollTop - view.clientHeight < margin;
    const up = startLine > 1 && view.scrollTop < margin;
    if (!down && !up) return;
    busy = true;
    try {
      await (down ? extendDown() : extendUp());
      failure.replaceChildren();
    } catch (error) {
      if (!signal.aborted) failure.replaceChildren(errorNote(error));
      return;
    } finally {
      busy = false;
    }
    // A container with no height of its own never scrolls, and would take the whole file.
    if (view.scrollHeight > view.clientHeight || view.clientHeight < innerHeight) void extend();
  }

  view.addEventListener("scroll", extend, { passive: true, signal });
  void extend();
}

/**
 * @param {Page} page
 * @param {SourceTarget} target
 */
function rows(page, { line = 0, endLine = line, pattern }) {
  return page.content.split("\n").map((text, offset) => {
    const number = page.startLine + offset;
    const highlighted = number >= line && number <= endLine && line > 0;
    return el(
      "div",
      { class: highlighted ? "source-line highlighted" : "source-line", "data-line": number },
      el("code", null, marked(text, pattern)),
    );
  });
}
