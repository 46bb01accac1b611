// Makes strings from user code safe to send.
"use strict";

const { Math } = globalThis;

/**
 * Gives valid text of bounded length. Both ends survive, since either may be the point.
 *
 * @param {string} text
 * @param {number} maxLength
 */
function shorten(text, maxLength) {
  if (text.length > maxLength) {
    const tail = Math.floor(maxLength / 4);
    text = `${text.slice(0, maxLength - tail - 3)} … ${text.slice(-tail)}`;
  }
  return text.toWellFormed();
}

module.exports = { shorten };
