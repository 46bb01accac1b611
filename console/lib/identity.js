// Who is signed in, and what this tab remembers for them.

/** @import { Identity, Role } from "../types.js" */

/** @type {Identity | null} */
export let identity = null;

/** @param {Identity | null} who */
export function setIdentity(who) {
  identity = who;
  const name = who && JSON.stringify([who.tenant, who.user, who.key_id]);
  // Drafts outlast a sign-in that expired, but are never shown to someone else.
  if (name && recall("identity", name) !== name) forget();
  if (name) remember("identity", name);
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
