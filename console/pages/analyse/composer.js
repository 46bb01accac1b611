// The box in which a question is typed.

import { post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/language.js";
import { icon } from "../../parts/icons.js";
import { failure } from "../../parts/notices.js";

/**
 * @param {object} request
 * @returns {Promise<import("../../types.js").Analysis>}
 */
export function ask(request) {
  return post("analyses", { ...request, background: true });
}

/**
 * @param {{label: string, hint: string, text: string, onInput: (text: string) => void, onAsk: (text: string) => Promise<void>}} options
 */
export function composer({ label, hint, text, onInput, onAsk }) {
  const [problem, obstacle] = [h("div"), h("p", "caption grow")];
  let [isBlocked, isAsking] = [false, false];
  const update = () => (submit.disabled = isBlocked || isAsking || !area.value.trim());
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (submit.disabled) return;
    isAsking = true;
    update();
    fill(problem);
    try {
      await onAsk(area.value);
      area.value = "";
    } catch (error) {
      fill(problem, failure(error));
    }
    isAsking = false;
    update();
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    // Enter also ends the choice of a Chinese word, which Safari reports only as the key 229.
    const isComposing = event.isComposing || event.keyCode === 229;
    if (event.key === "Enter" && !event.shiftKey && !isComposing) void onsubmit(event);
  };
  const oninput = () => {
    onInput(area.value);
    update();
  };
  const area = h("textarea", {
    rows: 2,
    maxlength: 5000,
    "aria-label": label,
    placeholder: hint,
    value: text,
    oninput,
    onkeydown,
  });
  const submit = h("button", "button primary", icon("send"), t("analyse.ask"));
  const form = h(
    "form",
    { class: "composer", onsubmit },
    area,
    h("div", "row unbroken", obstacle, submit),
  );
  /** @param {string | false} reason Why nothing can be asked now. */
  const block = (reason) => {
    isBlocked = Boolean(reason);
    fill(obstacle, reason || h("span", "keys", t("analyse.keys")));
    update();
  };
  block(false);
  return { element: h("div", "stack tight", form, problem), block };
}
