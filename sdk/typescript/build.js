// Writes dist/: ES modules, and a CommonJS copy for a Node that cannot require them.

import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";

// An import would first scan the whole compiler for its exports.
const ts = createRequire(import.meta.url)("typescript");

const { config } = ts.readConfigFile("tsconfig.json", ts.sys.readFile);
const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, ".");
const formats = { esm: ts.ModuleKind.ES2022, cjs: ts.ModuleKind.CommonJS };

rmSync("dist", { recursive: true, force: true });
let program;
for (const [name, module] of Object.entries(formats)) {
  const output = {
    module,
    moduleResolution: ts.ModuleResolutionKind.Node10,
    outDir: `dist/${name}`,
    declaration: true,
    noEmit: false,
    // scripts/test checks the types, and every export states its own.
    noCheck: true,
    types: [],
  };
  program = ts.createProgram(fileNames, { ...options, ...output }, undefined, program);
  const { emitSkipped, diagnostics } = program.emit();
  if (emitSkipped) throw new Error(`cannot write dist/${name}: ${diagnostics[0]?.messageText}`);
}
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');
copyFileSync("../../LICENSE", "dist/LICENSE");
