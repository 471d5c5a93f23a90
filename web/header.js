import { daemon, endSession } from "./daemon.js";
import { el, show } from "./dom.js";
import { baseName } from "./format.js";
import { icon } from "./icons.js";
import { showHelp } from "./keyboard.js";
import { navigate, routeLink, toView } from "./route.js";
import { toggleTheme } from "./theme.js";

export const VIEW_TITLES = { dashboard: "Dashboard", search: "Search", atlas: "Atlas" };

/**
 * @param {string} label
 * @param {Parameters<typeof icon>[0]} name
 * @param {() => unknown} onclick
 */
function iconButton(label, name, onclick) {
  return el("button", { class: "quiet", title: label, "aria-label": label, onclick }, icon(name));
}

export function createHeader() {
  const picker = el("select", {
    id: "repository",
    "aria-label": "Repository",
    onchange: () => navigate({ repo: picker.value, symbol: null }),
  });
  const tabs = Object.entries(VIEW_TITLES).map(([view, title]) => el("a", { "data-view": view }, title));
  const health = el("span", { class: "health", role: "status" });
  const element = el(
    "header",
    { class: "top" },
    el("span", { class: "brand" }, el("img", { src: "/assets/icon.svg", alt: "", width: 22, height: 22 }), el("b", null, "tgrepd")),
    picker,
    el("nav", { "aria-label": "Views" }, tabs),
    el(
      "div",
      { class: "top-tools" },
      health,
      iconButton("Switch theme", "theme", toggleTheme),
      iconButton("Keyboard shortcuts", "keyboard", showHelp),
      iconButton("Sign out", "signOut", endSession),
    ),
  );

  /** @param {import("./route.js").Route} route */
  function update({ view, repo }) {
    const choices = daemon.repositories.map(({ path, name }) => ({ path, name }));
    if (repo && !choices.some(({ path }) => path === repo)) choices.push({ path: repo, name: baseName(repo) });
    const options = choices.map(({ path, name }) => {
      const hasNamesake = choices.some((other) => other.name === name && other.path !== path);
      return el("option", { value: path, title: path }, hasNamesake ? path : name);
    });
    show(picker, options.length > 0 ? options : el("option", { value: "" }, "No repositories"));
    if (picker.value !== (repo ?? "")) picker.value = repo ?? "";
    picker.disabled = options.length === 0;

    for (const tab of tabs) {
      tab.href = routeLink(toView(tab.dataset.view));
      tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
    }
    const state = daemon.connection === "live" ? daemon.status?.status : daemon.connection;
    show(health, el("span", { class: "state", "data-state": state }, state === "gone" ? "offline" : state?.replace("-", " ")));
  }

  return { element, update };
}
