// Finds where frames end, and times them.
//
// A frame ends when the browser has taken the canvas's picture, which is after all the callbacks of one animation frame.
// On a page that has no canvas, it ends with the task that submits.

const COMPUTE_ONLY_AFTER_MS = 1000;
const FRAMES_REMEMBERED = 60;
const REFRESH_PROBES = 8;
// Ticks that are all further apart than this show a busy page, and not the display.
const SLOWEST_REFRESH_MS = 21;
const USUAL_REFRESH_MS = 1000 / 60;

/** @typedef {{ ms: number, cpuMs: number, submitMs: number }} FrameTime */

const pace = {
  ended: 0,
  submits: 0,
  hasCanvas: false,
  isComputeOnly: false,
  /** @type {FrameTime[]} the last few */
  recent: [],
  /** @type {Set<(time: FrameTime) => void>} */
  listeners: new Set(),
};

let thisFrame = { isDue: false, hasWork: false, cpuMs: 0, submitMs: 0 };
let lastEnd = 0;
let lastTick = -1;
let isInTick = false;
/** @type {number[]} the shortest times between two animation frames */
const shortestTicks = [];

const nativeRequestFrame = realm.requestAnimationFrame?.bind(realm);
const nextTask = new MessageChannel();
nextTask.port1.onmessage = () => {
  isInTick = false;
  endFrameIfDue();
};

function endFrameIfDue() {
  if (!thisFrame.isDue) return;
  const now = isInTick || lastTick > lastEnd ? lastTick : performance.now();
  const time = {
    ms: now - lastEnd,
    cpuMs: Math.max(thisFrame.cpuMs, thisFrame.submitMs),
    submitMs: thisFrame.submitMs,
  };
  thisFrame = { isDue: false, hasWork: false, cpuMs: 0, submitMs: 0 };
  lastEnd = now;
  if (++pace.ended > 1) pace.recent.push(time);
  if (pace.recent.length > FRAMES_REMEMBERED) pace.recent.shift();
  for (const listener of [...pace.listeners]) listener(time);
}

/** @param {number} time */
function tick(time) {
  if (time === lastTick) return;
  endFrameIfDue();
  if (lastTick >= 0) {
    shortestTicks.push(time - lastTick);
    shortestTicks.sort((one, other) => one - other).splice(5);
  }
  lastTick = time;
  isInTick = true;
  nextTask.port2.postMessage(null);
}

/** The display's, from ticks that came in a row. Some are timed before the page is busy. */
function refreshMs() {
  return shortestTicks[shortestTicks.length >> 1] ?? 0;
}

function watchAnimationFrames() {
  if (!nativeRequestFrame) return;
  realm.requestAnimationFrame = (/** @type {FrameRequestCallback} */ callback) => {
    let start = -1;
    const request = nativeRequestFrame((/** @type {number} */ time) => {
      tick(time);
      start = performance.now();
      callback(time);
    });
    // What follows an `await` runs after the callback has returned, and before the next.
    nativeRequestFrame(() => {
      if (start >= 0) thisFrame.cpuMs += performance.now() - start;
    });
    return request;
  };
}

function probeRefresh(left = REFRESH_PROBES) {
  try {
    if (left > 0) realm.requestAnimationFrame(() => probeRefresh(left - 1));
  } catch {
    // Some workers have no animation frames.
  }
}

/** The page has taken a canvas's texture. */
function notePicture() {
  thisFrame.hasWork = true;
  if (thisFrame.isDue) return;
  if (isInTick) {
    thisFrame.isDue = true;
    return;
  }
  const frame = thisFrame;
  const due = () => (frame.isDue = true);
  try {
    realm.requestAnimationFrame(due);
  } catch {
    due();
    nextTask.port2.postMessage(null);
  }
}

/** @param {number} ms that the call took */
function noteSubmit(ms) {
  thisFrame.submitMs += ms;
  thisFrame.hasWork = true;
  const endWithTask = () => {
    pace.isComputeOnly = !pace.hasCanvas;
    if (!pace.isComputeOnly || thisFrame.isDue) return;
    thisFrame.isDue = true;
    nextTask.port2.postMessage(null);
  };
  if (++pace.submits === 1) setTimeout(endWithTask, COMPUTE_ONLY_AFTER_MS);
  if (pace.isComputeOnly) endWithTask();
}

/** @param {FrameTime[]} times */
function statsOf(times) {
  const refresh = refreshMs();
  const mean = (/** @type {keyof FrameTime} */ key) =>
    times.length > 0 ? times.reduce((sum, time) => sum + time[key], 0) / times.length : null;
  const budget = refresh > SLOWEST_REFRESH_MS ? USUAL_REFRESH_MS : refresh;
  const dropped = times.reduce((sum, time) => sum + Math.max(Math.round(time.ms / budget) - 1, 0), 0);
  return {
    frames: times.length,
    frame_ms: mean("ms"),
    worst_ms: times.length > 0 ? times.reduce((worst, time) => Math.max(worst, time.ms), 0) : null,
    refresh_ms: refresh > 0 ? refresh : null,
    dropped_frames: refresh > 0 ? dropped : null,
    cpu_ms: mean("cpuMs"),
    submit_ms: mean("submitMs"),
  };
}
