// Reads the commands that JavaScript hands to child_process.

import { findCallees } from "./bindings.ts";
import { outline, stringValue } from "./javascript.ts";

export interface Call {
  command: string;
  /** The part of the code that holds the command. */
  start: number;
  end: number;
  /** The code that runs another command in its place. */
  spell: (command: string) => string;
}

const STRING = /"_*"/g;
const ONE_STRING = /^\s*("_*")\s*[,)]/d;
const PROGRAM_AND_LIST = /^\s*("_*"\s*,\s*\[(?:\s*"_*"\s*,?)*\s*\])\s*[,)]/d;
const SHELL = /(^|\/)(ba|da|z)?sh$/;

/** In the order of the code. Undefined stands for a call that cannot be read with certainty. */
export function findCalls(code: string): (Call | undefined)[] {
  if (!code.includes("child_process")) return [];
  const shape = outline(code);
  // On Windows these calls do not go through a POSIX shell.
  if (shape === undefined || process.platform === "win32") return [undefined];
  // A `shell` option changes how the arguments are read, and may be set far from the call.
  const choosesShell = /\bshell\b/.test(shape) || /["'`]shell["'`]/.test(code);

  return findCallees(shape).map(({ method, argumentsStart, isCertain }) => {
    const takesScript = method === "exec" || method === "execSync";
    const span = (takesScript ? ONE_STRING : PROGRAM_AND_LIST).exec(shape.slice(argumentsStart))?.indices?.[1];
    if (!span || !isCertain || (choosesShell && !takesScript)) return undefined;
    const [start, end] = [argumentsStart + span[0], argumentsStart + span[1]];
    const words = [...shape.slice(start, end).matchAll(STRING)].map(({ index, 0: blanked }) =>
      stringValue(code.slice(start + index, start + index + blanked.length)),
    );
    if (!words.every((word) => word !== undefined)) return undefined;
    if (!takesScript) return { start, end, ...fromWords(words) };
    return choosesShell && !namesPosixShell(code) ? undefined : { start, end, command: words.join(), spell: JSON.stringify };
  });
}

function namesPosixShell(code: string): boolean {
  const choices = [...code.matchAll(/\bshell\b["'`]?(?:\s*:\s*["'`]([\w/]+)["'`])?/g)];
  return choices.every(([, program]) => SHELL.test(program ?? ""));
}

function fromWords(words: string[]): Pick<Call, "command" | "spell"> {
  const [program = "", flag, script, ...rest] = words;
  const spelled = (name: string, args: string[]): string => `${JSON.stringify(name)}, ${JSON.stringify(args)}`;
  if (SHELL.test(program) && flag === "-c" && script !== undefined) {
    return { command: script, spell: (command) => spelled(program, [flag, command, ...rest]) };
  }
  // The answer is a shell command, and splitting it into words again would take a shell parser.
  return { command: words.map(quote).join(" "), spell: (command) => spelled("/bin/sh", ["-c", command]) };
}

function quote(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
