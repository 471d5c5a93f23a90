// Finds the binary and starts it.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

/** For commands that answer at once, so that a stuck one cannot hold pi up. */
const ANSWER_TIMEOUT_MS = 5000;

export class Tgrepd {
  readonly path: string;

  private constructor(path: string) {
    this.path = path;
  }

  static find(program: string): Tgrepd | undefined {
    // A relative entry in PATH would let the repository supply the program.
    const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
    const name = process.platform === "win32" ? `${program}.exe` : program;
    const candidates = isAbsolute(program) ? [program] : folders.map((folder) => join(folder, name));
    const path = candidates.find(isProgram);
    return path === undefined ? undefined : new Tgrepd(path);
  }

  /** Resolves with the output, or rejects with the complaint. */
  run(args: string[], cwd: string, timeout = 0): Promise<string> {
    return new Promise((resolve, reject) => {
      const options = { cwd, timeout, maxBuffer: Infinity, windowsHide: true };
      execFile(this.path, args, options, (error, stdout, stderr) => {
        if (error) reject(new Error(stderr.trim() || error.message));
        else resolve(stdout);
      }).stdin?.end();
    });
  }

  async ask<Answer>(args: string[], cwd: string): Promise<Answer> {
    return JSON.parse(await this.run(args, cwd, ANSWER_TIMEOUT_MS)) as Answer;
  }

  /** Starts a command that pi neither waits for nor hears from. */
  detach(args: string[], cwd: string): ChildProcess {
    const child = spawn(this.path, args, { cwd, detached: true, stdio: "ignore", windowsHide: true });
    child.on("error", () => {}).unref();
    return child;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
