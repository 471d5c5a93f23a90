// What the page knows of the daemon, kept fresh while the page is visible.

import { ApiError, DAEMON_GONE, SIGNED_OUT, callTool, fetchStatus, hasKey, messageOf, signIn, signOut } from "./api.js";
import { baseName } from "./format.js";

/** @import {Registration, Repository, Status} from "./types.js" */

const POLL_MS = 1000;
const STATUS_TIMEOUT_MS = 10_000;

export const daemon = {
  /** @type {"connecting" | "live" | "gone" | "signed-out"} */
  connection: "connecting",
  /** @type {Status | undefined} */
  status: undefined,
  /** @type {Repository[]} */
  repositories: [],
  registryError: "",
  ticketRefused: false,
};

/** @type {Set<() => void>} */
const listeners = new Set();
/** @type {Registration[]} */
let registrations = [];
let rootsWhenListed = "";
let timer = 0;
let poll = new AbortController();
/** @type {string | undefined} */
let unusedTicket;
/** @type {Promise<void> | undefined} */
let signingIn;

/** @param {() => void} callback */
export function onDaemon(callback) {
  listeners.add(callback);
}

export function watchDaemon() {
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  // Another tab has signed in or out.
  addEventListener("storage", () => refresh());
  if (!signingIn) void refresh();
}

/** @param {string} ticket */
export function useTicket(ticket) {
  unusedTicket = ticket;
  void refresh();
}

export async function endSession() {
  // The key is forgotten even if the daemon cannot be told.
  await signOut().catch(() => {});
  await refresh();
}

/** Reads the status and the registry now. */
export function refresh() {
  rootsWhenListed = "";
  return pollStatus();
}

async function redeemTicket() {
  if (!unusedTicket) return;
  try {
    await signIn(unusedTicket);
    daemon.ticketRefused = false;
  } catch (error) {
    if (error instanceof ApiError && error.code === DAEMON_GONE) return;
    daemon.ticketRefused = true;
  }
  unusedTicket = undefined;
}

async function pollStatus() {
  clearTimeout(timer);
  poll.abort();
  poll = new AbortController();
  const { signal } = poll;
  signingIn ??= redeemTicket().finally(() => (signingIn = undefined));
  await signingIn;

  try {
    if (!hasKey()) throw new ApiError(unusedTicket ? DAEMON_GONE : SIGNED_OUT, "There is no session.");
    const limited = AbortSignal.any([signal, AbortSignal.timeout(STATUS_TIMEOUT_MS)]);
    const status = await fetchStatus(limited);
    await listIfRootsChanged(status, limited);
    if (signal.aborted) return;
    daemon.status = status;
    daemon.repositories = merge(status);
    daemon.connection = "live";
  } catch (error) {
    if (signal.aborted) return;
    daemon.connection = error instanceof ApiError && error.code === SIGNED_OUT ? "signed-out" : "gone";
    rootsWhenListed = "";
  }
  if (daemon.connection !== "signed-out") timer = setTimeout(() => document.hidden || pollStatus(), POLL_MS);
  for (const listener of listeners) listener();
}

/**
 * Listing is a tool call, so doing it each second would fill the charts and the log with our own calls.
 * @param {Status} status
 * @param {AbortSignal} signal
 */
async function listIfRootsChanged(status, signal) {
  const { open_repository: opens, remove_repository: removals } = status.counters.tools;
  const roots = JSON.stringify([status.roots.map((root) => root.path), opens?.calls, removals?.calls]);
  if (roots === rootsWhenListed) return;
  try {
    registrations = (await callTool("list_repositories", {}, signal)).repositories;
    daemon.registryError = "";
    rootsWhenListed = roots;
  } catch (error) {
    signal.throwIfAborted();
    daemon.registryError = messageOf(error);
  }
}

/** @param {Status} status */
function merge(status) {
  /** @type {Map<string, Repository>} */
  const byPath = new Map(status.roots.map((root) => [root.path, { path: root.path, name: baseName(root.path), root }]));
  for (const registration of registrations) {
    const { path, alias } = registration;
    byPath.set(path, { ...byPath.get(path), path, name: alias, registration });
  }
  return [...byPath.values()].toSorted((a, b) => a.name.localeCompare(b.name) || a.path.localeCompare(b.path));
}

/** @param {string} pathOrAlias */
export function pathOf(pathOrAlias) {
  const wanted = pathOrAlias.toLowerCase();
  const registered = daemon.repositories.find(({ registration }) => registration?.alias.toLowerCase() === wanted);
  return (registered ?? daemon.repositories.find(({ name }) => name === pathOrAlias))?.path ?? pathOrAlias;
}
