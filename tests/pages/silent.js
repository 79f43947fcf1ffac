// Never draws. &device makes a device first, and &throws ends in an error.
import { openDevice } from "./stage.js";

export async function run(canvas, options) {
  if ("device" in options) globalThis.kept = await openDevice();
  if ("throws" in options) throw new Error("no model was found");
}
