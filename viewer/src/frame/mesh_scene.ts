// Draws a mesh with WebGL, seen from a camera that circles it.

export type Vector = [number, number, number];
/** `points` holds `corners` of them for each primitive. `guides` are pairs, drawn as lines. */
export type Shape = { points: Vector[]; corners: number; guides: Vector[] };
export type Orbit = { yaw: number; pitch: number; zoom: number; x: number; y: number };

const VERTEX_SHADER = `#version 300 es
uniform vec4 ball;
uniform vec3 orbit;
uniform vec3 frame;
uniform float dot_size;
in vec3 position;
out vec3 seen;
out vec3 corner;
mat2 turn(float angle) { return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)); }
void main() {
  seen = (position - ball.xyz) / ball.w;
  seen.xz = turn(orbit.x) * seen.xz;
  seen.yz = turn(orbit.y) * seen.yz;
  corner = vec3(equal(ivec3(gl_VertexID % 3), ivec3(0, 1, 2)));
  float away = 4.0 - seen.z;
  gl_Position = vec4((seen.xy * 3.6 * orbit.z + frame.xy * away) / vec2(frame.z, 1.0), away - 1.0, away);
  gl_PointSize = dot_size;
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform vec4 paint;
in vec3 seen;
in vec3 corner;
out vec4 colour;
void main() {
  float light = abs(dot(normalize(cross(dFdx(seen), dFdy(seen))), normalize(vec3(0.3, 0.5, 0.8))));
  vec3 steps = fwidth(corner);
  vec3 inside = smoothstep(vec3(0.0), steps * 1.1, corner);
  // Edges fade where triangles are so small that nothing else would be left.
  float edge = (1.0 - min(inside.x, min(inside.y, inside.z))) * (1.0 - smoothstep(0.1, 0.9, length(steps)));
  colour = vec4(paint.a > 0.0 ? paint.rgb * (0.35 + 0.65 * light) * (1.0 - 0.55 * edge) : paint.rgb, 1.0);
}`;

/** The middle and radius of the finite points. */
function ballAround(points: Vector[]) {
  const [low, high] = [Array(3).fill(Infinity), Array(3).fill(-Infinity)];
  for (const point of points.filter((one) => one.every(Number.isFinite))) {
    point.forEach((value, axis) => {
      low[axis] = Math.min(low[axis], value);
      high[axis] = Math.max(high[axis], value);
    });
  }
  if (low[0] > high[0]) return [0, 0, 0, 1];
  return [
    ...low.map((value, axis) => (value + high[axis]) / 2),
    Math.hypot(...low.map((value, axis) => high[axis] - value)) / 2 || 1,
  ];
}

/** Null where the browser has no WebGL 2. */
export function createScene(canvas: HTMLCanvasElement) {
  const gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true });
  if (!gl) return null;
  const program = gl.createProgram();
  for (const [type, text] of [
    [gl.VERTEX_SHADER, VERTEX_SHADER],
    [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
  ] as const) {
    const shader = gl.createShader(type)!;
    gl.shaderSource(shader, text);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
  const uniform = (name: string) => gl.getUniformLocation(program, name);
  let loaded: Shape | undefined;

  return function draw(shape: Shape, orbit: Orbit, chosen?: Vector) {
    if (loaded !== shape) {
      gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([...shape.points, ...shape.guides].flat()), gl.STATIC_DRAW);
      gl.uniform4fv(uniform("ball"), ballAround(shape.points));
      loaded = shape;
    }
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    gl.enableVertexAttribArray(0);
    gl.uniform3f(uniform("orbit"), orbit.yaw, orbit.pitch, orbit.zoom);
    gl.uniform3f(uniform("frame"), orbit.x, orbit.y, canvas.width / canvas.height);
    gl.uniform1f(uniform("dot_size"), 3 * devicePixelRatio);
    gl.uniform4f(uniform("paint"), 0.55, 0.68, 0.98, +(shape.corners === 3));
    gl.drawArrays([gl.POINTS, gl.LINES, gl.TRIANGLES][shape.corners - 1], 0, shape.points.length);
    gl.uniform4f(uniform("paint"), 0.55, 0.58, 0.64, 0);
    gl.drawArrays(gl.LINES, shape.points.length, shape.guides.length);
    if (!chosen) return;
    gl.disable(gl.DEPTH_TEST);
    gl.disableVertexAttribArray(0);
    gl.vertexAttrib3fv(0, chosen);
    gl.uniform1f(uniform("dot_size"), 10 * devicePixelRatio);
    gl.uniform4f(uniform("paint"), 1, 0.55, 0.1, 0);
    gl.drawArrays(gl.POINTS, 0, 1);
  };
}
