import type { ForceGraph, Point } from "../vendor/3d-force-graph.min.js";

export type { Point };

export interface CodeSymbol {
  id: string;
  name: string;
  qualifiedName: string;
  kind: string;
  path: string;
  line: number;
  startLine: number;
  endLine: number;
  signature: string;
  depth: number;
}

export interface Edge {
  sourceId: string;
  targetId: string;
  kind: string;
  resolution: string;
  path: string;
  lines: number[];
  count: number;
}

export interface Progress {
  building?: { done: number; total: number };
  precision?: string;
}

/** A reply of `get_graph` or `get_symbol`. */
export interface EdgePage extends Progress {
  symbol: CodeSymbol | null;
  candidates?: CodeSymbol[];
  nodes: CodeSymbol[];
  edges: Edge[];
  total: number;
  totalIsExact: boolean;
  ambiguousCount: number;
  nextCursor: string | null;
}

export interface Overview extends Progress {
  files: number;
  symbols: number;
  isEstimated: boolean;
  languages: Record<string, number>;
  kinds: Record<string, number>;
  edgeKinds: Record<string, number>;
  hubs: { symbol: CodeSymbol; degree: number }[];
  topFiles: { path: string; symbols: number }[];
}

export interface Group {
  name: string;
  size: number;
  /** Its place in the palette, or -1 for the groups that share grey. */
  slot: number;
}

export interface Grouping {
  title: string;
  /** Why these are folders and not communities. */
  refusal?: string;
  groups: Group[];
  groupOf: Map<string, Group>;
}

export interface SceneNode extends Point {
  id: string;
  symbol: CodeSymbol;
  degree: number;
  radius: number;
  vx: number;
  vy: number;
  vz: number;
  fx?: number;
  fy?: number;
  fz?: number;
}

export interface SceneLink {
  source: SceneNode;
  target: SceneNode;
  edge: Edge;
}

export type Graph = ForceGraph<SceneNode, SceneLink>;

/** What stands out in the scene. */
export interface Emphasis {
  rootId: string;
  pivotId: string;
  neighbours: Set<string>;
  hoveredId?: string;
  isDimmed(id: string): boolean;
}
