// What gpuwhy calls, through the DevTools protocol. Each method takes one JSON value and gives one. An error's message is
// for the user.

const LONGEST_FRAME_MS = 5000;
const MOST_BYTES_READ = 64 << 20;

/** @type {Blob | undefined} the last that was read back, for `bytes` to give */
let outgoing;

/**
 * @param {string} name an id or a label
 * @param {string} type
 */
function objectNamed(name, type) {
  const all = listedObjects().filter((one) => one.type === type && !one.isDestroyed);
  const byId = all.filter((one) => String(one.id) === name);
  const found = byId.length > 0 ? byId : all.filter((one) => one.gpu.label === name);
  if (found.length === 1) return found[0];
  if (found.length > 1)
    throw new Error(
      `${found.length} objects are labelled \`${name}\`; give the id of one: ${found
        .slice(0, 8)
        .map((one) => one.id)
        .join(", ")}`,
    );
  throw new Error(
    `the page has no GPU${type} with the id or label \`${name}\`; list them with \`gpuwhy page-objects\``,
  );
}

/** @param {Known} one */
function briefOf({ id, type, gpu }) {
  return { id, type: type.replace(/\B[A-Z]/g, "_$&").toLowerCase(), name: gpu.label ?? "" };
}

/**
 * @param {Known} one
 * @param {Payload} payload
 */
async function offer(one, payload) {
  const blob = await payload.blob();
  if (!blob)
    throw new Error(
      `the browser cannot read ${one.type.toLowerCase()} ${one.id} back, as it is mapped, mappable for reading or too large; choose another`,
    );
  outgoing = blob;
  return { resource: briefOf(one), bytes: blob.size };
}

/** @param {TimedPass[]} timed @param {number} count of frames */
function passTimes(timed, count) {
  /** @type {Map<string, { name: string, type: string, gpu_ms: number, runs: number }>} */
  const byName = new Map();
  for (const { label, type, ms } of timed) {
    if (ms === undefined) continue;
    const entry = byName.get(type + label) ?? { name: label, type, gpu_ms: 0, runs: 0 };
    byName.set(type + label, { ...entry, gpu_ms: entry.gpu_ms + ms / count, runs: entry.runs + 1 });
  }
  return [...byName.values()].sort((one, other) => other.gpu_ms - one.gpu_ms);
}

const service = {
  status: () => ({
    ...progress,
    hasWebGpu: navigator.gpu !== undefined,
    isSecure: isSecureContext,
    frames: pace.ended,
    submits: pace.submits,
    capture: capture?.state ?? null,
    unit: capture?.plan.unit,
    error: capture?.error,
    bytes: capture?.file?.size,
  }),

  /** @param {Plan} plan */
  capture(plan) {
    service.cancel();
    try {
      capture = new Capture(plan);
    } catch (error) {
      throw new Error(`--pass-label is no regular expression (${error}); correct it`, { cause: error });
    }
    capture.start();
  },

  cancel() {
    capture?.stop();
    capture = undefined;
  },

  /** @param {{ offset: number, size: number, ofCapture: boolean }} part */
  async bytes({ offset, size, ofCapture }) {
    const blob = (ofCapture ? capture?.file : outgoing) ?? new Blob();
    return new Uint8Array(await blob.slice(offset, offset + size).arrayBuffer()).toBase64();
  },

  /** @param {{ ms: number, withPasses: boolean }} wanted */
  async stats({ ms, withPasses }) {
    /** @type {FrameTime[]} */
    const times = [];
    /** @type {Promise<TimedPass[]>[][]} by frame */
    const timed = [[]];
    const onFrame = (/** @type {FrameTime} */ time) => void (times.push(time), timed.push([]));
    const onTimes = (/** @type {Promise<TimedPass[]>} */ done) => void timed[timed.length - 1].push(done);
    pace.listeners.add(onFrame);
    timing.listeners.add(onTimes);
    timing.users += Number(withPasses);
    // A slow page gets longer, for a few whole frames.
    for (let round = 0; round < 10 && times.length < 3; round++) await new Promise((wake) => setTimeout(wake, ms));
    // The frame under way may be the slow one: a page runs ahead of the GPU for a few frames, and then waits.
    const ended = times.length;
    for (
      const end = performance.now() + LONGEST_FRAME_MS;
      ended > 0 && times.length === ended && performance.now() < end;
    )
      await new Promise((wake) => setTimeout(wake, USUAL_REFRESH_MS));
    timing.users -= Number(withPasses);
    timing.listeners.delete(onTimes);
    pace.listeners.delete(onFrame);
    // The first began before this did, and the last has not ended.
    const whole = timed.slice(1, -1);
    const all = passTimes((await Promise.all(whole.flat())).flat(), whole.length);
    return {
      ...statsOf(times.slice(1)),
      gpu_ms: all.length > 0 ? all.reduce((sum, pass) => sum + pass.gpu_ms, 0) : null,
      passes: all,
    };
  },

  objects: () =>
    listedObjects()
      .filter((one) => !one.isDestroyed)
      .map((one) => {
        const {
          size,
          format,
          width,
          height,
          depthOrArrayLayers: layers,
          mipLevelCount: mips,
          sampleCount: samples,
        } = one.gpu;
        return { ...briefOf(one), properties: { size, format, width, height, layers, mips, samples } };
      }),

  /** @param {{ name: string, offset: number, size: number | null }} wanted */
  async readBuffer({ name, offset, size }) {
    const buffer = objectNamed(name, "Buffer");
    const total = buffer.gpu.size;
    if (offset > total) throw new Error(`buffer ${buffer.id} has ${total} bytes; give a smaller offset`);
    const first = offset - (offset % 4);
    const length = Math.min(Math.ceil((offset - first + (size ?? total)) / 4) * 4, total - first);
    if (length > MOST_BYTES_READ)
      throw new Error(`${length} bytes are more than the ${MOST_BYTES_READ} of one answer; read them in parts`);
    return { ...(await offer(buffer, readBuffer(buffer, first, length))), skip: offset - first, total };
  },

  /** @param {{ name: string, mip: number, aspect: string | null }} wanted */
  async readTexture({ name, mip, aspect }) {
    const texture = objectNamed(name, "Texture");
    const { mipLevelCount, format } = texture.gpu;
    if (mip >= mipLevelCount)
      throw new Error(`texture ${texture.id} has no mip ${mip}; give --mip from 0 to ${mipLevelCount - 1}`);
    if (aspect && !aspectsOf(texture).includes(aspect))
      throw new Error(`no ${aspect} can be read from this ${format} texture; leave that flag out`);
    const { data, ...form } = readMip(texture, mip, aspect ?? aspectsOf(texture)[0]);
    return { ...(await offer(texture, data)), form, descriptor: texture.descriptor };
  },

  /** @param {{ name: string }} wanted */
  shader({ name }) {
    const module = objectNamed(name, "ShaderModule");
    const hasAutomaticLayout = pipelinesWith(module).some(({ descriptor }) => descriptor.layout === "auto");
    return { shader: briefOf(module), code: module.descriptor.code, hasAutomaticLayout };
  },

  /** @param {{ name: string, code: string }} wanted */
  replace: async ({ name, code }) => ({ pipelines: await replaceModule(objectNamed(name, "ShaderModule"), code) }),

  /** @param {{ name: string | null }} wanted */
  restore({ name }) {
    const modules =
      name === null ? [...newModules.keys()] : [objectNamed(name, "ShaderModule")].filter((one) => newModules.has(one));
    for (const module of modules) setModule(module, undefined);
    return { restored: modules.map(briefOf) };
  },
};

realm[/** @type {any} */ (Symbol.for("gpuwhy"))] = service;
if (navigator.gpu) {
  watchAnimationFrames();
  for (const install of [hookAdapters, hookDevices, hookMappings, hookCanvases, hookEncoders, hookBundles, hookQueue])
    install();
}
