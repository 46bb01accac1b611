// Reads a cell, which may mix what scripts and modules allow.
"use strict";

const acorn = require("./vendor/acorn/acorn.js");

/** @param {string} code */
function parse(code) {
  return acorn.parse(code, {
    ecmaVersion: "latest",
    allowAwaitOutsideFunction: true,
    allowImportExportEverywhere: true,
    allowReturnOutsideFunction: true,
    locations: true,
    preserveParens: true,
  });
}

/**
 * @param {import("acorn").AnyNode | null} node
 * @returns {string[]}
 */
function declaredBy(node) {
  switch (node?.type) {
    case "VariableDeclaration":
      return node.declarations.flatMap((declarator) => declaredBy(declarator.id));
    case "ObjectPattern":
      return node.properties.flatMap(declaredBy);
    case "ArrayPattern":
      return node.elements.flatMap(declaredBy);
    case "Property":
      return declaredBy(node.value);
    case "AssignmentPattern":
      return declaredBy(node.left);
    case "RestElement":
      return declaredBy(node.argument);
    case "Identifier":
      return [node.name];
    default:
      return [];
  }
}

module.exports = { declaredBy, parse };
