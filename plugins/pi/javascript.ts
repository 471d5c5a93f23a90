// Just enough of JavaScript's lexical grammar to tell code from the text inside it.

/** Fills the string that names child_process, where other strings are filled with `_`. */
export const MODULE_MARK = "\0";

const COMMENT = /\/\/.*|\/\*[^]*?\*\//y;
const STRING = /"(?:[^"\\\n]|\\[^])*"|'(?:[^'\\\n]|\\[^])*'/y;
/** From a backtick, or the brace that ends a substitution, to the next substitution or the end. */
const TEMPLATE_PART = /[`}](?:[^`\\$]|\\[^]|\$(?!\{))*(?:`|\$\{)/y;
const REGEX = /\/(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\//y;
const WORD_OR_SIGN = /[\w$\u0080-\uffff]+|\+\+|--|\s+|[^"'`]/y;
const BEFORE_REGEX = /^(|[-+*/%=<>!&|^~?:,;([{}]|return|typeof|case|in|of|do|else|void|throw|await|yield)$/;

/**
 * The code at its own length, with comments blank, each constant string as `"___"`, and regexes and
 * the text of other templates as `#`. Undefined if the code does not scan.
 */
export function outline(code: string): string | undefined {
  let shape = "";
  let previous = "";
  /** Brackets that are open. The parenthesis of a condition is `if`, since a regex may follow it. */
  const open: string[] = [];
  const next = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = shape.length;
    return pattern.exec(code)?.[0];
  };

  while (shape.length < code.length) {
    const first = code[shape.length];
    const comment = next(COMMENT);
    if (comment) {
      shape += comment.replace(/[^\n]/g, " ");
      continue;
    }
    const resumesTemplate = first === "}" && open.at(-1) === "${";
    const isTemplate = first === "`" || resumesTemplate;
    const isRegex = first === "/" && BEFORE_REGEX.test(previous);
    const text = next(isTemplate ? TEMPLATE_PART : isRegex ? REGEX : STRING);
    if (text) {
      const opensSubstitution = isTemplate && text.endsWith("{");
      if (resumesTemplate) open.pop();
      if (opensSubstitution) open.push("${");
      const isConstant = !isRegex && !resumesTemplate && !opensSubstitution;
      shape += isConstant ? blanked(text) : `${"#".repeat(text.length - 1)} `;
      previous = opensSubstitution ? "{" : '"';
      continue;
    }
    const token = isTemplate || isRegex ? undefined : next(WORD_OR_SIGN);
    if (token === undefined) return undefined;
    shape += token;
    if (token === "(" || token === "{") open.push(/^(if|while|for)$/.test(previous) ? "if" : token);
    const closed = token === ")" || token === "}" ? open.pop() : undefined;
    if (token.trim()) previous = closed === "if" ? ";" : token;
  }
  return open.length === 0 ? shape : undefined;
}

function blanked(literal: string): string {
  const filler = /^.(node:)?child_process.$/.test(literal) ? MODULE_MARK : "_";
  return `"${filler.repeat(literal.length - 2)}"`;
}

const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,5})\}|([^]))/g;
const ESCAPED: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v", "\n": "" };

/** Undefined for octal and malformed escapes, odd line breaks, and half a surrogate pair. */
export function stringValue(literal: string): string | undefined {
  let isCertain = !/[\r\u2028\u2029]/.test(literal);
  const unescape = (_escape: string, byte?: string, unit?: string, point?: string, character = ""): string => {
    const digits = byte ?? unit ?? point;
    if (digits !== undefined) return String.fromCodePoint(Number.parseInt(digits, 16));
    if (/[\dxu]/.test(character)) isCertain = false;
    return ESCAPED[character] ?? character;
  };
  const value = literal.slice(1, -1).replace(ESCAPE, unescape);
  return isCertain && !/\p{Surrogate}/u.test(value) ? value : undefined;
}
