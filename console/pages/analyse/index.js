// Questions about tables: a new one, or a conversation, beside the recent ones.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { fromNow } from "../../lib/format.js";
import { t, word } from "../../lib/language.js";
import { icon } from "../../parts/icons.js";
import { pageHeading } from "../../parts/layout.js";
import { loaded, toneOf } from "../../parts/notices.js";
import { conversationView } from "./conversation.js";
import { newAnalysis } from "./new.js";

/** @import { AnalysisSummary, List, Visit } from "../../types.js" */

const MAX_RECENT = 20;

/** @param {Visit} visit */
export function analysePage({ path: [conversation], signal }) {
  const recent = h("nav", { class: "list-panel", "aria-label": t("analyse.recent") });
  const refresh = () =>
    get("analyses", { limit: 100 }).then(
      (page) => fill(recent, recentLinks(page, conversation)),
      () => {},
    );
  const begin =
    conversation && h("a", { class: "button", href: "#/analyse" }, icon("add"), t("analyse.new"));
  // Afterwards, so that the list is never behind the conversation.
  const content = loaded(() =>
    (conversation ? conversationView(conversation, refresh, signal) : newAnalysis(signal)).finally(
      () => void refresh(),
    ),
  );
  return [
    pageHeading(t("page.analyse"), t("analyse.lead"), begin),
    h("div", "with-panel", content, recent),
  ];
}

/**
 * Each conversation goes by its first question, and the state of its last.
 * @param {List<AnalysisSummary>} page
 * @param {string | undefined} current
 */
function recentLinks({ items }, current) {
  /** @type {Map<string, AnalysisSummary>} */
  const found = new Map();
  for (const item of items) {
    found.set(item.conversation, {
      ...(found.get(item.conversation) ?? item),
      question: item.question,
    });
  }
  const links = [...found.values()]
    .slice(0, MAX_RECENT)
    .map(({ conversation, question, status, created_at }) => {
      const href = `#/analyse/${encodeURIComponent(conversation)}`;
      const about = h(
        "span",
        "caption",
        h("span", `dot ${toneOf(status)}`),
        ` ${word("status", status)} · ${fromNow(created_at)}`,
      );
      return h(
        "a",
        { href, "aria-current": conversation === current && "true", "data-key": href },
        h("bdi", null, question),
        about,
      );
    });
  return links.length > 0 && [h("h2", "label", t("analyse.recent")), links];
}
