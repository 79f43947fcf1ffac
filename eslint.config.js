import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  {
    // The recorder's files share one scope, of which only tsc sees the whole.
    files: ["src/browser/recorder/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unassigned-vars": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
];
