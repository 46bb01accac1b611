// The questions of one conversation. All of it is on the server, so a reload loses nothing.

import { every, follow, get, remove } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { dotted } from "../../lib/format.js";
import { recall, remember } from "../../lib/identity.js";
import { t, word } from "../../lib/language.js";
import { button, confirmed } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { chips } from "../../parts/layout.js";
import { empty, failure, loaded } from "../../parts/notices.js";
import { answerView } from "./answer.js";
import { ask, composer } from "./composer.js";
import { progressView } from "./progress.js";

/** @import { Analysis } from "../../types.js" */

/** @param {Analysis} analysis */
const isUnderWay = ({ status }) => status === "running" || status === "awaiting_approval";

/**
 * @param {string} conversation
 * @param {() => unknown} onChange
 * @param {AbortSignal} signal
 */
export async function conversationView(conversation, onChange, signal) {
  const summaries = await every("analyses", { conversation });
  /** @type {Analysis[]} */
  const all = await Promise.all(summaries.toReversed().map(({ id }) => get(`analyses/${id}`)));
  if (all.length === 0) return empty("clock", t("analyse.gone"), t("analyse.goneText"));
  const [turns, tables] = [h("div", "stack turns"), h("div", "grow")];
  const announcer = h("p", { class: "unseen", role: "status" });
  let underWay = 0;

  /** @type {(earlier: Analysis, changes: object) => Promise<void>} */
  const askAgain = async (earlier, changes) => {
    // The server would otherwise take these from the last question, which this may not be.
    const { question, files, instructions, column_descriptions, privacy, profile, approve_plan } =
      earlier;
    const briefing = { files, instructions, column_descriptions, privacy, profile, approve_plan };
    const analysis = await ask({ question, conversation, ...briefing, ...changes });
    all.push(analysis);
    add(analysis).scrollIntoView({ behavior: "smooth" });
    onChange();
  };

  /** @param {Analysis} analysis */
  const showTables = (analysis) => {
    if (analysis.datasets.length > 0) fill(tables, tableChips(analysis));
    return analysis;
  };

  /** @param {Analysis} analysis */
  const finish = (analysis) => {
    showTables(analysis);
    return loaded(() => answerView(analysis, (changes) => askAgain(analysis, changes)));
  };

  /** @type {(analysis: Analysis, body: HTMLElement) => Promise<void>} */
  const watch = async (analysis, body) => {
    const [path, progress] = [`analyses/${analysis.id}`, progressView(analysis)];
    fill(body, progress.element);
    underWay += 1;
    next.block(t("analyse.needsAnswer"));
    const update = () =>
      get(path)
        .then(showTables)
        .then(progress.update, () => {});
    try {
      /** @type {Analysis | null} */
      const result = await follow(path, { progress: update }, signal);
      if (!result) return;
      fill(body, finish(result));
      fill(announcer, word("status", result.status));
      onChange();
    } catch (error) {
      fill(body, failure(error));
    }
    underWay -= 1;
    next.block(underWay > 0 && t("analyse.needsAnswer"));
  };

  /** @param {Analysis} analysis */
  const add = (analysis) => {
    const body = h("div", "card");
    if (isUnderWay(analysis)) void watch(analysis, body);
    else fill(body, finish(analysis));
    return turns.appendChild(
      h("article", "turn", h("h2", { class: "question", dir: "auto" }, analysis.question), body),
    );
  };

  const typed = `follow-up ${conversation}`;
  const next = composer({
    label: t("analyse.followUp"),
    hint: t("analyse.followUp"),
    text: recall(typed, ""),
    onInput: (text) => remember(typed, text),
    onAsk: async (question) => {
      await askAgain(all[all.length - 1], { question });
      remember(typed, "");
    },
  });
  const erase = async () => {
    if (!(await confirmed(t("analyse.deleteTitle"), t("analyse.deleteText"), t("analyse.delete"))))
      return;
    for (const { id } of all) await remove(`analyses/${id}`);
    location.hash = "#/analyse";
  };
  const last = all.map(add).at(-1);
  // Once it is in the page.
  if (all.length > 1) setTimeout(() => last?.scrollIntoView());
  const header = h(
    "div",
    "row unbroken",
    tables,
    button(t("analyse.delete"), erase, { icon: "trash", look: "bare" }),
  );
  return [header, turns, next.element, announcer];
}

/** @param {Analysis} analysis */
function tableChips({ datasets }) {
  const described = datasets.map(({ schema }) => [
    icon("table"),
    h("bdi", null, dotted(schema.file, schema.sheet)),
    h("span", "muted", t("dataset.rows", { count: schema.rows })),
  ]);
  return chips(described);
}
