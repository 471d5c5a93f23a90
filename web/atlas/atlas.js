// The atlas: decides from the route what each of its panels shows.

import { callTool } from "../api.js";
import { el, isTyping } from "../dom.js";
import { navigate, readRoute } from "../route.js";
import { askUntilSettled, createLoader, fetchGraph, firstMatch } from "./data.js";
import { createDetail } from "./detail.js";
import { createFinder } from "./finder.js";
import { createOutline } from "./outline.js";
import { overviewPage } from "./overview.js";
import { errorNotice, loadingNotice, notice, progressText, reroot, symbolRow } from "./parts.js";
import { createStage } from "./stage.js";
import { createToolbar, graphOptions } from "./toolbar.js";

/** @import { Route } from "../route.js" */
/** @import { EdgePage } from "./types.js" */

function linkStylesheet() {
  return new Promise((resolve) => {
    const href = new URL("atlas.css", import.meta.url).href;
    document.head.append(el("link", { rel: "stylesheet", href, onload: resolve, onerror: resolve }));
  });
}

/** @param {HTMLElement} container */
export function mountAtlas(container) {
  /** @type {Route} */
  let route = {};
  /** The id that the route's `symbol` turned out to mean, while its graph is shown. */
  let rootId = "";

  const loader = createLoader();
  const finder = createFinder();
  const outline = createOutline();
  const toolbar = createToolbar();
  const stage = createStage();
  const detail = createDetail(({ path, id }) => outline.show(route.repo ?? "", route.outline ?? path, id));
  const page = el("div", { class: "atlas-page" });
  const centre = el("div", { class: "atlas-centre" }, toolbar.element, page, stage.element);
  const side = el("div", { class: "atlas-side" }, finder.element, outline.element);
  const element = el("div", { class: "atlas", hidden: true }, side, centre, detail.element);
  const styled = linkStylesheet().then(() => (element.hidden = false));
  container.append(element);

  addEventListener("keydown", focusFinder, { capture: true });

  /** @param {KeyboardEvent} event */
  function focusFinder(event) {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping(event) || !element.checkVisibility()) return;
    event.preventDefault();
    event.stopPropagation();
    finder.focus();
  }

  /** @param {HTMLElement} content Takes the graph's place. */
  function showPage(content) {
    rootId = "";
    centre.ariaBusy = "false";
    stage.clear();
    stage.element.hidden = true;
    detail.hide();
    page.hidden = false;
    page.replaceChildren(content);
  }

  /** @param {string} title */
  function failure(title) {
    return (/** @type {unknown} */ error) => showPage(errorNotice(title, error, () => update(readRoute())));
  }

  function showPivot() {
    if (!rootId || !route.repo) return;
    const id = route.pivot ?? rootId;
    stage.pivot(id);
    detail.show(route.repo, id, id === rootId);
  }

  /**
   * @param {string} repo
   * @param {EdgePage} graph
   */
  function showGraph(repo, graph) {
    if (!graph.symbol) {
      const choices = (graph.candidates ?? []).map((candidate) => symbolRow(candidate));
      if (choices.length > 0) showPage(notice("Several symbols have that name", el("div", { class: "atlas-list" }, choices)));
      else showPage(notice("That symbol has not been found yet", el("p", null, progressText(graph))));
      return;
    }
    rootId = graph.symbol.id;
    centre.ariaBusy = "false";
    page.hidden = true;
    page.replaceChildren();
    stage.element.hidden = false;
    stage.show(repo, graph);
    showPivot();
    if (document.activeElement === document.body) stage.focus();
  }

  /**
   * @param {string} path
   * @param {string} symbol
   */
  function loadGraph(path, symbol) {
    const question = { path, symbol, ...graphOptions(route) };
    loader.load(
      [question],
      (signal) => {
        // The graph that is there stays until the next has come.
        if (stage.element.hidden !== false) showPage(loadingNotice("Following edges…"));
        rootId = "";
        centre.ariaBusy = "true";
        const ask = async () => (await Promise.all([fetchGraph(question, signal), stage.prepare(), styled]))[0];
        return askUntilSettled(ask, (graph) => showGraph(path, graph), signal);
      },
      failure("No graph"),
    );
    showPivot();
  }

  /**
   * @param {string} path
   * @param {string} query
   */
  function loadFirstMatch(path, query) {
    loader.load(
      [path, query],
      async (signal) => {
        showPage(loadingNotice("Searching…"));
        const match = await firstMatch(path, query, signal);
        if (match) navigate({ symbol: match.id, q: null }, { replace: true });
        else showPage(notice(`No symbol matches “${query}”`, el("button", { onclick: () => reroot(null) }, "Show the overview")));
      },
      failure("The search failed"),
    );
  }

  /** @param {string} path */
  function loadOverview(path) {
    loader.load(
      [path],
      (signal) => {
        showPage(loadingNotice("Reading the repository…"));
        const ask = () => callTool("repo_overview", { path }, signal);
        return askUntilSettled(ask, (overview) => showPage(overviewPage(path, overview)), signal);
      },
      failure("No overview"),
    );
  }

  /** @param {Route} next */
  function update(next) {
    // Other views change the repository or the symbol, and know nothing of what depends on those.
    const hasMoved = next.repo !== route.repo || next.symbol !== route.symbol;
    const stale = ["pivot", "outline"].filter((name) => hasMoved && next[name] && next[name] === route[name]);
    if (stale.length > 0) {
      navigate(Object.fromEntries(stale.map((name) => [name, null])), { replace: true });
      return;
    }
    route = next;
    const { repo = "", symbol, q: query } = route;
    toolbar.element.hidden = !symbol;
    toolbar.update(route);
    finder.update(repo, symbol ? undefined : query);
    if (route.outline) outline.show(repo, route.outline);
    else if (!rootId || !symbol) outline.clear();

    if (symbol) loadGraph(repo, symbol);
    else if (query) loadFirstMatch(repo, query);
    else loadOverview(repo);
  }

  function hide() {
    loader.cancel();
    finder.hide();
    outline.clear();
    showPage(el("div"));
  }

  showPage(el("div"));
  return { update, hide };
}
