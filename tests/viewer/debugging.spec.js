// The comments that open tests/bugs/spread.cpp, meshes.cpp and threads.cpp give what to expect.

import { button, canvasOf, clickPixel, expect, expectColour, link, region, test } from "./viewer.js";

const currentLine = (page) => region(page, "Source").locator("[aria-current]");

test("from the final picture to the line of a NaN, and on to its cure", async ({ page, view }) => {
  await view("spread_glsl");
  await clickPixel(canvasOf(page, "The final picture"), 50, 20);
  await expect(page.getByRole("list", { name: "History" })).toContainText("blit");
  await link(page, "Explain this pixel").click();
  await expect(page.getByRole("list", { name: "Chain" }).getByRole("listitem")).toContainText([
    "Blit",
    "Tonemap/Map",
    "Blur",
    "Light",
    "Normals/Dent",
  ]);
  await link(page.getByRole("article", { name: "Origin" }), "Debug normals.frag:9").click();
  await expect(currentLine(page)).toContainText("return direction / size;  // the divisionreturn = (NaN, NaN, NaN)");
  await expect(region(page, "Variables")).toContainText("size0");

  await page.keyboard.press("o");
  await expect(currentLine(page)).toContainText("// the call");
  await page.keyboard.press("n");
  await expect(currentLine(page)).toContainText("// the output");
  await region(page, "Source").locator(".gutter").nth(7).click();
  await page.keyboard.press("r");
  await expect(currentLine(page)).toContainText("length(direction)");
  await expect(page).toHaveURL(/line=8/);
  await page.reload();
  await expect(currentLine(page)).toContainText("length(direction)");

  await button(page, "Edit").click();
  const editor = page.getByLabel("Shader text");
  const source = await editor.inputValue();
  expect(source.slice(0, await editor.evaluate((area) => area.selectionStart))).toMatch(/length\(direction\);.*$/);
  await editor.fill(source.replace("/ size", "/ lost"));
  await editor.press("Control+Enter");
  await expect(page.getByRole("alert")).toContainText("edited.glsl:9: 'lost' : undeclared identifier");
  await editor.fill(source.replace("direction / size", "size > 0.0 ? direction / size : vec3(0, 0, 1)"));
  await button(page, /Apply/).click();
  await expectColour(canvasOf(page, "As captured"), 50, 20).toEqual([0, 0, 0]);
  await expectColour(canvasOf(page, "With your edits"), 50, 20).toEqual([10, 10, 138]);
  await button(page, "Done").click();
  await expect(region(page, "Outputs")).toContainText("(0, 0, 1, 1)");
  await button(page, "Revert").click();
  await expect(region(page, "Outputs")).toContainText("(NaN, NaN, NaN, 1)");
});

test("the keyboard alone steps through draws, and the picture follows", async ({ page, view }) => {
  await view("spread_glsl");
  await expect(link(page, "Frame")).toBeVisible();
  await page.keyboard.press("2");
  const picture = canvasOf(page, "Picture");
  await expect(picture).toBeVisible();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await expect(page.getByLabel("Selected event")).toContainText("Normals / Hidden");
  await expectColour(picture, 10, 20).toEqual([0, 255, 0]);
  await page.keyboard.press("ArrowDown");
  await expectColour(picture, 10, 20).toEqual([0, 0, 0]);
  await page.keyboard.press("ArrowUp");
  await expectColour(picture, 10, 20).toEqual([0, 255, 0]);

  // A dispatch shows what it stores to.
  await page.keyboard.press("/");
  await page.keyboard.type("light");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("treeitem")).toHaveText([/Light/, /vkCmdDispatch/]);
  await expectColour(picture, 0, 0).toEqual([0, 188, 0]);

  await page.getByRole("img", { name: "Picture" }).press("Enter");
  await page.keyboard.press("Shift+ArrowLeft");
  await expect(page.getByLabel("Pixel, as X,Y")).toHaveValue("31,32");
  await expect(page.getByLabel("Texel")).toContainText(/31, 32\((0\.3|0\.2998)/);
  await page.keyboard.press("]");
  await expect(region(page, "normals")).toContainText("Normals");
});

test("findings, times and the graph lead to their events", async ({ page, view }) => {
  await view("spread_glsl");
  await expect(region(page, "Findings")).toContainText("A NaN is written to Normals");
  const strip = page.getByRole("navigation", { name: "Passes" });
  await expect(strip.getByRole("link")).toHaveText([/Normals.*\d [mµ]s/, /Light/, /Blur/, /Tonemap/]);
  await expect(strip.locator("canvas")).toHaveCount(4);

  const selected = page.getByLabel("Selected event");
  await link(page, "Timing").click();
  await link(page.getByRole("group", { name: "Timeline" }), /^Blur/)
    .first()
    .click();
  await expect(selected).toContainText("Blur");
  await page.goBack();
  await link(page, "Flame graph").click();
  await expect(
    page
      .getByRole("group", { name: "Flame graph" })
      .getByTitle(/^Tonemap/)
      .first(),
  ).toBeAttached();

  await link(page, "Graph").click();
  const blur = page.getByRole("listitem").filter({ has: link(page, /^Blur render/) });
  await expect(blur).toContainText("readsLitwritesBlurred");
  await link(blur, "Lit").click();
  await expect(region(page, "Events that use it")).toContainText(/Light.*storage.*write.*Blur.*sampled.*read/);
  await region(page, "Used by").getByRole("link").first().click();
  await expect(link(region(page, "Made from"), "Lit")).toBeVisible();

  await link(page, "Findings").click();
  await button(page, "Run the validation layer").click();
  await expect(region(page, "Validation")).toContainText("Nothing was found");
  await region(page, "Mistakes and waste").getByRole("link").first().click();
  await expect(page.getByRole("treeitem", { selected: true })).toBeVisible();

  await link(page, "SQL").click();
  await page.getByLabel("Query").fill("SELECT id AS event FROM events WHERE name = 'Dent'");
  await page.keyboard.press("Control+Enter");
  await region(page, "1 row").getByRole("link").click();
  await expect(selected).toContainText("Dent");
});

test("a draw that cannot be seen says why, and shows its mesh", async ({ page, view }) => {
  await view("meshes", "view=frame&search=reversed");
  await page.getByRole("treeitem", { name: /Reversed/ }).click();
  await button(page, "Why can't I see this draw?").click();
  await expect(region(page, "What becomes of this draw")).toContainText("culled");
  await link(page, "Mesh").click();
  await expect(link(page, "Debug")).toHaveCount(3);
  const painted = (canvas) => {
    const context = new OffscreenCanvas(32, 32).getContext("2d");
    context.drawImage(canvas, 0, 0, 32, 32);
    return context.getImageData(0, 0, 32, 32).data.filter((byte, at) => at % 4 === 3 && byte > 0).length;
  };
  await expect.poll(() => page.getByRole("img", { name: "The mesh in 3D" }).evaluate(painted)).toBeGreaterThan(50);
  await button(page, "After the shaders").click();
  await expect(page.getByText("1 culled")).toBeVisible();
});

test("a buffer is a table by its shader's types", async ({ page, view }) => {
  await view("threads", "view=objects");
  await page.getByLabel("Search the objects").fill("particles");
  await link(page, /^Particles.*buffer/).click();
  await expect(region(page, "Contents").getByRole("row").filter({ hasText: "∞" })).toHaveText(/^37/);
});
