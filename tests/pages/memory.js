// Each stripe of 8 pixels shows something that earlier frames left, or that comes by another way. In frame F:
//   0  red 4 * (F + 1), summed by blending in a texture that is never cleared
//   1  green 4 * (F + 1), the same with four samples
//   2  blue 255 where y < 32, from a depth buffer that only frame 0 draws to
//   3  white where y < 32, from its stencil
//   4  (F, 200, 0), written to a mapping in this frame
//   5  (10, F, 30), copied from a 2D canvas
//   6  (40, 50, F), from a video frame
//   7  (F + 1, 0, 100), counted by a dispatch
// The stripes are drawn by a bundle that was recorded before frame 0, with an indirect draw.
import { COVER, SIZE, bufferOf, eachFrame, groupOf, openStage } from "./stage.js";

const { RENDER_ATTACHMENT, TEXTURE_BINDING, COPY_DST } = GPUTextureUsage;

const SHOW = `
  @group(0) @binding(0) var sum: texture_2d<f32>;
  @group(0) @binding(1) var resolved: texture_2d<f32>;
  @group(0) @binding(2) var tested: texture_2d<f32>;
  @group(0) @binding(3) var<uniform> mapped: vec4f;
  @group(0) @binding(4) var picture: texture_2d<f32>;
  @group(0) @binding(5) var video: texture_2d<f32>;
  @group(0) @binding(6) var<storage> count: u32;
  @vertex fn place(@location(0) corner: vec2f) -> @builtin(position) vec4f { return vec4f(corner, 0, 1); }
  @fragment fn show(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let p = vec2u(at.xy);
    let stripes = array(
      vec3f(textureLoad(sum, p, 0).r, 0, 0), vec3f(0, textureLoad(resolved, p, 0).r, 0),
      vec3f(0, 0, textureLoad(tested, p, 0).r), textureLoad(tested, p, 0).ggg, mapped.rgb / 255,
      textureLoad(picture, p, 0).rgb, textureLoad(video, p, 0).rgb, vec3f(f32(count), 0, 100) / 255);
    return vec4f(stripes[p.x / 8], 1);
  }`;

export async function run(canvas) {
  const { device, context } = await openStage(canvas);
  const texture = (label, more) =>
    device.createTexture({
      label,
      size: [SIZE, SIZE],
      format: "rgba8unorm",
      usage: RENDER_ATTACHMENT | TEXTURE_BINDING | COPY_DST,
      ...more,
    });
  const [sum, resolved, tested, picture, video] = ["Sum", "Resolved", "Tested", "Picture", "Video"].map((label) =>
    texture(label),
  );
  const samples = texture("Samples", { sampleCount: 4, usage: RENDER_ATTACHMENT });
  const depth = texture("Depth", { format: "depth24plus-stencil8", usage: RENDER_ATTACHMENT });

  const painter = (color, more = {}, target = {}, declared = "") => {
    const code = `${COVER} ${declared}
      @fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f { return ${color}; }`;
    const module = device.createShaderModule({ code });
    const fragment = { module, targets: [{ format: "rgba8unorm", ...target }] };
    return device.createRenderPipeline({ layout: "auto", vertex: { module }, fragment, ...more });
  };
  const adding = { blend: { color: { dstFactor: "one" }, alpha: {} } };
  const tests = (more) => ({ depthStencil: { format: depth.format, depthWriteEnabled: false, ...more } });
  const stencil = (face) => ({ stencilFront: face, stencilBack: face });
  const add = painter("vec4f(4.0 / 255, 0, 0, 1)", {}, adding);
  const addSamples = painter("vec4f(4.0 / 255, 0, 0, 1)", { multisample: { count: 4 } }, adding);
  const mark = painter(
    "vec4f()",
    tests({ depthWriteEnabled: true, depthCompare: "always", ...stencil({ passOp: "invert" }) }),
  );
  const byDepth = painter("vec4f(1, 0, 0, 1)", tests({ depthCompare: "greater-equal" }), adding);
  const byStencil = painter("vec4f(0, 1, 0, 1)", tests(stencil({ compare: "not-equal" })), adding);
  const fromVideo = painter(
    "textureLoad(video, vec2u(at.xy))",
    {},
    {},
    "@group(0) @binding(0) var video: texture_external;",
  );

  const { STORAGE, UNIFORM, VERTEX, INDEX, INDIRECT, MAP_WRITE, COPY_SRC } = GPUBufferUsage;
  const count = device.createBuffer({ label: "Count", size: 4, usage: STORAGE });
  const mapped = device.createBuffer({ label: "Mapped", size: 16, usage: UNIFORM | GPUBufferUsage.COPY_DST });
  const counting = device.createComputePipeline({
    layout: "auto",
    compute: {
      module: device.createShaderModule({
        code: "@group(0) @binding(0) var<storage, read_write> count: u32;\n@compute @workgroup_size(1) fn step() { count++; }",
      }),
    },
  });

  const module = device.createShaderModule({ label: "show.wgsl", code: SHOW });
  const buffers = [{ arrayStride: 8, attributes: [{ shaderLocation: 0, offset: 0, format: "float32x2" }] }];
  const fragment = { module, targets: [{ format: "rgba8unorm" }] };
  const show = device.createRenderPipeline({ label: "Show", layout: "auto", vertex: { module, buffers }, fragment });
  const views = [sum, resolved, tested, mapped, picture, video, count].map(
    (one) => one.createView?.() ?? { buffer: one },
  );
  const bundler = device.createRenderBundleEncoder({ colorFormats: ["rgba8unorm"] });
  bundler.setPipeline(show);
  bundler.setBindGroup(0, groupOf(device, show, ...views));
  bundler.setVertexBuffer(0, bufferOf(device, "Corners", VERTEX, new Float32Array([-1, -1, 1, -1, -1, 1, 1, 1])));
  bundler.setIndexBuffer(bufferOf(device, "Indices", INDEX, new Uint16Array([0, 1, 2, 2, 1, 3])), "uint16");
  bundler.drawIndexedIndirect(bufferOf(device, "Arguments", INDIRECT, new Uint32Array([6, 1, 0, 0, 0])), 0);
  const bundle = bundler.finish();

  const flat = new OffscreenCanvas(SIZE, SIZE).getContext("2d", { willReadFrequently: true });
  const filled = (color) => {
    flat.fillStyle = `rgb(${color})`;
    flat.fillRect(0, 0, SIZE, SIZE);
    return flat.canvas;
  };

  eachFrame((frame) => {
    const encoder = device.createCommandEncoder();
    const render = (label, to, loadOp, draw, more = {}, attachment = {}) => {
      const colorAttachments = [{ view: to.createView(), loadOp, storeOp: "store", ...attachment }];
      const pass = encoder.beginRenderPass({ label, colorAttachments, ...more });
      draw(pass);
      pass.end();
    };
    const cover = (pass, pipeline) => {
      pass.setPipeline(pipeline);
      pass.draw(3);
    };
    const withDepth = (op) => ({
      depthStencilAttachment: {
        view: depth.createView(),
        depthClearValue: 1,
        ...{ depthLoadOp: op, stencilLoadOp: op, depthStoreOp: "store", stencilStoreOp: "store" },
      },
    });

    const markTop = (pass) => {
      pass.setScissorRect(0, 0, SIZE, SIZE / 2);
      cover(pass, mark);
    };
    if (frame === 0) render("Mark", tested, "clear", markTop, withDepth("clear"));
    render("Sum", sum, "load", (pass) => cover(pass, add));
    render("Samples", samples, "load", (pass) => cover(pass, addSamples), {}, { resolveTarget: resolved.createView() });
    render(
      "Test",
      tested,
      "clear",
      (pass) => [byDepth, byStencil].forEach((one) => cover(pass, one)),
      withDepth("load"),
    );

    const staging = bufferOf(device, "Staging", MAP_WRITE | COPY_SRC, new Float32Array([frame, 200, 0, 0]));
    encoder.copyBufferToBuffer(staging, 0, mapped, 0, 16);
    device.queue.copyExternalImageToTexture({ source: filled([10, frame, 30]) }, { texture: picture }, [SIZE, SIZE]);
    const source = new VideoFrame(filled([40, 50, frame]), { timestamp: frame });
    render("Video", video, "clear", (pass) => {
      pass.setBindGroup(0, groupOf(device, fromVideo, device.importExternalTexture({ source })));
      cover(pass, fromVideo);
    });

    encoder.pushDebugGroup("Last");
    const pass = encoder.beginComputePass({ label: "Count" });
    pass.setPipeline(counting);
    pass.setBindGroup(0, groupOf(device, counting, { buffer: count }));
    pass.dispatchWorkgroups(1);
    pass.end();
    render("Show", context.getCurrentTexture(), "clear", (pass) => pass.executeBundles([bundle]));
    encoder.popDebugGroup();
    device.queue.submit([encoder.finish()]);
    source.close();
  });
}
