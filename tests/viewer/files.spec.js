// Other tools' files, and crashes. tests/e2e/exports.py, dumps.py and wgpuc.py give what to expect.

import { button, canvasOf, clickPixel, expect, expectColour, link, region, test } from "./viewer.js";

const MARKUP = "<img src=x onerror=alert(1)><b>";

test("a PIX export has times and events, and says why it has no picture", async ({ page, view }) => {
  await view("pix.csv");
  await expect(region(page, "Slowest passes").getByRole("row").nth(1)).toContainText(/LumenSceneUpdate.*7\.00 ms/);
  await link(region(page, "Slowest passes"), "BasePass").click();
  await expect(page.getByRole("treeitem", { selected: true })).toContainText("1.48 ms");
  await expect(region(page, "Counters")).toContainText("PS Invocations234");
  await button(page, "Slowest").click();
  await expect(page.getByRole("treeitem").first()).toContainText("Dispatch 7.00 ms");
  for (const name of ["Picture", "Graph", "Findings", "Objects"]) {
    await link(page, name).click();
    await expect(page.getByRole("status")).toContainText("is a PIX event list, which lacks");
  }
});

test("an .rgd dump opens on its crash", async ({ page, view }) => {
  await view("crash.rgd");
  await expect(region(page, "The crash")).toContainText("Frame/Blur");
  await link(page, "Timing").click();
  await expect(page.getByRole("status")).toContainText("holds no times");
  await page.goBack();
  await link(page, "The whole report").click();
  await expect(region(page, "Page fault at").getByRole("article").first()).toContainText("Seconddestroyed");
  await expect(region(page, "Command buffers").getByTitle("in progress")).toContainText(["Frame", "Blur"]);
});

test("the capture of a crash leads to the command", async ({ page, view }) => {
  await view("fault");
  await region(page, "The crash").locator("a:has(.id)").first().click();
  await expect(page.getByLabel("Selected event")).toContainText("vkCmdFillBuffer");
  await link(page, "Crash").click();
  await expect(region(page, "Page fault at")).toContainText("destroyed");
});

test("a .wgpuc replays and debugs, and its markup stays text", async ({ page, view }) => {
  await view("page.wgpuc");
  await expectColour(canvasOf(page, "The final picture"), 12, 2).toEqual([0, 255, 0]);
  await expect(page.getByRole("navigation", { name: "Passes" })).toContainText(MARKUP);
  await expect(region(page, "Passes")).toContainText(/timed by the browser.*1\.50 ms/);
  await link(page, "Timing").click();
  await button(page, "Time again").click();
  await expect(region(page, "Timeline")).toContainText("timed by replay");
  await page.goBack();
  await clickPixel(canvasOf(page, "The final picture"), 2, 2);
  await expect(page.getByRole("tree")).toContainText(MARKUP);
  await link(page.getByRole("list", { name: "History" }), "Debug")
    .first()
    .click();
  await expect(region(page, "Variables")).toContainText("scaled(1, 0.501961, 0, 1)");
  await expect(region(page, "Source")).toContainText(MARKUP);
  await expect(page.locator("img")).toHaveCount(0);

  await button(page, "Edit").click();
  const editor = page.getByLabel("Shader text");
  await editor.fill((await editor.inputValue()).replace("return scaled", "return scaled.bgra"));
  await editor.press("Control+Enter");
  await expectColour(canvasOf(page, "With your edits"), 2, 2).toEqual([0, 128, 255]);

  // A vertex buffer has a row for each vertex.
  await link(page, "Objects").click();
  await link(page, /^Corners/).click();
  await expect(region(page, "Contents").getByRole("columnheader")).toHaveText(["byte", "+0", "+4"]);
});

// tests/paced sleeps in frame 8.
test("a timing capture shows its frames, and why one was slow", async ({ page, view }) => {
  await view("run");
  await link(region(page, "Slowest frames"), "8").click();
  await expect(region(page, "Frame 8")).toContainText("more than usual passed outside the timed calls");
  await expect(page.getByRole("group", { name: "Frame times" }).getByTitle(/^frame /)).toHaveCount(19);
  await page.keyboard.press("ArrowRight");
  await expect(
    region(page, "Frame 9")
      .getByTitle(/^Scene · /)
      .first(),
  ).toBeAttached();
  await link(page, "Graph").click();
  await expect(page.getByRole("status")).toContainText("This is a timing capture");
});

test("a doubt about an answer stays until it is hidden", async ({ page, view }) => {
  await view("invalid.wgpuc", "view=graph");
  const note = page.getByRole("note").filter({ hasText: "The page raised validation errors" });
  await expect(page.getByRole("list", { name: "Passes of the graph" })).toBeVisible();
  await link(page, "SQL").click();
  await button(note, "Hide").click();
  await expect(note).toHaveCount(0);
});
