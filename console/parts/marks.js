// Carries claims through the Markdown parser, which gives no places, as signs in the text.

/** @import { Claim } from "../types.js" */

// Emphasis depends on whether punctuation is beside it, so a sign is of its neighbour's kind.
const [LETTER_SIGN, PUNCTUATION_SIGN] = ["\ufdd0", "\u2e3b"];
/** One with an index starts that claim, and one without ends it. */
const SIGN = /[\ufdd0\u2e3b]\ufdd1(\d*)[\ufdd0\u2e3b]/g;

/**
 * @param {string} neighbour
 * @param {number | ""} index
 */
function sign(neighbour, index) {
  const edge = /[\p{P}\p{S}]/u.test(neighbour) ? PUNCTUATION_SIGN : LETTER_SIGN;
  return `${edge}\ufdd1${index}${edge}`;
}

export class Marks {
  /** @type {{characters: string[], claim?: Claim}[]} */
  #parts = [];
  #show;

  /**
   * A claim that starts within an earlier one is left out.
   * @param {string} text
   * @param {Claim[]} claims
   * @param {(text: string, claim: Claim | undefined) => Node | string} show
   */
  constructor(text, claims, show) {
    this.#show = show;
    const characters = [...text];
    let done = 0;
    for (const claim of claims.toSorted((first, second) => first.start - second.start)) {
      const { start, end } = claim;
      if (start < done || end <= start || end > characters.length) continue;
      this.#parts.push({ characters: characters.slice(done, start) });
      this.#parts.push({ characters: characters.slice(start, end), claim });
      done = end;
    }
    this.#parts.push({ characters: characters.slice(done) });
  }

  /** @param {string} text */
  static strip(text) {
    return text.replace(SIGN, "");
  }

  /** The text with a sign on each side of each claim. */
  get source() {
    const signed = this.#parts.map(({ characters, claim }, index) => {
      const [text, last] = [characters.join(""), characters[characters.length - 1]];
      return claim ? sign(characters[0], index) + text + sign(last, "") : text;
    });
    return signed.join("");
  }

  /** Shows the texts that were parsed from `source`, which must come in order. */
  reader() {
    /** @type {Claim | undefined} */
    let claim;
    return (/** @type {string} */ text) =>
      text.split(SIGN).flatMap((part, position) => {
        if (position % 2 === 0) return part ? [this.#show(part, claim)] : [];
        claim = part ? this.#parts[Number(part)]?.claim : undefined;
        return [];
      });
  }

  unparsed() {
    return this.#parts.map(({ characters, claim }) => this.#show(characters.join(""), claim));
  }
}
