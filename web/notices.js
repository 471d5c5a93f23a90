// What the page says when a view has nothing to show.

import { messageOf } from "./api.js";
import { el } from "./dom.js";
import { routeLink } from "./route.js";

/**
 * @param {string} title
 * @param {...import("./dom.js").Child} text
 */
export function notice(title, ...text) {
  return el("div", { class: "notice" }, el("h2", null, title), el("p", null, ...text));
}

/** @param {unknown} error */
export function errorNote(error) {
  return el("p", { class: "note error", role: "alert" }, messageOf(error));
}

/** @param {boolean} ticketRefused */
export function signedOutNotice(ticketRefused) {
  const reason = ticketRefused && "That link has been used, or has expired. ";
  return notice("Signed out", reason, "Run ", el("code", null, "tgrepd web"), " in a terminal to sign in.");
}

export function noRepositoryNotice() {
  return notice("No repositories yet", "Add one on the ", el("a", { href: routeLink({ view: "dashboard" }) }, "dashboard"), ".");
}

export function goneBanner() {
  return el(
    "p",
    { class: "banner", role: "alert" },
    el("b", null, "The daemon does not answer."),
    " Run ",
    el("code", null, "tgrepd web"),
    ", and this page will reconnect once you are signed in.",
  );
}
