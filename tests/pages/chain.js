// Three passes: Lighting, Copy and Present. In frame F the lamp's colour is (1, 0.5, F / 64), and a pixel has that times
// sqrt(reach - x) / 8. So with &reach=40, all from x = 41 is NaN. &copies=N runs the second pass N times, &size sets the
// canvas's side, &busy=MS has each frame spin for that long (with &awaits, after an `await`), and &invalid uses three
// objects without the usage for it.
import { COVER, SIZE, eachFrame, groupOf, openStage, shaderFrom } from "./stage.js";

function misuse(device) {
  const buffer = (label, usage) => device.createBuffer({ label, size: 4, usage });
  buffer("Useless", 0);
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer("Source", GPUBufferUsage.UNIFORM), buffer("", GPUBufferUsage.COPY_DST));
  encoder.finish();
  const depth = device.createTexture({ size: [1], format: "depth24plus", usage: GPUTextureUsage.RENDER_ATTACHMENT });
  const entries = [{ binding: 0, visibility: GPUShaderStage.FRAGMENT, texture: { sampleType: "depth" } }];
  const resource = depth.createView({ label: "Depth" });
  device.createBindGroup({ layout: device.createBindGroupLayout({ entries }), entries: [{ binding: 0, resource }] });
}

export async function run(canvas, { reach = 64, size = SIZE, copies = 1, busy = 0, awaits, invalid }) {
  const { device, context } = await openStage(canvas, Number(size));
  if (invalid !== undefined) misuse(device);

  // One descriptor serves both textures, and is changed afterwards, as engines do.
  const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
  const shared = { size: [canvas.width, canvas.height], format: "rgba16float", usage };
  const [lit, copied] = ["Lit", "Copied"].map((label) => device.createTexture(Object.assign(shared, { label })));
  shared.size[0] = 1;
  shared.format = "r8unorm";

  const lighting = await shaderFrom(device, "lighting.wgsl");
  const copying = device.createShaderModule({
    label: "copy.wgsl",
    code: `${COVER}
      @group(0) @binding(0) var source: texture_2d<f32>;
      @fragment fn copy(@builtin(position) at: vec4f) -> @location(0) vec4f {
        return textureLoad(source, vec2u(at.xy), 0);
      }`,
  });
  const lamp = device.createBuffer({
    label: "Lamp",
    size: 16,
    usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST,
  });
  const passOf = (label, module, format, input) => {
    const descriptor = { label, layout: "auto", vertex: { module }, fragment: { module, targets: [{ format }] } };
    const pipeline = device.createRenderPipeline(descriptor);
    const group = groupOf(device, pipeline, input);
    return (encoder, texture) => {
      const colorAttachments = [{ view: texture.createView(), loadOp: "clear", storeOp: "store" }];
      const pass = encoder.beginRenderPass({ label, colorAttachments });
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.draw(3);
      pass.end();
    };
  };
  const light = passOf("Lighting", lighting, "rgba16float", { buffer: lamp });
  const copy = passOf("Copy", copying, "rgba16float", lit.createView());
  const present = passOf("Present", copying, "rgba8unorm", copied.createView());

  eachFrame(async (frame) => {
    if (awaits !== undefined) await null;
    for (const end = performance.now() + Number(busy); performance.now() < end;);
    const encoder = device.createCommandEncoder();
    light(encoder, lit);
    for (let turn = 0; turn < copies; turn++) copy(encoder, copied);
    present(encoder, context.getCurrentTexture());
    // After the draws are encoded, and before they run.
    device.queue.writeBuffer(lamp, 0, new Float32Array([9, 1, 0.5, (frame % 64) / 64, reach]), 1);
    device.queue.submit([encoder.finish()]);
  });
}
