// Never draws. &device makes a device first, &throws ends in an error, and &closes closes the tab.
import { openDevice } from "./stage.js";

export async function run(canvas, options) {
  if ("device" in options) globalThis.kept = await openDevice();
  if ("closes" in options) globalThis.close();
  if ("throws" in options) throw new Error("no model was found");
}
