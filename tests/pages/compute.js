// Has no canvas. Each submit adds i to element i, so after submit S that is i * (S + 1). &once submits only one.
import { groupOf, openDevice } from "./stage.js";

export async function run(canvas, { once }) {
  const device = await openDevice();
  const code = `@group(0) @binding(0) var<storage, read_write> totals: array<u32>;
    @compute @workgroup_size(16) fn add(@builtin(global_invocation_id) id: vec3u) {
      let before = totals[id.x];
      totals[id.x] = before + id.x;
    }`;
  const module = device.createShaderModule({ label: "add.wgsl", code });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const totals = device.createBuffer({ label: "Totals", size: 128, usage: GPUBufferUsage.STORAGE });
  const group = groupOf(device, pipeline, { buffer: totals });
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
