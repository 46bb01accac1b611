// Markdown from a model or from code. Only the elements listed here are made, and none loads anything.

import { address } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { scroller } from "./layout.js";
import { Marks } from "./marks.js";

/** @import { MarkdownIt, Token } from "markdown-it" */
/** @import { Artifact, Claim } from "../types.js" */

const MAX_CHARACTERS = 256 * 1024;
/** The parser pads each short row to its table's width, so a few kilobytes could become millions. */
const MAX_CELLS = 20_000;
const MAX_DEPTH = 40;
/** References can repeat one long address any number of times. */
const MAX_ADDRESS_CHARACTERS = 2000;
/** @type {(keyof HTMLElementTagNameMap)[]} */
const TAGS = ["p", "blockquote", "ul", "li", "em", "strong", "s", "tr", "th", "td", "br", "hr"];

class TooLarge extends Error {}

/** @type {Promise<MarkdownIt> | undefined} */
let loading;

/** HTML is text to it, and it leaves addresses as they are written, for `link` to judge. */
async function loadParser() {
  const { default: markdownIt } = await import("../vendor/markdown-it/markdown-it.js");
  const parser = markdownIt();
  parser.validateLink = () => true;
  parser.normalizeLink = parser.normalizeLinkText = (target) => target;
  parser.block.State = class extends parser.block.State {
    cells = 0;
    /** @type {(type: string, tag: string, nesting: Token["nesting"]) => Token} */
    push(type, tag, nesting) {
      if (type === "td_open" || type === "th_open") this.cells += 1;
      if (this.cells > MAX_CELLS || this.level > MAX_DEPTH) throw new TooLarge();
      return super.push(type, tag, nesting);
    }
  };
  return parser;
}

/**
 * A link leads somewhere only if the run itself produced its address, or the file that it names.
 * @param {string} target
 * @param {Claim[]} claims
 * @param {Artifact[]} files
 */
function link(target, claims, files) {
  if (target.length > MAX_ADDRESS_CHARACTERS) target = "";
  const source = claims.find((claim) => claim.kind === "link" && claim.text === target)?.source;
  const file = files.find(({ path, handling }) => path === source && handling !== "review");
  if (source && /^https?:\/\//i.test(target)) {
    return h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer" });
  }
  if (file) return h("a", { href: address(`files/${file.id}/content`), download: true });
  return h("span", { class: "dead-link", title: t("answer.deadLink", { address: target }) });
}

/**
 * @param {string} text
 * @param {Claim | undefined} claim
 */
function claimed(text, claim) {
  if (!claim || (claim.source && claim.kind === "link")) return text;
  if (claim.source) {
    return h(
      "span",
      { class: "traced", title: t("answer.source", { source: claim.source }) },
      text,
    );
  }
  const warning = t("answer.unsupported");
  return h("mark", { title: warning, "aria-description": warning }, text);
}

/**
 * What is too large, or would read differently with its claims marked, is shown as it is written.
 * @param {string} text
 * @param {Claim[]} [claims]
 * @param {Artifact[]} [files]
 */
export async function markdown(text, claims = [], files = []) {
  const marks = new Marks(text, claims, claimed);
  const asWritten = () => h("div", "prose unparsed", marks.unparsed());
  const parser = await (loading ??= loadParser()).catch(() => null);
  if (!parser || text.length > MAX_CHARACTERS) return asWritten();
  /** @type {(source: string, show: Show) => HTMLElement} */
  const render = (source, show) => {
    const linkTo = (/** @type {string} */ target) => link(Marks.strip(target), claims, files);
    return build(h("div", "prose"), parser.parse(source, {}), { show, linkTo });
  };
  try {
    const plain = render(text, (part) => [part]);
    if (claims.length === 0) return plain;
    const marked = render(marks.source, marks.reader());
    if (marked.textContent === plain.textContent) return marked;
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
  }
  return asWritten();
}

/**
 * @typedef {(text: string) => (Node | string)[]} Show
 * @typedef {{show: Show, linkTo: (target: string) => HTMLElement}} Makers
 */

/**
 * @param {HTMLElement} root
 * @param {Token[]} tokens
 * @param {Makers} makers
 */
function build(root, tokens, makers) {
  const open = [root];
  for (const token of tokens) {
    const parent = open[open.length - 1];
    if (token.nesting < 0) {
      open.pop();
    } else if (token.type === "inline") {
      build(parent, token.children ?? [], makers);
    } else if (token.type === "text" || token.type === "text_special") {
      parent.append(...makers.show(token.content));
    } else if (token.nesting > 0 && (isWrapper(token) || open.length > MAX_DEPTH)) {
      open.push(parent);
    } else {
      const element = elementOf(token, makers);
      parent.append(token.tag === "table" ? scroller(t("table"), element) : element);
      if (token.nesting > 0) open.push(element);
    }
  }
  return root;
}

/**
 * The paragraph of a tight list's item, or a group of rows, which need no element.
 * @param {Token} token
 */
function isWrapper({ hidden, tag }) {
  return hidden || tag === "thead" || tag === "tbody";
}

/**
 * @param {Token} token
 * @param {Makers} makers
 * @returns {HTMLElement}
 */
function elementOf(token, makers) {
  const { tag } = token;
  if (tag === "a") return makers.linkTo(String(token.attrGet("href")));
  if (tag === "img") {
    return build(h("span", "dead-image", `${t("answer.image")} `), token.children ?? [], makers);
  }
  if (tag === "code") return h(token.block ? "pre" : "code", null, makers.show(token.content));
  if (tag === "ol") return h("ol", { start: token.attrGet("start") });
  if (tag === "table") return h("table", "data");
  if (/^h\d$/.test(tag)) return h("h3");
  const alignment = /right|center/.exec(String(token.attrGet("style")));
  return h(TAGS.find((known) => known === tag) ?? "span", alignment && `align-${alignment[0]}`);
}
