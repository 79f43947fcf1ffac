// Reads buffers and textures back, without the page seeing any error of ours.

const ROW_ALIGNMENT = 256;

/** Bytes on their way from the GPU, or already here. */
class Payload {
  /**
   * @param {number} size
   * @param {Blob | GPUBuffer} holder
   * @param {Promise<boolean> | boolean} isSound
   */
  constructor(size, holder, isSound = true) {
    this.size = size;
    this.holder = holder;
    this.isSound = isSound;
    /** The size of what this is the start of. */
    this.wholeSize = size;
    /** @type {Known | undefined} */
    this.of = undefined;
  }

  /** Null if it could not be read. */
  async blob() {
    const { holder } = this;
    if (holder instanceof Blob) return holder;
    try {
      if (!(await this.isSound)) return null;
      await native.GPUBuffer.mapAsync.call(holder, GPUMapMode.READ);
      return new Blob([native.GPUBuffer.getMappedRange.call(holder)]).slice(0, this.size);
    } catch {
      return null;
    } finally {
      this.drop();
    }
  }

  drop() {
    if (!(this.holder instanceof Blob)) native.GPUBuffer.destroy.call(this.holder);
  }
}

/**
 * @param {GPUDevice} device
 * @param {number} size
 * @param {number} usage
 * @returns {GPUBuffer}
 */
function ownBuffer(device, size, usage = BUFFER.mapRead | BUFFER.copyDst) {
  return native.GPUDevice.createBuffer.call(device, { size: Math.ceil(size / 4) * 4, usage });
}

/**
 * @param {GPUDevice} device
 * @param {number} size
 * @param {(encoder: GPUCommandEncoder, staging: GPUBuffer) => void} encode
 */
function readBack(device, size, encode) {
  const filters = ["validation", "out-of-memory"];
  for (const filter of filters) native.GPUDevice.pushErrorScope.call(device, filter);
  const staging = ownBuffer(device, size);
  const encoder = native.GPUDevice.createCommandEncoder.call(device);
  let threw = false;
  try {
    encode(encoder, staging);
    native.GPUQueue.submit.call(device.queue, [native.GPUCommandEncoder.finish.call(encoder)]);
  } catch {
    threw = true;
  }
  const errors = Promise.all(filters.map(() => native.GPUDevice.popErrorScope.call(device)));
  return new Payload(
    size,
    staging,
    errors.then(
      (found) => !threw && !found.some(Boolean),
      () => false,
    ),
  );
}

/**
 * Only whole words can be copied, so the last bytes of a buffer of an odd size are left out.
 * @param {Known} buffer
 * @param {number} offset
 * @param {number} size
 */
function readBuffer(buffer, offset, size) {
  const words = size - (size % 4);
  return readBack(buffer.device, words, (encoder, staging) =>
    native.GPUCommandEncoder.copyBufferToBuffer.call(encoder, buffer.gpu, offset, staging, 0, words),
  );
}

/**
 * The width and height of a format's blocks, and the bytes of one.
 * @param {string} format
 */
function blockOf(format) {
  const astc = /^astc-(\d+)x(\d+)/.exec(format);
  if (astc) return [Number(astc[1]), Number(astc[2]), 16];
  if (/^(bc|etc2|eac)/.test(format)) return [4, 4, /^(bc1|bc4|etc2-rgb8|eac-r11)/.test(format) ? 8 : 16];
  const plain = /^([rgba]+)(8|16|32)\D/.exec(format);
  return [1, 1, plain ? (plain[1].length * Number(plain[2])) / 8 : 4];
}

/**
 * @param {any} size a GPUExtent3D
 * @returns {number[]}
 */
function extentOf(size) {
  const sides = Array.isArray(size) ? size : [size.width, size.height, size.depthOrArrayLayers];
  return [sides[0], sides[1] ?? 1, sides[2] ?? 1];
}

/** @param {number} bytes */
function padded(bytes) {
  return Math.ceil(bytes / ROW_ALIGNMENT) * ROW_ALIGNMENT;
}

/**
 * @param {Known} texture
 * @param {any} place the rest of a GPUTexelCopyTextureInfo
 * @param {number[]} extent
 */
function readTexels(texture, place, [width, height, depth]) {
  const [across, down, bytes] = place.aspect === "stencil-only" ? [1, 1, 1] : blockOf(texture.descriptor.format);
  const [columns, rowsPerImage] = [Math.ceil(width / across), Math.ceil(height / down)];
  const layout = { bytesPerRow: padded(columns * bytes), rowsPerImage };
  const data = readBack(texture.device, layout.bytesPerRow * rowsPerImage * depth, (encoder, buffer) =>
    native.GPUCommandEncoder.copyTextureToBuffer.call(
      encoder,
      { ...place, texture: texture.gpu },
      { buffer, ...layout },
      [columns * across, rowsPerImage * down, depth],
    ),
  );
  return { data, layout };
}

/**
 * Has a shader read what no copy can: depth, samples, and external textures.
 * @param {Known} texture
 * @param {number} mip
 * @param {number[]} extent
 */
function readValues(texture, mip, [width, height, layers]) {
  const { device, descriptor } = texture;
  const samples = descriptor.sampleCount ?? 1;
  const isDepth = descriptor.format.startsWith("depth");
  const isExternal = texture.type === "ExternalTexture";
  const scalar = { uint: "u32", sint: "i32" }[/** @type {"uint" | "sint"} */ (descriptor.format.slice(-4))] ?? "f32";
  const valueBytes = isDepth ? 4 : 16;
  const pitch = padded(width * samples * valueBytes);
  const kind = `texture_${isDepth ? "depth_" : ""}${samples > 1 ? "multisampled_" : ""}2d${isDepth ? "" : `<${scalar}>`}`;
  const code = `
    @group(0) @binding(0) var source: ${isExternal ? "texture_external" : kind};
    @group(0) @binding(1) var<storage, read_write> values: array<${isDepth ? "f32" : `vec4<${scalar}>`}>;
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) at: vec3u) {
      if (at.x >= ${width} || at.y >= ${height}) { return; }
      values[at.y * ${pitch / valueBytes} + at.x * ${samples} + at.z] = textureLoad(source, at.xy${isExternal ? "" : ", at.z"});
    }`;
  return readBack(device, pitch * height * layers, (encoder, staging) => {
    const module = native.GPUDevice.createShaderModule.call(device, { code });
    const pipeline = native.GPUDevice.createComputePipeline.call(device, { layout: "auto", compute: { module } });
    const layout = native.GPUComputePipeline.getBindGroupLayout.call(pipeline, 0);
    const buffer = ownBuffer(device, pitch * height, BUFFER.storage | BUFFER.copySrc);
    for (let layer = 0; layer < layers; layer++) {
      const part = {
        dimension: "2d",
        baseMipLevel: mip,
        mipLevelCount: 1,
        baseArrayLayer: layer,
        aspect: isDepth ? "depth-only" : "all",
      };
      const resource = isExternal ? texture.gpu : native.GPUTexture.createView.call(texture.gpu, part);
      const entries = [
        { binding: 0, resource },
        { binding: 1, resource: { buffer } },
      ];
      const pass = native.GPUCommandEncoder.beginComputePass.call(encoder);
      const computing = native.GPUComputePassEncoder;
      computing.setPipeline.call(pass, pipeline);
      computing.setBindGroup.call(pass, 0, native.GPUDevice.createBindGroup.call(device, { layout, entries }));
      computing.dispatchWorkgroups.call(pass, Math.ceil(width / 8), Math.ceil(height / 8), samples);
      computing.end.call(pass);
      native.GPUCommandEncoder.copyBufferToBuffer.call(encoder, buffer, 0, staging, layer * buffer.size, buffer.size);
    }
  });
}

/**
 * One aspect of one mip level, with all its layers, in the form that a capture keeps.
 * @param {Known} texture
 * @param {number} mip
 * @param {string} aspect color, depth or stencil
 */
function readMip(texture, mip, aspect) {
  const { size, dimension, sampleCount: samples = 1 } = texture.descriptor;
  const extent = extentOf(size).map((side, axis) => (axis < 2 || dimension === "3d" ? Math.max(side >> mip, 1) : side));
  const asValues = aspect === "depth" || samples > 1 || texture.type === "ExternalTexture";
  const place = { mipLevel: mip, aspect: aspect === "stencil" ? "stencil-only" : "all" };
  const data = asValues ? readValues(texture, mip, extent) : readTexels(texture, place, extent).data;
  return { mip, aspect, as_values: asValues, samples, data };
}

/**
 * Those that can be read: nothing reads the stencil of several samples back exactly.
 * @param {Known} texture
 */
function aspectsOf({ descriptor: { format, sampleCount = 1 } }) {
  const aspects = ["depth", "stencil"].filter((aspect) => format.includes(aspect));
  return aspects.length === 0 ? ["color"] : aspects.filter((aspect) => aspect === "depth" || sampleCount === 1);
}
