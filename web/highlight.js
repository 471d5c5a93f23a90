// Marks the parts of a text that a query matched. The daemon reports lines, not spans.

import { el } from "./dom.js";

const MOST_MARKS = 40;
const MOST_SCANNED_CHARS = 1000;

/**
 * @param {string} text
 * @param {RegExp} [pattern] Must be global.
 * @returns {(Node | string)[]}
 */
export function marked(text, pattern) {
  return withMarks(text, pattern ? patternSpans(text, pattern) : []);
}

/** @typedef {[start: number, end: number]} Span */

/**
 * @param {string} text
 * @param {RegExp} pattern
 */
function patternSpans(text, pattern) {
  /** @type {Span[]} */
  const spans = [];
  for (const match of text.slice(0, MOST_SCANNED_CHARS).matchAll(pattern)) {
    if (match[0]) spans.push([match.index, match.index + match[0].length]);
    if (spans.length === MOST_MARKS) break;
  }
  return spans;
}

/**
 * @param {string} text
 * @param {Span[]} spans In order of their starts.
 * @returns {(Node | string)[]}
 */
export function withMarks(text, spans) {
  const parts = [];
  let done = 0;
  for (const [start, end] of spans) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    parts.push(text.slice(done, from), el("mark", null, text.slice(from, end)));
    done = end;
  }
  return [...parts, text.slice(done)];
}
