// The output panel, from the start of a run to its result.

import { follow, hasStatus } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { t, word } from "../../lib/language.js";
import { awaitedApproval } from "../../parts/approval.js";
import { empty, failure, waiting } from "../../parts/notices.js";
import { log, runOutput, runSummary } from "../../parts/output.js";

/** @import { Run } from "../../types.js" */

export class OutputPanel {
  status = h("div", { role: "status" });
  body = h("div", "stack", empty("play", t("playground.idle"), t("playground.idleText")));
  element = h(
    "section",
    { class: "card stack output", "aria-label": t("output") },
    h("header", "row spread", h("h2", null, t("output")), this.status),
    this.body,
  );

  begin() {
    fill(this.status, waiting(t("playground.starting")));
    fill(this.body);
  }

  /** @param {unknown} error */
  fail(error) {
    fill(this.status);
    fill(this.body, failure(error));
  }

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  async watch(id, signal) {
    const [live, asking] = [log(), h("div")];
    /** @type {string | undefined} */
    let asked;
    fill(this.body, live.element, asking);
    /** @param {{status: string, approval_id?: string}} now */
    const status = (now) => {
      fill(this.status, waiting(word("status", now.status)));
      if (now.approval_id !== asked)
        fill(asking, now.approval_id && awaitedApproval(now.approval_id));
      asked = now.approval_id;
    };
    /** @type {(stream: string) => (chunk: {text: string}) => void} */
    const writer = (stream) => (chunk) => live.write(stream, chunk.text);
    const listeners = {
      status,
      stdout: writer("stdout"),
      stderr: writer("stderr"),
      again: () => fill(live.element),
    };
    try {
      /** @type {Run | null} */
      const run = await follow(`runs/${id}`, listeners, signal);
      if (run) fill(this.body, await runOutput(run));
      if (run) fill(this.status, runSummary(run));
      return run;
    } catch (error) {
      this.fail(error);
      if (hasStatus(error, 404)) fill(this.body, h("p", "muted", t("output.expired")));
      return null;
    }
  }
}
