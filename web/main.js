// The shell: shows the view that the route names, or why it cannot.

import { messageOf } from "./api.js";
import { daemon, onDaemon, pathOf, useTicket, watchDaemon } from "./daemon.js";
import { mountDashboard } from "./dashboard/dashboard.js";
import { el, show } from "./dom.js";
import { baseName } from "./format.js";
import { VIEW_TITLES, createHeader } from "./header.js";
import { listenForShortcuts } from "./keyboard.js";
import { goneBanner, noRepositoryNotice, notice, signedOutNotice } from "./notices.js";
import { navigate, onRoute, readRoute } from "./route.js";
import { mountSearch } from "./search/search.js";
import { startTheme } from "./theme.js";

/** @import {Route} from "./route.js" */
/** @import {View} from "./types.js" */
/** @typedef {keyof typeof VIEW_TITLES} ViewName */

const header = createHeader();
const banner = goneBanner();
const message = el("section", { class: "view" });
const containers = {
  dashboard: el("section", { class: "view", hidden: true }),
  search: el("section", { class: "view", hidden: true }),
  atlas: el("section", { class: "view", hidden: true }),
};

/** @type {Record<ViewName, View>} */
const views = {
  dashboard: mountDashboard(containers.dashboard),
  search: mountSearch(containers.search),
  atlas: lazyAtlas(containers.atlas),
};

/** @type {ViewName | undefined} */
let shownView;
let shownState = "";
let wasGone = false;

/**
 * The 3D library is large, so it is loaded only when it is wanted.
 * @param {HTMLElement} container
 * @returns {View}
 */
function lazyAtlas(container) {
  /** @type {View | undefined} */
  let atlas;
  /** @type {Route | undefined} */
  let wanted;
  let loading = false;

  async function load() {
    loading = true;
    show(container, el("p", { class: "note" }, "Loading the atlas…"));
    try {
      const { mountAtlas } = await import("./atlas/atlas.js");
      container.replaceChildren();
      atlas = mountAtlas(container);
      if (wanted) atlas.update(wanted);
      else atlas.hide();
    } catch (error) {
      // A browser remembers a failed import until the page is loaded again.
      show(container, notice("The atlas did not load", messageOf(error), ". Reload the page to try again."));
    }
  }

  return {
    update(route) {
      wanted = route;
      if (atlas) atlas.update(route);
      else if (!loading && daemon.connection === "live") void load();
    },
    hide() {
      wanted = undefined;
      atlas?.hide();
    },
  };
}

/**
 * @param {Route} route
 * @returns {ViewName}
 */
function viewOf({ view, q, symbol }) {
  if (view && Object.hasOwn(VIEW_TITLES, view)) return /** @type {ViewName} */ (view);
  // MapRepo's links have a query and no view.
  return q || symbol ? "atlas" : "dashboard";
}

/**
 * @param {ViewName} view
 * @param {string | undefined} repo
 */
function obstacleTo(view, repo) {
  if (daemon.connection === "signed-out") return signedOutNotice(daemon.ticketRefused);
  if (!daemon.status) return el("p", { class: "note" }, "Connecting…");
  return view !== "dashboard" && !repo ? noRepositoryNotice() : undefined;
}

function render() {
  const route = readRoute();
  if (route.ticket) {
    useTicket(route.ticket);
    navigate({ ticket: null }, { replace: true });
    return;
  }
  const view = viewOf(route);
  const named = route.repo || daemon.repositories[0]?.path;
  if (view !== route.view || named !== route.repo) {
    navigate({ view, repo: named }, { replace: true });
    return;
  }
  const repo = named && pathOf(named);
  const resolved = { ...route, repo };
  document.title = [VIEW_TITLES[view], repo && baseName(repo), "tgrepd"].filter(Boolean).join(" · ");
  document.body.dataset.connection = daemon.connection;
  banner.hidden = daemon.connection !== "gone";
  header.update(resolved);

  const obstacle = obstacleTo(view, repo);
  show(message, obstacle);
  message.hidden = !obstacle;
  const wantedView = obstacle ? undefined : view;
  if (shownView && shownView !== wantedView) views[shownView].hide();
  shownView = wantedView;
  for (const [name, container] of Object.entries(containers)) container.hidden = name !== wantedView;

  // A view hears of a new route and of the daemon's return, and not of each poll.
  const state = JSON.stringify([wantedView, resolved]);
  const isBack = wasGone && daemon.connection === "live";
  wasGone = daemon.connection === "gone" || (wasGone && !isBack);
  if (state === shownState && !isBack) return;
  shownState = state;
  if (wantedView) views[wantedView].update(resolved);
}

startTheme();
document.body.append(header.element, banner, el("main", null, message, Object.values(containers)));
onRoute(render);
onDaemon(render);
listenForShortcuts();
render();
watchDaemon();
