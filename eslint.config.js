import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/dist", ".venv", "client-js/src/rest/schema.ts"]),
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },
  {
    files: ["client-js/src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    // A port's method is async even where one engine has nothing to wait for.
    rules: { "@typescript-eslint/require-await": "off" },
  },
  {
    files: ["client-js/src/index.ts", "client-js/src/rest/**"],
    rules: { "no-restricted-imports": ["error", { patterns: ["**/npc/**", "node:*"] }] },
  },
  {
    files: ["client-js/src/{npc,browser}/**"],
    rules: { "no-restricted-imports": ["error", { patterns: ["**/node/**", "node:*"] }] },
  },
);
