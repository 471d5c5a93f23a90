// Requests to the daemon.

const KEY_ITEM = "tgrepd.key";

export const SIGNED_OUT = "SIGNED_OUT";
export const DAEMON_GONE = "DAEMON_GONE";

export class ApiError extends Error {
  /**
   * @param {string} code A tool's error code, `SIGNED_OUT` or `DAEMON_GONE`.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.name = "ApiError";
    this.code = code;
  }
}

/**
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
async function request(method, path, body, signal) {
  /** @type {Record<string, string>} */
  const headers = {};
  // Cookies are shared between ports, so the daemon also wants this, which only our origin can read.
  const key = localStorage.getItem(KEY_ITEM);
  if (key) headers["X-Tgrepd-Key"] = key;
  if (body) headers["Content-Type"] = "application/json";

  let response;
  let text;
  try {
    response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError(DAEMON_GONE, "The daemon does not answer.");
  }
  signal?.throwIfAborted();
  if (response.status === 401) throw new ApiError(SIGNED_OUT, "Signed out. Run `tgrepd web` to sign in.");

  const reply = parseJson(text);
  if (response.ok) return reply;
  throw new ApiError(
    reply?.error?.code ?? "INTERNAL_ERROR",
    reply?.error?.message ?? `The daemon answered ${response.status}. ${text.slice(0, 200)}`,
  );
}

/** @param {string} text */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Gives a tool's structured result. Throws an `ApiError`, or the signal's reason once it is aborted.
 * @param {string} name
 * @param {object} args
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export function callTool(name, args, signal) {
  return request("POST", `/web/tools/${name}`, args, signal);
}

/**
 * @param {AbortSignal} [signal]
 * @returns {Promise<import("./types.js").Status>}
 */
export function fetchStatus(signal) {
  return request("GET", "/web/status", undefined, signal);
}

export function hasKey() {
  return localStorage.getItem(KEY_ITEM) !== null;
}

/** @param {string} ticket */
export async function signIn(ticket) {
  const { key } = await request("POST", "/web/session", { ticket });
  localStorage.setItem(KEY_ITEM, key);
}

export async function signOut() {
  try {
    await request("DELETE", "/web/session");
  } finally {
    localStorage.removeItem(KEY_ITEM);
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
