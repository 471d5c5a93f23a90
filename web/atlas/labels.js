// Names over the canvas, as text. The most important are placed first, and one that has no room is left out.

import { el } from "../dom.js";
import { fullName, shortName } from "./parts.js";

/** @import { Emphasis, Graph, SceneNode } from "./types.js" */
/** @typedef {{left: number, top: number, width: number, height: number}} Box */
/** @typedef {{node: SceneNode, x: number, y: number, radius: number, depth: number}} Dot */

const MAX_LETTERS = 30;
const HEIGHT = 18;
const PADDING = 4;
const GAP = 3;
const RING_GAP = 4;
const PIXELS_PER_LABEL = 12_000;
const HIT_SLACK = 5;

/** @param {Graph} graph */
export function createLabels(graph) {
  const ring = el("div", { class: "atlas-ring" });
  const element = el("div", { class: "atlas-labels", "aria-hidden": true }, ring);
  const ruler = /** @type {CanvasRenderingContext2D} */ (el("canvas").getContext("2d"));
  /** @type {Map<string, number>} */
  const widths = new Map();
  /** @type {Map<string, {label: HTMLElement, box: Box, node: SceneNode}>} */
  let shown = new Map();
  /** @type {Dot[]} */
  let dots = [];

  /** @param {string} text */
  function widthOf(text) {
    if (widths.size === 0) ruler.font = getComputedStyle(element).font;
    const width = widths.get(text) ?? Math.ceil(ruler.measureText(text).width) + 2 * PADDING;
    widths.set(text, width);
    return width;
  }

  /**
   * @param {SceneNode[]} nodes
   * @param {Emphasis} emphasis
   * @param {{width: number, height: number}} size
   */
  function draw(nodes, { rootId, pivotId, neighbours, hoveredId, isDimmed }, size) {
    dots = project(graph, nodes, size);
    /** @param {Dot} dot */
    const rank = ({ node: { id } }) => (id === pivotId ? 3 : id === rootId ? 2 : neighbours.has(id) ? 1 : 0);
    const ranked = dots
      .filter((dot) => rank(dot) > 1 || !isDimmed(dot.node.id))
      .toSorted((a, b) => rank(b) - rank(a) || b.radius - a.radius);
    const room = (size.width * size.height) / PIXELS_PER_LABEL;
    // Labels keep clear of the nodes that matter most.
    const spheres = ranked.slice(0, room * 2).map(({ x, y, radius }) => ({ left: x - radius, top: y - radius, width: 2 * radius, height: 2 * radius }));
    /** @type {Box[]} */
    const taken = [];
    const previous = shown;
    shown = new Map();

    /**
     * @param {Dot} dot
     * @param {boolean} isForced
     */
    function place(dot, isForced) {
      const { node } = dot;
      const text = clip(rank(dot) > 1 || node.symbol.kind === "constructor" ? fullName(node.symbol) : shortName(node.symbol));
      const boxes = boxesAround(dot, widthOf(text), node.id === pivotId ? GAP + RING_GAP : GAP).filter((box) => isWithin(box, size));
      const free = boxes.filter((box) => isClear(box, taken));
      const fallback = isForced ? (free[0] ?? boxes[0]) : rank(dot) > 0 && free[0];
      const box = free.find((candidate) => isClear(candidate, spheres)) ?? fallback;
      if (!box) return;
      taken.push(box);
      const label = previous.get(node.id)?.label ?? element.appendChild(el("span"));
      if (label.textContent !== text) label.textContent = text;
      label.className = `atlas-label ${["", "is-near", "is-root", "is-pivot"][rank(dot)]} ${node.id === hoveredId ? "is-hovered" : ""}`;
      label.style.transform = `translate(${Math.round(box.left)}px, ${Math.round(box.top)}px)`;
      shown.set(node.id, { label, box, node });
    }

    for (const dot of ranked) if (shown.size < room) place(dot, rank(dot) > 1);
    // Last, so that pointing at a node moves no other label.
    const hovered = dots.find(({ node }) => node.id === hoveredId);
    if (hovered && !shown.has(hovered.node.id)) place(hovered, true);
    for (const [id, { label }] of previous) if (!shown.has(id)) label.remove();
    drawRing(dots.find(({ node }) => node.id === pivotId));
  }

  /** @param {Dot | undefined} dot */
  function drawRing(dot) {
    ring.hidden = !dot;
    if (!dot) return;
    const radius = dot.radius + RING_GAP;
    ring.style.width = ring.style.height = `${2 * radius}px`;
    ring.style.transform = `translate(${dot.x - radius}px, ${dot.y - radius}px)`;
  }

  /**
   * The node whose label or sphere is at a point of the canvas.
   * @param {number} x
   * @param {number} y
   */
  function nodeAt(x, y) {
    const point = { left: x, top: y, width: 0, height: 0 };
    const labelled = [...shown.values()].findLast(({ box }) => overlap(box, point));
    /** @param {number} slack */
    const nearest = (slack) =>
      dots.filter((dot) => Math.hypot(dot.x - x, dot.y - y) <= dot.radius + slack).toSorted((a, b) => a.depth - b.depth)[0];
    return (labelled ?? nearest(0) ?? nearest(HIT_SLACK))?.node;
  }

  return { element, draw, nodeAt, forgetWidths: () => widths.clear() };
}

/**
 * @param {Graph} graph
 * @param {SceneNode[]} nodes
 * @param {{width: number, height: number}} size
 * @returns {Dot[]} Those in view.
 */
function project(graph, nodes, { width, height }) {
  const { fov, matrixWorldInverse } = graph.camera();
  const view = matrixWorldInverse.elements;
  const focalLength = height / 2 / Math.tan((fov * Math.PI) / 360);
  return nodes.flatMap((node) => {
    const depth = -(view[2] * node.x + view[6] * node.y + view[10] * node.z + view[14]);
    const { x, y } = graph.graph2ScreenCoords(node.x, node.y, node.z);
    const isInView = depth > 0 && x >= 0 && x <= width && y >= 0 && y <= height;
    return isInView ? [{ node, x, y, depth, radius: (node.radius * focalLength) / depth }] : [];
  });
}

/**
 * @param {Dot} dot
 * @param {number} width
 * @param {number} gap
 * @returns {Box[]} To its right and left, below and above.
 */
function boxesAround({ x, y, radius }, width, gap) {
  const reach = radius + gap;
  return [
    [x + reach, y - HEIGHT / 2],
    [x - reach - width, y - HEIGHT / 2],
    [x - width / 2, y + reach],
    [x - width / 2, y - reach - HEIGHT],
  ].map(([left, top]) => ({ left, top, width, height: HEIGHT }));
}

/**
 * @param {Box} box
 * @param {Box[]} obstacles
 */
function isClear(box, obstacles) {
  return !obstacles.some((obstacle) => overlap(box, obstacle));
}

/**
 * @param {Box} a
 * @param {Box} b
 */
function overlap(a, b) {
  const reach = GAP - 1;
  return (
    a.left < b.left + b.width + reach &&
    b.left < a.left + a.width + reach &&
    a.top < b.top + b.height + reach &&
    b.top < a.top + a.height + reach
  );
}

/**
 * @param {Box} box
 * @param {{width: number, height: number}} size
 */
function isWithin({ left, top, width, height }, size) {
  return left >= 0 && top >= 0 && left + width <= size.width && top + height <= size.height;
}

/** @param {string} name */
function clip(name) {
  return name.length > MAX_LETTERS ? `${name.slice(0, MAX_LETTERS - 1)}…` : name;
}
