// Lets `require` find a package that was installed after an earlier attempt failed.
"use strict";

const { existsSync } = require("node:fs");
const Module = /** @type {any} */ (require("node:module"));

const INSTALLED = new Set(["/node_modules", "/opt/packages/node_modules"]);
const PACKAGE_NAME = /^(?:@[^/]+\/)?[^./][^/]*/;
const findPath = Module._findPath;

// Node remembers for ever that a package.json was missing, so it is not left to look for one.
Module._findPath = function (
  /** @type {string} */ request,
  /** @type {string[] | null} */ paths,
  /** @type {unknown[]} */ ...rest
) {
  const name = PACKAGE_NAME.exec(request)?.[0];
  const hopeful = paths?.filter(
    (path) => !name || !INSTALLED.has(path) || existsSync(`${path}/${name}`),
  );
  return findPath.call(this, request, hopeful, ...rest);
};
