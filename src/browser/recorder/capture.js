// One capture: the commands of some frames, and what each resource held before they first used it.

/**
 * @typedef {object} Plan
 * @property {"frame" | "submit"} unit
 * @property {number} [first] by default, the next
 * @property {number} count
 * @property {boolean} [profile]
 * @property {string} [payloads] all, none, buffers or textures
 * @property {string} [passLabel] a regular expression
 * @property {string} [passType]
 * @property {number} [maxBufferSize]
 * @property {number} [maxTextureSize]
 */

/**
 * @typedef {object} Command
 * @property {string} owner
 * @property {string} method
 * @property {Known | Track | Pass | undefined} on
 * @property {any[]} args
 * @property {Known | Track | Pass} [result]
 * @property {Track} [track] of the encoder that holds it
 * @property {TimedPass} [timed]
 * @property {boolean} [isDuring] made while the capture ran
 */

/** A command encoder, and then its command buffer. */
class Track {
  /** @param {GPUDevice} device */
  constructor(device) {
    this.id = `_${++lastTrack}`;
    this.device = device;
    /** Some of its commands came while none were being recorded. */
    this.hasGaps = false;
    this.isSubmitted = false;
    /** @type {Map<Known, boolean>} whether its first use needs what each held before */
    this.uses = new Map();
    /** @type {Set<Known>} those that the chosen passes use */
    this.chosen = new Set();
    /** @type {TimedPass[]} */
    this.timed = [];
  }
}
let lastTrack = 0;

/** @typedef {{ id: string, track: Track, isChosen: boolean }} Pass */

// Encoders are often begun well before they are submitted.
const FRAMES_OF_WARNING = 2;
const SUBMITS_OF_WARNING = 64;
const MOST_ATTEMPTS = 3;

class Capture {
  /** @param {Plan} plan */
  constructor(plan) {
    this.plan = plan;
    this.passLabel = plan.passLabel === undefined ? undefined : new RegExp(plan.passLabel);
    /** @type {"waiting" | "recording" | "running" | "reading" | "done" | "failed"} */
    this.state = "waiting";
    this.first = plan.first ?? this.units + (thisFrame.hasWork && plan.unit === "frame" ? 1 : 0);
    this.attempts = 0;
    /** @type {Command[]} */
    this.commands = [];
    /** @type {Map<Known, any>} each that has been used, with what it held */
    this.initial = new Map();
    /** @type {Map<Known, any>} */
    this.stored = new Map();
    /** @type {Set<Known>} */
    this.chosen = new Set();
    /** @type {Known | undefined} */
    this.picture = undefined;
    this.hasGaps = false;
    /** @type {Promise<unknown>[]} */
    this.times = [];
    this.stats = statsOf([]);
    /** @type {Blob | undefined} */
    this.file = undefined;
    this.error = "";
    this.onFrame = () => {
      if (this.state === "running") this.present();
      this.advance();
    };
    this.onTimes = (/** @type {Promise<unknown>} */ times) => void this.times.push(times);
  }

  get units() {
    return this.plan.unit === "frame" ? pace.ended : pace.submits;
  }

  get records() {
    return this.state === "recording" || this.state === "running";
  }

  get isFiltered() {
    return this.passLabel !== undefined || this.plan.passType !== undefined;
  }

  start() {
    pace.listeners.add(this.onFrame);
    this.advance();
  }

  advance() {
    const warning = this.plan.unit === "frame" ? FRAMES_OF_WARNING : SUBMITS_OF_WARNING;
    if (this.state === "waiting" && this.units + warning >= this.first) {
      this.state = "recording";
      if (this.plan.profile) timing.users++;
      updatePassHooks();
    }
    if (this.state === "running" && this.units >= this.first + this.plan.count) {
      const again = this.hasGaps && this.plan.first === undefined && ++this.attempts < MOST_ATTEMPTS;
      if (!again) return void this.finish();
      this.forget();
      this.first = this.units;
    }
    if (this.state === "recording" && this.units >= this.first) {
      this.state = "running";
      this.stats = statsOf(pace.recent);
      timing.listeners.add(this.onTimes);
    }
  }

  /** Keeps only the commands that are still to be submitted. */
  forget() {
    this.commands = this.commands.filter(({ track }) => track && !track.isSubmitted);
    for (const command of this.commands) command.isDuring = false;
    for (const collection of [this.initial, this.stored, this.chosen]) collection.clear();
    this.hasGaps = false;
    this.state = "recording";
  }

  stop() {
    if (this.records && this.plan.profile) timing.users--;
    this.state = "reading";
    pace.listeners.delete(this.onFrame);
    timing.listeners.delete(this.onTimes);
    updatePassHooks();
  }

  async finish() {
    this.stop();
    try {
      // What shaders left in buffers, for a replay to be checked against.
      for (const one of this.initial.keys()) {
        if (one.type === "Buffer" && one.descriptor.usage & BUFFER.storage && !one.isDestroyed)
          this.stored.set(one, this.contentsOf(one));
      }
      await Promise.all(this.times);
      this.file = await fileOf(this);
      this.state = "done";
    } catch (error) {
      this.error = String(error);
      this.state = "failed";
    }
    this.forgetContents();
  }

  forgetContents() {
    this.commands = [];
    for (const collection of [this.initial, this.stored, this.chosen]) collection.clear();
  }

  /** @param {Command} command */
  add(command) {
    command.isDuring = this.state === "running";
    if (command.isDuring || command.track) this.commands.push(command);
    if (
      command.isDuring &&
      command.result instanceof Known &&
      command.result.type !== "ExternalTexture" &&
      command.result.hasContents
    )
      this.initial.set(command.result, undefined);
  }

  /** @param {any} descriptor @param {string} type */
  choosesPass(descriptor, type) {
    return (this.plan.passType ?? type) === type && (this.passLabel?.test(descriptor?.label ?? "") ?? true);
  }

  /**
   * How many bytes of a resource may be kept.
   * @param {Known} one
   */
  limitFor(one) {
    const { payloads = "all", maxBufferSize, maxTextureSize } = this.plan;
    const isBuffer = one.type === "Buffer";
    if (payloads !== "all" && payloads !== (isBuffer ? "buffers" : "textures")) return 0;
    return (isBuffer ? maxBufferSize : maxTextureSize) ?? Infinity;
  }

  /** @param {Known} one */
  contentsOf(one) {
    const { size, usage, mipLevelCount = 1 } = one.descriptor;
    const limit = this.limitFor(one);
    const own = (/** @type {Payload} */ data) => Object.assign(data, { of: one });
    if (one.type === "Buffer") {
      if (usage & BUFFER.mapRead) return undefined;
      const data = limit < 4 ? new Payload(0, new Blob()) : readBuffer(one, 0, Math.min(size, limit));
      if (size > limit) data.wholeSize = size;
      return own(data);
    }
    if (usage & TEXTURE.transient) return undefined;
    if (limit === 0) return [{ data: Object.assign(new Payload(0, new Blob()), { wholeSize: 1 }) }];
    const mips = Array.from({ length: mipLevelCount }, (_, mip) =>
      aspectsOf(one).map((aspect) => readMip(one, mip, aspect)),
    ).flat();
    for (const { data } of mips) own(data);
    return mips;
  }

  /**
   * Call it before the GPU is given anything that uses the resource.
   * @param {Known} one
   */
  keep(one, isNeeded = true) {
    if (this.state === "running" && !this.initial.has(one))
      this.initial.set(one, isNeeded ? this.contentsOf(one) : undefined);
  }

  /** @param {Track} track */
  beforeSubmit(track) {
    if (this.state !== "running") {
      this.commands = this.commands.filter((command) => command.track !== track);
      return;
    }
    track.isSubmitted = true;
    this.hasGaps ||= track.hasGaps;
    for (const [one, isNeeded] of track.uses) this.keep(one, isNeeded);
    for (const one of track.chosen) this.chosen.add(one);
  }

  /**
   * A canvas's texture is gone by the time that the frame is known to have ended, so each write to it is kept.
   * @param {Iterable<Known>} used
   */
  afterWrites(used) {
    for (const one of used) {
      if (!one.isCanvas || this.state !== "running") continue;
      this.stored.get(one)?.[0].data.drop();
      this.stored.set(one, [readMip(one, 0, "color")]);
      this.picture = one;
    }
  }

  present() {
    this.add({
      owner: "GPUCanvasContext",
      method: "present",
      on: undefined,
      args: [this.picture ?? null, pace.ended - 1],
    });
    this.picture = undefined;
  }
}

/** @type {Capture | undefined} */
let capture;

/** The capture, if commands are to be recorded now. */
function recording() {
  return capture?.records ? capture : undefined;
}

/** The capture, if its frames have begun. */
function running() {
  return capture?.state === "running" ? capture : undefined;
}
