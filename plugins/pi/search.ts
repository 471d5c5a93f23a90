// Runs searches, and reads their JSON events.

import { Helper, type Request } from "./helper.ts";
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
  | { type: "begin" | "end" };

/** Keeps a helper between searches, since Node.js takes far longer to start one than a search takes. */
export class Searcher {
  private readonly tgrepd: Tgrepd;
  private idle: Helper | undefined;

  constructor(tgrepd: Tgrepd) {
    this.tgrepd = tgrepd;
  }

  async search(request: Request, take: (line: Line) => void, signal?: AbortSignal): Promise<Provenance> {
    if (signal?.aborted) throw new Error("Operation aborted");
    let provenance: Provenance = { engine: "scan", fallback: null };
    let matches = 0;
    const helper = this.borrow();
    const abort = (): void => helper.kill("aborted");
    signal?.addEventListener("abort", abort);
    const { status, complaint } = await helper.ask(request, (json) => {
      const event = JSON.parse(json) as Event;
      if (event.type === "engine") provenance = event.data;
      if (event.type !== "match" && event.type !== "context") return;
      const { path, line_number: number, lines } = event.data;
      if (event.type === "match") matches += 1;
      take({ path: decode(path), number, text: decode(lines), isMatch: event.type === "match" });
    });
    signal?.removeEventListener("abort", abort);
    if (!helper.hasEnded) {
      this.release();
      this.idle = helper;
    }

    if (signal?.aborted) throw new Error("Operation aborted");
    // As in pi's own grep, a file that could not be read does not fail a full page.
    if (status === 0 || status === 1 || (status === 2 && matches >= request.matches)) return provenance;
    if (status === 2 && complaint) throw new Error(complaint);
    throw new BinaryFailure(`tgrepd failed: ${complaint.split("\n")[0] || String(status)}`);
  }

  release(): void {
    this.idle?.kill("not needed");
    this.idle = undefined;
  }

  private borrow(): Helper {
    const idle = this.idle;
    this.idle = undefined;
    try {
      return idle && !idle.hasEnded ? idle : new Helper(this.tgrepd.path);
    } catch (error) {
      throw new BinaryFailure(`tgrepd failed: ${messageOf(error)}`);
    }
  }
}

function decode(data: Data): string {
  return "text" in data ? data.text : Buffer.from(data.bytes, "base64").toString();
}
