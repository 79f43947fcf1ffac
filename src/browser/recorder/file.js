// Writes a finished capture in the container of a .wgpuc, with each resource's `initial` and `stored` contents.

const BLOB_ALIGNMENT = 8;
const MOST_ERRORS = 1000;

/** @type {Map<string, { message: string, count: number }>} since the page began */
const gpuErrors = new Map();

/** @param {GPUError | null | undefined} error */
function noteError(error) {
  if (!error || (gpuErrors.size >= MOST_ERRORS && !gpuErrors.has(error.message))) return;
  const entry = gpuErrors.get(error.message) ?? { message: error.message, count: 0 };
  entry.count++;
  gpuErrors.set(error.message, entry);
}

class FileWriter {
  /** @param {Capture} source */
  constructor(source) {
    this.source = source;
    /** @type {Set<Known>} */
    this.objects = new Set(listedObjects().filter((one) => !one.isDestroyed));
    /** @type {Payload[]} */
    this.payloads = [];
  }

  /** @param {Payload} payload */
  referenceTo(payload) {
    const { source } = this;
    const { of } = payload;
    if (of && payload.size > 0) {
      // Part of a texture is of no use.
      const limit = source.isFiltered && !source.chosen.has(of) ? 0 : source.limitFor(of);
      if (payload.size > limit) payload.size = of.type === "Buffer" ? limit : 0;
    }
    const cut = payload.size < payload.wholeSize ? { __truncated: { byteLength: payload.wholeSize } } : {};
    if (payload.size === 0) payload.drop();
    return { __payloadId: payload.size > 0 ? this.payloads.push(payload) - 1 : null, ...cut };
  }

  /** @param {unknown} value */
  text(value) {
    return JSON.stringify(value, (_, item) => {
      if (item instanceof Known) this.objects.add(item);
      if (item instanceof Known || item instanceof Track) return { __id: item.id };
      if (typeof item === "string") return item.toWellFormed();
      return item instanceof Payload ? this.referenceTo(item) : typeof item === "bigint" ? Number(item) : item;
    });
  }

  commands() {
    const kept = this.source.commands.filter(({ isDuring, track }) => isDuring || track?.isSubmitted);
    return kept.map(({ owner, method, on, args, result, timed }) => {
      for (const one of [on, result]) if (one instanceof Known) this.objects.add(one);
      return this.text({
        class: owner,
        method,
        object: on?.id ?? 0,
        args,
        result: result?.id ?? 0,
        duration: timed?.ms,
      });
    });
  }

  /** Each may name more, which the loop then reaches too. */
  described() {
    const all = [];
    for (const one of this.objects) {
      const { id, type, descriptor, texture, isCanvas } = one;
      const contents = { initial: this.source.initial.get(one), stored: this.source.stored.get(one) };
      const label = one.gpu.label || (isCanvas ? "canvas" : "");
      all.push(
        `"${id}":${this.text({ id, type, label, descriptor, texture, canvas: isCanvas || undefined, ...contents })}`,
      );
    }
    return all;
  }
}

/** @param {Capture} source */
async function fileOf(source) {
  const writer = new FileWriter(source);
  const commands = writer.commands();
  const objects = writer.described();
  const blobs = await Promise.all(
    writer.payloads.map(async (payload) => (await payload.blob())?.slice(0, payload.size)),
  );
  const filler = (/** @type {number} */ size) =>
    "\n".repeat((BLOB_ALIGNMENT - (size % BLOB_ALIGNMENT)) % BLOB_ALIGNMENT);
  let offset = 0;
  const payloadTable = blobs.map((blob) => {
    if (!blob) return null;
    offset += blob.size + filler(blob.size).length;
    return [offset - blob.size - filler(blob.size).length, blob.size];
  });
  const unread = blobs.filter((blob) => !blob).length;
  const lacks = [];
  if (unread > 0) lacks.push(`${unread} payloads that the browser could not read back`);
  if (source.hasGaps) lacks.push("commands that the page encoded long before it submitted them");
  const { stats } = source;
  const head = writer.text({
    tool: "gpuwhy",
    url: location.href,
    browser: /\w*Chrome\/[\d.]+/.exec(navigator.userAgent)?.[0],
    [source.plan.unit]: source.first,
    frameStats: {
      frames: stats.frames,
      avgFrameMs: stats.frame_ms,
      worstFrameMs: stats.worst_ms,
      refreshMs: stats.refresh_ms,
      skippedTotal: stats.dropped_frames,
      cpuSubmitMs: stats.cpu_ms,
    },
    validationErrors: [...gpuErrors.values()],
    lacks,
    lacksCommands: source.hasGaps,
    payloadTable,
  });
  const parted = (/** @type {string[]} */ texts) => texts.map((text, index) => (index > 0 ? "," : "") + text);
  const json = new Blob([
    head.slice(0, -1),
    ',"objects":{',
    ...parted(objects),
    '},"commands":[',
    ...parted(commands),
    "]}",
  ]);
  const firstLine = `WGPUCAP 1 ${json.size}\n`;
  return new Blob([
    firstLine,
    json,
    filler(firstLine.length + json.size),
    ...blobs.flatMap((blob) => (blob ? [blob, filler(blob.size)] : [])),
  ]);
}
