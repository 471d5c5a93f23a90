// Small charts of the last minute. The daemon keeps only totals, so the history is the page's own.

import { el, show, svg } from "../dom.js";
import { bytes, count, counted, milliseconds } from "../format.js";

/** @import {Status} from "../types.js" */

const SPAN_MS = 60_000;
const SHORTEST_SPAN_MS = 5000;
const WIDTH = 240;
const HEIGHT = 44;

/** @typedef {{at: number, callRate: number, fallbackRate: number, latency: number, memory: number}} Sample */

/**
 * Percentiles of different tools cannot be merged, so the chart follows one.
 * @param {Status} status
 */
function busiestTool(status) {
  const [busiest] = Object.entries(status.counters.tools).toSorted(([, a], [, b]) => b.calls - a.calls);
  return busiest ? { name: busiest[0], ...busiest[1] } : undefined;
}

/** @param {Status} status */
function childMemory(status) {
  return status.roots.flatMap((root) => root.children).reduce((sum, child) => sum + child.rssBytes, 0);
}

/**
 * @param {Sample[]} samples
 * @param {keyof Sample} measure
 */
function sparkline(samples, measure) {
  const now = samples[samples.length - 1].at;
  // A short history is stretched, so that a page that has just opened shows more than a sliver.
  const span = Math.max(SHORTEST_SPAN_MS, now - samples[0].at);
  const top = Math.max(...samples.map((sample) => sample[measure])) * 1.15 || 1;
  const xs = samples.map(({ at }) => (WIDTH * (1 - (now - at) / span)).toFixed(1));
  const points = samples.map((sample, at) => `${xs[at]},${((HEIGHT - 1) * (1 - sample[measure] / top)).toFixed(1)}`).join(" ");
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("line", { x1: 0, x2: WIDTH, y1: HEIGHT - 1, y2: HEIGHT - 1 }),
    svg("polygon", { points: `${xs[0]},${HEIGHT - 1} ${points} ${WIDTH},${HEIGHT - 1}` }),
    svg("polyline", { points }),
  );
}

export function createCharts() {
  const element = el("div", { class: "charts" });
  /** @type {Sample[]} */
  let samples = [];
  /** @type {Status | undefined} */
  let latest;

  /** @param {Status} status */
  function record(status) {
    const at = Date.now();
    const before = latest?.daemon?.pid === status.daemon?.pid ? latest : undefined;
    // A refresh can come just after a poll, and a rate over that moment would be a spike.
    const seconds = Math.max(1, (at - (samples.at(-1)?.at ?? at)) / 1000);
    /** @param {"calls" | "fallbacks"} counter */
    const rate = (counter) => (before ? (status.counters[counter] - before.counters[counter]) / seconds : 0);
    samples = samples.filter((sample) => at - sample.at <= SPAN_MS);
    samples.push({
      at,
      callRate: rate("calls"),
      fallbackRate: rate("fallbacks"),
      latency: busiestTool(status)?.p50Ms ?? 0,
      memory: (status.daemon?.rssBytes ?? 0) + childMemory(status),
    });
    latest = status;
  }

  /**
   * @param {string} title
   * @param {keyof Sample} measure
   * @param {string} value
   * @param {string} detail
   */
  function chart(title, measure, value, detail) {
    return el(
      "section",
      { class: "card chart", "aria-label": title, "data-measure": measure },
      el("h2", null, title),
      el("strong", null, value),
      el("p", { title: detail }, detail),
      sparkline(samples, measure),
    );
  }

  function render() {
    if (!latest) return;
    const { calls, errors, rateLimited, fallbacks, fallbackReasons } = latest.counters;
    const tool = busiestTool(latest);
    const reasons = Object.entries(fallbackReasons).map(([reason, times]) => `${count(times)} ${reason}`);
    const own = latest.daemon?.rssBytes ?? 0;
    const children = childMemory(latest);
    show(
      element,
      chart("Calls", "callRate", count(calls), `${counted(errors, "error")} · ${count(rateLimited)} rate limited`),
      chart("Median latency", "latency", tool ? milliseconds(tool.p50Ms) : "–", tool ? `${tool.name} · p95 ${milliseconds(tool.p95Ms)}` : "No calls yet"),
      chart("Fallbacks", "fallbackRate", count(fallbacks), reasons.join(" · ") || "No search had to scan"),
      chart("Memory", "memory", bytes(own + children), `daemon ${bytes(own)} · children ${bytes(children)}`),
    );
  }

  return { element, record, render };
}
