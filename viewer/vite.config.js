import { defineConfig } from "vite";

// src/web includes each file as one C++ literal.
const asLiterals = {
  name: "as-literals",
  generateBundle: {
    order: "post",
    handler(_, bundle) {
      for (const [name, file] of Object.entries(bundle)) {
        const source = `R"gpuwhy(${file.code ?? file.source})gpuwhy"\n`;
        this.emitFile({ type: "asset", fileName: `${name}.inc`, source });
      }
    },
  },
};

export default defineConfig({
  plugins: [asLiterals],
  build: {
    emptyOutDir: true,
    modulePreload: false,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    rolldownOptions: {
      input: "src/main.tsx",
      output: { entryFileNames: "viewer.js", assetFileNames: "viewer[extname]" },
    },
  },
});
