// Hooks on all that makes an object, and on what the page is offered.

/** Those that a replay has on any desktop GPU. */
const OFFERED_FEATURES = new Set([
  "core-features-and-limits",
  "bgra8unorm-storage",
  "depth-clip-control",
  "depth32float-stencil8",
  "dual-source-blending",
  "float32-blendable",
  "float32-filterable",
  "indirect-first-instance",
  "primitive-index",
  "rg11b10ufloat-renderable",
  "shader-f16",
  "texture-compression-bc",
  "timestamp-query",
]);
const OFFERED_WGSL = new Set([
  "readonly_and_readwrite_storage_textures",
  "packed_4x8_integer_dot_product",
  "pointer_composite_access",
]);

/** How far the page has come, for the message if it never draws. */
const progress = { askedForAdapter: false, hasAdapter: false, hasDevice: false, lostDevice: "" };

/**
 * @param {Iterable<string>} all
 * @param {(name: string) => boolean} isShown
 */
function only(all, isShown) {
  return new Set([...all].filter(isShown));
}

/**
 * @param {string} type
 * @param {any} gpu
 * @param {any} descriptor a copy
 * @param {any} maker
 * @param {string} method
 */
function made(type, gpu, descriptor, maker, method) {
  const on = known.get(maker);
  const one = new Known(type, gpu, descriptor, on?.type === "Device" ? maker : on?.device);
  if (listedTypes.has(type) && method !== "getCurrentTexture") one.list();
  const shown = type === "ShaderModule" ? { label: descriptor.label } : descriptor;
  running()?.add({ owner: `GPU${on?.type}`, method, on, args: [shown], result: one });
  return one;
}

/**
 * @param {any} descriptor
 * @param {number} usage
 */
function withUsage(descriptor, usage) {
  return Object.create(descriptor, { usage: { value: descriptor.usage === 0 ? 0 : usage } });
}

/**
 * The usage that the recorder adds must not hide the page's mistakes. So a copy from a resource that was not made for
 * it is given a twin without that usage, which the browser refuses in its own words.
 * @param {any} source a buffer, or a description of a place in a buffer or a texture
 * @returns {any}
 */
function sourceAsDeclared(source) {
  const key = source?.buffer ? "buffer" : source?.texture ? "texture" : undefined;
  const one = known.get(key ? source[key] : source);
  if (!one || one.descriptor.usage & (one.type === "Buffer" ? BUFFER : TEXTURE).copySrc) return source;
  const descriptor = { ...one.descriptor, label: one.gpu.label, mappedAtCreation: false };
  const twin = native.GPUDevice[`create${one.type}`].call(one.device, descriptor);
  return key ? Object.create(source, { [key]: { value: twin } }) : twin;
}

/** @param {GPUTextureDescriptor} descriptor */
function isReadByShader({ format, sampleCount = 1 }) {
  return sampleCount > 1 || String(format).startsWith("depth");
}

function hookAdapters() {
  pretend(
    navigator.gpu,
    "wgslLanguageFeatures",
    only(navigator.gpu.wgslLanguageFeatures, (name) => OFFERED_WGSL.has(name)),
  );
  hook("GPU", "requestAdapter", async (gpu, args, call) => {
    if (!progress.askedForAdapter) probeRefresh();
    progress.askedForAdapter = true;
    const adapter = await call.apply(gpu, args);
    if (!adapter) return adapter;
    progress.hasAdapter = true;
    pretend(
      adapter,
      "features",
      only(adapter.features, (name) => OFFERED_FEATURES.has(name)),
    );
    const { vendor, architecture, device, description } = adapter.info;
    new Known(
      "Adapter",
      adapter,
      { vendor, architecture, device, description, features: [...adapter.features] },
      undefined,
    ).list();
    return adapter;
  });
  hook("GPUAdapter", "requestDevice", async (adapter, [given], call) => {
    const descriptor = copyOf(given ?? {});
    const wanted = (descriptor.requiredFeatures ?? []).map(String);
    const hidden = wanted.find((/** @type {string} */ name) => !OFFERED_FEATURES.has(name));
    if (hidden) throw new TypeError(`gpuwhy cannot replay the feature ${hidden}, so it is not offered`);
    const canTime = adapter.features.has("timestamp-query");
    const requiredFeatures = [...new Set(canTime ? [...wanted, "timestamp-query"] : wanted)];
    const device = await call.call(
      adapter,
      Object.create(given ?? null, { requiredFeatures: { value: requiredFeatures } }),
    );
    if (canTime) timedDevices.add(device);
    pretend(
      device,
      "features",
      only(device.features, (name) =>
        name === "timestamp-query" ? wanted.includes(name) : OFFERED_FEATURES.has(name),
      ),
    );
    new Known("Device", device, descriptor, device).list();
    progress.hasDevice = true;
    device.addEventListener("uncapturederror", (/** @type {GPUUncapturedErrorEvent} */ event) =>
      noteError(event.error),
    );
    device.lost.then((/** @type {GPUDeviceLostInfo} */ lost) => {
      if (lost.reason !== "destroyed") progress.lostDevice = lost.message || "for no stated reason";
    });
    return device;
  });
  hook("GPUDevice", "popErrorScope", async (device, args, call) => {
    const error = await call.apply(device, args);
    noteError(error);
    return error;
  });
}

function hookDevices() {
  for (const type of [
    "Sampler",
    "ShaderModule",
    "BindGroupLayout",
    "PipelineLayout",
    "BindGroup",
    "QuerySet",
    "RenderPipeline",
    "ComputePipeline",
  ]) {
    const method = `create${type}`;
    hook(
      "GPUDevice",
      method,
      (device, args, call) => made(type, call.apply(device, args), copyOf(args[0] ?? {}), device, method).gpu,
    );
    hook("GPUDevice", `${method}Async`, async (device, args, call) => {
      const descriptor = copyOf(args[0]);
      return made(type, await call.apply(device, args), descriptor, device, `${method}Async`).gpu;
    });
    hook(`GPU${type}`, "getBindGroupLayout", (pipeline, [index], call) => {
      const layout = call.call(pipeline, index);
      const owner = known.get(pipeline);
      const declared = owner?.descriptor.layout?.descriptor?.bindGroupLayouts[index];
      if (declared) known.set(layout, declared);
      else new Known("BindGroupLayout", layout, { pipeline: owner, index }, owner?.device);
      return layout;
    });
  }
  hook("GPUDevice", "createBuffer", (device, [given], call) => {
    const { usage } = given;
    const buffer = call.call(
      device,
      usage & (BUFFER.mapRead | BUFFER.copySrc) ? given : withUsage(given, usage | BUFFER.copySrc),
    );
    if (buffer.usage !== usage) pretend(buffer, "usage", usage);
    made("Buffer", buffer, copyOf(given), device, "createBuffer").mappings = given.mappedAtCreation ? [] : undefined;
    return buffer;
  });
  hook("GPUDevice", "createTexture", (device, [given], call) => {
    const { usage } = given;
    const added = TEXTURE.copySrc | (isReadByShader(given) ? TEXTURE.binding : 0);
    const texture = call.call(device, usage & TEXTURE.transient ? given : withUsage(given, usage | added));
    if (texture.usage !== usage) pretend(texture, "usage", usage);
    return made("Texture", texture, { ...copyOf(given), size: copyOfSize(given.size) }, device, "createTexture").gpu;
  });
  hook("GPUDevice", "importExternalTexture", (device, args, call) => {
    const texture = call.apply(device, args);
    const { videoWidth, videoHeight, displayWidth, displayHeight } = args[0].source;
    const size = [videoWidth ?? displayWidth, videoHeight ?? displayHeight];
    // The browser may give the same one again.
    if (!known.has(texture))
      made(
        "ExternalTexture",
        texture,
        { size, format: "rgba16float", usage: TEXTURE.binding },
        device,
        "importExternalTexture",
      );
    return texture;
  });
  hook("GPUTexture", "createView", (texture, args, call) => {
    const owner = known.get(texture);
    const given = args[0] ?? {};
    const { usage } = owner?.descriptor ?? {};
    const hidesBinding = owner && !(usage & TEXTURE.binding) && isReadByShader(owner.descriptor) && !given.usage;
    const gpu = call.call(texture, hidesBinding ? Object.create(given, { usage: { value: usage } }) : given);
    const view = made("TextureView", gpu, copyOf(given), texture, "createView");
    view.texture = owner;
    return view.gpu;
  });
  for (const owner of ["GPUBuffer", "GPUTexture"]) {
    hook(owner, "destroy", (gpu, args, call) => {
      const one = known.get(gpu);
      if (one) one.isDestroyed = true;
      running()?.add({ owner, method: "destroy", on: one, args: [] });
      return call.apply(gpu, args);
    });
  }
}

function hookMappings() {
  hook("GPUBuffer", "mapAsync", (buffer, args, call) => {
    const one = known.get(buffer);
    if (one && args[0] & GPUMapMode.WRITE) one.mappings = [];
    return call.apply(buffer, args);
  });
  hook("GPUBuffer", "getMappedRange", (buffer, args, call) => {
    const range = call.apply(buffer, args);
    known.get(buffer)?.mappings?.push({ offset: args[0] ?? 0, range });
    return range;
  });
  hook("GPUBuffer", "unmap", (buffer, args, call) => {
    const one = known.get(buffer);
    if (one?.mappings && running()) {
      const writes = one.mappings.map(({ offset, range }) => ({
        offset,
        size: range.byteLength,
        data: bytesGiven(one, range),
      }));
      running()?.add({ owner: "GPUBuffer", method: "unmap", on: one, args: [writes] });
    }
    if (one) one.mappings = undefined;
    return call.apply(buffer, args);
  });
}

function hookCanvases() {
  hook("GPUCanvasContext", "configure", (context, [given], call) => {
    call.call(context, withUsage(given, (given.usage ?? TEXTURE.attachment) | TEXTURE.copySrc));
    new Known("CanvasContext", context, copyOf(given), given.device);
    pace.hasCanvas = true;
  });
  hook("GPUCanvasContext", "getCurrentTexture", (context, args, call) => {
    const texture = call.apply(context, args);
    notePicture();
    if (known.has(texture)) return texture;
    const { format, viewFormats, usage = TEXTURE.attachment } = known.get(context)?.descriptor ?? {};
    made(
      "Texture",
      texture,
      { size: [texture.width, texture.height], format, viewFormats, usage },
      context,
      "getCurrentTexture",
    ).isCanvas = true;
    return texture;
  });
}
