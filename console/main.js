// Signs in, and shows the page that the address names.

import { get, hasStatus, remove } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { forget, identity, isCurrent, may, otherTabs, setIdentity } from "./lib/identity.js";
import { t, word } from "./lib/language.js";
import { watchPending } from "./lib/pending.js";
import { activityPage } from "./pages/activity/index.js";
import { analysePage } from "./pages/analyse/index.js";
import { approvalsPage } from "./pages/approvals.js";
import { playgroundPage } from "./pages/playground/index.js";
import { policyPage } from "./pages/policy.js";
import { signIn, signInPage } from "./pages/sign-in.js";
import { confirmed } from "./parts/controls.js";
import { empty, failure, notice, toast } from "./parts/notices.js";
import { applyPreferences } from "./parts/preferences.js";
import { shell } from "./parts/shell.js";

/** @import { Child } from "./lib/dom.js" */
/** @import { Identity, Visit } from "./types.js" */

const LINK = "#sign-in=";
/** @type {(import("./parts/shell.js").Place & {show: (visit: Visit) => Child})[]} */
const PAGES = [
  { name: "analyse", roles: ["run"], show: analysePage },
  { name: "playground", roles: ["run"], show: playgroundPage },
  { name: "approvals", roles: ["approve"], show: approvalsPage },
  { name: "activity", roles: ["run", "administer"], show: activityPage },
  { name: "policy", roles: ["run", "approve", "administer"], show: policyPage },
];

const app = document.getElementById("app") ?? document.body;
let [framed, visiting] = [new AbortController(), new AbortController()];
/** @type {ReturnType<typeof shell> | null} */
let frame = null;

function leavePage() {
  visiting.abort();
  visiting = new AbortController();
  document.querySelectorAll("dialog").forEach((open) => open.close());
}

/**
 * @param {Identity | null} who
 * @param {Child} [reason] Why nobody is signed in.
 */
function become(who, reason) {
  const isSomeoneElse = setIdentity(who);
  applyPreferences();
  leavePage();
  framed.abort();
  framed = new AbortController();
  frame = who && shell(PAGES, signOut, framed.signal);
  document.title = `${t("signIn.title")} · Fumehood`;
  fill(app, frame?.element ?? signInPage(become, reason));
  showPage();
  if (who) void watchPending(framed.signal);
  if (who && isSomeoneElse) {
    toast(t("signIn.changed", { name: who.user ?? t("shell.tenant", { tenant: who.tenant }) }));
  }
}

/** @returns {Promise<Identity | null>} */
function whoIsSignedIn() {
  return get("sign-in").catch((error) => (hasStatus(error, 401) ? null : Promise.reject(error)));
}

/** All tabs share the cookie, so this one would otherwise act as someone it does not show. */
async function followCookie() {
  const before = identity;
  const who = await whoIsSignedIn().catch(() => before);
  if (!who || identity !== before || isCurrent(who)) return;
  // Only a reload is sure to end the uploads, and drop the data, of whoever was here.
  app.inert = true;
  location.reload();
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function showPage() {
  if (!frame) return;
  leavePage();
  const [route, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, ...path] = route.split("/").map(decoded);
  const page = PAGES.find((page) => (name ? page.name === name : may(...page.roles)));
  frame.mark(page?.name ?? "");
  document.title = page ? `${word("page", page.name)} · Fumehood` : "Fumehood";
  const home = h("a", { class: "button", href: "#/" }, t("shell.home"));
  if (!page) {
    fill(frame.main, empty("search", t("shell.noPage"), undefined, home));
  } else if (may(...page.roles)) {
    fill(
      frame.main,
      page.show({ path, query: new URLSearchParams(query), signal: visiting.signal }),
    );
  } else {
    const role = word("role", page.roles[0]);
    fill(frame.main, empty("lock", t("shell.noRole"), t("shell.noRoleText", { role }), home));
  }
}

async function signOut() {
  await remove("sign-in");
  otherTabs.postMessage("signed out");
  clear();
}

function clear() {
  forget();
  history.replaceState(null, "", location.pathname);
  become(null);
}

/** Takes a link's token out of the address, and so out of the tab's history. */
function takeToken() {
  if (!location.hash.startsWith(LINK)) return null;
  const token = location.hash.slice(LINK.length);
  history.replaceState(null, "", location.pathname);
  return token;
}

/** @param {string | null} token */
async function start(token) {
  applyPreferences();
  try {
    const who = await whoIsSignedIn();
    if (who || !token) become(who);
    // Someone else's link would put this person's uploads in that someone's hands.
    const ask = () =>
      confirmed(t("signIn.switchTitle"), t("signIn.switchText"), t("signIn.switch"), "primary");
    if (token && (!who || (await ask()))) await useLink(token, who);
  } catch (error) {
    fill(
      app,
      h(
        "main",
        "sign-in",
        failure(error, () => start(token)),
      ),
    );
  }
}

/**
 * @param {string} token
 * @param {Identity | null} before
 */
async function useLink(token, before) {
  frame = null;
  try {
    become(await signIn(token));
  } catch (error) {
    if (!hasStatus(error, 401)) throw error;
    become(before, notice("warning", t("signIn.spent")));
    if (before) toast(t("signIn.spent"));
  }
}

addEventListener("hashchange", () => {
  const token = takeToken();
  if (token) return void start(token);
  showPage();
  scrollTo(0, 0);
  if (document.activeElement === document.body) frame?.main.focus({ preventScroll: true });
});
otherTabs.onmessage = ({ data }) => (data === "signed out" ? clear() : followCookie());
// A tab that the browser had put to sleep has heard nothing.
addEventListener("visibilitychange", () => identity && !document.hidden && followCookie());
addEventListener("redraw", () => become(identity));
addEventListener("unauthorized", () => frame && become(null, notice("info", t("signIn.ended"))));
// A file dropped beside its target would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event instanceof DragEvent && event.dataTransfer?.types.includes("Files"))
      event.preventDefault();
  });
}
void start(takeToken());
