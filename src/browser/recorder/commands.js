// Hooks on encoders and the queue. Those on passes, which have nearly all of a frame's calls, are in place only while
// they are needed.

const PASS_CLASSES = ["GPURenderPassEncoder", "GPUComputePassEncoder"];

/** @type {WeakMap<object, Track>} by encoder, and by command buffer */
const tracks = new WeakMap();
/** @type {WeakMap<object, Pass>} */
const passes = new WeakMap();
/** @type {WeakMap<object, { descriptor: any, device: GPUDevice }>} by bundle encoder */
const bundles = new WeakMap();
let hasPassHooks = false;

/**
 * @param {string} method
 * @param {any[]} args
 */
function copyOfArguments(method, args) {
  // The offsets may be a few numbers in the whole of a WebAssembly module's memory.
  if (method === "setBindGroup" && args.length === 5)
    args = [args[0], args[1], args[2].subarray(args[3], args[3] + args[4])];
  const hasSize = method.includes("Texture");
  return args.map((arg, place) => (hasSize && place === 2 ? copyOfSize(arg) : copyOf(arg)));
}

/**
 * @param {Track} track
 * @param {any} copied
 * @param {boolean} isChosen
 */
function noteUses(track, copied, isChosen) {
  for (const one of resourcesIn(copied)) {
    if (!track.uses.has(one)) track.uses.set(one, true);
    if (isChosen) track.chosen.add(one);
  }
}

function updatePassHooks() {
  const wanted = recording() !== undefined || newModules.size > 0;
  if (wanted === hasPassHooks) return;
  hasPassHooks = wanted;
  for (const owner of PASS_CLASSES) {
    for (const [method, call] of Object.entries(native[owner])) {
      if (!wanted) realm[owner].prototype[method] = call;
      else {
        hook(owner, method, (self, given) => {
          const args = newModules.size > 0 ? withStandIns(given) : given;
          const result = call.apply(self, args);
          const pass = passes.get(self);
          if (pass && recording()) {
            const copied = copyOfArguments(method, args);
            noteUses(pass.track, copied, pass.isChosen);
            recording()?.add({ owner, method, on: pass, args: copied, track: pass.track });
          }
          return result;
        });
      }
    }
  }
}

/**
 * The textures of which a pass replaces everything, so that what they held does not matter.
 * @param {any} descriptor a copy
 */
function clearedBy({ colorAttachments = [], depthStencilAttachment: both }) {
  const views = colorAttachments.flatMap((/** @type {any} */ one) => [
    one?.loadOp === "clear" && one.view,
    one?.resolveTarget,
  ]);
  const loads =
    both &&
    (both.depthLoadOp === "load" || both.stencilLoadOp === "load" || both.depthReadOnly || both.stencilReadOnly);
  if (both && !loads) views.push(both.view);
  return resourcesIn(views).filter(
    ({ descriptor }) => (descriptor.mipLevelCount ?? 1) === 1 && extentOf(descriptor.size)[2] === 1,
  );
}

/** @param {string} type render or compute */
function hookBeginPass(type) {
  const method = type === "render" ? "beginRenderPass" : "beginComputePass";
  hook("GPUCommandEncoder", method, (self, args, call) => {
    const track = tracks.get(self);
    const into = recording();
    if (!track) return call.apply(self, args);
    const [descriptor, timed] = withTimestamps(track, type, args[0]);
    const encoder = call.apply(self, timed ? [descriptor] : args);
    track.hasGaps ||= !into;
    if (!into) return encoder;
    const copied = copyOf(args[0] ?? {});
    const pass = { id: `_${++lastTrack}`, track, isChosen: into.choosesPass(copied, type) };
    passes.set(encoder, pass);
    for (const one of clearedBy(copied)) if (!track.uses.has(one)) track.uses.set(one, false);
    noteUses(track, copied, pass.isChosen);
    into.add({ owner: "GPUCommandEncoder", method, on: track, args: [copied], result: pass, track, timed });
    return encoder;
  });
}

/**
 * A replay cannot repeat the results of queries, so they are kept as data.
 * @param {GPUCommandEncoder} encoder
 * @param {Track} track
 * @param {any[]} args
 */
function resolvedQueries(encoder, track, [, , count, buffer, offset]) {
  const staging = ownBuffer(track.device, 8 * count);
  native.GPUCommandEncoder.copyBufferToBuffer.call(encoder, buffer, offset, staging, 0, 8 * count);
  return new Payload(8 * count, staging);
}

function hookEncoders() {
  const owner = "GPUCommandEncoder";
  hook("GPUDevice", "createCommandEncoder", (device, args, call) => {
    const encoder = call.apply(device, args);
    const track = new Track(device);
    tracks.set(encoder, track);
    recording()?.add({
      owner: "GPUDevice",
      method: "createCommandEncoder",
      on: known.get(device),
      args: copyOf(args),
      result: track,
    });
    return encoder;
  });
  for (const method of Object.keys(native[owner])) {
    const isCopy = method.startsWith("copy");
    hook(owner, method, (self, args, call) => {
      const result = call.apply(self, isCopy ? [sourceAsDeclared(args[0]), ...args.slice(1)] : args);
      const track = tracks.get(self);
      const into = recording();
      if (!track) return result;
      if (method === "finish") tracks.set(result, track);
      track.hasGaps ||= !into;
      if (!into) return result;
      const copied = copyOfArguments(method, args);
      noteUses(track, copied, false);
      if (method === "resolveQuerySet") copied[5] = resolvedQueries(self, track, args);
      into.add({ owner, method, on: track, args: copied, result: method === "finish" ? track : undefined, track });
      return result;
    });
  }
  hookBeginPass("render");
  hookBeginPass("compute");
}

/** A bundle may be recorded long before any capture, so all are kept. */
function hookBundles() {
  hook("GPUDevice", "createRenderBundleEncoder", (device, args, call) => {
    const encoder = call.apply(device, args);
    bundles.set(encoder, { descriptor: { ...copyOf(args[0]), commands: [] }, device });
    return encoder;
  });
  for (const method of Object.keys(native.GPURenderBundleEncoder)) {
    hook("GPURenderBundleEncoder", method, (self, args, call) => {
      const result = call.apply(self, args);
      const bundle = bundles.get(self);
      if (bundle && method === "finish") new Known("RenderBundle", result, bundle.descriptor, bundle.device);
      else bundle?.descriptor.commands.push({ method, args: copyOfArguments(method, args) });
      return result;
    });
  }
}

/**
 * @param {Known} destination
 * @param {any} data an ArrayBuffer, or a view of one
 * @param {number} offset in elements
 * @param {number} [count]
 */
function bytesGiven(destination, data, offset = 0, count = undefined) {
  const unit = data.BYTES_PER_ELEMENT ?? 1;
  const all = ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
  const bytes = all.slice(offset * unit, count === undefined ? undefined : (offset + count) * unit);
  return Object.assign(new Payload(bytes.length, new Blob([bytes])), { of: destination });
}

/**
 * @param {string} method
 * @param {(args: any[]) => any} destinationIn
 * @param {(destination: Known, args: any[]) => any[]} recorded gives the arguments to keep, once the call has been made
 */
function hookWrite(method, destinationIn, recorded) {
  hook("GPUQueue", method, (queue, args, call) => {
    const into = running();
    const destination = into && known.get(destinationIn(args));
    if (!into || !destination) return call.apply(queue, args);
    into.keep(destination);
    call.apply(queue, args);
    into.add({ owner: "GPUQueue", method, on: undefined, args: recorded(destination, args) });
    into.afterWrites([destination]);
  });
}

function hookQueue() {
  hookWrite(
    "writeBuffer",
    (args) => args[0],
    (buffer, [, offset, data, first, count]) => [buffer, offset, bytesGiven(buffer, data, first, count)],
  );
  hookWrite(
    "writeTexture",
    (args) => args[0]?.texture,
    (texture, [place, data, layout, size]) => {
      const [width, height, depth] = extentOf(copyOfSize(size));
      const [across, down, bytes] = blockOf(texture.descriptor.format);
      const {
        offset = 0,
        bytesPerRow = Math.ceil(width / across) * bytes,
        rowsPerImage = Math.ceil(height / down),
      } = layout;
      const all = ArrayBuffer.isView(data) ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : data;
      const kept = bytesGiven(texture, all, offset, bytesPerRow * rowsPerImage * depth);
      return [copyOf(place), kept, { bytesPerRow, rowsPerImage }, copyOfSize(size)];
    },
  );
  // The browser converts the image, so what arrived in the texture is kept.
  hookWrite(
    "copyExternalImageToTexture",
    (args) => args[1]?.texture,
    (texture, args) => {
      const [source, place, size] = copyOfArguments("copyExternalImageToTexture", args);
      const { data, layout } = readTexels(texture, { mipLevel: place.mipLevel, origin: place.origin }, extentOf(size));
      return [source, place, size, Object.assign(data, { of: texture }), layout];
    },
  );
  hook("GPUQueue", "submit", (queue, args, call) => {
    const into = recording();
    const isWatched = into !== undefined || timing.users > 0;
    const buffers = isWatched ? Array.from(args[0]) : args[0];
    /** @type {Track[]} */
    const submitted = isWatched ? buffers.flatMap((/** @type {object} */ buffer) => tracks.get(buffer) ?? []) : [];
    for (const track of submitted) into?.beforeSubmit(track);
    const start = performance.now();
    call.call(queue, buffers);
    noteSubmit(performance.now() - start);
    into?.add({ owner: "GPUQueue", method: "submit", on: undefined, args: [submitted] });
    submitted.forEach(collectTimes);
    into?.afterWrites(new Set(submitted.flatMap((track) => [...track.uses.keys()])));
    if (capture?.plan.unit === "submit") capture.advance();
  });
}
