import { el } from "./dom.js";

/**
 * Gives the value of the button that closed it, or "" for Escape.
 * @param {string} title
 * @param {Node[]} content
 * @param {HTMLButtonElement[]} buttons
 * @returns {Promise<string>}
 */
export function showDialog(title, content, buttons) {
  const form = el("form", { method: "dialog" }, el("h2", null, title), content, el("footer", null, buttons));
  const dialog = el("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}
