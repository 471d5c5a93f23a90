// Search as you type. Each keystroke aborts the request before it.

import { callTool, messageOf } from "../api.js";
import { el, show } from "../dom.js";
import { count, milliseconds } from "../format.js";
import { icon } from "../icons.js";
import { notice } from "../notices.js";
import { navigate } from "../route.js";
import { MODES } from "./modes.js";
import { createPreview, openInAtlas } from "./preview.js";
import { createResults } from "./results.js";

// Browsers limit how often the address may change, so it follows the field a little behind.
const ROUTE_DELAY_MS = 250;
const INCOMPLETE_RETRY_MS = 1000;
/** @type {Record<string, number>} */
const MOVES = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 };

/**
 * @param {HTMLElement} container
 * @returns {import("../types.js").View}
 */
export function mountSearch(container) {
  let repo = "";
  let modeName = "regex";
  let matchCase = false;
  let visible = false;
  let routeTimer = 0;
  let request = new AbortController();
  /** What was last asked, unless it failed. */
  let asked = "";
  /** What the listed hits belong to. @type {{root: string, pattern?: RegExp}} */
  let listed = { root: "" };
  /** @type {(() => void) | undefined} */
  let loadMore;

  const field = el("input", {
    id: "query",
    role: "combobox",
    "aria-label": "Query",
    "aria-controls": "results",
    "aria-expanded": true,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput() {
      search();
      clearTimeout(routeTimer);
      routeTimer = setTimeout(writeRoute, ROUTE_DELAY_MS);
    },
    onblur: () => routeTimer && writeRoute(),
  });
  const caseButton = el("button", { class: "quiet", title: "Match case (Alt+C)", "aria-label": "Match case", onclick: toggleCase }, "Aa");
  const modeButtons = Object.entries(MODES).map(([name, { title }], at) =>
    el("button", { value: name, title: `Alt+${at + 1}`, onclick: () => setMode(name) }, title),
  );
  const summary = el("span", { role: "status" });
  const remarks = el("div", { class: "remarks" });
  const preview = createPreview();
  const results = createResults({
    onSelect(hit) {
      field.setAttribute("aria-activedescendant", results.selection().row.id);
      preview.show(listed.root, hit, listed.pattern);
    },
    onNearEnd: () => loadMore?.(),
  });
  const hints = [["↑↓", "select"], ["Enter", "source"], ["Shift Enter", "atlas"], ["Alt 1–4", "mode"]];
  const element = el(
    "div",
    { class: "search" },
    el(
      "div",
      { class: "search-bar" },
      el("div", { class: "search-field" }, icon("search"), field, caseButton),
      el("div", { class: "search-modes", role: "group", "aria-label": "Mode" }, modeButtons),
    ),
    el("div", { class: "search-panes" }, el("div", { class: "search-list" }, remarks, results.element), preview.element),
    el("footer", null, summary, el("span", { class: "search-hints" }, hints.flatMap(([keys, job]) => [el("kbd", null, keys), job]))),
  );
  container.append(element);
  element.addEventListener("keydown", onKey);

  function writeRoute() {
    clearTimeout(routeTimer);
    routeTimer = 0;
    navigate({ q: field.value, mode: modeName, case: matchCase ? "1" : null }, { replace: true });
  }

  /** @param {string} name */
  function setMode(name) {
    modeName = name;
    writeRoute();
    field.focus();
  }

  function toggleCase() {
    matchCase = !matchCase;
    writeRoute();
    field.focus();
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.isComposing) return;
    const inList = event.target === field || event.target === results.element;
    const alt = event.altKey && !event.ctrlKey;
    // On some layouts, Option and a digit types a bracket, a bar or a hash, which a regex needs.
    const typesSyntax = /^[[\]{}|\\#@~^]$/.test(event.key);
    const numbered = alt && !typesSyntax && Object.keys(MODES).find((_, at) => event.code === `Digit${at + 1}`);
    const selection = results.selection();
    if (numbered) setMode(numbered);
    else if (alt && event.code === "KeyC") toggleCase();
    else if (event.key === "Escape" && event.target === field) field.blur();
    else if (event.key === "Escape") field.focus();
    else if (inList && Object.hasOwn(MOVES, event.key)) results.move(MOVES[event.key]);
    else if (inList && event.key === "Enter" && selection && event.shiftKey) {
      writeRoute();
      openInAtlas(selection.hit);
    } else if (inList && event.key === "Enter") void preview.focus();
    else return;
    event.preventDefault();
  }

  /** @param {import("../dom.js").Child} remark */
  function showNoHits(remark) {
    results.clear();
    preview.clear();
    field.removeAttribute("aria-activedescendant");
    show(remarks, remark);
  }

  function search() {
    const mode = MODES[modeName];
    const query = { text: field.value, matchCase };
    const question = JSON.stringify([repo, modeName, query]);
    if (question === asked) return;
    asked = question;
    request.abort();
    request = new AbortController();
    const { signal } = request;
    const root = repo;
    const pattern = mode.pattern(query);
    loadMore = undefined;

    function settle() {
      element.ariaBusy = null;
      element.dataset.answered = `${modeName}:${query.text}`;
    }

    /** @param {string} [cursor] */
    async function load(cursor) {
      loadMore = undefined;
      element.ariaBusy = "true";
      const started = performance.now();
      try {
        const reply = await callTool(mode.tool, { path: root, ...mode.args(query), cursor }, signal);
        const hits = mode.hits(reply, query, pattern);
        /** @type {string[]} */
        const warnings = [...(reply.warnings ?? [])];
        if (reply.building) warnings.unshift(`Incomplete: ${count(reply.building.done)} of ${count(reply.building.total)} files are indexed.`);
        const notes = warnings.slice(0, 3).map((warning) => el("p", { class: "warning" }, warning));
        if (!cursor) {
          listed = { root: reply.root ?? root, pattern };
          const total = mode.total(reply);
          show(summary, `${total} ${total === "1" ? "result" : "results"} in ${milliseconds(performance.now() - started)}`);
          results.clear();
          if (hits.length === 0) showNoHits([...notes, notice("No results", mode.advice)]);
          else show(remarks, notes);
        }
        results.append(hits, mode.groupsByFile);
        if (reply.nextCursor) loadMore = () => void load(reply.nextCursor);
        if (reply.building && hits.length === 0) setTimeout(() => signal.aborted || load(), INCOMPLETE_RETRY_MS);
      } catch (error) {
        if (signal.aborted) return;
        asked = "";
        show(summary);
        const failure = el("p", { class: "note error mono", role: "alert" }, messageOf(error));
        // A regex is often broken halfway through typing it, and the hits so far are still of use.
        if (element.dataset.answered?.startsWith(`${modeName}:`) && listed.root === root) show(remarks, failure);
        else showNoHits(failure);
      }
      settle();
    }

    if (query.text.trim() || mode.listsWithoutQuery) {
      void load();
    } else {
      showNoHits(notice(mode.placeholder, mode.advice));
      show(summary);
      settle();
    }
  }

  return {
    update(route) {
      // Coming back from the atlas, which dropped the query from the route.
      if (!visible && field.value && !route.q && !route.mode) {
        writeRoute();
        return;
      }
      repo = route.repo ?? "";
      modeName = route.mode && Object.hasOwn(MODES, route.mode) ? route.mode : "regex";
      matchCase = route.case === "1";
      if (!routeTimer && field.value !== (route.q ?? "")) field.value = route.q ?? "";
      field.placeholder = MODES[modeName].placeholder;
      caseButton.hidden = modeName !== "regex";
      caseButton.ariaPressed = String(matchCase);
      for (const button of modeButtons) button.ariaPressed = String(button.value === modeName);
      if (!visible) field.focus();
      visible = true;
      search();
    },
    hide() {
      visible = false;
      asked = "";
      request.abort();
      clearTimeout(routeTimer);
      routeTimer = 0;
    },
  };
}
