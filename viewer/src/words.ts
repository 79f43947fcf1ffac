// Values as text.

import type { Json, Reference, Site, SourcePlace } from "./answers";

export const count = (number: number) => number.toLocaleString("en");
export const counted = (number: number, one: string, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const spaced = (key: string) => key.replaceAll(/[_-]/g, " ");
export const baseName = (path: string) => path.replace(/[/\\]+$/, "").replace(/^.*[/\\]/, "");
export const parted = (...parts: unknown[]) => parts.filter(Boolean).join(" · ");
export const percent = (share: number) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

/** A name that starts with a capital or holds one, such as vkCmdDraw, is left alone. */
export const sentence = (text: string) => text.replace(/^[a-z](?=[a-z']*[ ,])/, (first) => first.toUpperCase());

export function duration(ms: number | null | undefined) {
  if (ms == null) return "";
  return ms >= 0.1 ? `${ms.toFixed(ms >= 100 ? 0 : ms >= 10 ? 1 : 2)} ms` : `${(ms * 1000).toFixed(1)} µs`;
}

export function byteSize(bytes: number) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 3);
  return `${+(bytes / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

const NOT_FINITE: Record<string, string> = { nan: "NaN", inf: "∞", "-inf": "−∞" };

export function isNotFinite(value: unknown): boolean {
  if (typeof value === "string") return Object.hasOwn(NOT_FINITE, value);
  return typeof value === "object" && value !== null && Object.values(value).some(isNotFinite);
}

export function valueText(value: Json | undefined): string {
  if (value == null) return "–";
  if (typeof value === "number") return Number.isInteger(value) ? `${value}` : `${+value.toPrecision(6)}`;
  if (typeof value !== "object") return isNotFinite(value) ? NOT_FINITE[`${value}`] : `${value}`;
  if (Array.isArray(value)) return `(${value.map(valueText).join(", ")})`;
  const members = Object.entries(value).map(([name, one]) => `${name}: ${valueText(one)}`);
  return `{${members.join(", ")}}`;
}

export const formatName = (format: string) => format.replace("VK_FORMAT_", "");
/** Whether a colour format usually holds linear light, which looks too dark without the sRGB curve. */
export const isLinear = (format: string) => /float/i.test(format) && !/^(VK_FORMAT_D|depth)/.test(format);
export const isImage = (object: Reference | null | undefined) => object?.type === "image" || object?.type === "texture";

// Some engines put all of a shader's defines in a label.
const LONGEST_NAME = 72;

export function objectName({ name, type, id }: Reference) {
  if (!name) return `${spaced(type)} ${id}`;
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 21)}…${name.slice(-20)}` : name;
}

export function siteText({ resource, pixel, offset, mip, layer }: Site) {
  if (!resource) return "";
  const where = pixel ? ` at ${pixel.join(", ")}` : offset != null ? ` at byte ${offset}` : "";
  return parted(objectName(resource) + where, mip && `mip ${mip}`, layer && `layer ${layer}`);
}

export const lineText = ({ file, line }: SourcePlace) =>
  line == null ? "" : file ? `${baseName(file)}:${line}` : `line ${line}`;
