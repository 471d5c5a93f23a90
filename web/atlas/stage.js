// The graph with its legend, or a list of its symbols where there is no WebGL.

import { el } from "../dom.js";
import { createLoader } from "./data.js";
import { fetchGrouping } from "./groups.js";
import { bindInput } from "./input.js";
import { createLegend } from "./legend.js";
import { arrowThrough, notice, pivotOn, symbolRow } from "./parts.js";

/** @import { EdgePage, Grouping } from "./types.js" */
/** @import { Scene } from "./input.js" */

export function createStage() {
  const groupLoader = createLoader();
  const legend = createLegend((group) => scene?.colour(grouping, group));
  const surface = el("div", {
    class: "atlas-surface",
    tabindex: 0,
    role: "application",
    "aria-label": "Graph. Arrows pan, Shift and arrows orbit, plus and minus zoom, 0 resets, brackets choose a symbol, and Enter re-roots.",
  });
  const hint = el("p", { class: "atlas-hint", hidden: true }, "No edges of these kinds. Turn on more above.");
  const viewport = el("div", { class: "atlas-viewport" }, surface, hint);
  const element = el("div", { class: "atlas-stage" }, viewport, legend.element);
  arrowThrough(viewport, ".atlas-row");

  /** @type {Scene | undefined} */
  let scene;
  /** @type {Grouping | undefined} */
  let grouping;
  /** @type {Promise<void> | undefined} */
  let preparation;
  let drawn = "";

  /** The library is large, so the overview does without it. */
  async function loadScene() {
    const probe = el("canvas").getContext("webgl2");
    if (!probe) return;
    probe.getExtension("WEBGL_lose_context")?.loseContext();
    const { createScene } = await import("./scene.js");
    scene = createScene(surface);
    viewport.append(bindInput(surface, scene));
  }

  /** @param {Grouping | undefined} groups */
  function showGroups(groups) {
    grouping = groups;
    legend.showGroups(groups);
    scene?.colour(groups);
  }

  /**
   * @param {string} repo
   * @param {EdgePage} graph
   */
  function show(repo, graph) {
    const { nodes, edges } = graph;
    legend.showGraph(graph);
    hint.hidden = edges.length > 0;
    // A reply that differs only in its progress must not shake the layout.
    const content = JSON.stringify([repo, nodes, edges]);
    if (content === drawn) return;
    drawn = content;
    element.classList.toggle("is-flat", !scene);
    if (!scene) {
      const explanation = el("p", null, "This browser gives no WebGL, so the graph's symbols are listed instead.");
      viewport.replaceChildren(notice("No 3D view", explanation, el("div", { class: "atlas-list" }, nodes.map((node) => symbolRow(node, pivotOn)))));
      return;
    }
    scene.show(nodes, edges);
    groupLoader.load(
      [repo, nodes.map(({ id }) => id)],
      async (signal) => {
        if (!grouping) showGroups(undefined);
        showGroups(await fetchGrouping(repo, nodes, signal));
      },
      reportError,
    );
  }

  return {
    element,
    show,
    prepare: () => (preparation ??= loadScene()),
    /** @param {string} id */
    pivot: (id) => scene?.pivot(id),
    focus: () => surface.focus({ preventScroll: true }),
    clear() {
      groupLoader.cancel();
      grouping = undefined;
      drawn = "";
      scene?.clear();
    },
  };
}
