// The 3D graph. The library lays it out and draws it, one frame at a time and only while something moves.

import "../vendor/3d-force-graph.min.js";
import { el } from "../dom.js";
import { centreOn, fit } from "./camera.js";
import { colourProperty } from "./groups.js";
import { createLabels } from "./labels.js";

/** @import { CodeSymbol, Edge, Emphasis, Graph, Group, Grouping, SceneLink, SceneNode } from "./types.js" */

const LAYOUT_TICKS = 110;
/** Nodes times ticks that may run before the first frame. */
const WARMUP_WORK = 14_000;
const GLIDE_MS = 400;
const FLOW_MS = 6000;
const MAX_FLOWING_LINKS = 80;
const LARGE_GRAPH = 200;

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * Throws if the browser gives no WebGL context.
 * @param {HTMLElement} container
 */
export function createScene(container) {
  const canvasHost = el("div");
  /** @type {Graph} */
  const graph = new ForceGraph3D(canvasHost, { controlType: "orbit" });
  const labels = createLabels(graph);
  container.prepend(canvasHost, labels.element);

  /** @type {SceneNode[]} */
  let nodes = [];
  /** @type {SceneLink[]} */
  let links = [];
  /** @type {Grouping | undefined} */
  let grouping;
  /** @type {Group | undefined} */
  let highlighted;
  /** @type {Emphasis} */
  const emphasis = {
    rootId: "",
    pivotId: "",
    neighbours: new Set(),
    isDimmed: (id) => highlighted !== undefined && grouping?.groupOf.get(id) !== highlighted,
  };
  let size = { width: 0, height: 0 };
  let isLayingOut = false;
  let isFlowing = false;
  /** Until the user takes the camera, it keeps the whole graph in view. */
  let isAutoFitting = true;
  let frameRequest = 0;
  let awakeUntil = 0;
  let flowTimer = 0;

  graph
    .pauseAnimation()
    .backgroundColor("rgba(0,0,0,0)")
    .showNavInfo(false)
    .enableNodeDrag(false)
    // Its tooltips parse names as HTML, and its picking needs a running loop. labels.js does both jobs.
    .enablePointerInteraction(false)
    .nodeRelSize(1)
    .nodeVal(({ radius }) => radius ** 3)
    .nodeOpacity(1)
    .linkOpacity(1)
    .linkResolution(4)
    .linkWidth(({ edge }) => (edge.resolution === "compiler" ? 2.3 : 0))
    .linkDirectionalArrowRelPos(1)
    .linkDirectionalParticleWidth(4.2)
    .linkDirectionalParticleSpeed(0.009)
    .linkDirectionalParticleResolution(6)
    .d3AlphaDecay(0.04)
    .d3Force("center", null)
    .d3Force("gravity", gravity)
    .onEngineStop(() => (isLayingOut = false));
  graph.d3Force("charge").strength(-110);
  graph.d3Force("link").distance(restingLength).strength(stiffness);

  const controls = graph.controls();
  Object.assign(controls, { enableDamping: false, minDistance: 20, maxDistance: 8000 });
  controls.addEventListener("start", () => (isAutoFitting = false));
  controls.addEventListener("change", () => wake());
  graph.renderer().domElement.addEventListener("webglcontextrestored", () => wake());
  addEventListener("themechange", paint);
  reducedMotion.addEventListener("change", flow);
  new ResizeObserver(([{ contentRect }]) => {
    size = { width: Math.floor(contentRect.width), height: Math.floor(contentRect.height) };
    if (size.width === 0 || size.height === 0) return;
    graph.width(size.width).height(size.height);
    wakeAfterUpdate();
  }).observe(container);

  /**
   * Keeps islands near. It is strongest in depth, since a shallow cloud hides fewer nodes than a ball.
   * @param {number} alpha
   */
  function gravity(alpha) {
    for (const node of nodes) {
      node.vx -= node.x * 0.05 * alpha;
      node.vy -= node.y * 0.06 * alpha;
      node.vz -= node.z * 0.2 * alpha;
    }
  }

  function wake(milliseconds = 0) {
    awakeUntil = Math.max(awakeUntil, performance.now() + milliseconds);
    frameRequest ||= requestAnimationFrame(drawFrame);
    container.dataset.motion = "moving";
  }

  /** The library applies new settings from a timer of its own. */
  function wakeAfterUpdate() {
    wake(60);
    setTimeout(wake, 30);
  }

  /** Aiming at a node with no place yet leaves NaN in the controls, which then stop reporting drags. */
  function isPlaced() {
    return nodes.every(({ x }) => !Number.isNaN(x));
  }

  function drawFrame() {
    frameRequest = 0;
    const isVisible = size.width > 0 && nodes.length > 0;
    if (isVisible && isPlaced()) {
      if (isAutoFitting) fit(graph, nodes, 0);
      graph.resumeAnimation().pauseAnimation();
      labels.draw(nodes, emphasis, size);
    }
    if (isVisible && (isLayingOut || isFlowing || performance.now() < awakeUntil)) wake();
    else if (!frameRequest) container.dataset.motion = "still";
  }

  /** @param {SceneLink} link */
  function touchesPivot({ source, target }) {
    return source.id === emphasis.pivotId || target.id === emphasis.pivotId;
  }

  function paint() {
    const style = getComputedStyle(container);
    /** @type {Map<string, string>} */
    const palette = new Map();
    /** @type {(id: string, opacity: number) => string} */
    const colourOf = (id, opacity) => {
      const property = colourProperty(grouping?.groupOf.get(id));
      if (!palette.has(property)) palette.set(property, style.getPropertyValue(property).trim());
      return withOpacity(palette.get(property) ?? "", emphasis.isDimmed(id) ? 0.1 : opacity);
    };
    const quietOpacity = nodes.length > LARGE_GRAPH ? 0.38 : 0.5;
    const arrowed = new Set(links.length <= MAX_FLOWING_LINKS ? links : links.filter(touchesPivot).slice(0, MAX_FLOWING_LINKS));
    graph
      .nodeColor(({ id }) => colourOf(id, 1))
      .linkColor((link) => colourOf(link.source.id, touchesPivot(link) ? 1 : quietOpacity))
      .linkDirectionalArrowLength((link) => (arrowed.has(link) ? 9 : 0));
    wakeAfterUpdate();
  }

  /** Sends dots along calls, from caller to callee, for a while. */
  function flow() {
    const calls = links.filter(({ edge }) => edge.kind === "calls" || edge.kind === "constructs");
    const wanted = calls.length <= MAX_FLOWING_LINKS ? calls : calls.filter(touchesPivot).slice(0, MAX_FLOWING_LINKS);
    setFlowing(new Set(reducedMotion.matches ? [] : wanted));
  }

  /** @param {Set<SceneLink>} flowing */
  function setFlowing(flowing) {
    clearTimeout(flowTimer);
    isFlowing = flowing.size > 0;
    container.dataset.flowing = String(flowing.size);
    if (isFlowing) flowTimer = setTimeout(() => setFlowing(new Set()), FLOW_MS);
    graph.linkDirectionalParticles((link) => (flowing.has(link) ? 2 : 0));
    wakeAfterUpdate();
  }

  function emphasisePivot() {
    emphasis.neighbours = new Set(links.filter(touchesPivot).flatMap(({ source, target }) => [source.id, target.id]));
    paint();
    flow();
  }

  /** @param {(milliseconds: number) => void} move */
  function glide(move) {
    isAutoFitting = false;
    const milliseconds = reducedMotion.matches ? 0 : GLIDE_MS;
    move(milliseconds);
    wake(milliseconds + 100);
  }

  return {
    nodeAt: labels.nodeAt,

    /**
     * @param {CodeSymbol[]} symbols The root first.
     * @param {Edge[]} edges
     */
    show(symbols, edges) {
      const isSameRoot = emphasis.rootId === symbols[0].id;
      ({ nodes, links } = arrange(symbols, edges, isSameRoot ? nodes : []));
      if (!isSameRoot) {
        emphasis.rootId = emphasis.pivotId = symbols[0].id;
        isAutoFitting = true;
        labels.forgetWidths();
      }
      const warmup = reducedMotion.matches ? LAYOUT_TICKS : Math.min(LAYOUT_TICKS, Math.floor(WARMUP_WORK / nodes.length));
      isLayingOut = true;
      graph
        .nodeResolution(nodes.length > LARGE_GRAPH ? 8 : 18)
        .warmupTicks(warmup)
        .cooldownTicks(LAYOUT_TICKS - warmup)
        .graphData({ nodes, links });
      emphasisePivot();
    },

    clear() {
      nodes = [];
      links = [];
      emphasis.rootId = "";
      graph.graphData({ nodes, links });
    },

    /** @param {string} id */
    pivot(id) {
      if (id === emphasis.pivotId) return;
      emphasis.pivotId = id;
      const node = nodes.find((candidate) => candidate.id === id);
      // A link's pivot comes before the layout, when there is nowhere to go yet.
      if (node && isPlaced() && !(isAutoFitting && isLayingOut)) glide((milliseconds) => centreOn(graph, node, milliseconds));
      emphasisePivot();
    },

    /**
     * @param {Grouping | undefined} groups
     * @param {Group} [group] The only one to show at full strength.
     */
    colour(groups, group) {
      grouping = groups;
      highlighted = group;
      paint();
    },

    /** @param {string | undefined} id */
    hover(id) {
      if (id === emphasis.hoveredId) return;
      emphasis.hoveredId = id;
      labels.draw(nodes, emphasis, size);
    },

    /** @param {(graph: Graph) => void} move */
    moveCamera(move) {
      isAutoFitting = false;
      move(graph);
      wake();
    },

    resetCamera() {
      if (isPlaced()) glide((milliseconds) => fit(graph, nodes, milliseconds));
      flow();
    },

    /**
     * The id of the node `step` places after the pivot, the nearest to the root being first.
     * @param {number} step
     */
    idAfterPivot(step) {
      const index = nodes.findIndex(({ id }) => id === emphasis.pivotId);
      return nodes.at((index + step) % nodes.length)?.id;
    },

    pivotId: () => emphasis.pivotId,
  };
}

/**
 * @param {CodeSymbol[]} symbols
 * @param {Edge[]} edges
 * @param {SceneNode[]} earlier These keep their places.
 */
function arrange(symbols, edges, earlier) {
  const places = new Map(earlier.map(({ id, x, y, z }) => [id, { x, y, z }]));
  // The layout picks a starting place for NaN.
  const unplaced = { x: NaN, y: NaN, z: NaN };
  const atRest = { vx: 0, vy: 0, vz: 0 };
  /** @type {SceneNode[]} */
  const nodes = symbols.map((symbol) => ({ id: symbol.id, symbol, degree: 0, radius: 0, ...atRest, ...(places.get(symbol.id) ?? unplaced) }));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const links = edges.flatMap((edge) => {
    const [source, target] = [byId.get(edge.sourceId), byId.get(edge.targetId)];
    if (!source || !target || source === target) return [];
    source.degree += 1;
    target.degree += 1;
    return [{ source, target, edge }];
  });
  // A larger graph is seen from further away.
  const scale = 1 + nodes.length / 700;
  for (const node of nodes) node.radius = Math.round(scale * Math.min(11, 2.8 + Math.sqrt(node.degree)));
  Object.assign(nodes[0], { fx: 0, fy: 0, fz: 0, radius: Math.max(nodes[0].radius, 8 * scale) });
  return { nodes, links };
}

/**
 * A hub needs more room around it.
 * @param {SceneLink} link
 */
function restingLength({ source, target }) {
  return 28 + 6 * Math.sqrt(Math.max(source.degree, target.degree));
}

/**
 * The root, which is the only fixed node, holds its neighbours close. Containment pulls less than use.
 * @param {SceneLink} link
 */
function stiffness({ source, target, edge }) {
  const usual = 1 / Math.min(source.degree, target.degree);
  if (edge.kind === "contains") return usual / 2;
  return source.fx === 0 || target.fx === 0 ? 1 : usual;
}

/**
 * @param {string} hex As `#rrggbb`.
 * @param {number} opacity
 */
function withOpacity(hex, opacity) {
  const channels = [1, 3, 5].map((start) => Number.parseInt(hex.slice(start, start + 2), 16));
  return `rgba(${channels.join(",")},${opacity})`;
}
