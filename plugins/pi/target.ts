// Turns the grep tool's `path` into something to search, forgiving the usual mistakes.

import { readdir, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "./tgrepd.ts";

const MAX_ENTRIES_SHOWN = 20;

export interface Target {
  /** The search runs here, so globs and the paths in its results are relative to it. */
  folder: string;
  operands: string[];
  isFile?: boolean;
  /** The paths, if one string held several. */
  several?: string[];
}

export async function findTarget(written: string, cwd: string): Promise<Target> {
  const wanted = absolute(written, cwd);
  const path = await existingSpelling(wanted);
  if (path !== undefined) {
    const isFolder = (await stat(path)).isDirectory();
    return isFolder ? { folder: path, operands: ["."] } : { folder: dirname(path), operands: [path], isFile: true };
  }

  const words = [...new Set(written.trim().split(/\s+/))];
  const paths = await Promise.all(words.map((word) => existingSpelling(absolute(word, cwd))));
  if (paths.every((found) => found !== undefined)) {
    return { folder: cwd, operands: paths.map((found) => operand(found, cwd)), several: words };
  }
  throw new Error(`Path not found: ${wanted}\n${await surroundings(wanted)}`);
}

function absolute(written: string, cwd: string): string {
  if (written.startsWith("file://")) return fileURLToPath(written);
  return resolve(cwd, written.replace(/^~(?=$|[/\\])/, homedir));
}

/** Relative, for globs to match; behind `./`, so that a file named `-` is not standard input. */
function operand(path: string, cwd: string): string {
  const fromCwd = relative(cwd, path);
  return isAbsolute(fromCwd) ? fromCwd : `./${fromCwd}`;
}

async function exists(path: string): Promise<boolean> {
  try {
    await stat(path);
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENAMETOOLONG") return false;
    throw new Error(`Could not check ${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** Models type plain spaces, apostrophes and accents where a name has their look-alikes. */
async function existingSpelling(path: string): Promise<string | undefined> {
  if (await exists(path)) return path;
  const parent = dirname(path) === path ? undefined : await existingSpelling(dirname(path));
  if (parent === undefined) return undefined;
  const plain = (name: string): string => name.normalize("NFC").replace(/\p{Zs}/gu, " ").replaceAll("’", "'");
  const names = await readdir(parent).catch(() => []);
  const name = names.find((candidate) => plain(candidate) === plain(basename(path)));
  return name !== undefined && (await exists(join(parent, name))) ? join(parent, name) : undefined;
}

async function surroundings(missing: string): Promise<string> {
  let parent = dirname(missing);
  while (parent !== dirname(parent) && !(await exists(parent))) parent = dirname(parent);
  const entries = await readdir(parent, { withFileTypes: true }).catch(() => []);
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort();
  const shown = names.slice(0, MAX_ENTRIES_SHOWN);
  if (names.length > shown.length) shown.push(`and ${names.length - shown.length} more`);
  return `Nearest existing directory: ${parent}\nEntries: ${shown.join(", ") || "none"}`;
}
