// How an answer came about: the plan, the code, the log, the retries, and what the model saw.

import { get, hasStatus } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { dotted } from "../../lib/format.js";
import { listed, t, word } from "../../lib/language.js";
import { codeBlock, jsonBlock } from "../../parts/code.js";
import { fold } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { chips, facts } from "../../parts/layout.js";
import { loaded } from "../../parts/notices.js";
import { codeError, printed, runSummary } from "../../parts/output.js";
import { planDetails } from "../../parts/subject.js";

/** @import { Analysis, List, Run } from "../../types.js" */
/** @typedef {{stage: string, request: {system?: unknown, messages?: {role: string, content: unknown}[]}, reply: string | null}} Exchange */

/** @param {Analysis} analysis */
export function workView(analysis) {
  const { plan, code, retries, package_requests, summary } = analysis;
  const run = analysis.run_id ?? retries.findLast((retry) => retry.run_id)?.run_id;
  const wasDenied = analysis.error?.name === "CodeNotApproved";
  const hasRun =
    Boolean(run) || (!wasDenied && analysis.progress.some(({ stage }) => stage === "running"));
  const line = h(
    "p",
    "row unbroken ran",
    icon("approvals"),
    t(hasRun ? "work.ran" : "work.didNotRun", { profile: analysis.profile }),
  );
  const packages = package_requests.map((asked) =>
    dotted(
      asked.package,
      asked.reason,
      t(asked.is_installed ? "work.installed" : "work.notInstalled"),
    ),
  );
  return h(
    "section",
    "work folds",
    line,
    plan && fold(t("work.plan"), () => planDetails(plan)),
    code && fold(t("code"), () => codeBlock(code, "python")),
    run &&
      fold(t("output.log"), () => [
        loaded(() => logOf(run)),
        summary !== null && [h("h3", "label", "summary.json"), jsonBlock(summary)],
      ]),
    retries.length > 0 &&
      fold(t("work.retries", { count: retries.length }), () => retries.map(attempt)),
    packages.length > 0 && fold(t("subject.packages"), () => chips(packages)),
    fold(t("work.saw"), () => loaded(() => transcript(analysis))),
  );
}

/** @param {string} id */
async function logOf(id) {
  /** @type {Run | null} */
  const run = await get(`runs/${id}`).catch((error) =>
    hasStatus(error, 404) ? null : Promise.reject(error),
  );
  if (!run) return h("p", "muted", t("output.expired"));
  return [runSummary(run), printed(run) || h("p", "muted", t("work.silent"))];
}

/**
 * @param {Analysis["retries"][number]} retry
 * @param {number} index
 */
function attempt({ code, error }, index) {
  return [
    h("h3", "label", t("work.attempt", { number: index + 1 })),
    code && codeBlock(code, "python", { marked: [error.line] }),
    codeError(error),
  ];
}

/** @param {Analysis} analysis */
async function transcript({ id, model, tokens, privacy }) {
  /** @type {List<Exchange>} */
  const { items } = await get(`analyses/${id}/transcript`);
  if (items.length === 0) return h("p", "muted", t("work.sawNothing"));
  const exchanges = items.map((exchange, index) =>
    fold(`${index + 1}. ${word("step", exchange.stage)}`, () => messages(exchange)),
  );
  return [
    facts(
      [t("work.model"), model],
      [t("work.tokens"), t("work.tokenCounts", { input: tokens.input, output: tokens.output })],
      [t("work.masked"), listed(privacy.masked_columns)],
      [t("work.excluded"), listed(privacy.excluded_columns)],
    ),
    h("div", "folds", exchanges),
  ];
}

/** @param {Exchange} exchange */
function messages({ request, reply }) {
  /** @type {(role: string, content: unknown) => import("../../lib/dom.js").Child} */
  const shown = (role, content) => [
    h("h4", "label", word("speaker", role)),
    h(
      "pre",
      { class: "log", tabindex: 0 },
      typeof content === "string" ? content : JSON.stringify(content, null, 2),
    ),
  ];
  return [
    request.system !== undefined && shown("system", request.system),
    request.messages?.map(({ role, content }) => shown(role, content)),
    shown("reply", reply ?? t("work.noReply")),
    fold(t("work.exactly"), () => jsonBlock(request)),
  ];
}
