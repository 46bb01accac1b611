// The session that keeps the playground's variables, and the panel that shows them.

import { get, hasStatus, post, remove } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { t, word } from "../../lib/language.js";
import { button } from "../../parts/controls.js";
import { dataTable } from "../../parts/layout.js";
import { failure, toast } from "../../parts/notices.js";

/** @import { State } from "./state.js" */

/** @param {unknown} error */
const isGone = (error) => hasStatus(error, 404, 410);

export class SessionPanel {
  element = h("section", { class: "card stack", "aria-label": t("session") });

  /**
   * @param {State} state
   * @param {() => void} save
   */
  constructor(state, save) {
    this.state = state;
    this.save = save;
  }

  async end() {
    const { session } = this.state;
    this.state.session = null;
    this.save();
    if (session)
      await remove(`sessions/${session.id}`).catch(
        (error) => isGone(error) || Promise.reject(error),
      );
    await this.refresh();
  }

  /**
   * Starts a run in the session, which it first creates if need be.
   * @param {object} run
   */
  async submit(run) {
    const { profile, conversation } = this.state;
    if (this.state.session?.profile !== profile) await this.end();
    try {
      if (this.state.session) return await post(`sessions/${this.state.session.id}/runs`, run);
    } catch (error) {
      if (!isGone(error)) throw error;
      // It may be an input that is gone, and then the session stays.
      await get(`sessions/${this.state.session?.id}`).then(
        () => Promise.reject(error),
        () => toast(t("session.replaced")),
      );
    }
    const { id } = await post("sessions", { profile, conversation, labels: { from: "console" } });
    this.state.session = { id, profile };
    this.save();
    return post(`sessions/${id}/runs`, run);
  }

  /** @param {string} [outcome] What the last run did to the variables. */
  async refresh(outcome) {
    const { keepsState, session, language } = this.state;
    this.element.hidden = !keepsState;
    const heading = (/** @type {boolean} */ isLive) =>
      h(
        "h2",
        "row grow",
        h("span", isLive ? "dot good" : "dot"),
        t(isLive ? "session.live" : "session.idle"),
      );
    if (!session) return fill(this.element, heading(false), h("p", "muted", t("session.idleText")));
    const context = language === "typescript" ? "javascript" : language;
    let listing;
    try {
      listing = variables((await get(`sessions/${session.id}/variables`, { context })).items);
    } catch (error) {
      if (isGone(error)) return this.end();
      listing = hasStatus(error, 409) ? h("p", "muted", t("session.busy")) : failure(error);
    }
    if (session !== this.state.session) return;
    const end = button(t("session.end"), () => this.end(), { look: "small" });
    const changed = outcome && outcome !== "kept" && h("p", "caption", word("variables", outcome));
    fill(this.element, h("div", "row", heading(true), end), changed, listing);
  }
}

/** @param {{name: string, type: string, shape: number[] | null}[]} all */
function variables(all) {
  if (all.length === 0) return h("p", "muted", t("session.noVariables"));
  const rows = all.map(({ name, type, shape }) => [name, type, shape?.join(" × ") ?? ""]);
  return dataTable({
    columns: [t("session.variable"), t("type"), t("session.shape")],
    rows,
    total_rows: rows.length,
  });
}
