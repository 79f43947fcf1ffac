// tests/programs/test_viewer.py makes the files and runs this.

export default {
  outputDir: `${process.env.VIEWER_FILES}/results`,
  reporter: "list",
  workers: 1,
  // These only keep a failure from hanging the tests.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: "/usr/bin/chromium", args: ["--enable-unsafe-swiftshader"] },
  },
};
