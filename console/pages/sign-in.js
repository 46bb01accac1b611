// The key goes from its field to the server once, and is kept nowhere.

import { ApiError, hasStatus, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { otherTabs } from "../lib/identity.js";
import { t } from "../lib/language.js";
import { field } from "../parts/controls.js";
import { failure, notice, ticked } from "../parts/notices.js";
import { preferenceButtons } from "../parts/preferences.js";
import { brand } from "../parts/shell.js";

/** @import { Identity } from "../types.js" */

/**
 * @param {string} secret A key, or the token of a link.
 * @param {string} [user]
 * @returns {Promise<Identity>}
 */
export async function signIn(secret, user) {
  // Anything else cannot go in a header, and is no key.
  if (!/^[!-~]+$/.test(secret)) throw new ApiError(401);
  const headers = { Authorization: `Bearer ${secret}` };
  await request("POST", "sign-in", { headers, query: { user } });
  otherTabs.postMessage("signed in");
  // This shows whether the browser kept the cookie.
  return request("GET", "sign-in").catch((error) => {
    throw hasStatus(error, 401) ? new ApiError(0, { code: "no_cookie" }) : error;
  });
}

/**
 * @param {(who: Identity) => void} onSignedIn
 * @param {import("../lib/dom.js").Child} reason Why the person is here.
 */
export function signInPage(onSignedIn, reason) {
  const key = h("input", {
    type: "password",
    required: true,
    // With "off", a browser still offers to store what is typed in a password field.
    autocomplete: "one-time-code",
    autofocus: true,
  });
  const user = h("input", {
    autocomplete: "off",
    maxlength: 256,
    placeholder: t("signIn.userHint"),
  });
  const message = h("div", null, reason);
  const submit = h("button", "button primary", t("signIn.submit"));
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    const secret = key.value.trim();
    [key.value, submit.disabled] = ["", true];
    try {
      onSignedIn(await signIn(secret, user.value.trim()));
    } catch (error) {
      fill(message, hasStatus(error, 401) ? notice("error", t("signIn.refused")) : failure(error));
      submit.disabled = false;
      key.focus();
    }
  };
  const form = h(
    "form",
    { class: "card stack", onsubmit },
    h("div", null, h("h1", null, t("signIn.title")), h("p", "muted", t("signIn.lead"))),
    message,
    field(t("signIn.key"), key),
    field(t("signIn.user"), user),
    submit,
    h("p", "caption", ticked(t("signIn.help"))),
  );
  return h("main", "sign-in", brand(), form, h("div", "row", preferenceButtons()));
}
