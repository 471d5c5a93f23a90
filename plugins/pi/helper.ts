// A `tgrepd searches` process, which answers one search after another.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { messageOf } from "./tgrepd.ts";

export interface Request {
  folder: string;
  /** Those of `tgrepd search`. */
  arguments: string[];
  /** The search ends with the context of this many matches. */
  matches: number;
}

/** The status is an exit code, or else why there is none. A helper that goes on gives 0. */
export interface Ending {
  status: number | string | null;
  complaint: string;
}

const READY = '{"type":"ready"}';

export class Helper {
  private readonly child: ChildProcessWithoutNullStreams;
  private asker: { take: (event: string) => void; finish: (ending: Ending) => void } | undefined;
  private unfinished = "";
  private complaint = "";
  hasEnded = false;

  constructor(program: string) {
    this.child = spawn(program, ["searches", "pi"], { windowsHide: true });
    this.child.on("error", (error) => this.end(messageOf(error)));
    this.child.on("close", (code, killedBy) => this.end(code ?? killedBy));
    // The close tells more than a broken pipe does.
    this.child.stdin.on("error", () => {});
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => this.read(text));
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => (this.complaint += text));
  }

  /** `take` gets each event as JSON. */
  ask(request: Request, take: (event: string) => void): Promise<Ending> {
    this.complaint = "";
    this.holdPi("ref");
    // Half of a surrogate pair would be escaped as it is, and Rust's strings cannot hold one.
    const wellFormed = (_: string, value: unknown): unknown =>
      typeof value === "string" ? Buffer.from(value).toString() : value;
    this.child.stdin.write(`${JSON.stringify(request, wellFormed)}\n`);
    return new Promise((finish) => (this.asker = { take, finish }));
  }

  kill(why: string): void {
    this.child.kill();
    this.end(why);
  }

  /** Not readline, which also ends a line at U+2028, a character that JSON leaves unescaped. */
  private read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.unfinished + lines[0];
    this.unfinished = lines.pop() ?? "";
    try {
      for (const line of lines) {
        if (line === READY) this.answer(0);
        else this.asker?.take(line);
      }
    } catch (error) {
      this.kill(messageOf(error));
    }
  }

  private end(status: Ending["status"]): void {
    this.hasEnded = true;
    this.answer(status);
  }

  private answer(status: Ending["status"]): void {
    this.asker?.finish({ status, complaint: this.complaint.trim() });
    this.asker = undefined;
    this.holdPi("unref");
  }

  /** An idle helper must not keep pi from exiting. It ends when its input does. */
  private holdPi(how: "ref" | "unref"): void {
    for (const handle of [this.child, ...this.child.stdio] as (Partial<Socket> | null)[]) handle?.[how]?.();
  }
}
