// Each stripe of 8 pixels is (51, 102, 153), by way of a feature that the recorder offers.
import { COVER, eachFrame, groupOf, openStage } from "./stage.js";

const COLOR = "vec4f(0.2, 0.4, 0.6, 1)";
const { RENDER_ATTACHMENT, TEXTURE_BINDING, STORAGE_BINDING, COPY_DST } = GPUTextureUsage;

export async function run(canvas) {
  const { device, context } = await openStage(canvas, 56);
  const pipelineOf = (code, target = {}, more = {}) => {
    const module = device.createShaderModule({
      code: `${code}\n${COVER.replace("0.5", more.primitive ? "2" : "0.5")}`,
    });
    const fragment = { module, targets: [{ format: "rgba8unorm", ...target }] };
    return device.createRenderPipeline({ layout: "auto", vertex: { module }, fragment, ...more });
  };
  const giving = (body, parameters = "") => `@fragment fn paint(${parameters}) -> @location(0) vec4f { ${body}; }`;
  const textureOf = (format, usage) => device.createTexture({ size: [4, 4], format, usage: usage | TEXTURE_BINDING });
  const render = (encoder, texture, draw, more) => {
    const colorAttachments = [{ view: texture.createView(), loadOp: "clear", storeOp: "store" }];
    const pass = encoder.beginRenderPass({ colorAttachments, ...more });
    draw(pass);
    pass.end();
  };
  const cover = (pass, pipeline, ...resources) => {
    pass.setPipeline(pipeline);
    if (resources.length > 0) pass.setBindGroup(0, groupOf(device, pipeline, ...resources));
    pass.draw(3);
  };

  const [blended, packed] = ["rgba32float", "rg11b10ufloat"].map((format) => textureOf(format, RENDER_ATTACHMENT));
  const adding = { color: { dstFactor: "one" }, alpha: {} };
  const blending = pipelineOf(giving(`return ${COLOR}`), { format: blended.format, blend: adding });
  // Another texture serves as a size, as it has a width and a height.
  const depth = device.createTexture({ size: packed, format: "depth32float-stencil8", usage: RENDER_ATTACHMENT });
  const depthStencil = { format: depth.format, depthWriteEnabled: true, depthCompare: "less" };
  const packing = pipelineOf(giving("return vec4f(1, 2, 3, 1)"), { format: packed.format }, { depthStencil });
  const depthStencilAttachment = {
    ...{ view: depth.createView(), depthClearValue: 1, depthLoadOp: "clear", depthStoreOp: "store" },
    ...{ stencilLoadOp: "clear", stencilStoreOp: "store" },
  };

  const white = textureOf("bc1-rgba-unorm", COPY_DST);
  const [stored, counted] = ["bgra8unorm", "r32float"].map((format) => textureOf(format, STORAGE_BINDING));
  const code = `requires readonly_and_readwrite_storage_textures;
    @group(0) @binding(0) var stored: texture_storage_2d<bgra8unorm, write>;
    @group(0) @binding(1) var counted: texture_storage_2d<r32float, read_write>;
    @compute @workgroup_size(4, 4) fn fill(@builtin(local_invocation_id) at: vec3u) {
      textureStore(counted, at.xy, textureLoad(counted, at.xy) + 1);
      textureStore(stored, at.xy, ${COLOR} * min(textureLoad(counted, at.xy).r, 1));
    }`;
  const storing = device.createComputePipeline({
    layout: "auto",
    compute: { module: device.createShaderModule({ code }) },
  });

  const sampler = device.createSampler({ magFilter: "linear" });
  const sampling = (texture, factor) => {
    const declared = "@group(0) @binding(0) var source: texture_2d<f32>; @group(0) @binding(1) var how: sampler;";
    const body = `return textureSample(source, how, vec2f(0.5)) * ${factor}`;
    return [pipelineOf(declared + giving(body)), texture.createView(), sampler];
  };
  const stripes = [
    sampling(blended, 1),
    sampling(packed, 0.2),
    sampling(white, COLOR),
    sampling(stored, 1),
    [pipelineOf(giving(`return ${COLOR}`), {}, { primitive: { unclippedDepth: true } })],
    [pipelineOf(giving(`var ones = 0x01010101u; return ${COLOR} * f32(dot4U8Packed(ones, ones)) / 4`))],
    [pipelineOf(giving(`var color = ${COLOR}; let at = &color; return vec4f(at.x, at[1], at.z, 1)`))],
  ];

  eachFrame(() => {
    device.queue.writeTexture({ texture: white }, new Uint16Array([0xffff, 0, 0, 0]), {}, white);
    const encoder = device.createCommandEncoder();
    render(encoder, blended, (pass) => cover(pass, blending));
    render(encoder, packed, (pass) => cover(pass, packing), { depthStencilAttachment });
    const computing = encoder.beginComputePass();
    computing.setPipeline(storing);
    computing.setBindGroup(0, groupOf(device, storing, stored.createView(), counted.createView()));
    computing.dispatchWorkgroups(1);
    computing.end();
    render(encoder, context.getCurrentTexture(), (pass) =>
      stripes.forEach((stripe, index) => {
        pass.setScissorRect(8 * index, 0, 8, canvas.height);
        cover(pass, ...stripe);
      }),
    );
    device.queue.submit([encoder.finish()]);
  });
}
