// Has no canvas. Each submit adds i to element i, so after submit S that is i * (S + 1). &once submits only one.
// &beyond fills it from past an array's end instead, where Chromium reads 0.0001 and wgpu 0.
import { bufferOf, groupOf, openDevice } from "./stage.js";

export async function run(canvas, { once, beyond }) {
  const device = await openDevice();
  const code = `@group(0) @binding(0) var<storage, read_write> totals: array<u32>;
    @group(0) @binding(1) var<storage> small: array<u32>;
    @compute @workgroup_size(16) fn add(@builtin(global_invocation_id) id: vec3u) {
      _ = small[0];
      let before = totals[id.x];
      totals[id.x] = ${beyond === undefined ? "before + id.x" : "small[id.x + 1]"};
    }`;
  const module = device.createShaderModule({ label: "add.wgsl", code });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const totals = device.createBuffer({ label: "Totals", size: 128, usage: GPUBufferUsage.STORAGE });
  const small = bufferOf(device, "Small", GPUBufferUsage.STORAGE, new Float32Array([0.0001]));
  const group = groupOf(device, pipeline, { buffer: totals }, { buffer: small });
  do {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass({ label: "Add" });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(2);
    pass.end();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
  } while (once === undefined);
}
