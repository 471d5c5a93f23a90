// The pivot's signature, edges and source.

import { callTool } from "../api.js";
import { el } from "../dom.js";
import { counted } from "../format.js";
import { cancelSource, showSource } from "../source.js";
import { askUntilSettled, createLoader } from "./data.js";
import { arrowThrough, errorNotice, fullName, kindBadge, loadingNotice, notice, pivotOn, reroot } from "./parts.js";

/** @import { CodeSymbol, Edge, EdgePage } from "./types.js" */

/** @type {Record<string, string>} */
const RESOLUTIONS = {
  compiler: "Resolved by the compiler",
  scope: "Guessed from an enclosing scope",
  import: "Guessed through an import",
  type: "Guessed from the receiver's type",
  name: "Guessed from the name alone",
};

/** @param {(symbol: CodeSymbol) => void} onShown */
export function createDetail(onShown) {
  const loader = createLoader();
  const summary = el("div", { class: "atlas-summary" });
  const sourceTitle = el("code");
  const source = el("div", { class: "atlas-source" });
  const sourceSection = el("section", { class: "atlas-source-section", "aria-label": "Source" }, el("header", null, el("h3", null, "Source"), sourceTitle), source);
  const element = el("aside", { class: "atlas-detail", "aria-label": "Symbol details", tabindex: -1 }, summary, sourceSection);
  arrowThrough(summary, ".atlas-edge-name");
  let root = "";

  /**
   * @param {string} path
   * @param {number} line
   * @param {number} endLine
   */
  function openSource(path, line, endLine) {
    sourceSection.hidden = false;
    sourceTitle.textContent = sourceTitle.title = `${path}:${line}`;
    void showSource(source, { root, path, line, endLine });
  }

  /** @param {...HTMLElement} children */
  function fill(...children) {
    // The row that was chosen is about to go, and the focus would fall to the page's start.
    if (summary.contains(document.activeElement)) element.focus();
    summary.replaceChildren(...children);
  }

  /** @param {HTMLElement} message */
  function showOnly(message) {
    sourceSection.hidden = true;
    fill(message);
  }

  /**
   * @param {Edge} edge
   * @param {CodeSymbol} other
   */
  function edgeRow({ kind, resolution, path, lines: [line], count }, other) {
    const site = `Show ${path}:${line}${count > 1 ? `, the first of ${count} sites` : ""}`;
    return el(
      "li",
      { class: "atlas-edge", dataset: { resolution } },
      el("span", { class: "atlas-stroke", role: "img", title: RESOLUTIONS[resolution], "aria-label": RESOLUTIONS[resolution] }),
      el("span", { class: "atlas-edge-kind" }, kind),
      el("button", { class: "atlas-edge-name", title: other.id, onclick: () => pivotOn(other.id) }, fullName(other)),
      line > 0 && el("button", { class: "atlas-edge-site", title: site, "aria-label": site, onclick: () => openSource(path, line, line) }, `:${line}`),
    );
  }

  /**
   * @param {CodeSymbol} symbol
   * @param {EdgePage} reply
   */
  function edgeLists(symbol, { nodes, edges }) {
    const byId = new Map(nodes.map((node) => [node.id, node]));
    /** @type {Record<string, HTMLElement[]>} */
    const rows = { Incoming: [], Outgoing: [] };
    for (const edge of edges) {
      const outgoing = edge.targetId !== symbol.id && isInside(byId.get(edge.sourceId), symbol);
      const other = byId.get(outgoing ? edge.targetId : edge.sourceId);
      if (other) rows[outgoing ? "Outgoing" : "Incoming"].push(edgeRow(edge, other));
    }
    return Object.entries(rows).map(([title, items]) =>
      el(
        "section",
        { class: "atlas-edges", "aria-label": title },
        el("h3", null, title, el("span", null, items.length)),
        items.length > 0 && el("ul", null, items),
      ),
    );
  }

  /**
   * @param {CodeSymbol} symbol
   * @param {EdgePage} reply
   */
  function showSummary(symbol, reply) {
    const { path, line, startLine, endLine } = symbol;
    const omissions = [
      reply.total > reply.edges.length && `${reply.totalIsExact ? "" : "At least "}${counted(reply.total - reply.edges.length, "more edge")} not listed.`,
      reply.ambiguousCount > 0 && `${counted(reply.ambiguousCount, "site")} could not be resolved.`,
    ].filter(Boolean);
    fill(
      el(
        "header",
        null,
        el(
          "div",
          { class: "atlas-title" },
          kindBadge(symbol.kind),
          el("h2", null, fullName(symbol)),
          el("button", { class: "atlas-reroot", title: "Draw the graph around this symbol", onclick: () => reroot(symbol.id) }, "Re-root"),
        ),
        el("button", { class: "atlas-place", onclick: () => openSource(path, startLine, endLine) }, `${symbol.kind} in ${path}:${line}`),
        symbol.signature && el("pre", { class: "atlas-signature" }, symbol.signature),
      ),
      ...edgeLists(symbol, reply),
      ...omissions.map((text) => el("p", { class: "atlas-caption" }, text)),
    );
  }

  /**
   * @param {string} path
   * @param {string} id
   * @param {boolean} isRoot
   */
  function show(path, id, isRoot) {
    root = path;
    element.hidden = false;
    element.classList.toggle("is-root", isRoot);
    let hasSource = false;

    /** @param {EdgePage} reply */
    function showReply(reply) {
      const { symbol } = reply;
      if (!symbol) return showOnly(notice("Not found", el("p", null, `No one symbol is called ${id}.`)));
      showSummary(symbol, reply);
      if (!hasSource) openSource(symbol.path, symbol.startLine, symbol.endLine);
      hasSource = true;
      onShown(symbol);
    }

    loader.load(
      [path, id],
      (signal) => {
        if (!summary.hasChildNodes()) showOnly(loadingNotice("Loading…"));
        return askUntilSettled(() => callTool("get_symbol", { path, symbol: id, limit: 400 }, signal), showReply, signal);
      },
      (error) => showOnly(errorNotice("No details", error, () => show(path, id, isRoot))),
    );
  }

  function hide() {
    loader.cancel();
    cancelSource(source);
    element.hidden = true;
    summary.replaceChildren();
    source.replaceChildren();
  }

  return { element, show, hide };
}

/**
 * @param {CodeSymbol | undefined} inner
 * @param {CodeSymbol} outer
 */
function isInside(inner, outer) {
  return inner?.path === outer.path && inner.startLine >= outer.startLine && inner.endLine <= outer.endLine;
}
