// The atlas's questions that take more than one call.

import { callTool } from "../api.js";

/** @import { CodeSymbol, Edge, EdgePage, Progress } from "./types.js" */

const MAX_NODES = 500;
const MAX_EDGES = 1600;
const PAGE_ROWS = 400;

/**
 * The nearest edges come first, so a graph that is cut short loses only its rim.
 * @param {{path: string, symbol: string, depth: number, edgeKinds: string[]}} question
 * @param {AbortSignal} signal
 * @returns {Promise<EdgePage>}
 */
export async function fetchGraph(question, signal) {
  /** @type {(cursor?: string) => Promise<EdgePage>} */
  const fetchPage = (cursor) => callTool("get_graph", { ...question, limit: PAGE_ROWS, cursor }, signal);
  const first = await fetchPage();
  if (!first.symbol) return first;

  const nodes = new Map([[first.symbol.id, first.symbol]]);
  /** @type {Map<string, Edge>} */
  const edges = new Map();
  let { precision, building, total, totalIsExact } = first;

  /** @param {EdgePage} page */
  function addWhileRoom(page) {
    const known = new Map(page.nodes.map((node) => [node.id, node]));
    for (const edge of page.edges) {
      const ends = [known.get(edge.sourceId), known.get(edge.targetId)].filter((end) => end !== undefined);
      if (ends.length < 2) continue;
      const added = ends.filter((end) => !nodes.has(end.id));
      if (nodes.size + added.length > MAX_NODES || edges.size >= MAX_EDGES) return false;
      for (const node of added) nodes.set(node.id, node);
      edges.set(JSON.stringify([edge.sourceId, edge.targetId, edge.kind]), edge);
    }
    return true;
  }

  for (let page = first; addWhileRoom(page) && page.nextCursor; ) {
    // oxlint-disable-next-line no-await-in-loop -- each page gives the next one's cursor
    page = await fetchPage(page.nextCursor);
    if (page.precision === "loading") precision = "loading";
    building ??= page.building;
    ({ total, totalIsExact } = page);
  }
  return { ...first, precision, building, total, totalIsExact, nodes: [...nodes.values()], edges: [...edges.values()] };
}

/**
 * Shows each new answer, and asks again while files are being parsed or a language server is loading.
 * @template {Progress} Reply
 * @param {() => Promise<Reply>} ask
 * @param {(reply: Reply) => void} show
 * @param {AbortSignal} signal
 */
export async function askUntilSettled(ask, show, signal) {
  let shown = "";
  for (let delay = 400; ; delay = Math.min(delay * 1.5, 5000)) {
    // oxlint-disable-next-line no-await-in-loop -- polling
    const reply = await ask();
    signal.throwIfAborted();
    const text = JSON.stringify(reply);
    if (text !== shown) show(reply);
    shown = text;
    if (!reply.building && reply.precision !== "loading") return;
    // oxlint-disable-next-line no-await-in-loop -- polling
    await new Promise((resolve) => setTimeout(resolve, delay));
    signal.throwIfAborted();
  }
}

/** Runs one load at a time: a new one aborts the one before. */
export function createLoader() {
  let controller = new AbortController();
  /** @type {string | undefined} */
  let current;

  function cancel() {
    controller.abort();
    current = undefined;
  }

  /**
   * Does nothing if `inputs` are those of the last load, unless that failed.
   * @param {unknown[]} inputs
   * @param {(signal: AbortSignal) => Promise<void>} work
   * @param {(error: unknown) => void} fail
   */
  function load(inputs, work, fail) {
    const key = JSON.stringify(inputs);
    if (key === current) return;
    cancel();
    current = key;
    controller = new AbortController();
    const { signal } = controller;
    work(signal).catch((error) => {
      if (signal.aborted) return;
      current = undefined;
      fail(error);
    });
  }

  return { load, cancel };
}

/**
 * @param {string} path
 * @param {string} query
 * @param {AbortSignal} signal
 * @returns {Promise<CodeSymbol | undefined>}
 */
export async function firstMatch(path, query, signal) {
  let match;
  await askUntilSettled(
    async () => {
      const { symbols, building } = await callTool("search_symbols", { path, query, limit: 1 }, signal);
      [match] = symbols;
      return match ? {} : { building };
    },
    () => {},
    signal,
  );
  return match;
}
