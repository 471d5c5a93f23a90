// The page's state lives in the hash, so that every view has a link.

/** @typedef {Record<string, string | undefined>} Route */
/** @typedef {Record<string, string | number | null | undefined>} RouteChanges */

/** @type {Set<(route: Route) => void>} */
const listeners = new Set();

/** @returns {Route} */
export function readRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * The hash of the current route with `changes`. An empty value removes its parameter.
 * @param {RouteChanges} changes
 */
export function routeLink(changes) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === null || value === "") parameters.delete(name);
    else parameters.set(name, String(value));
  }
  return `#${parameters.toString().replaceAll("%2F", "/")}`;
}

/**
 * The changes that switch to `view`. The atlas would take any search's query for a symbol's name.
 * @param {string | undefined} view
 * @returns {RouteChanges}
 */
export function toView(view) {
  return view === "atlas" ? { view, q: null, mode: null, case: null } : { view };
}

/**
 * Tells the listeners before it returns, unless nothing changes.
 * @param {RouteChanges} changes
 * @param {{replace?: boolean}} [options]
 */
export function navigate(changes, { replace = false } = {}) {
  const link = routeLink(changes);
  if (link === routeLink({})) return;
  if (replace) history.replaceState(null, "", link);
  else history.pushState(null, "", link);
  announce();
}

/** @param {(route: Route) => void} callback */
export function onRoute(callback) {
  listeners.add(callback);
}

function announce() {
  for (const listener of listeners) listener(readRoute());
}

addEventListener("hashchange", announce);
