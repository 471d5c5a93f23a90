// The graph's depth and edge kinds, which live in the route.

import { el } from "../dom.js";
import { navigate, readRoute } from "../route.js";
import { reroot } from "./parts.js";

/** @import { Route } from "../route.js" */

const EDGE_KINDS = ["calls", "constructs", "references", "contains", "inherits", "implements", "imports"];
const DEFAULT_KINDS = ["calls", "constructs", "contains", "inherits", "implements"];
const DEPTHS = [1, 2, 3, 4, 5];
const DEFAULT_DEPTH = 2;

/** @param {Route} route */
export function graphOptions(route) {
  const named = EDGE_KINDS.filter((kind) => route.edges?.split(",").includes(kind));
  return {
    depth: DEPTHS.find((depth) => String(depth) === route.depth) ?? DEFAULT_DEPTH,
    edgeKinds: named.length > 0 ? named : DEFAULT_KINDS,
  };
}

/** @param {string} toggled */
function toggleKind(toggled) {
  const { edgeKinds } = graphOptions(readRoute());
  const kinds = EDGE_KINDS.filter((kind) => edgeKinds.includes(kind) !== (kind === toggled));
  if (kinds.length > 0) navigate({ edges: kinds.join(",") }, { replace: true });
}

export function createToolbar() {
  const depths = DEPTHS.map((depth) =>
    el("button", { "aria-label": `Depth ${depth}`, onclick: () => navigate({ depth }, { replace: true }) }, depth),
  );
  const chips = EDGE_KINDS.map((kind) => el("button", { class: "atlas-chip", onclick: () => toggleKind(kind) }, kind));
  const element = el(
    "div",
    { class: "atlas-toolbar" },
    el("button", { class: "quiet", onclick: () => reroot(null) }, "Overview"),
    el("div", { class: "atlas-depth", role: "group", "aria-label": "Depth" }, el("span", null, "Depth"), depths),
    el("div", { class: "atlas-chips", role: "group", "aria-label": "Edge kinds" }, chips),
  );

  /** @param {Route} route */
  function update(route) {
    const { depth, edgeKinds } = graphOptions(route);
    for (const [index, button] of depths.entries()) button.ariaPressed = String(DEPTHS[index] === depth);
    for (const [index, chip] of chips.entries()) {
      const isOn = edgeKinds.includes(EDGE_KINDS[index]);
      chip.ariaPressed = String(isOn);
      chip.ariaDisabled = String(isOn && edgeKinds.length === 1);
    }
  }

  return { element, update };
}
