// The comment that opens tests/changes/main.cpp gives the scene. In "painted", one texel of "Paint" is black.

import { button, canvasOf, expect, expectColour, link, region, test } from "./viewer.js";

test("two captures show their first difference, and each link leads into its own file", async ({ page, view }) => {
  await view("tidy painted");
  const first = region(page, "The first difference");
  await expect(first).toContainText("Texture paint differs");
  await expect(first.getByRole("row").last()).toContainText(/1 texel, such as 0, 1.*Paint.*Paint\(0, 0, 0, 1\)/);
  await expect(canvasOf(page, "What changed")).toBeVisible();

  await button(page, "At the first difference").click();
  await expectColour(canvasOf(page, "B: painted"), 20, 60).toEqual([0, 0, 0]);
  await expectColour(canvasOf(page, "A: tidy"), 20, 60).not.toEqual([0, 0, 0]);

  await link(first, "Paint").last().click();
  await expect(page.getByLabel("File")).toHaveValue("1");
  await expectColour(canvasOf(page, "Picture"), 0, 1).toEqual([0, 0, 0]);
  await page.goBack();
  await link(first, /^A: Scene\/Sign/).click();
  await expect(page.getByLabel("File")).toHaveValue("0");
  await expect(page.getByLabel("Selected event")).toContainText("Scene / Sign");
});
