// Markdown from a model or from code. Only the elements listed here are made, and none loads anything.

import { address, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { scroller } from "./layout.js";

/** @import { Artifact, Claim } from "../types.js" */
/** @typedef {{kind: "open", element: string, detail?: string} | {kind: "text", text: string, mark?: number} | {kind: "close"}} Piece */

const MAX_DEPTH = 40;
/** @type {Map<string, keyof HTMLElementTagNameMap>} */
const TAGS = new Map([
  ["paragraph", "p"],
  ["heading", "h3"],
  ["quote", "blockquote"],
  ["block", "pre"],
  ["code", "code"],
  ["list", "ul"],
  ["item", "li"],
  ["emphasis", "em"],
  ["strong", "strong"],
  ["struck", "s"],
  ["table", "table"],
  ["row", "tr"],
  ["heading_cell", "th"],
  ["cell", "td"],
  ["break", "br"],
  ["rule", "hr"],
]);

/**
 * A link leads somewhere only if the run itself produced its address, or the file that it names.
 * @param {string} target
 * @param {Claim[]} claims
 * @param {Artifact[]} files
 */
function link(target, claims, files) {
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
 * @param {string} text
 * @param {Claim[]} [claims]
 * @param {Artifact[]} [files]
 */
export async function markdown(text, claims = [], files = []) {
  const marks = claims.map(({ start, end }) => ({ start, end }));
  /** @type {{items: Piece[]} | null} */
  const parsed = await post("render/markdown", { text, marks }).catch(() => null);
  if (!parsed) return h("div", "prose unparsed", text);
  /** @type {HTMLElement[]} */
  const open = [h("div", "prose")];
  for (const piece of parsed.items) {
    const parent = open[open.length - 1];
    if (piece.kind === "close") {
      open.pop();
    } else if (piece.kind === "text") {
      parent.append(claimed(piece.text, claims[piece.mark ?? -1]));
    } else if (open.length > MAX_DEPTH) {
      open.push(parent);
    } else {
      const element = opened(piece.element, piece.detail, claims, files);
      parent.append(piece.element === "table" ? scroller(t("table"), element) : element);
      open.push(element);
    }
  }
  return open[0];
}

/**
 * @param {string} name
 * @param {string | undefined} detail
 * @param {Claim[]} claims
 * @param {Artifact[]} files
 */
function opened(name, detail, claims, files) {
  if (name === "link") return link(detail ?? "", claims, files);
  if (name === "image") return h("span", "dead-image", `${t("answer.image")} `);
  if (name === "numbered_list") return h("ol", { start: detail });
  return h(TAGS.get(name) ?? "span", name === "table" ? "data" : detail && `align-${detail}`);
}
