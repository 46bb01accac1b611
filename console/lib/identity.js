// Who is signed in, and what this tab remembers for them.

/** @import { Identity, Role } from "../types.js" */

/** @type {Identity | null} */
export let identity = null;

/** Tells the other tabs that the cookie has changed. */
export const otherTabs = new BroadcastChannel(`fumehood ${location.pathname}`);

/**
 * @param {Identity | null} who
 * @returns {boolean} Whether this tab was someone else's before.
 */
export function setIdentity(who) {
  identity = who;
  if (!who) return false;
  const [name, before] = [
    JSON.stringify([who.tenant, who.user, who.key_id]),
    recall("identity", ""),
  ];
  // Drafts outlast a sign-in that expired, but are never shown to someone else.
  if (before !== name) forget();
  remember("identity", name);
  return before !== "" && before !== name;
}

/**
 * Whether this tab shows that person, with those rights.
 * @param {Identity} who
 */
export function isCurrent(who) {
  const essence = (/** @type {Identity | null} */ one) =>
    JSON.stringify({ ...one, expires_at: null });
  return essence(who) === essence(identity);
}

/** @param {Role[]} roles Any one of them is enough. */
export function may(...roles) {
  return roles.some((role) => identity?.roles.includes(role));
}

/**
 * @template T
 * @param {string} name
 * @param {T} fallback
 * @param {"sessionStorage" | "localStorage"} [place]
 * @returns {T}
 */
export function recall(name, fallback, place = "sessionStorage") {
  try {
    return JSON.parse(window[place].getItem(`fumehood.${name}`) ?? "null") ?? fallback;
  } catch {
    return fallback;
  }
}

/**
 * Storage may be full or forbidden, and the console works without it.
 * @param {string} name
 * @param {unknown} value
 * @param {"sessionStorage" | "localStorage"} [place]
 */
export function remember(name, value, place = "sessionStorage") {
  try {
    window[place].removeItem(`fumehood.${name}`);
    window[place].setItem(`fumehood.${name}`, JSON.stringify(value));
  } catch {
    return;
  }
}

export function forget() {
  try {
    const ours = Object.keys(sessionStorage).filter((name) => name.startsWith("fumehood."));
    ours.forEach((name) => sessionStorage.removeItem(name));
  } catch {
    return;
  }
}
