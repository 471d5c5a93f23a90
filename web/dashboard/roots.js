// The list of repositories, and what can be done to them.

import { callTool, messageOf } from "../api.js";
import { pathOf, refresh } from "../daemon.js";
import { showDialog } from "../dialog.js";
import { el, show } from "../dom.js";
import { bytes, count, counted, duration } from "../format.js";
import { navigate, readRoute } from "../route.js";

/** @import {Repository, RootStatus} from "../types.js" */
/** @typedef {(tool: string, args: object, done: string) => Promise<boolean>} Act */

const ABSOLUTE_PATH = /^(\/|[a-z]:[/\\]|\\\\)/i;

/** @param {RootStatus | undefined} root */
function facts(root) {
  if (!root) return "The next search opens it";
  if (root.state === "idle") return root.idleBecause ? `Stopped: ${root.idleBecause}` : "The next search opens it";
  return [
    counted(root.files, "file"),
    root.textBytes > 0 && bytes(root.textBytes),
    root.engine !== "index" && `${root.engine} engine`,
    root.indexBytes > 0 && `index ${bytes(root.indexBytes)}`,
    root.indexAgeSeconds !== null && `built ${duration(root.indexAgeSeconds)} ago`,
    root.pendingFiles > 0 && `${count(root.pendingFiles)} pending`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {RootStatus | undefined} root */
function stateOf(root) {
  const state = root?.state ?? "idle";
  const progress = root?.progress ?? null;
  const indexing = state === "indexing";
  return [
    el("span", { class: "state", "data-state": state }, state, indexing && progress !== null && ` ${Math.floor(progress * 100)}%`),
    indexing && el("progress", { value: progress, "aria-label": "Indexing" }),
  ];
}

/**
 * @param {Repository} repository
 * @param {Act} act
 */
async function confirmRemoval({ name, path }, act) {
  const deleteData = el("input", { type: "checkbox" });
  const answer = await showDialog(
    `Remove ${name}?`,
    [el("p", { class: "muted" }, "Its alias, weight and excludes are forgotten. Its files are not touched."), el("label", null, deleteData, " Delete its index too")],
    [el("button", null, "Cancel"), el("button", { class: "danger", value: "remove" }, "Remove")],
  );
  if (answer !== "remove") return;
  const removed = await act("remove_repository", { path, deleteData: deleteData.checked }, `Removed ${name}.`);
  if (removed && pathOf(readRoute().repo ?? "") === path) navigate({ repo: null, symbol: null }, { replace: true });
}

/**
 * A row outlasts each refresh, so that its buttons keep the focus.
 * @param {Repository} repository
 * @param {Act} act
 */
function createRow(repository, act) {
  const { path } = repository;
  /** @type {(label: string, action: () => Promise<unknown>) => HTMLButtonElement} */
  const actionButton = (label, action) => {
    const button = el("button", { class: "quiet" }, label);
    button.addEventListener("click", async () => {
      if (button.ariaBusy) return;
      button.ariaBusy = "true";
      await action();
      button.ariaBusy = null;
    });
    return button;
  };
  const reindex = actionButton("Reindex", () => act("tgrep_index", { path, rebuild: true }, `Reindexed ${repository.name}.`));
  const close = actionButton("Close", () => act("close_repository", { path }, `Closed ${repository.name}.`));
  const remove = actionButton("Remove", () => confirmRemoval(repository, act));
  const register = actionButton("Register", () => act("open_repository", { path }, `Registered ${repository.name}.`));
  const title = el("div", { class: "root-title" });
  const state = el("div", { class: "root-state" });
  const details = el("div", { class: "root-facts muted" });
  const element = el("li", { class: "root", "data-path": path }, title, state, details, el("div", { class: "root-actions" }, reindex, close, register, remove));

  /** @param {Repository} current */
  function update(current) {
    repository = current;
    const { name, root, registration } = current;
    const problems = new Set([...(root?.problems ?? []), ...(registration?.problems ?? [])]);
    const href = `#${new URLSearchParams({ view: "search", repo: path })}`;
    show(title, el("a", { href }, name), el("div", { class: "muted mono", title: path }, path));
    show(state, stateOf(root));
    show(details, facts(root), [...problems].map((problem) => el("div", { class: "error" }, problem)));
    close.disabled = !root || root.state === "idle";
    remove.hidden = !registration;
    register.hidden = Boolean(registration);
  }

  return { element, update };
}

export function createRoots() {
  const outcome = el("p", { class: "outcome", role: "status" });
  const list = el("ul");
  const empty = el("p", { class: "note" }, "No repositories yet. Add a folder above, or search in one: it is indexed on first use.");
  const folder = el("input", { class: "mono", placeholder: "/path/to/repository", "aria-label": "Folder to add", required: true, spellcheck: "false" });
  const form = el("form", { onsubmit: add }, folder, el("button", { class: "primary" }, "Add"));
  const element = el("section", { class: "card roots", "aria-label": "Repositories" }, el("header", null, el("h2", null, "Repositories"), form), outcome, list, empty);
  /** @type {Map<string, ReturnType<typeof createRow>>} */
  let rows = new Map();

  /** @param {string} text */
  function fail(text) {
    show(outcome, el("span", { class: "error" }, text));
    return false;
  }

  /** @type {Act} */
  async function act(tool, args, done) {
    show(outcome, "Working…");
    try {
      await callTool(tool, args);
    } catch (error) {
      return fail(messageOf(error));
    }
    await refresh();
    show(outcome, done);
    return true;
  }

  /** @param {SubmitEvent} event */
  async function add(event) {
    event.preventDefault();
    const path = folder.value.trim();
    if (!ABSOLUTE_PATH.test(path)) fail("Give the folder's absolute path.");
    else if ((await act("open_repository", { path }, `Added ${path}.`)) && folder.value.trim() === path) form.reset();
  }

  /** @param {Repository[]} repositories */
  function render(repositories) {
    rows = new Map(
      repositories.map((repository) => {
        const row = rows.get(repository.path) ?? createRow(repository, act);
        row.update(repository);
        return [repository.path, row];
      }),
    );
    const wanted = [...rows.values()].map((row) => row.element);
    if (wanted.length !== list.children.length || wanted.some((row, at) => row !== list.children[at])) list.replaceChildren(...wanted);
    empty.hidden = wanted.length > 0;
  }

  return { element, render };
}
