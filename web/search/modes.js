// The four kinds of search: each one's tool, and how its results look.

import { el } from "../dom.js";
import { count } from "../format.js";
import { marked, withMarks } from "../highlight.js";
import { anyOf, fuzzySpans, regexPattern, stemsPattern } from "./patterns.js";

/**
 * @typedef {{text: string, matchCase: boolean}} Query
 *
 * @typedef {object} Hit
 * @property {string} path
 * @property {number} [line]
 * @property {number} [endLine]
 * @property {string} symbol What the atlas should open.
 * @property {(Node | string)[]} content
 *
 * @typedef {object} Mode
 * @property {string} title
 * @property {string} placeholder
 * @property {string} advice
 * @property {string} tool
 * @property {boolean} [groupsByFile]
 * @property {boolean} [listsWithoutQuery]
 * @property {(query: Query) => object} args
 * @property {(query: Query) => RegExp | undefined} pattern
 * @property {(reply: any) => string} total
 * @property {(reply: any, query: Query, pattern?: RegExp) => Hit[]} hits
 */

const PAGE_ROWS = 50;
const MOST_LEAD_CHARS = 44;

/**
 * Smart case, as in ripgrep: a capital that is not part of an escape makes case count.
 * @param {Query} query
 */
function ignoresCase({ text, matchCase }) {
  return !matchCase && !/\p{Lu}/u.test(text.replaceAll(/\\[pP]\{\w+\}|\\./g, ""));
}

/**
 * Cuts a line's start so that its match is in view.
 * @param {string} text
 * @param {RegExp} [pattern]
 */
function excerpt(text, pattern) {
  const line = text.trimStart();
  const lead = pattern ? line.slice(0, 1000).search(pattern) : 0;
  if (lead <= MOST_LEAD_CHARS) return marked(line, pattern);
  const cut = lead - MOST_LEAD_CHARS / 2;
  const wordStart = cut + line.slice(cut, lead).indexOf(" ") + 1;
  return ["…", ...marked(line.slice(wordStart), pattern)];
}

/**
 * @param {string} kind
 * @param {(Node | string)[]} name
 * @param {string} place
 */
function heading(kind, name, place) {
  return el("div", { class: "hit-heading" }, el("span", { class: "hit-kind" }, kind), el("b", null, name), el("span", { class: "hit-place", title: place }, el("bdi", null, place)));
}

/** @type {Record<string, Mode>} */
export const MODES = {
  regex: {
    title: "Regex",
    placeholder: "Search the text with a regex",
    advice: "The syntax is ripgrep's. Case counts once you type a capital.",
    tool: "tgrep_search",
    groupsByFile: true,
    args: (query) => ({ pattern: query.text, ignoreCase: ignoresCase(query), maxResults: PAGE_ROWS }),
    pattern: (query) => regexPattern(query.text, ignoresCase(query)),
    total: (reply) => `${count(reply.totalMatches)}${reply.totalIsExact ? "" : "+"}`,
    hits: (/** @type {{matches: {path: string, line: number, text: string}[]}} */ { matches }, _query, pattern) =>
      matches.map(({ path, line, text }) => ({
        path,
        line,
        symbol: `${path}:${line}`,
        content: [el("div", { class: "hit-match" }, el("span", null, line), el("code", null, excerpt(text, pattern)))],
      })),
  },
  files: {
    title: "Files",
    placeholder: "Find a file by a few of its letters",
    advice: "Type letters of the path, in order.",
    tool: "list_files",
    listsWithoutQuery: true,
    args: ({ text }) => ({ fuzzy: text.trim() || undefined, limit: PAGE_ROWS }),
    pattern: () => undefined,
    total: (reply) => count(reply.total),
    hits: (/** @type {{files: {path: string}[]}} */ { files }, { text }) =>
      files.map(({ path }) => ({
        path,
        symbol: `${path}#`,
        content: [el("code", { class: "hit-file", title: path }, el("bdi", null, withMarks(path, fuzzySpans(path, text))))],
      })),
  },
  symbols: {
    title: "Symbols",
    placeholder: "Find a function, type or constant",
    advice: "Type parts of a name. Type.part looks inside a type.",
    tool: "search_symbols",
    args: ({ text }) => ({ query: text, limit: PAGE_ROWS }),
    pattern: ({ text }) => anyOf(text.split(/[\s.:]+/)),
    total: (reply) => `${count(reply.total)}${reply.totalIsExact ? "" : "+"}`,
    hits: (/** @type {{symbols: import("../types.js").Declaration[]}} */ { symbols }, _query, pattern) =>
      symbols.map(({ id, kind, qualifiedName, signature, path, line, startLine, endLine }) => ({
        path,
        line: startLine,
        endLine,
        symbol: id,
        content: [heading(kind, marked(qualifiedName, pattern), `${path}:${line}`), el("code", { class: "hit-detail" }, signature)],
      })),
  },
  ranked: {
    title: "Ranked",
    placeholder: "Describe what the code does",
    advice: "Ask in words, such as “where are requests retried”. The best answers come first.",
    tool: "search_code",
    args: ({ text }) => ({ query: text, k: 20 }),
    pattern: ({ text }) => stemsPattern(text),
    total: (reply) => count(reply.totalAvailable),
    hits: (/** @type {{results: import("../types.js").Chunk[]}} */ { results }, _query, pattern) =>
      results.map(({ path, symbol, kind, startLine, endLine, body }) => {
        const lines = body.split("\n").filter((line) => line.trim());
        const matching = lines.filter((line) => pattern && line.search(pattern) >= 0);
        const shown = (matching.length > 0 ? matching : lines).slice(0, 2);
        return {
          path,
          line: startLine,
          endLine,
          // A chunk may start with a comment, which lies outside its symbol.
          symbol: `${path}:${endLine}`,
          content: [
            heading(kind ?? "text", marked(symbol ?? "", pattern), `${path}:${startLine}`),
            ...shown.map((line) => el("code", { class: "hit-detail" }, excerpt(line, pattern))),
          ],
        };
      }),
  },
};
