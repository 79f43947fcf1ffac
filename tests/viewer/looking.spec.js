// The comment that opens tests/scenes/textures.cpp gives what to expect.

import { readdirSync, readFileSync } from "node:fs";
import { button, canvasOf, expect, expectColour, link, test } from "./viewer.js";

test("a texture's mips, layers, channels, range and NaNs, which a link reopens", async ({ page, view }) => {
  await view("textures", "view=objects");
  const picture = canvasOf(page, "Picture");
  await page.getByLabel("Type of object").selectOption("image");
  await link(page, /^Layers \d/).click();
  await page.getByLabel("Layer", { exact: true }).selectOption("1");
  await expectColour(picture, 1, 0).toEqual([11, 2, 13]);
  await link(page, /^Mips \d/).click();
  await page.getByLabel("Mip level").selectOption("1");
  await button(page, "B").click();
  await expectColour(picture, 1, 0).toEqual([63, 63, 63]);
  await page.getByLabel("Value shown as white").fill("0.5");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/range=0,0.5/);
  await page.reload();
  await expectColour(picture, 1, 0).toEqual([126, 126, 126]);

  await page.getByLabel("Type of object").selectOption("image");
  await link(page, /^Special \d/).click();
  await page.getByLabel("Overlay").selectOption("nan");
  await expectColour(picture, 1, 1).toEqual([255, 0, 0]);
  await button(page, "Histogram").click();
  await expect(page.getByRole("img", { name: "Histogram" }).locator("path")).toHaveCount(3);
  const before = await picture.boundingBox();
  await button(page, "Zoom out").click();
  await expect.poll(async () => (await picture.boundingBox()).width).toBeCloseTo(before.width / 1.5, 0);
});

test("a long list keeps only the rows on screen, and reaches its end", async ({ page, view }) => {
  await view("many", "view=frame&flat=1");
  const rows = page.getByRole("treeitem");
  await expect(rows.first()).toBeVisible();
  await page.getByRole("tree").evaluate((tree) => tree.scrollTo(0, tree.scrollHeight));
  await expect(rows.last()).toContainText("vkQueuePresentKHR");
  expect(await rows.count()).toBeLessThan(50);

  // A step opens the groups around its draw.
  await button(page, "Tree").click();
  await page.keyboard.press("ArrowUp");
  await expect(page.getByRole("treeitem", { selected: true })).toBeInViewport();
});

test("the theme follows the system until it is chosen", async ({ page, view }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await view("crash.rgd");
  await expect(page.locator("header")).toHaveCSS("background-color", "rgb(25, 29, 37)");
  await page.keyboard.press("t");
  await page.reload();
  await expect(page.locator("header")).toHaveCSS("background-color", "rgb(255, 255, 255)");
});

/** Those of these tests: a worker has the variables of the command that started it. */
function workers() {
  const isOurs = (id) => {
    try {
      const variables = readFileSync(`/proc/${id}/environ`, "utf8").split("\0");
      const holdsOurFile = variables.includes(`VIEWER_FILES=${process.env.VIEWER_FILES}`);
      return holdsOurFile && readFileSync(`/proc/${id}/comm`, "utf8") === "gpuwhy-worker\n";
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter(isOurs).map(Number);
}

test("a worker that stops answering gives progress, a message and a retry", async ({ page, view }) => {
  await view("spread_sound --hang-timeout 5", "view=frame");
  await expect(canvasOf(page, "Picture")).toBeVisible();

  workers().forEach((id) => process.kill(id, "SIGSTOP"));
  try {
    await page.keyboard.press("ArrowDown");
    await expect(page.getByRole("progressbar", { name: "Replaying" })).toBeVisible();
    await expect(page.getByRole("status")).toContainText("The replay worker did not respond");
  } finally {
    workers().forEach((id) => process.kill(id, "SIGCONT"));
  }
  await button(page, "Retry").click();
  await expectColour(canvasOf(page, "Picture"), 0, 0).toEqual([0, 255, 0]);
});
