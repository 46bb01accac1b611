// The frame around every page.

import { h } from "../lib/dom.js";
import { identity, may } from "../lib/identity.js";
import { listed, t, word } from "../lib/language.js";
import { pendingCount } from "../lib/pending.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { preferenceButtons } from "./preferences.js";

/** @import { Role } from "../types.js" */
/** @typedef {{name: import("./icons.js").Icon, roles: Role[]}} Place */

export function brand() {
  return h(
    "div",
    "brand",
    h("img", { src: "icon.svg", alt: "", width: 28, height: 28 }),
    "Fumehood",
  );
}

/**
 * @param {Place[]} places
 * @param {() => unknown} signOut
 * @param {AbortSignal} signal
 */
export function shell(places, signOut, signal) {
  const count = h("span", { class: "count", title: t("approvals.waiting") });
  addEventListener("pending", () => (count.textContent = pendingCount()), { signal });
  const links = places
    .filter(({ roles }) => may(...roles))
    .map(({ name }) =>
      h("a", { href: `#/${name}` }, icon(name), word("page", name), name === "approvals" && count),
    );
  const main = h("main", { tabindex: -1 });
  const who = h(
    "div",
    identity?.user ? "who" : "who tenant",
    h("bdi", "name", identity?.user ?? t("shell.tenant", { tenant: identity?.tenant ?? "" })),
    h("p", "caption", listed(identity?.roles.map((role) => word("role", role)) ?? [])),
  );
  const leave = button(t("shell.signOut"), signOut, { icon: "leave", look: "bare" });
  const element = h(
    "div",
    "shell",
    button(t("shell.skip"), () => main.focus(), { look: "skip" }),
    h(
      "header",
      "sidebar",
      brand(),
      h("nav", { "aria-label": t("shell.pages") }, links),
      h("div", "account", who, h("div", "row", preferenceButtons(), h("span", "grow"), leave)),
    ),
    main,
  );
  /** @param {string} name */
  const mark = (name) =>
    links.forEach((link) => (link.ariaCurrent = link.hash === `#/${name}` ? "page" : null));
  return { element, main, mark };
}
