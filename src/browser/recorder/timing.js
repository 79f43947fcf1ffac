// Times passes on the GPU with timestamp queries.

const QUERIES_IN_A_SET = 4096;

/** @typedef {{ label: string, type: string, writes: GPURenderPassTimestampWrites, ms?: number }} TimedPass */

const timing = {
  /** How many want passes to be timed. */
  users: 0,
  /** @type {Set<(passes: Promise<TimedPass[]>) => void>} these hear of each command buffer as it is submitted */
  listeners: new Set(),
};

/** @type {WeakMap<GPUDevice, { querySet: GPUQuerySet, next: number }>} */
const queryPools = new WeakMap();
/** @type {WeakSet<GPUDevice>} */
const timedDevices = new WeakSet();

/** @param {any} descriptor of a pass with no label */
function nameByTarget(descriptor) {
  const color = descriptor?.colorAttachments?.[0];
  const view = known.get(color?.resolveTarget ?? color?.view ?? descriptor?.depthStencilAttachment?.view);
  const texture = view?.texture ?? view;
  if (!texture) return "";
  const name = texture.isCanvas ? "canvas" : texture.gpu.label || `texture ${texture.id}`;
  return `${color ? "Colour" : "Depth"} pass to ${name}`;
}

/**
 * Gives the descriptor to begin the pass with. The page's own timestamps serve if it has both.
 * @param {Track} track
 * @param {string} type
 * @param {any} descriptor
 * @returns {[any, TimedPass | undefined]}
 */
function withTimestamps(track, type, descriptor) {
  const { device } = track;
  if (timing.users === 0 || !timedDevices.has(device)) return [descriptor, undefined];
  let writes = descriptor?.timestampWrites;
  if (writes && (writes.beginningOfPassWriteIndex === undefined || writes.endOfPassWriteIndex === undefined))
    return [descriptor, undefined];
  if (!writes) {
    const pool = queryPools.get(device) ?? {
      querySet: native.GPUDevice.createQuerySet.call(device, { type: "timestamp", count: QUERIES_IN_A_SET }),
      next: 0,
    };
    queryPools.set(device, pool);
    writes = { querySet: pool.querySet, beginningOfPassWriteIndex: pool.next, endOfPassWriteIndex: pool.next + 1 };
    pool.next = (pool.next + 2) % QUERIES_IN_A_SET;
  }
  const pass = { label: descriptor?.label || nameByTarget(descriptor), type, writes: { ...writes } };
  track.timed.push(pass);
  return [Object.create(descriptor ?? null, { timestampWrites: { value: writes } }), pass];
}

/**
 * Call it just after the submit, before the queries are used again.
 * @param {Track} track
 */
function collectTimes({ device, timed }) {
  if (timed.length === 0) return;
  const size = 2 * timed.length * ROW_ALIGNMENT;
  const payload = readBack(device, size, (encoder, staging) => {
    const resolved = ownBuffer(device, size, BUFFER.queryResolve | BUFFER.copySrc);
    timed.forEach(({ writes }, index) => {
      [writes.beginningOfPassWriteIndex, writes.endOfPassWriteIndex].forEach((query, end) =>
        native.GPUCommandEncoder.resolveQuerySet.call(
          encoder,
          writes.querySet,
          query,
          1,
          resolved,
          (2 * index + end) * ROW_ALIGNMENT,
        ),
      );
    });
    native.GPUCommandEncoder.copyBufferToBuffer.call(encoder, resolved, 0, staging, 0, size);
  });
  const done = payload.blob().then(async (blob) => {
    if (!blob) return [];
    const stamps = new DataView(await blob.arrayBuffer());
    const stamp = (/** @type {number} */ place) => stamps.getBigUint64(place * ROW_ALIGNMENT, true);
    timed.forEach((pass, index) => {
      const ns = Number(stamp(2 * index + 1) - stamp(2 * index));
      // A clock that was reset gives nothing.
      if (ns >= 0) pass.ms = ns / 1e6;
    });
    return timed;
  });
  for (const listener of timing.listeners) listener(done);
}
