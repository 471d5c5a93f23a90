// The list of hits, of which one is selected.

import { el } from "../dom.js";

/** @import {Hit} from "./modes.js" */

const NEAR_END_PIXELS = 300;

/** @param {{onSelect(hit: Hit): void, onNearEnd(): void}} listeners */
export function createResults({ onSelect, onNearEnd }) {
  const element = el("div", { id: "results", class: "results", role: "listbox", "aria-label": "Results", tabindex: -1 });
  /** @type {{hit: Hit, row: HTMLElement}[]} */
  let entries = [];
  let selected = -1;

  element.addEventListener("scroll", () => {
    if (element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PIXELS) onNearEnd();
  });

  /** @param {number} index */
  function select(index) {
    if (index === selected || !entries[index]) return;
    entries[selected]?.row.setAttribute("aria-selected", "false");
    selected = index;
    entries[index].row.setAttribute("aria-selected", "true");
    onSelect(entries[index].hit);
  }

  return {
    element,
    selection: () => entries[selected],

    clear() {
      entries = [];
      selected = -1;
      element.replaceChildren();
      element.scrollTop = 0;
    },

    /**
     * @param {Hit[]} hits
     * @param {boolean} [groupsByFile]
     */
    append(hits, groupsByFile) {
      for (const hit of hits) {
        const index = entries.length;
        if (groupsByFile && hit.path !== entries.at(-1)?.hit.path) {
          element.append(el("div", { class: "hit-group", role: "presentation", title: hit.path }, el("bdi", null, hit.path)));
        }
        const row = el("div", { id: `hit-${index}`, class: "hit", role: "option", "aria-selected": false, onclick: () => select(index) }, hit.content);
        entries.push({ hit, row });
        element.append(row);
      }
      if (selected < 0) select(0);
    },

    /** @param {number} rows */
    move(rows) {
      select(Math.max(0, Math.min(entries.length - 1, selected + rows)));
      entries[selected]?.row.scrollIntoView({ block: "nearest" });
      if (selected === entries.length - 1) onNearEnd();
    },
  };
}
