// Lays out matches, limits and notices exactly as pi's own grep does.

import { relative, resolve, sep } from "node:path";
import {
  DEFAULT_MAX_BYTES,
  formatSize,
  type GrepToolDetails,
  truncateHead,
  truncateLine,
} from "@earendil-works/pi-coding-agent";
import type { Line } from "./search.ts";

const MAX_LINE_LENGTH = 500;

export class Listing {
  private readonly folder: string;
  private readonly limit: number;
  private readonly context: number;
  private readonly rows: string[] = [];
  /** These two include the rows that came too late to be kept. */
  private totalLines = 0;
  private totalBytes = 0;
  private matches = 0;
  private lastShownMatch: Line | undefined;
  private hasCutLine = false;
  private file = { path: "", shown: "" };

  constructor(folder: string, limit: number, context: number) {
    this.folder = folder;
    this.limit = limit;
    this.context = context;
  }

  take(line: Line): void {
    const last = this.matches >= this.limit ? this.lastShownMatch : undefined;
    if (line.isMatch) this.matches += 1;
    if (!last) {
      if (line.isMatch) this.lastShownMatch = line;
      this.add(line, line.isMatch ? ":" : "-");
    } else if (line.path === last.path && line.number <= last.number + this.context) {
      this.add(line, "-");
    }
  }

  finish(): { text: string; cuts: GrepToolDetails } {
    if (this.matches === 0) return { text: "No matches found", cuts: {} };
    const head = truncateHead(this.rows.join("\n"), { maxLines: Number.MAX_SAFE_INTEGER });
    const cuts: GrepToolDetails = {};
    const notices: string[] = [];
    if (this.matches > this.limit) {
      cuts.matchLimitReached = this.limit;
      notices.push(`${this.limit} matches limit reached. Use limit=${2 * this.limit} for more, or refine pattern`);
    }
    if (head.truncated) {
      cuts.truncation = { ...head, totalLines: this.totalLines, totalBytes: this.totalBytes };
      notices.push(`${formatSize(DEFAULT_MAX_BYTES)} limit reached`);
    }
    if (this.hasCutLine) {
      cuts.linesTruncated = true;
      notices.push(`Some lines truncated to ${MAX_LINE_LENGTH} chars. Use read tool to see full lines`);
    }
    return { text: notices.length > 0 ? `${head.content}\n\n[${notices.join(". ")}]` : head.content, cuts };
  }

  private add(line: Line, mark: string): void {
    if (this.file.path !== line.path) {
      this.file = { path: line.path, shown: relative(this.folder, resolve(this.folder, line.path)).replaceAll(sep, "/") };
    }
    const shown = truncateLine(line.text.replace(/\n$/, "").replace(/\r$/, ""), MAX_LINE_LENGTH);
    const row = `${this.file.shown}${mark}${line.number}${mark} ${shown.text}`;
    this.hasCutLine ||= shown.wasTruncated;
    if (this.totalBytes <= DEFAULT_MAX_BYTES) this.rows.push(row);
    this.totalBytes += Buffer.byteLength(row) + (this.totalLines > 0 ? "\n".length : 0);
    this.totalLines += 1;
  }
}
