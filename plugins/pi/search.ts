// Runs one `tgrepd search`, and reads its JSON events.

import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { messageOf, type Tgrepd } from "./tgrepd.ts";

export interface Provenance {
  engine: "index" | "scan" | "builtin";
  /** Why the index did not answer. */
  fallback: string | null;
}

export interface Line {
  path: string;
  number: number;
  text: string;
  isMatch: boolean;
}

/** The binary itself failed, as opposed to refusing the search. */
export class BinaryFailure extends Error {}

/** What is not UTF-8 comes as base64. */
type Data = { text: string } | { bytes: string };

type Event =
  | { type: "engine"; data: Provenance }
  | { type: "match" | "context"; data: { path: Data; line_number: number; lines: Data } }
  | { type: "begin" | "end" | "summary" };

/** `take` returns whether it wants more lines. */
export async function search(
  tgrepd: Tgrepd,
  args: string[],
  cwd: string,
  take: (line: Line) => boolean,
  signal?: AbortSignal,
): Promise<Provenance> {
  let provenance: Provenance = { engine: "scan", fallback: null };
  let complaint = "";
  let status: unknown;
  try {
    const command = ["search", "--json", "--provenance", "pi", ...args];
    const child = spawn(tgrepd.path, command, { cwd, signal, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
    const ended = once(child, "close").then(([code, killedBy]) => code ?? killedBy, messageOf);
    child.stderr.setEncoding("utf8").on("data", (text: string) => (complaint += text));
    for await (const event of events(child.stdout)) {
      if (event.type === "engine") provenance = event.data;
      if (event.type !== "match" && event.type !== "context") continue;
      const { path, line_number: number, lines } = event.data;
      // Leaving the loop closes the pipe. Unlike a kill, that lets the search count itself.
      if (!take({ path: decode(path), number, text: decode(lines), isMatch: event.type === "match" })) {
        return provenance;
      }
    }
    status = await ended;
  } catch (error) {
    status = messageOf(error);
  }
  if (signal?.aborted) throw new Error("Operation aborted");
  if (status === 0 || status === 1) return provenance;
  if (status === 2 && complaint) throw new Error(complaint.trim());
  throw new BinaryFailure(`tgrepd failed: ${complaint.trim().split("\n")[0] || String(status)}`);
}

/** Not readline, which also ends a line at U+2028, a character that JSON leaves unescaped. */
async function* events(output: Readable): AsyncGenerator<Event> {
  let unfinished = "";
  for await (const chunk of output.setEncoding("utf8") as AsyncIterable<string>) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line) as Event;
  }
}

function decode(data: Data): string {
  return "text" in data ? data.text : Buffer.from(data.bytes, "base64").toString();
}
