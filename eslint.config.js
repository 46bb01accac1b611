"use strict";

const js = require("@eslint/js");
const { defineConfig } = require("eslint/config");
const globals = require("globals");
const typescript = require("typescript-eslint");

module.exports = defineConfig(
  { ignores: ["target/", "sdk/typescript/dist/", "**/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { sourceType: "commonjs", globals: globals.node },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", strict: "error" },
  },
  {
    files: ["sdk/typescript/**/*.js", "**/*.{mjs,ts,mts,cts}"],
    languageOptions: { sourceType: "module" },
  },
  {
    files: ["console/**/*.js"],
    languageOptions: { sourceType: "module", globals: globals.browser },
  },
  {
    files: ["**/*.{ts,mts,cts}"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: {
      parserOptions: {
        project: ["tests/sdk_typescript/tsconfig.json", "console/tsconfig.json"],
        tsconfigRootDir: __dirname,
      },
    },
    rules: {
      "@typescript-eslint/consistent-type-imports": "error",
      // Node's test runner awaits its own tests.
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
      ],
    },
  },
);
