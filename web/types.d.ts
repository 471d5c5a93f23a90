// The daemon's replies, as far as the page reads them. proto/src/status.rs defines the status.

import type { Route } from "./route.js";

export type Health = "healthy" | "degraded" | "unhealthy" | "stopped";

export interface Status {
  status: Health;
  daemon: { pid: number; version: string; uptimeSeconds: number; rssBytes: number } | null;
  clients: { id: number; name: string; pid: number; cwd: string | null; calls: number; errors: number }[];
  counters: Counters;
  checks: { name: string; status: Health; message: string }[];
  roots: RootStatus[];
}

export interface Counters {
  calls: number;
  errors: number;
  rateLimited: number;
  fallbacks: number;
  fallbackReasons: Record<string, number>;
  tools: Record<string, { calls: number; errors: number; p50Ms: number; p95Ms: number; p99Ms: number }>;
}

export interface RootStatus {
  path: string;
  engine: string;
  state: "indexing" | "ready" | "degraded" | "idle";
  progress: number | null;
  files: number;
  textBytes: number;
  indexBytes: number;
  indexAgeSeconds: number | null;
  pendingFiles: number;
  idleBecause: string | null;
  problems: string[];
  children: ChildStatus[];
}

export interface ChildStatus {
  kind: string;
  name?: string;
  pid: number | null;
  port: number | null;
  health: "starting" | "healthy" | "backoff" | "stopped";
  restarts: number;
  backoffMs: number;
  rssBytes: number;
  lastFailure: string | null;
}

export interface Registration {
  alias: string;
  path: string;
  problems: string[];
}

/** A root that is open, registered or both. */
export interface Repository {
  path: string;
  name: string;
  registration?: Registration;
  root?: RootStatus;
}

export interface View {
  update(route: Route): unknown;
  hide(): void;
}

export interface Declaration {
  id: string;
  kind: string;
  qualifiedName: string;
  signature: string;
  path: string;
  line: number;
  startLine: number;
  endLine: number;
}

export interface Chunk {
  path: string;
  symbol?: string | null;
  kind?: string | null;
  startLine: number;
  endLine: number;
  body: string;
}
