// The selected hit's source, beside the list.

import { el } from "../dom.js";
import { navigate, toView } from "../route.js";
import { cancelSource, showSource } from "../source.js";

/** @import {Hit} from "./modes.js" */

/** @param {Hit} hit */
export function openInAtlas({ symbol }) {
  navigate({ ...toView("atlas"), symbol });
}

function afterPaint() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

export function createPreview() {
  const title = el("code");
  const atlasButton = el("button", { title: "Shift+Enter" }, "Open in atlas");
  const body = el("div", { class: "preview-body" });
  const element = el("div", { class: "preview", hidden: true }, el("header", null, title, atlasButton), body);
  /** @type {Hit | undefined} */
  let shown;
  let loaded = Promise.resolve();

  return {
    element,

    /**
     * @param {string} root
     * @param {Hit} hit
     * @param {RegExp} [pattern]
     */
    show(root, hit, pattern) {
      const { path, line, endLine } = hit;
      cancelSource(body);
      element.hidden = false;
      title.replaceChildren(path, el("span", { class: "muted" }, line && `:${line}`));
      atlasButton.onclick = () => openInAtlas(hit);
      shown = hit;
      // The list is painted first: laying out the source would hold it up.
      loaded = afterPaint().then(() => (shown === hit ? showSource(body, { root, path, line, endLine, pattern }) : undefined));
    },

    clear() {
      shown = undefined;
      cancelSource(body);
      body.replaceChildren();
      element.hidden = true;
    },

    async focus() {
      await loaded;
      if (body.firstElementChild instanceof HTMLElement) body.firstElementChild.focus();
    },
  };
}
