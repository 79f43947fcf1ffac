// What is selected. It lives in the address, so that a link reopens it and Back undoes it.

import type { Point, Site, Step } from "./answers";

type Key =
  | "view"
  | "tab"
  | "event"
  | "search"
  | "flat"
  // the picture
  | "resource"
  | "follow"
  | "aspect"
  | "mip"
  | "layer"
  | "sample"
  | "channels"
  | "range"
  | "gamma"
  | "overlay"
  | "histogram"
  | "pixel"
  // the pixel whose story is shown, which stays while its events are visited
  | "pin"
  | "story"
  // the shader and its invocation
  | "stage"
  | "run"
  | "line"
  | "source"
  | "object"
  | "query"
  // of a timing capture
  | "frame"
  | "partial"
  | "file";

export type Place = Partial<Record<Key, string>>;
export type Changes = Partial<Record<Key, string | number | null | undefined>>;

const readAddress = (): Place => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export let place = readAddress();
let redraw = () => {};
let pendingWrite = 0;

export function onMove(listener: () => void) {
  redraw = listener;
}

addEventListener("popstate", () => {
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  place = readAddress();
  redraw();
});

function changed(changes: Changes): Place {
  const kept = Object.entries({ ...place, ...changes }).filter(([, value]) => value != null && value !== "");
  return Object.fromEntries(kept.map(([key, value]) => [key, String(value)]));
}

export const addressOf = (changes: Changes) => `#${new URLSearchParams(changed(changes))}`.replaceAll("%2C", ",");

function writeAddress() {
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  history.replaceState(null, "", addressOf({}));
}

export function go(changes: Changes) {
  writeAddress();
  place = changed(changes);
  history.pushState(null, "", addressOf({}));
  redraw();
}

/** A small move, which Back skips. Browsers refuse to change the address as fast as a key repeats. */
export function adjust(changes: Changes) {
  place = changed(changes);
  pendingWrite ||= setTimeout(writeAddress, 150);
  redraw();
}

export const shownFile = () => (place.file === "1" ? 1 : 0);
export const numberIn = (text: string | undefined) => (text && Number.isFinite(+text) ? +text : undefined);

export function pointIn(text: string | undefined): Point | undefined {
  const match = text?.match(/^\s*(\d+)\s*[, ]\s*(\d+)\s*$/);
  return match ? [+match[1], +match[2]] : undefined;
}

export const defaultPart: Changes = {
  resource: null,
  follow: null,
  aspect: null,
  mip: null,
  layer: null,
  sample: null,
};
export const defaultLook: Changes = { channels: null, range: null, gamma: null };
const noRun: Changes = { run: null, line: null, source: null };

/** Within the frame view, where the tab and the chosen image stay as long as they apply. */
export const steppedTo = (event: number | null): Changes => ({ ...noRun, event, follow: place.resource && 1 });

export function toEvent(event: number | null, tab?: string): Changes {
  return { ...defaultPart, ...defaultLook, ...noRun, view: "frame", tab, event, search: null, pixel: null };
}

export const toObject = (object: number): Changes => ({ ...defaultPart, ...defaultLook, view: "objects", object });

export function toSite(event: number | null, site: Site): Changes {
  if (!site.pixel) return toEvent(event, "state");
  const { resource, aspect, mip, layer, sample } = site;
  return {
    ...toEvent(event),
    resource: resource?.id,
    aspect: aspect === "color" ? null : aspect,
    mip: mip || null,
    layer: layer || null,
    sample: typeof sample === "number" ? sample : null,
    pixel: site.pixel.join(),
  };
}

/** The arguments that choose a site's image in an operation. */
export function partOf({ resource, aspect, mip, layer, sample }: Site) {
  return {
    resource: resource?.id,
    depth: aspect === "depth" || undefined,
    stencil: aspect === "stencil" || undefined,
    mip: mip || undefined,
    layer: layer || undefined,
    sample: typeof sample === "number" ? sample : undefined,
  };
}

/** Arguments for an operation, as one value in the address. */
export function packed(args: Record<string, string | number | boolean | null | undefined>) {
  const given = Object.entries(args).filter(([, value]) => value != null);
  return given.map(([key, value]) => `${key}.${value}`).join("*");
}

export function unpacked(text: string): Record<string, string | boolean> {
  const pairs = text.split("*").map((pair) => pair.split("."));
  return Object.fromEntries(pairs.map(([key, value]) => [key, value === "true" || value]));
}

export const pinOf = (event: number | null, site: Site) => packed({ at: site.pixel?.join(), event, ...partOf(site) });

export function toDebugger(step: Omit<Step, "name" | "path" | "kind">): Changes {
  const { vertex, instance, draw, thread, fragment } = step;
  const run =
    vertex != null
      ? { vertex, instance, draw }
      : thread
        ? { thread: thread.join() }
        : { pixel: step.pixel?.join(), fragment, ...partOf(step) };
  return {
    ...toSite(step.event, step),
    tab: "shader",
    stage: step.stage,
    run: packed(run),
    line: step.line,
    source: step.file,
  };
}
