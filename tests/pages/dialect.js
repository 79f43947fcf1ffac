// What browsers take and wgpu does not: a hole among the vertex buffers, constants that it cannot evaluate, and an
// attribute on a statement. Every pixel is (0.25, 0.5, 1). With &beyond, green is read past an array's end, for which
// Chromium gives its last element and wgpu gives 0.
import { bufferOf, eachFrame, groupOf, openStage } from "./stage.js";

export async function run(canvas, { beyond }) {
  const { device, context } = await openStage(canvas);
  const code = `const quarter = half * half;
    const half: f32 = mix(0.0, 1.0,
      0.5);
    @group(0) @binding(0) var<storage> greens: array<f32>;
    struct Corner { @builtin(position) place: vec4f, @location(0) blue: f32 }
    @vertex fn cover(@location(0) place: vec2f, @location(1) blue: f32) -> Corner {
      return Corner(vec4f(place, 0, 1), blue);
    }
    @fragment fn paint(corner: Corner) -> @location(0) vec4f {
      const one = bitcast<f32>(0x3f800000u);
      var red = 0.0;
      @diagnostic(off, derivative_uniformity) if (corner.place.x > 0) { red = quarter * dpdx(corner.place.x); }
      return vec4f(red, greens[u32(corner.place.x) * ${beyond === undefined ? 0 : 1}], corner.blue, one);
    }`;
  const module = device.createShaderModule({ label: "dialect.wgsl", code });
  const layoutOf = (shaderLocation, format, arrayStride) => ({
    arrayStride,
    attributes: [{ shaderLocation, format, offset: 0 }],
  });
  const pipeline = device.createRenderPipeline({
    layout: "auto",
    vertex: { module, buffers: [layoutOf(0, "float32x2", 8), null, layoutOf(1, "float32", 4)] },
    fragment: { module, targets: [{ format: "rgba8unorm" }] },
  });
  const places = bufferOf(device, "Places", GPUBufferUsage.VERTEX, new Float32Array([-1, -1, 3, -1, -1, 3]));
  const blues = bufferOf(device, "Blues", GPUBufferUsage.VERTEX, new Float32Array([1, 1, 1]));
  const greens = bufferOf(device, "Greens", GPUBufferUsage.STORAGE, new Float32Array([0.5]));
  const group = groupOf(device, pipeline, { buffer: greens });
  eachFrame(() => {
    const encoder = device.createCommandEncoder();
    const view = context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.setVertexBuffer(0, places);
    pass.setVertexBuffer(2, blues);
    pass.draw(3);
    pass.end();
    device.queue.submit([encoder.finish()]);
  });
}
