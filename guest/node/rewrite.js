// Rewrites a cell as an async function that returns its last expression. Every line keeps its
// number. In a session, top-level declarations become globals, which a later cell may redeclare.
"use strict";

const { declaredBy, parse } = require("./syntax.js");

const { Array, JSON, Object } = globalThis;
/** The function's parameter. See `Helpers` in cell.js. */
const CELL = "__cell";

/** @typedef {import("acorn").AnyNode} Node */

/**
 * `body` evaluates to the function, and starts one line early. `hoisted` is a script to run first.
 *
 * @param {string} code
 * @param {{ lasting: boolean, checkImports: boolean }} options
 */
function rewrite(code, { lasting, checkImports }) {
  const cell = new Rewriter(code, lasting, checkImports);
  const statements = parse(code).body;
  const last = statements.findLast((node) => node.type !== "EmptyStatement");
  for (const node of statements) {
    if (node === last && node.type === "ExpressionStatement") cell.result(node);
    else cell.topLevel(node);
  }
  const isStrict = statements.some((node) => "directive" in node && node.directive === "use strict");
  const strict = isStrict ? '"use strict";' : "";
  return {
    body: `(async function (${CELL}) {${strict}${cell.imports}\n${cell.edited()}\n})`,
    hoisted: cell.functions && `${strict}\n${cell.functions}`,
    hoistedNames: cell.hoistedNames,
  };
}

class Rewriter {
  imports = "";
  functions = "";
  /** @type {string[]} */
  hoistedNames = [];
  /** @type {{ start: number, end: number, text: string }[]} */
  #edits = [];
  #functionsEnd = 0;
  #code;
  #lasting;
  #checkImports;

  /**
   * @param {string} code
   * @param {boolean} lasting
   * @param {boolean} checkImports
   */
  constructor(code, lasting, checkImports) {
    this.#code = code;
    this.#lasting = lasting;
    this.#checkImports = checkImports;
  }

  /**
   * Edits at one position apply in the order in which they were made.
   *
   * @param {number} start
   * @param {number} end
   * @param {string} text
   */
  #replace(start, end, text) {
    this.#edits.push({ start, end, text: text + this.#lineBreaks(start, end) });
  }

  edited(start = 0, end = this.#code.length) {
    let result = "";
    for (const edit of this.#edits.sort((a, b) => a.start - b.start)) {
      result += this.#code.slice(start, edit.start) + edit.text;
      start = edit.end;
    }
    return result + this.#code.slice(start, end);
  }

  /** @param {import("acorn").ExpressionStatement} node */
  result(node) {
    const { start, end, type } = node.expression;
    this.#replace(start, start, `;return ${CELL}.result((`);
    this.topLevel(node);
    // A promise is awaited, unless the cell is storing it for later.
    this.#replace(end, end, `), ${type !== "AssignmentExpression"})`);
  }

  /**
   * @param {Node} node
   * @returns {void}
   */
  topLevel(node) {
    if (node.type === "ImportDeclaration") return this.#import(node);
    if (node.type.startsWith("Export")) return this.#export(node);
    if (!this.#lasting) return this.#visit(node, null, true);
    if (node.type === "FunctionDeclaration") return this.#hoist(node);
    const isLexical = node.type === "VariableDeclaration" && node.kind !== "var";
    if (node.type === "ClassDeclaration" && node.id) {
      this.#replace(node.start, node.start, `;${declare([node.id.name])}${node.id.name} = `);
      this.#visit(node, null, false);
      this.#replace(node.end, node.end, ";");
    } else if (isLexical && node.kind === "const") {
      this.#replace(node.start, node.start, ";{");
      for (const declarator of node.declarations) {
        this.#visit(declarator, node, false);
        // One by one, since the next initialiser may call a function that needs this one.
        const publish = `, {} = [${CELL}.constants({${declaredBy(declarator.id)}})]`;
        this.#replace(declarator.end, declarator.end, publish);
      }
      this.#replace(node.end, node.end, "}");
    } else if (isLexical && node.kind === "let") {
      this.#replace(node.start, node.start, `;${declare(declaredBy(node))}`);
      this.#assignInstead(node, true);
    } else {
      this.#visit(node, null, false);
    }
  }

  /** @param {import("acorn").ImportDeclaration} node */
  #import(node) {
    const wanted = [];
    let bindings = "";
    for (const part of node.specifiers) {
      let member = "";
      if (part.type !== "ImportNamespaceSpecifier") {
        const imported = part.type === "ImportSpecifier" ? part.imported : { value: "default" };
        wanted.push("name" in imported ? imported.name : imported.value);
        member = `[${JSON.stringify(wanted.at(-1))}]`;
      }
      bindings += `, ${part.local.name} = __module${node.start}${member}`;
    }
    const call = [node.source.value, this.#checkImports ? wanted : [], node.loc?.start.line];
    const load = `const __module${node.start} = await ${CELL}.import(...${JSON.stringify(call)})`;
    const names = node.specifiers.map((part) => part.local.name);
    this.imports += this.#lasting
      ? `{${load}${bindings};${CELL}.constants({${names}})}`
      : `${load}${bindings};`;
    this.#replace(node.start, node.end, ";");
  }

  /**
   * Nothing imports a cell, so only what an export declares or evaluates is left.
   *
   * @param {any} node
   */
  #export({ start, end, declaration }) {
    if (!declaration) return this.#replace(start, end, ";");
    if (declaration.type.endsWith("Declaration") && declaration.id !== null) {
      this.#replace(start, declaration.start, ";");
      return this.topLevel(declaration);
    }
    this.#replace(start, declaration.start, ";void (");
    this.#visit(declaration, null, !this.#lasting);
    this.#replace(declaration.end, declaration.end, ");");
  }

  /** @param {import("acorn").FunctionDeclaration | import("acorn").AnonymousFunctionDeclaration} node */
  #hoist(node) {
    const others = this.#edits;
    this.#edits = [];
    this.#visit(node, null, true);
    this.functions += this.#lineBreaks(this.#functionsEnd, node.start);
    this.functions += this.edited(node.start, node.end);
    this.#functionsEnd = node.end;
    this.#edits = others;
    this.#replace(node.start, node.end, ";");
    if (node.id) this.hoistedNames.push(node.id.name);
  }

  /**
   * @param {import("acorn").VariableDeclaration} node
   * @param {boolean} isStatement
   */
  #assignInstead(node, isStatement) {
    this.#replace(node.start, node.declarations[0].start, "void (");
    let end = node.end;
    for (const declarator of node.declarations) {
      this.#visit(declarator, node, false);
      end = declarator.end;
      if (!declarator.init && node.kind === "let") this.#replace(end, end, " = void 0");
    }
    this.#replace(end, end, isStatement && end === node.end ? ");" : ")");
  }

  /**
   * @param {Node} node
   * @param {any} parent
   * @param {boolean} isLocal Whether a `var` or an `await` here stays as it is.
   */
  #visit(node, parent, isLocal) {
    if (node.type === "MetaProperty" && node.meta.name === "import") {
      return this.#replace(node.start, node.end, "__importMeta");
    }
    if (!isLocal && node.type === "VariableDeclaration" && node.kind === "var") {
      this.hoistedNames.push(...declaredBy(node));
      if (parent?.left !== node) return this.#assignInstead(node, parent?.init !== node);
      this.#replace(node.start, node.declarations[0].start, "");
    }
    const isGuarded = !isLocal && node.type === "AwaitExpression";
    if (isGuarded) this.#replace(node.start, node.argument.start, `await ${CELL}.guard(`);
    isLocal ||= node.type.includes("Function") || node.type === "StaticBlock";
    for (const member of Object.values(node)) {
      for (const child of Array.isArray(member) ? member : [member]) {
        if (typeof child?.type === "string") this.#visit(child, node, isLocal);
      }
    }
    if (isGuarded) this.#replace(node.end, node.end, `, ${node.loc?.start.line})`);
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  #lineBreaks(start, end) {
    return this.#code.slice(start, end).replace(/[^\n]+/g, "");
  }
}

/** @param {string[]} names */
function declare(names) {
  return `${CELL}.declare(${JSON.stringify(names)});`;
}

module.exports = { rewrite };
