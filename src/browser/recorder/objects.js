// The recorder runs in each page, frame and worker before the page's own scripts. Its files share one scope, and are
// joined in the order of CMakeLists.txt. This one remembers how each of the page's objects was made.

/** @typedef {(...args: any[]) => any} AnyFunction */

/** @type {Record<string, any>} */
const realm = globalThis;

/**
 * The API's own methods, by class and name, before any is replaced.
 * @type {Record<string, Record<string, AnyFunction>>}
 */
const native = {};
for (const name of Object.getOwnPropertyNames(realm).filter((one) => one.startsWith("GPU"))) {
  const members = Object.entries(Object.getOwnPropertyDescriptors(realm[name].prototype ?? {}));
  native[name] = Object.fromEntries(
    members.filter(([key, { value }]) => value && key !== "constructor").map(([key, { value }]) => [key, value]),
  );
}

/** Of GPUBufferUsage and GPUTextureUsage, which a realm without WebGPU lacks. */
const BUFFER = { mapRead: 1, copySrc: 4, copyDst: 8, storage: 0x80, queryResolve: 0x200 };
const TEXTURE = { copySrc: 1, binding: 4, attachment: 0x10, transient: 0x20 };

/** @type {WeakMap<object, Known>} */
const known = new WeakMap();
/**
 * Those that a user may ask for by id. Views and groups are left out, since some pages make thousands in each frame.
 * @type {Map<number, WeakRef<Known>>}
 */
const listed = new Map();
const unlisting = new FinalizationRegistry((/** @type {number} */ id) => listed.delete(id));
const listedTypes = new Set([
  "Adapter",
  "Device",
  "Buffer",
  "Texture",
  "ShaderModule",
  "RenderPipeline",
  "ComputePipeline",
]);
let lastId = 0;

class Known {
  /**
   * @param {string} type its class, without "GPU"
   * @param {any} gpu
   * @param {any} descriptor a copy
   * @param {any} device
   */
  constructor(type, gpu, descriptor, device) {
    this.id = ++lastId;
    this.type = type;
    this.gpu = gpu;
    this.descriptor = descriptor ?? {};
    this.device = device;
    this.isCanvas = false;
    this.isDestroyed = false;
    /** @type {Known | undefined} of a view */
    this.texture = undefined;
    /** @type {{ offset: number, range: ArrayBuffer }[] | undefined} while a buffer is mapped for writing */
    this.mappings = undefined;
    /** @type {Known[] | undefined} */
    this.resources = undefined;
    known.set(gpu, this);
  }

  list() {
    listed.set(this.id, new WeakRef(this));
    unlisting.register(this, this.id);
  }

  get hasContents() {
    return this.type === "Buffer" || this.type === "Texture" || this.type === "ExternalTexture";
  }
}

/** @returns {Known[]} */
function listedObjects() {
  return [...listed.values()].map((weak) => weak.deref()).filter((one) => one !== undefined);
}

/**
 * Pages reuse and change their descriptors, so each is copied when the call is made.
 * @param {any} value
 * @returns {any}
 */
function copyOf(value, depth = 0) {
  if (typeof value !== "object" || value === null) return typeof value === "function" ? undefined : value;
  const record = known.get(value);
  if (record) return record;
  // Nothing of WebGPU's lies deeper, but a page may hang anything on a descriptor.
  if (depth > 6) return undefined;
  if (Symbol.iterator in value) return Array.from(value, (item) => copyOf(item, depth + 1));
  const kind = value[Symbol.toStringTag];
  if (kind !== undefined) return kind;
  /** @type {Record<string, any>} */
  const copy = {};
  for (const key in value) copy[key] = copyOf(value[key], depth + 1);
  return copy;
}

/**
 * Anything with a width will do as a size, such as a texture or a canvas.
 * @param {any} size a GPUExtent3D
 */
function copyOfSize(size) {
  if (Symbol.iterator in size) return Array.from(size);
  return { width: size.width, height: size.height, depthOrArrayLayers: size.depthOrArrayLayers };
}

/**
 * The reverse of copyOf.
 * @param {any} value
 * @param {(record: Known) => any} choose
 * @returns {any}
 */
function usable(value, choose) {
  if (value instanceof Known) return choose(value);
  if (Array.isArray(value)) return value.map((item) => usable(item, choose));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, usable(item, choose)]));
}

/**
 * The buffers and textures that a copied argument names, or reaches through views, groups and bundles.
 * @param {any} value
 * @param {Known[]} found
 */
function resourcesIn(value, found = []) {
  if (value instanceof Known) {
    const holds = value.type === "BindGroup" || value.type === "RenderBundle";
    if (holds) value.resources ??= [...new Set(resourcesIn(value.descriptor))];
    for (const one of value.resources ?? [value.texture ?? value]) if (one.hasContents) found.push(one);
  } else if (typeof value === "object" && value !== null) {
    for (const key in value) resourcesIn(value[key], found);
  }
  return found;
}

/**
 * Puts a function in the place of one of the API's methods.
 * @param {string} owner
 * @param {string} method
 * @param {(self: any, args: any[], call: AnyFunction) => any} around
 */
function hook(owner, method, around) {
  const call = native[owner]?.[method];
  if (!call) return;
  realm[owner].prototype[method] = function (/** @type {any[]} */ ...args) {
    return around(this, args, call);
  };
}

/**
 * Has an object report what the page asked for, and not what the recorder added.
 * @param {object} gpu
 * @param {string} name
 * @param {unknown} value
 */
function pretend(gpu, name, value) {
  Object.defineProperty(gpu, name, { value, configurable: true });
}
