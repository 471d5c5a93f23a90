// What keys, clicks and the view's buttons do to the scene.

import { el } from "../dom.js";
import { orbit, pan, zoom } from "./camera.js";
import { pivotOn, reroot } from "./parts.js";

/** @typedef {ReturnType<typeof import("./scene.js").createScene>} Scene */

const PAN_STEP = 0.05;
const ORBIT_STEP = Math.PI / 24;
const ZOOM_STEP = 1.2;
const DRAG_PIXELS = 4;

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const HELP = [
  ["Orbit", "Drag", "Shift + arrows"],
  ["Pan", "Right or Shift drag", "Arrows"],
  ["Zoom", "Wheel", "+ −"],
  ["Reset", "", "0"],
  ["Pivot", "Click", "[ ]"],
  ["Re-root", "Double-click", "Enter"],
];

/**
 * @param {HTMLElement} surface
 * @param {Scene} scene
 * @returns {HTMLElement} The buttons.
 */
export function bindInput(surface, scene) {
  /** @param {number} step */
  function stepPivot(step) {
    const id = scene.idAfterPivot(step);
    if (id) pivotOn(id);
  }
  const zoomIn = () => scene.moveCamera((graph) => zoom(graph, ZOOM_STEP));
  const zoomOut = () => scene.moveCamera((graph) => zoom(graph, 1 / ZOOM_STEP));
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: scene.resetCamera,
    "]": () => stepPivot(1),
    "[": () => stepPivot(-1),
    Enter: () => reroot(scene.pivotId()),
  };

  surface.addEventListener("keydown", (event) => {
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const arrow = ARROWS[event.key];
    const action = actions[event.key];
    if (isShortcut || !(arrow || action)) return;
    event.preventDefault();
    event.stopPropagation();
    action?.();
    if (!arrow) return;
    const [move, step] = event.shiftKey ? [orbit, ORBIT_STEP] : [pan, PAN_STEP];
    scene.moveCamera((graph) => move(graph, arrow[0] * step, arrow[1] * step));
  });
  bindPointer(surface, scene);

  return el(
    "div",
    { class: "atlas-buttons" },
    button("Zoom in", "+", zoomIn),
    button("Zoom out", "−", zoomOut),
    button("Reset the view", "Reset", scene.resetCamera),
    el(
      "details",
      null,
      el("summary", null, "Keys"),
      el("table", null, HELP.map(([action, mouse, keys]) => el("tr", null, el("th", null, action), el("td", null, mouse), el("td", null, el("kbd", null, keys))))),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {() => void} onclick
 */
function button(title, text, onclick) {
  return el("button", { title, "aria-label": title, onclick }, text);
}

/**
 * @param {HTMLElement} surface
 * @param {Scene} scene
 */
function bindPointer(surface, scene) {
  let pressed = { x: 0, y: 0 };
  /** @type {string | undefined} */
  let clickedId;

  /** @param {MouseEvent} event */
  function nodeUnder({ clientX, clientY }) {
    const { left, top } = surface.getBoundingClientRect();
    return scene.nodeAt(clientX - left, clientY - top);
  }

  surface.addEventListener("pointerdown", ({ clientX, clientY }) => {
    pressed = { x: clientX, y: clientY };
    surface.focus({ preventScroll: true });
  });
  surface.addEventListener("pointermove", (event) => {
    const node = event.buttons === 0 ? nodeUnder(event) : undefined;
    surface.classList.toggle("is-pointing", node !== undefined);
    surface.title = node?.id ?? "";
    scene.hover(node?.id);
  });
  surface.addEventListener("pointerleave", () => scene.hover(undefined));
  surface.addEventListener("click", (event) => {
    // The first click has moved the node from under the second.
    if (event.detail > 1) return;
    const wasDrag = Math.hypot(event.clientX - pressed.x, event.clientY - pressed.y) > DRAG_PIXELS;
    clickedId = wasDrag ? undefined : nodeUnder(event)?.id;
    if (clickedId) pivotOn(clickedId);
  });
  surface.addEventListener("dblclick", () => {
    if (clickedId) reroot(clickedId);
  });
}
