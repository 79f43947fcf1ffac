// Times the viewer in Chromium. Each line of its input names an address, and gets a line of milliseconds as JSON.
// So each server starts cold, and the browser does not.

import { chromium } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";

const STEPS = 21;
const SCROLLED_FRAMES = 240;

/** From the key to the next draw's picture. */
function timeStep() {
  const texture = document.querySelector(".texture");
  const before = texture.dataset.event;
  const start = performance.now();
  return new Promise((drawn) => {
    const observer = new MutationObserver(() => {
      const { event } = texture.dataset;
      if (!event || event === before) return;
      observer.disconnect();
      drawn({ event, step: performance.now() - start });
    });
    observer.observe(texture, { attributes: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", bubbles: true }));
  });
}

// As a fast wheel does, with a jump to elsewhere every second.
async function timeScrolling(count) {
  const tree = document.querySelector("[role=tree]");
  const times = [];
  for (let frame = 0, last = await new Promise(requestAnimationFrame); frame < count; ++frame) {
    tree.scrollTop = frame % 60 === 0 ? (tree.scrollHeight * frame) / count : tree.scrollTop + 100;
    times.push(-last + (last = await new Promise(requestAnimationFrame)));
  }
  return times;
}

/** `image` is the command to compare steps with. Without it, only the first screen is timed. */
async function visit(page, { address, image }) {
  const start = performance.now();
  const until = async (...selectors) => {
    await page.waitForFunction((all) => all.every((one) => document.querySelector(one)), selectors);
    return performance.now() - start;
  };
  const rest = () => page.waitForFunction(() => !document.querySelector(".waiting, [role=progressbar]"));
  await page.goto(address, { waitUntil: "commit" });
  const first = await until(".final canvas", ".pass-tile", ".figures");
  if (!image) return { first };
  await rest();
  const whole = performance.now() - start;

  await page.keyboard.press("2");
  const rows = (await until("[role=treeitem]")) - whole;
  await page.getByRole("button", { name: "Flat" }).click();
  await page.waitForFunction(() => document.querySelector("[role=tree]").scrollHeight > 100_000);
  await page.getByRole("tree").evaluate((tree) => tree.scrollTo(0, tree.scrollHeight / 2));
  await page.waitForTimeout(1000);
  await page.locator(".row.draw").nth(5).click();
  await until(`.texture[data-event="${await page.locator(".row[aria-selected=true] .id").textContent()}"]`);
  const [steps, images] = [[], []];
  while (steps.length < STEPS) {
    // Long enough for the panels around the picture, as between two looks.
    await page.waitForTimeout(600);
    const { event, step } = await page.evaluate(timeStep);
    await page.waitForTimeout(600);
    const before = performance.now();
    execFileSync(image[0], [...image.slice(1), "--event", event]);
    images.push(performance.now() - before);
    steps.push(step);
  }
  // With no rest between them, nothing can be read ahead.
  const hurried = [];
  while (hurried.length < STEPS) hurried.push((await page.evaluate(timeStep)).step);

  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const frames = await page.evaluate(timeScrolling, SCROLLED_FRAMES);
  const { metrics } = await session.send("Performance.getMetrics");
  await session.detach();
  const busy = (1000 * metrics.find(({ name }) => name === "TaskDuration").value) / SCROLLED_FRAMES;
  return { whole, rows, steps, hurried, images, frames, busy };
}

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(600_000);
console.log("ready");
for await (const line of createInterface(process.stdin)) {
  const found = await visit(page, JSON.parse(line));
  await page.goto("about:blank");
  console.log(JSON.stringify(found));
}
await browser.close();
