// Starts `gpuwhy view`, and fails any test in which the page throws, opens a dialog, or asks another server.

import { test as base, expect } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

export { expect };

export const test = base.extend({
  view: async ({ page }, use) => {
    const faults = [];
    let server;
    let address;
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on(
      "request",
      (request) => new URL(request.url()).origin !== new URL(address).origin && faults.push(request.url()),
    );
    await use(async (words, selection = "") => {
      const options = { cwd: process.env.VIEWER_FILES, stdio: ["ignore", "pipe", "ignore"] };
      server = spawn(`${process.env.GPUWHY_BUILD}/bin/gpuwhy`, ["view", "--no-open", ...words.split(" ")], options);
      [address] = await once(createInterface(server.stdout), "line");
      await page.goto(`${address}#${selection}`);
    });
    await page.close();
    server.kill();
    expect(faults).toEqual([]);
  },
});

export const link = (scope, name) => scope.getByRole("link", { name, exact: typeof name === "string" });
export const button = (scope, name) => scope.getByRole("button", { name, exact: typeof name === "string" });
export const region = (scope, name) => scope.getByRole("region", { name });
export const canvasOf = (page, name) => page.getByRole("img", { name, exact: true }).locator("canvas");

export async function clickPixel(canvas, x, y) {
  const { width } = await canvas.boundingBox();
  const scale = width / (await canvas.getAttribute("width"));
  await canvas.click({ position: { x: (x + 0.5) * scale, y: (y + 0.5) * scale } });
}

export function expectColour(canvas, x, y) {
  const read = (element, at) => [
    ...element
      .getContext("2d")
      .getImageData(...at, 1, 1)
      .data.slice(0, 3),
  ];
  return expect.poll(() => canvas.evaluate(read, [x, y]));
}
