import { el } from "../dom.js";
import { bytes, count, milliseconds } from "../format.js";

/** @import {Child} from "../dom.js" */
/** @import {Counters, Repository, Status} from "../types.js" */

/**
 * @param {string[]} textColumns
 * @param {string[]} numberColumns These come last.
 * @param {Child[][]} rows
 * @param {string} whenEmpty
 */
function table(textColumns, numberColumns, rows, whenEmpty) {
  if (rows.length === 0) return el("p", { class: "note" }, whenEmpty);
  /** @param {number} column */
  const align = (column) => ({ class: column >= textColumns.length && "number" });
  return el(
    "table",
    null,
    el("thead", null, el("tr", null, [...textColumns, ...numberColumns].map((title, column) => el("th", align(column), title)))),
    el("tbody", null, rows.map((row) => el("tr", null, row.map((cell, column) => el("td", align(column), cell))))),
  );
}

/** @param {Repository[]} repositories */
export function childrenTable(repositories) {
  const rows = repositories.flatMap(({ name, root }) =>
    (root?.children ?? []).map((child) => [
      name,
      child.name ?? child.kind,
      [
        el("span", { class: "state", "data-state": child.health }, child.health),
        child.lastFailure && el("div", { class: "muted wrap" }, `Last failure: ${child.lastFailure}`),
      ],
      child.pid ?? "–",
      child.port ?? "–",
      child.restarts,
      child.backoffMs > 0 ? milliseconds(child.backoffMs) : "–",
      bytes(child.rssBytes),
    ]),
  );
  return table(["Repository", "Child", "Health"], ["PID", "Port", "Restarts", "Backoff", "Memory"], rows, "None is running. A search starts one.");
}

/** @param {Status["clients"]} clients */
export function clientsTable(clients) {
  const rows = clients.map(({ name, cwd, pid, calls, errors }) => [
    [name, cwd && el("div", { class: "muted mono wrap" }, cwd)],
    pid || "–",
    count(calls),
    count(errors),
  ]);
  return table(["Client"], ["PID", "Calls", "Errors"], rows, "No client is connected.");
}

/** @param {Counters} counters */
export function toolsTable({ tools }) {
  const rows = Object.entries(tools)
    .toSorted(([, a], [, b]) => b.calls - a.calls)
    .map(([name, tool]) => [el("code", null, name), count(tool.calls), count(tool.errors), ...[tool.p50Ms, tool.p95Ms, tool.p99Ms].map(milliseconds)]);
  return table(["Tool"], ["Calls", "Errors", "p50", "p95", "p99"], rows, "No calls yet.");
}
