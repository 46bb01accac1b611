// The only way in which the console makes elements. A string always becomes a text node.

/** @typedef {Node | string | null | undefined | false | Children} Child */
/** @typedef {Child[]} Children */

/**
 * @param {Children} children
 * @returns {(Node | string)[]}
 */
function flat(children) {
  return children.flatMap((child) => (Array.isArray(child) ? flat(child) : child || []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown> | null} [attributes] A string is the class. `onNAME` adds a listener.
 * @param {Children} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const child of flat(children)) element.append(child);
  const given = typeof attributes === "string" ? { class: attributes } : (attributes ?? {});
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined || value === null || value === false) continue;
    if (typeof value === "function") {
      element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    } else if (name === "value") {
      Object.assign(element, { value });
    } else {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return element;
}

/**
 * Replaces an element's content. The focus moves to the new control with the same `data-key`.
 * @param {Element} element
 * @param {Children} children
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const key = element.contains(focused) && focused?.getAttribute("data-key");
  const content = document.createDocumentFragment();
  for (const child of flat(children)) content.append(child);
  element.replaceChildren(content);
  const again = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Repeats `action` while the page is in view. A failure waits for the next turn.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} action
 */
export async function repeat(milliseconds, signal, action) {
  for (await pause(milliseconds); !signal.aborted; await pause(milliseconds)) {
    if (!document.hidden) await action().catch(() => {});
  }
}

/**
 * @param {number} milliseconds
 * @param {() => void} action
 */
export function debounced(milliseconds, action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
