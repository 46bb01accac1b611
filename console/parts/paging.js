// A table that fetches its next page on request.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { button } from "./controls.js";
import { record, records } from "./layout.js";
import { loaded } from "./notices.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * @template T
 * @param {{path: string, query: import("../lib/api.js").Query, headings: string[], cells: (item: T) => Child[], nothing: Child}} list
 */
export function pagedRecords({ path, query, headings, cells, nothing }) {
  return loaded(async () => {
    /** @type {import("../types.js").List<T>} */
    let page = await get(path, query);
    if (page.items.length === 0) return nothing;
    const table = records(headings, page.items.map(cells));
    const extend = async () => {
      page = await get(path, { ...query, cursor: page.next_cursor });
      table.tBodies[0].append(...page.items.map((item) => record(headings, cells(item))));
      if (!page.next_cursor) more.remove();
    };
    const more = h("p", "row center", button(t("more"), extend));
    return [h("div", "card flush", table), page.next_cursor && more];
  });
}
