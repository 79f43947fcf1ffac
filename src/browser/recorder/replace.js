// Other shaders in the running page. The page keeps its own objects, and stand-ins take their place as it binds them.

/** @type {Map<Known, Known>} new shader modules, by those that they replace */
const newModules = new Map();
/** @type {WeakMap<Known, Known>} */
let standIns = new WeakMap();

/**
 * Makes it anew if it depends on a module that was replaced.
 * @param {Known} one
 * @returns {Known}
 */
function standInFor(one) {
  let made = newModules.get(one) ?? standIns.get(one);
  if (made) return made;
  let differs = false;
  const swapped = (/** @type {Known} */ part) => {
    const other = part.type === "Device" ? part : standInFor(part);
    differs ||= other !== part;
    return other;
  };
  const canChange =
    one.type.endsWith("Pipeline") || ["BindGroupLayout", "BindGroup", "RenderBundle"].includes(one.type);
  const descriptor = canChange ? usable(one.descriptor, swapped) : undefined;
  made = differs
    ? new Known(
        one.type,
        remade(
          one,
          usable(descriptor, (part) => part.gpu),
        ),
        descriptor,
        one.device,
      )
    : one;
  standIns.set(one, made);
  return made;
}

/**
 * @param {Known} like
 * @param {any} descriptor
 */
function remade({ type, device }, descriptor) {
  if (type === "BindGroupLayout") {
    const { pipeline, index } = descriptor;
    return native[pipeline[Symbol.toStringTag]].getBindGroupLayout.call(pipeline, index);
  }
  if (type !== "RenderBundle") return native.GPUDevice[`create${type}`].call(device, descriptor);
  const encoder = native.GPUDevice.createRenderBundleEncoder.call(device, descriptor);
  for (const { method, args } of descriptor.commands) native.GPURenderBundleEncoder[method].apply(encoder, args);
  return native.GPURenderBundleEncoder.finish.call(encoder, descriptor);
}

/**
 * The arguments of a pass's command, with stand-ins.
 * @param {any} value
 * @returns {any}
 */
function withStandIns(value) {
  if (Array.isArray(value)) return value.map(withStandIns);
  const one = known.get(value);
  return one ? standInFor(one).gpu : value;
}

/** @param {Known} module */
function pipelinesWith(module) {
  const stages = ["vertex", "fragment", "compute"];
  return listedObjects().filter(({ descriptor }) => stages.some((stage) => descriptor[stage]?.module === module));
}

/**
 * @param {Known} module
 * @param {Known | undefined} replacement
 */
function setModule(module, replacement) {
  if (replacement) newModules.set(module, replacement);
  else newModules.delete(module);
  standIns = new WeakMap();
  updatePassHooks();
}

/**
 * Leaves the page as it was unless every pipeline takes the new code.
 * @param {Known} module
 * @param {string} code
 */
async function replaceModule(module, code) {
  const { device } = module;
  const before = newModules.get(module);
  const descriptor = { label: module.gpu.label, code };
  const pipelines = pipelinesWith(module);
  native.GPUDevice.pushErrorScope.call(device, "validation");
  const replacement = new Known(
    "ShaderModule",
    native.GPUDevice.createShaderModule.call(device, descriptor),
    descriptor,
    device,
  );
  setModule(module, replacement);
  for (const pipeline of pipelines) standInFor(pipeline);
  const made = standIns;
  setModule(module, before);
  const error = await native.GPUDevice.popErrorScope.call(device);
  if (error)
    throw new Error(`the browser refuses the shader (${error.message.replace(/\s+/g, " ").trim()}); correct it`);
  setModule(module, replacement);
  standIns = made;
  return pipelines.length;
}
