// What to mark for each kind of query.

/** @import {Span} from "../highlight.js" */

/**
 * @param {string[]} words
 * @param {boolean} [ignoreCase]
 */
export function anyOf(words, ignoreCase = true) {
  const escaped = words
    .filter(Boolean)
    .toSorted((a, b) => b.length - a.length)
    .map((word) => word.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return escaped.length > 0 ? new RegExp(escaped.join("|"), ignoreCase ? "gi" : "g") : undefined;
}

/**
 * The daemon's engine never backtracks, but the browser's does, and could freeze the page.
 * @param {string} pattern
 */
function mayBacktrackBadly(pattern) {
  const bare = pattern.replaceAll(/\\[pP]\{\w+\}|\\./g, "x").replaceAll(/\[[^\]]*\]/g, ".");
  /** @param {RegExp} part */
  const times = (part) => bare.match(part)?.length ?? 0;
  return /\)[*+{]/.test(bare) || times(/\.[*+{]/g) > 2 || times(/[*+{]/g) > 4 || times(/[?)]/g) > 8;
}

/**
 * The nearest thing to a ripgrep regex that is safe here: itself, or else the words in it.
 * @param {string} query
 * @param {boolean} ignoreCase
 */
export function regexPattern(query, ignoreCase) {
  const pattern = query.replace(/^\(\?i\)/, "").replaceAll("(?P<", "(?<");
  const flags = ignoreCase || query.startsWith("(?i)") ? "gi" : "g";
  if (!mayBacktrackBadly(pattern)) {
    try {
      return new RegExp(pattern, /\\p\{/i.test(pattern) ? `${flags}u` : flags);
    } catch {
      // Only ripgrep knows this syntax.
    }
  }
  return anyOf(pattern.replaceAll(/\\.|\[[^\]]*\]|\{[^}]*\}/g, " ").match(/\w{2,}/g) ?? [], flags === "gi");
}

const FILLER = /^(and|are|does|for|how|the|what|when|where|which|with)$/i;

/**
 * Ranked search matches stems, so the commonest endings are interchangeable.
 * @param {string} query
 */
export function stemsPattern(query) {
  const words = query.match(/[\p{L}\p{N}]{3,}/gu) ?? [];
  const telling = words.filter((word) => !FILLER.test(word));
  return anyOf(telling.flatMap((word) => withEndings(word.replace(/(?<=.{4})(ing|ed|es|e|s)$/, ""))));
}

/** @param {string} stem */
function withEndings(stem) {
  return ["", "e", "s", "es", "ed", "ing"].map((ending) => stem + ending);
}

/**
 * Each word whole if it can be found so, and else letter by letter. The end of a path is preferred.
 * @param {string} path
 * @param {string} query
 */
export function fuzzySpans(path, query) {
  const lower = path.toLowerCase();
  /** @type {Span[]} */
  const spans = [];
  for (const word of query.toLowerCase().match(/\S+/g) ?? []) {
    const whole = lower.lastIndexOf(word);
    if (whole >= 0) {
      spans.push([whole, whole + word.length]);
      continue;
    }
    let before = lower.length;
    for (const letter of [...word].toReversed()) {
      before = lower.slice(0, before).lastIndexOf(letter);
      if (before < 0) break;
      spans.push([before, before + letter.length]);
    }
  }
  return spans.toSorted(([a], [b]) => a - b);
}
