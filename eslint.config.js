import babel from "@babel/eslint-parser";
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
  {
    // Babel only parses here. tsc checks names, since it knows those of types too.
    files: ["**/*.ts", "**/*.tsx"],
    languageOptions: {
      parser: babel,
      parserOptions: { requireConfigFile: false, babelOptions: { parserOpts: { plugins: ["typescript", "jsx"] } } },
    },
    rules: {
      "no-undef": "off",
      "no-unused-vars": "off",
      // A program's names and shaders must stay text.
      "no-restricted-syntax": [
        "error",
        "JSXAttribute[name.name='dangerouslySetInnerHTML']",
        "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
      ],
    },
  },
  { files: ["tests/viewer/*.js", "tests/bench/*.js"], languageOptions: { globals: globals.node } },
];
