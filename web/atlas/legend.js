// Says what is in the graph, and what its colours and strokes mean.

import { el } from "../dom.js";
import { count, counted } from "../format.js";
import { colourProperty } from "./groups.js";
import { progressText } from "./parts.js";

/** @import { EdgePage, Group, Grouping } from "./types.js" */

/** @param {(group: Group | undefined) => void} onHighlight */
export function createLegend(onHighlight) {
  const title = el("h3");
  const counts = el("span", { class: "atlas-counts", role: "status" });
  const strokes = el("span", { class: "atlas-strokes" });
  const groupList = el("div", { class: "atlas-groups" });
  const element = el("section", { class: "atlas-legend", "aria-label": "Legend" }, el("header", null, title, counts, strokes), groupList);

  /** @param {EdgePage} graph */
  function showGraph(graph) {
    const { nodes, edges, total, totalIsExact } = graph;
    const share = total > edges.length ? `the nearest ${count(edges.length)} of ${totalIsExact ? "" : "at least "}` : "";
    const parts = [counted(nodes.length, "symbol"), share + counted(total, "edge"), progressText(graph)];
    counts.textContent = parts.filter(Boolean).join(" · ");
    const resolved = edges.filter(({ resolution }) => resolution === "compiler").length;
    strokes.replaceChildren(
      stroke("compiler", resolved, "Resolved by a language server. `tgrepd trust` turns those on."),
      stroke("guessed", edges.length - resolved, "Worked out from the syntax."),
    );
  }

  /** @param {Grouping | undefined} grouping Nothing while it is being worked out. */
  function showGroups(grouping) {
    title.textContent = grouping?.title ?? "Finding communities…";
    const buttons = (grouping?.groups ?? []).map((group) => {
      const button = el(
        "button",
        { title: group.name, "aria-pressed": false, style: { "--colour": `var(${colourProperty(group)})` } },
        el("span", null, group.name),
        el("small", null, group.size),
      );
      button.addEventListener("click", () => {
        const isChosen = button.ariaPressed !== "true";
        for (const other of buttons) other.ariaPressed = String(isChosen && other === button);
        onHighlight(isChosen ? group : undefined);
      });
      return button;
    });
    groupList.replaceChildren(...buttons);
    if (grouping?.refusal) groupList.append(el("p", null, `Coloured by folder, since there are no communities: ${grouping.refusal}`));
  }

  return { element, showGraph, showGroups };
}

/**
 * @param {string} resolution
 * @param {number} edges
 * @param {string} title
 */
function stroke(resolution, edges, title) {
  return el("span", { title, dataset: { resolution } }, el("span", { class: "atlas-stroke" }), `${edges} ${resolution}`);
}
