// Camera moves. Those by mouse are the library's.

/** @import { Graph, Point } from "./types.js" */

const POLE_MARGIN = 0.05;
const NEAREST_FIT = 260;

/**
 * Looks at all of `points` from the front.
 * @param {Graph} graph
 * @param {Point[]} points
 * @param {number} milliseconds
 */
export function fit(graph, points, milliseconds) {
  /** @param {"x" | "y" | "z"} axis */
  function middle(axis) {
    const values = points.map((point) => point[axis]);
    return (Math.min(...values) + Math.max(...values)) / 2;
  }
  const centre = { x: middle("x"), y: middle("y"), z: middle("z") };
  const { fov, aspect } = graph.camera();
  const slope = Math.tan((fov * Math.PI) / 360);
  // Labels need more margin at the sides.
  const distances = points.map(
    ({ x, y, z }) => z - centre.z + Math.max((1.18 * Math.abs(x - centre.x)) / aspect, 1.14 * Math.abs(y - centre.y)) / slope,
  );
  graph.cameraPosition({ ...centre, z: centre.z + Math.max(NEAREST_FIT, ...distances) }, centre, milliseconds);
}

/**
 * Makes `point` the centre of the orbit, from the same angle and distance.
 * @param {Graph} graph
 * @param {Point} point
 * @param {number} milliseconds
 */
export function centreOn(graph, { x, y, z }, milliseconds) {
  graph.cameraPosition(offset(graph).add({ x, y, z }), { x, y, z }, milliseconds);
}

/**
 * @param {Graph} graph
 * @param {number} right In radians, as is `up`.
 * @param {number} up
 */
export function orbit(graph, right, up) {
  const controls = graph.controls();
  const azimuth = controls.getAzimuthalAngle() + right;
  const polar = Math.min(Math.max(controls.getPolarAngle() - up, POLE_MARGIN), Math.PI - POLE_MARGIN);
  const arm = offset(graph);
  const distance = arm.length();
  arm.set(Math.sin(polar) * Math.sin(azimuth), Math.cos(polar), Math.sin(polar) * Math.cos(azimuth));
  graph.cameraPosition(arm.setLength(distance).add(controls.target), controls.target);
}

/**
 * @param {Graph} graph
 * @param {number} right As a share of the camera's distance, as is `up`.
 * @param {number} up
 */
export function pan(graph, right, up) {
  const arm = offset(graph);
  const shift = arm.clone().set(right, up, 0).multiplyScalar(arm.length()).applyQuaternion(graph.camera().quaternion);
  centreOn(graph, shift.add(graph.controls().target), 0);
}

/**
 * @param {Graph} graph
 * @param {number} factor Over 1 brings the graph closer.
 */
export function zoom(graph, factor) {
  const { target } = graph.controls();
  graph.cameraPosition(offset(graph).multiplyScalar(1 / factor).add(target), target);
}

/** @param {Graph} graph */
function offset(graph) {
  return graph.camera().position.clone().sub(graph.controls().target);
}
