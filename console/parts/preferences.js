// The language and the theme, which the browser remembers.

import { recall, remember } from "../lib/identity.js";
import { language, switchLanguage, t, word } from "../lib/language.js";
import { button } from "./controls.js";

const THEMES = /** @type {const} */ (["auto", "light", "dark"]);
const remembered = String(recall("theme", "", "localStorage"));
let theme = THEMES.find((name) => name === remembered) ?? THEMES[0];

export function applyPreferences() {
  document.documentElement.lang = language;
  document.documentElement.dataset.theme = theme;
}

export function preferenceButtons() {
  const translate = async () => {
    await switchLanguage();
    dispatchEvent(new Event("redraw"));
  };
  const other = button(t("language.other"), translate, {
    icon: "language",
    look: "quiet small",
    key: "language",
  });
  other.lang = language === "en" ? "zh-CN" : "en";
  return [other, themeButton()];
}

function themeButton() {
  const next = () => {
    theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
    remember("theme", theme, "localStorage");
    applyPreferences();
    const replacement = themeButton();
    element.replaceWith(replacement);
    replacement.focus();
  };
  const element = button(word("theme", theme), next, { icon: theme, look: "bare" });
  return element;
}
