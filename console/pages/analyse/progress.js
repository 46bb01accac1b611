// An analysis under way.

import { post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { t, word } from "../../lib/language.js";
import { awaitedApproval } from "../../parts/approval.js";
import { button } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";

/** @import { Analysis } from "../../types.js" */

const STEPS = ["inspecting", "planning", "writing", "running", "explaining"];

/** @param {Analysis} first */
export function progressView(first) {
  const [steps, plan, asking] = [h("ol", "stepper"), h("div", "stack tight"), h("div")];
  const now = h("p", { class: "grow muted", role: "status" });
  /** @type {string | null} */
  let asked = null;
  let seen = -1;

  /** @param {Analysis} analysis */
  const update = (analysis) => {
    // Replies may overtake each other.
    if (analysis.progress.length <= seen) return;
    seen = analysis.progress.length;
    const stages = analysis.progress.map(({ stage }) => stage);
    const working = stages.findLast((stage) => stage !== "awaiting_approval") ?? STEPS[0];
    const current = STEPS.indexOf(working === "repairing" ? "writing" : working);
    const marker = (/** @type {number} */ index) =>
      index < current
        ? icon("check")
        : index === current && (analysis.approval_id ? icon("clock") : h("span", "spinner"));
    const items = STEPS.map((step, index) => {
      const attributes = {
        class: index < current && "done",
        "aria-current": index === current && "step",
      };
      return h("li", attributes, h("span", "marker", marker(index)), word("step", step));
    });
    fill(steps, items);
    const attempt =
      analysis.retries.length > 0 &&
      ` ${t("analyse.attempt", { number: analysis.retries.length + 1 })}`;
    fill(now, word("stage", stages.at(-1) ?? STEPS[0]), attempt);
    const planned = analysis.approval_id ? [] : (analysis.plan?.steps ?? []);
    fill(
      plan,
      planned.length > 0 && [
        h("h3", "label", t("work.plan")),
        h(
          "ol",
          "steps",
          planned.map((step) => h("li", null, step)),
        ),
      ],
    );
    if (analysis.approval_id !== asked)
      fill(asking, analysis.approval_id && awaitedApproval(analysis.approval_id));
    asked = analysis.approval_id;
  };

  update(first);
  const stop = button(t("stop"), () => post(`analyses/${first.id}/cancel`), {
    icon: "stop",
    look: "small",
  });
  return {
    element: h("div", "stack", steps, plan, asking, h("div", "row unbroken", now, stop)),
    update,
  };
}
