// What is shown until a symbol is chosen: the repository in numbers, and places to start from.

import { el } from "../dom.js";
import { baseName, counted } from "../format.js";
import { navigate } from "../route.js";
import { arrowThrough, notice, progressText, symbolRow } from "./parts.js";

/** @import { Overview } from "./types.js" */

/**
 * @param {string} repo
 * @param {Overview} overview
 */
export function overviewPage(repo, overview) {
  const { hubs, topFiles, isEstimated } = overview;
  if (overview.symbols === 0) {
    const reason = progressText(overview) || "Nothing here is in a language that tgrepd parses.";
    return notice("No symbols", el("p", null, reason));
  }
  const edges = Object.values(overview.edgeKinds).reduce((sum, count) => sum + count, 0);
  const totals = [
    counted(overview.files, "source file"),
    counted(overview.symbols, "symbol"),
    (isEstimated ? "about " : "") + counted(edges, "edge"),
    progressText(overview),
  ];
  const mostUses = Math.max(...hubs.map(({ degree }) => degree));
  const hubRows = hubs.map(({ symbol, degree }) => {
    const row = symbolRow(symbol);
    row.append(...measure(degree, mostUses));
    return row;
  });
  const fileRows = topFiles.map(({ path, symbols }) =>
    el(
      "button",
      { class: "atlas-row", title: path, onclick: () => navigate({ outline: path }) },
      el("code", null, path),
      measure(symbols, topFiles[0].symbols),
    ),
  );
  const page = el(
    "div",
    { class: "atlas-overview" },
    el("h2", null, baseName(repo)),
    el("p", { class: "muted" }, totals.filter(Boolean).join(" · ")),
    el(
      "div",
      { class: "atlas-cards" },
      card("Hubs", `The most used symbols${isEstimated ? ", from a sample" : ""}. Choose one for its graph.`, hubRows),
      el(
        "div",
        { class: "atlas-card-column" },
        card("Largest files", "By declarations. Choose one for its outline.", fileRows),
        card("Languages", "", tally(overview.languages)),
      ),
      card("Symbols", "", tally(overview.kinds)),
      card("Edges", "", tally(overview.edgeKinds)),
    ),
  );
  arrowThrough(page, "button");
  return page;
}

/**
 * @param {string} title
 * @param {string} caption
 * @param {HTMLElement[]} rows
 */
function card(title, caption, rows) {
  return el(
    "section",
    { class: "atlas-card", "aria-label": title },
    el("h3", null, title),
    caption && el("p", { class: "atlas-caption" }, caption),
    rows.length > 0 ? rows : el("p", { class: "atlas-caption" }, "None."),
  );
}

/** @param {Record<string, number>} counts */
function tally(counts) {
  const sorted = Object.entries(counts).toSorted(([, a], [, b]) => b - a);
  return sorted.map(([name, count]) => el("div", { class: "atlas-row" }, el("code", null, name), measure(count, sorted[0][1])));
}

/**
 * @param {number} count
 * @param {number} most
 */
function measure(count, most) {
  return [
    el("span", { class: "atlas-bar", style: { "--share": `${(100 * count) / most}%` } }),
    el("small", { class: "atlas-count" }, count.toLocaleString("en")),
  ];
}
