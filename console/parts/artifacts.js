// The files that a run made. Their bytes reach the page only through <img>, where nothing runs.

import { address, every, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dotted, fromNow, size } from "../lib/format.js";
import { may } from "../lib/identity.js";
import { said, t } from "../lib/language.js";
import { button, confirmed, dialog } from "./controls.js";
import { icon } from "./icons.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Artifact } from "../types.js" */

/** @param {Artifact} file */
export function isPicture(file) {
  return file.handling === "preview" && file.type.startsWith("image/");
}

export class Artifacts {
  /**
   * A result lists its files as they were. They may have been accepted, released or deleted since.
   * @param {string | null} run
   * @param {string | null} [user]
   */
  static async of(run, user) {
    return new Artifacts(run ? await every("files", { run_id: run, user }) : [], run, user);
  }

  /**
   * @param {Artifact[]} stored
   * @param {string | null} run
   * @param {string | null} [user]
   */
  constructor(stored, run, user) {
    this.run = run;
    this.stored = new Map(stored.map((file) => [file.id, file]));
    this.query = { user };
  }

  /**
   * @param {Artifact} file
   * @param {string | null} [title]
   */
  chart(file, title) {
    const attributes = {
      src: address(`files/${file.id}/content`, this.query),
      alt: title || file.path,
    };
    return this.card(file, () => {
      const onclick = () => dialog(attributes.alt, "picture", h("img", attributes));
      return h(
        "button",
        { class: "chart", title: t("file.enlarge"), onclick },
        h("img", attributes),
      );
    });
  }

  /**
   * @param {Artifact} file
   * @param {() => Child} [preview]
   */
  card(file, preview) {
    const element = h("figure", "file");
    const draw = () => {
      const now = this.stored.get(file.id);
      const name = h("div", "grow", h("bdi", "name", file.path), h("p", "caption", describe(now)));
      const picture = icon(now?.handling === "review" ? "lock" : "file");
      const actions = now && h("div", "row", this.actions(now, draw));
      element.classList.toggle("gone", !now);
      fill(element, now && preview?.(), h("figcaption", null, picture, name, actions));
    };
    draw();
    return element;
  }

  /**
   * @param {Artifact} file
   * @param {() => void} onChange
   */
  actions(file, onChange) {
    const path = `files/${file.id}`;
    const accept = async () => {
      this.stored.set(file.id, await post(`${path}/accept`, undefined, this.query));
      onChange();
    };
    const discard = async () => {
      const text = t("file.discardText", { name: file.path });
      if (!(await confirmed(t("file.discardTitle"), text, t("file.discard")))) return;
      await remove(path, this.query);
      this.stored.delete(file.id);
      onChange();
    };
    const href = address(`${path}/content`, this.query);
    const download = { class: "button small", href, download: true, "data-key": "file" };
    const review = { class: "button small", href: `#/approvals?file=${file.id}&run=${this.run}` };
    return [
      file.handling === "review"
        ? may("approve") && h("a", review, t("file.review"))
        : h("a", download, icon("download"), t("file.download")),
      file.expires_at &&
        button(t("file.accept"), accept, {
          icon: "check",
          look: "small",
          key: "file",
          hint: t("file.acceptHint"),
        }),
      button(t("file.discard"), discard, { icon: "trash", look: "bare" }),
    ];
  }
}

/** @param {Artifact | undefined} file */
function describe(file) {
  if (!file) return t("file.gone");
  return dotted(
    size(file.size_bytes),
    file.handling === "review" &&
      t("file.held", { reason: said(file.review_reason ?? "", file.review_reason_ref) }),
    file.expires_at ? t("file.expires", { when: fromNow(file.expires_at) }) : t("file.accepted"),
  );
}
