// Finds which calls reach child_process, so that `pattern.exec(line)` is never taken for one.

import { MODULE_MARK } from "./javascript.ts";

export interface Callee {
  method: string;
  /** Just after the opening parenthesis. */
  argumentsStart: number;
  /** False if its name may also stand for something else. */
  isCertain: boolean;
}

const METHODS = new Set(["exec", "execSync", "execFile", "execFileSync", "spawn", "spawnSync"]);
/** What a name for the whole module is bound to, where other names are bound to a method. */
const WHOLE = "*";

const NAME = String.raw`[\w$]+`;
const SPECIFIER = `"${MODULE_MARK}+"`;
const LOAD = String.raw`(?:require|await\s+import)\s*\(\s*${SPECIFIER}\s*\)`;
/** The module or a name, perhaps with a member: `cp.exec`, `exec`, `require("child_process").exec`. */
const REFERENCE = String.raw`(?<![\w$#]|\.\s*)(?<base>${LOAD}|\(\s*${LOAD}\s*\)|${NAME})(?:\s*\.\s*(?<member>${NAME}))?`;
const PROMISIFY = String.raw`(?:(?:${NAME}|require\("_*"\))\.)?promisify\(\s*`;
const IMPORT = String.raw`\bimport\s+(?<names>[\w$\s,*{}]+?)\s*from\s*${SPECIFIER}`;
const DECLARATION = String.raw`\b(?:const|let|var)\s*(?<names>${NAME}|\{[\w$\s,:]*\})\s*=\s*(?:${PROMISIFY})?${REFERENCE}\)?(?=[ \t]*(?:[;,\r\n]|$))`;

/** `shape` is the code's outline. */
export function findCallees(shape: string): Callee[] {
  const bound = new Map<string, string>();
  function meaning({ base = "", member }: Record<string, string | undefined>): string | undefined {
    const value = base.includes(MODULE_MARK) ? WHOLE : bound.get(base);
    if (member === undefined) return value;
    return value === WHOLE ? member : undefined;
  }
  function bind(names: string, value: string): void {
    const [, plain = "", members = ""] = /^([^{]*)(?:\{(.*)\})?/s.exec(names) ?? [];
    for (const name of plain.replace(/\*\s*as\b/, "").match(/[\w$]+/g) ?? []) bound.set(name, value);
    for (const member of value === WHOLE ? members.split(",") : []) {
      const [method = "", alias = method] = member.trim().split(/\s*:\s*|\s+as\s+/);
      if (METHODS.has(method)) bound.set(alias, method);
    }
  }

  // What is left once the bindings are taken out shows whether a name has a second meaning.
  const rest = [IMPORT, DECLARATION].reduce(
    (text, pattern) =>
      text.replace(new RegExp(pattern, "g"), (statement: string, ...found: unknown[]) => {
        const groups = found.at(-1) as Record<string, string | undefined>;
        const value = pattern === IMPORT ? WHOLE : meaning(groups);
        if (value === undefined) return statement;
        bind(groups.names ?? "", value);
        return "";
      }),
    shape,
  );

  return [...shape.matchAll(new RegExp(String.raw`${REFERENCE}\s*(?=\()`, "g"))].flatMap((call) => {
    const { groups = {} } = call;
    const method = meaning(groups);
    if (method === undefined || !METHODS.has(method)) return [];
    const base = groups.base ?? "";
    const isCertain = !bound.has(base) || isOnlyUsed(base, rest);
    return [{ method, argumentsStart: call.index + call[0].length + "(".length, isCertain }];
  });
}

/** Any mention but a call or a member access could be a parameter, a declaration or an assignment. */
function isOnlyUsed(name: string, shape: string): boolean {
  const word = String.raw`(?<![\w$.])${name.replaceAll("$", String.raw`\$`)}(?![\w$])`;
  return !new RegExp(String.raw`\bfunction[\s*]+${word}|${word}(?!\s*[.(])`).test(shape);
}
