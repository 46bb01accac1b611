// Buttons, fields, tabs and dialogs.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { icon } from "./icons.js";
import { toast, toastFailure } from "./notices.js";

/** @import { Children, Child } from "../lib/dom.js" */
/** @import { Icon } from "./icons.js" */

/**
 * It takes no second click while `action` is under way, and reports its failure.
 * @param {string} label
 * @param {() => unknown} action
 * @param {{icon?: Icon, look?: string, key?: string, hint?: string}} [options] The look `bare` hides the label.
 */
export function button(label, action, { icon: picture, look = "", key, hint } = {}) {
  const isBare = look.includes("bare");
  const onclick = async () => {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toastFailure(error);
    }
    element.ariaBusy = null;
  };
  const attributes = {
    type: "button",
    class: `button ${look}`,
    title: hint ?? (isBare && label),
    "aria-label": isBare && label,
    "data-key": key,
    onclick,
  };
  const element = h("button", attributes, picture && icon(picture), !isBare && label);
  return element;
}

/** @param {() => string} text */
export function copyButton(text) {
  const copy = async () => {
    // Without TLS there is no clipboard interface, except on loopback.
    if (navigator.clipboard) {
      await navigator.clipboard.writeText(text());
    } else {
      const holder = h("textarea", { class: "unseen", value: text() });
      element.after(holder);
      holder.select();
      document.execCommand("copy");
      holder.remove();
      element.focus();
    }
    toast(icon("check"), t("copied"));
  };
  const element = button(t("copy"), copy, { icon: "copy", look: "bare copy" });
  return element;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  control.setAttribute("aria-label", label);
  return h("label", "field", h("span", null, label), control);
}

/**
 * @param {[value: string, label: string][]} choices
 * @param {string} value
 * @param {(value: string) => void} onChange
 * @param {Record<string, unknown>} [attributes]
 */
export function select(choices, value, onChange, attributes) {
  const options = choices.map(([value, label]) => h("option", { value }, label));
  const onchange = () => onChange(element.value);
  const element = h("select", { ...attributes, value, onchange }, options);
  return element;
}

/**
 * @param {string} value
 * @param {(value: string) => void} onInput
 * @param {Record<string, unknown>} [attributes]
 */
export function textInput(value, onInput, attributes) {
  const oninput = () => onInput(element.value);
  const element = h("input", { autocomplete: "off", ...attributes, value, oninput });
  return element;
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onChange
 * @param {Record<string, unknown>} [attributes]
 */
export function checkbox(label, checked, onChange, attributes) {
  const onchange = () => onChange(box.checked);
  const box = h("input", { ...attributes, type: "checkbox", checked, onchange });
  return h("label", "checkbox", box, label);
}

/**
 * The content is made when it is first opened.
 * @param {Child} summary
 * @param {() => Child} content
 */
export function fold(summary, content, look = "") {
  const body = h("div", "stack");
  const element = h("details", `fold ${look}`, h("summary", null, summary), body);
  element.addEventListener("toggle", () => fill(body, content()), { once: true });
  return element;
}

/**
 * @param {[label: string, content: () => Child][]} all
 * @param {{first?: number, onChange?: (index: number) => void}} [options]
 */
export function tabs(all, { first = 0, onChange } = {}) {
  const panel = h("div", { class: "stack", role: "tabpanel" });
  /** @param {number} chosen */
  const show = (chosen) => {
    buttons.forEach((tab, index) => {
      tab.ariaSelected = String(index === chosen);
      tab.tabIndex = index === chosen ? 0 : -1;
    });
    panel.ariaLabel = all[chosen][0];
    fill(panel, all[chosen][1]());
    onChange?.(chosen);
  };
  const buttons = all.map(([label], index) => {
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const next = step && buttons[(index + step + all.length) % all.length];
      if (next) next.click();
      if (next) next.focus();
    };
    return h(
      "button",
      { type: "button", role: "tab", onclick: () => show(index), onkeydown },
      label,
    );
  });
  show(first);
  return h("div", "stack tight", h("div", { class: "tabs", role: "tablist" }, buttons), panel);
}

/**
 * Tabs that are addresses.
 * @param {string} page
 * @param {[name: string, label: string][]} all
 * @param {string} current
 */
export function sections(page, all, current) {
  const links = all.map(([name, label]) => {
    const attributes = { href: `#/${page}/${name}`, "aria-current": name === current && "page" };
    return h("a", { ...attributes, "data-key": `section ${name}` }, label);
  });
  return h("nav", { class: "tabs", "aria-label": t("sections") }, links);
}

/**
 * @param {string} title
 * @param {string} look
 * @param {Children} content
 */
export function dialog(title, look, ...content) {
  const close = button(t("close"), () => element.close(), { icon: "close", look: "bare" });
  const element = h(
    "dialog",
    { class: look, "aria-label": title, closedby: "any", onclose: () => element.remove() },
    h("header", null, h("h2", null, title), close),
    h("div", "stack", content),
    h("div", { class: "toasts", role: "status" }),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * @param {string} title
 * @param {string} text
 * @param {string} yes
 * @returns {Promise<boolean>}
 */
export function confirmed(title, text, yes, look = "danger") {
  const no = button(t("cancel"), () => asking.close());
  const actions = h(
    "div",
    "row end",
    no,
    button(yes, () => asking.close("yes"), { look }),
  );
  const asking = dialog(title, "question", h("p", null, text), actions);
  no.focus();
  return new Promise((resolve) => {
    asking.addEventListener("close", () => resolve(asking.returnValue === "yes"));
  });
}
