// What the scenes share.

export const SIZE = 64;

export const COVER = `@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0.5, 1);
}`;

export async function openDevice() {
  const adapter = await navigator.gpu.requestAdapter();
  return adapter.requestDevice({ requiredFeatures: [...adapter.features] });
}

export async function openStage(canvas, size = SIZE) {
  const device = await openDevice();
  canvas.width = canvas.height = size;
  const context = canvas.getContext("webgpu");
  context.configure({ device, format: "rgba8unorm" });
  return { device, context };
}

export function eachFrame(draw, frame = 0) {
  requestAnimationFrame(() => {
    draw(frame);
    eachFrame(draw, frame + 1);
  });
}

export function groupOf(device, pipeline, ...resources) {
  const entries = resources.map((resource, binding) => ({ binding, resource }));
  return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
}

export function bufferOf(device, label, usage, numbers) {
  const buffer = device.createBuffer({ label, usage, size: numbers.byteLength, mappedAtCreation: true });
  new numbers.constructor(buffer.getMappedRange()).set(numbers);
  buffer.unmap();
  return buffer;
}

export async function shaderFrom(device, name) {
  return device.createShaderModule({ label: name, code: await (await fetch(name)).text() });
}
