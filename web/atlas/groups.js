// Divides a graph's symbols into groups, and gives each a colour.

import { callTool, messageOf } from "../api.js";

/** @import { CodeSymbol, Group, Grouping } from "./types.js" */

/** As many as atlas.css has `--group-N`. */
const COLOURS = 9;

/**
 * @param {string} path
 * @param {CodeSymbol[]} symbols
 * @param {AbortSignal} signal
 * @returns {Promise<Grouping>}
 */
export async function fetchGrouping(path, symbols, signal) {
  try {
    const question = { path, symbols: symbols.map(({ id }) => id), maxCommunities: 1 };
    /** @type {{membership: Record<string, {id: number, name: string} | null>}} */
    const { membership } = await callTool("build_knowledge_graph", question, signal);
    return { title: "Communities", ...divide(symbols, ({ id }) => membership[id]) };
  } catch (error) {
    signal.throwIfAborted();
    return { title: "Folders", refusal: messageOf(error), ...divide(symbols, folderOf) };
  }
}

/** @param {CodeSymbol} symbol */
function folderOf({ path }) {
  const name = path.slice(0, path.lastIndexOf("/") + 1) || "./";
  return { id: name, name };
}

/**
 * @param {CodeSymbol[]} symbols
 * @param {(symbol: CodeSymbol) => {id: string | number, name: string} | null} classify
 */
function divide(symbols, classify) {
  const members = new Map();
  for (const symbol of symbols) {
    const { id, name } = classify(symbol) ?? {};
    if (!members.has(id)) members.set(id, { name, ids: [] });
    members.get(id).ids.push(symbol.id);
  }
  // The graph's own symbol is first, and its group always gets the first colour.
  const [own, ...others] = members.values();
  /** @type {Group[]} */
  const groups = [];
  /** @type {Map<string, Group>} */
  const groupOf = new Map();
  const rest = { name: "Others", size: 0, slot: -1 };
  for (const { name, ids } of [own, ...others.toSorted((a, b) => b.ids.length - a.ids.length)]) {
    const group = name && groups.length < COLOURS ? { name, size: 0, slot: groups.length } : rest;
    if (group !== rest) groups.push(group);
    group.size += ids.length;
    for (const id of ids) groupOf.set(id, group);
  }
  return { groups: rest.size > 0 ? [...groups, rest] : groups, groupOf };
}

/**
 * The name of the CSS property that holds a group's colour.
 * @param {Group | undefined} group
 */
export function colourProperty(group) {
  return group && group.slot >= 0 ? `--group-${group.slot}` : "--group-other";
}
