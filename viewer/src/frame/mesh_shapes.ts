// Turns a draw's vertices into something to look at.

import type { Json, Values } from "../answers";
import type { Shape, Vector } from "./mesh_scene";

export type Input = { vertex: number; index: number | null; restart: boolean; values: Values };
export type Output = {
  primitive: number;
  vertex_index: number;
  position: Json[];
  screen: Json[] | null;
  outputs: Values;
};

// The projection is not known, so a usual field of view stands in for it.
const HALF_HEIGHT = 0.45;

export function inputPoint(vertex: Input, attribute: string): Vector {
  const [x, y = 0, z = 0] = [vertex.values[attribute] ?? NaN].flat().map((one) => Number(one ?? NaN));
  return [x, y, z];
}

/** `topology` is Vulkan's or WebGPU's name. Patches, and what has adjacency, are shown as their points. */
export function inputShape(vertices: Input[], attribute: string, topology: string): Shape {
  const name = topology.toLowerCase();
  const corners = name.includes("adjacency") ? 1 : name.includes("triangle") ? 3 : name.includes("line") ? 2 : 1;
  const points: Vector[] = [];
  let open: Vector[] = [];
  for (const vertex of vertices) {
    if (vertex.restart) open = [];
    else open.push(inputPoint(vertex, attribute));
    if (open.length < corners) continue;
    points.push(...open);
    open = name.includes("strip") ? open.slice(1) : name.includes("fan") ? [open[0], open[2]] : [];
  }
  return { points, corners, guides: [] };
}

/** As the camera has them before the perspective divide, with the edges of its view. */
export function outputShape(vertices: Output[], topology: string): Shape {
  const clip = vertices.map((vertex) => vertex.position.map(Number));
  const seen = vertices.flatMap((vertex, index) =>
    vertex.screen && clip[index][3] > 0 ? [{ at: clip[index], screen: vertex.screen.map(Number) }] : [],
  );
  // Pixels for each unit of clip space, which give the viewport's shape and which way is up.
  const slope = (axis: number) => {
    const unit = ({ at }: (typeof seen)[0]) => at[axis] / at[3];
    const other = seen.find((one) => Math.abs(unit(one) - unit(seen[0])) > 1e-4);
    return other ? (other.screen[axis] - seen[0].screen[axis]) / (unit(other) - unit(seen[0])) : NaN;
  };
  const across = Math.abs(slope(0) / slope(1)) || 1;
  const up = slope(1) < 0 ? 1 : -1;
  const isFlat = clip.every((at) => at[3] === clip[0][3]);
  const scale = isFlat ? 1 : HALF_HEIGHT;
  const pointOf = ([x, y, z, w]: number[]): Vector => [x * across * scale, y * up * scale, isFlat ? -z : -w];

  const far = isFlat ? (clip[0]?.[3] ?? 1) : seen.reduce((most, one) => Math.max(most, one.at[3]), 1e-3);
  const square = [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
  ];
  const back = square.map(([x, y]) => pointOf([x * far, y * far, far, far]));
  const front = square.map(([x, y]) => pointOf(isFlat ? [x * far, y * far, 0, far] : [0, 0, 0, 0]));
  const guides = square.flatMap((_, at) => [
    back[at],
    back.at(at - 1)!,
    front[at],
    front.at(at - 1)!,
    front[at],
    back[at],
  ]);
  return {
    points: clip.map(pointOf),
    corners: topology.includes("triangle") ? 3 : topology.includes("line") ? 2 : 1,
    guides,
  };
}
