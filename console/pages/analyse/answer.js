// A finished analysis: the answer, then charts and tables, then downloads, then the work behind them.

import { fill, h } from "../../lib/dom.js";
import { recall, remember } from "../../lib/identity.js";
import { listed, said, t, word } from "../../lib/language.js";
import { Artifacts } from "../../parts/artifacts.js";
import { button, fold } from "../../parts/controls.js";
import { editor } from "../../parts/editor.js";
import { dataTable } from "../../parts/layout.js";
import { markdown } from "../../parts/markdown.js";
import { notice, ticked, warnings } from "../../parts/notices.js";
import { workView } from "./work.js";

/** @import { Analysis, CodeError } from "../../types.js" */

const SHOWN_AS_MARKS = ["unsupported_number", "unsupported_link"];

/**
 * @param {Analysis} analysis
 * @param {(changes: object) => Promise<void>} askAgain
 */
export async function answerView(analysis, askAgain) {
  const { answer, claims, charts, downloads, error } = analysis;
  const [files, prose] = await Promise.all([
    Artifacts.of(analysis.run_id),
    answer && markdown(answer, claims, [...charts, ...downloads]),
  ]);
  const tables = analysis.tables.flatMap((table) => {
    const file = downloads.find(({ id }) => id === table.file_id);
    return file ? files.card(file, () => dataTable(table)) : [];
  });
  const others = downloads.filter(
    ({ id }) => !analysis.tables.some((table) => table.file_id === id),
  );
  /** @type {(title: string, items: HTMLElement[]) => HTMLElement | false} */
  const group = (title, items) =>
    items.length > 0 && h("section", "stack tight", h("h3", "label", title), items);
  const cautions = analysis.warnings
    .filter(({ code }) => !SHOWN_AS_MARKS.includes(code))
    .map((warning) => withFile(warning, analysis));
  const count = cautions.length;
  return [
    error && failureView(analysis, error),
    analysis.status === "unanswerable" && notice("info", t("answer.unanswerable")),
    prose,
    unsupported(analysis),
    count > 2
      ? fold(t("answer.warnings", { count }), () => warnings(cautions), "cautious")
      : warnings(cautions),
    group(
      t("answer.charts"),
      charts.map((chart) => files.chart(chart)),
    ),
    group(t("answer.tables"), tables),
    group(
      t("answer.downloads"),
      others.map((file) => files.card(file)),
    ),
    workView(analysis),
    actions(analysis, askAgain),
  ];
}

/**
 * Parts a table's warning from the file's name before it, so that its wording is recognised.
 * @param {import("../../types.js").Warning} warning
 * @param {Analysis} analysis
 */
function withFile(warning, { datasets }) {
  const names = datasets.map(({ schema }) => schema.file);
  const file = names.find((name) => warning.message.startsWith(`${name}: `));
  return file ? { ...warning, file, message: warning.message.slice(file.length + 2) } : warning;
}

/** @param {Analysis} analysis */
function unsupported({ claims }) {
  const flagged = new Set(claims.filter((claim) => claim.source === null).map(({ text }) => text));
  const values = { count: flagged.size, items: listed([...flagged]) };
  return flagged.size > 0 && notice("warning", t("answer.marked", values));
}

/**
 * @param {Analysis} analysis
 * @param {CodeError} error
 */
function failureView({ status, retries }, error) {
  const last = error.name === "ScriptFailed" ? retries.at(-1)?.error : undefined;
  const traceback =
    last && (last.traceback || `${last.name}: ${said(last.message, last.message_ref)}`);
  const details = () =>
    traceback
      ? h("pre", { class: "log", tabindex: 0 }, traceback)
      : h("p", null, ticked(said(error.message, error.message_ref)));
  return notice(
    status === "cancelled" ? "info" : "error",
    h("strong", null, word("failure", error.name, t("failure.NotAnalysed"))),
    status !== "cancelled" && fold(t(traceback ? "output.traceback" : "details"), details),
  );
}

/**
 * @param {Analysis} analysis
 * @param {(changes: object) => Promise<void>} askAgain
 */
function actions(analysis, askAgain) {
  const place = h("div", "stack tight");
  const script = analysis.code ?? analysis.retries.findLast((retry) => retry.code)?.code;
  const edited = `code ${analysis.id}`;
  const offer = () => {
    remember(edited, null);
    const again = button(t("answer.again"), () => askAgain({}), { icon: "again", look: "small" });
    fill(
      place,
      h(
        "div",
        "row",
        again,
        script && button(t("answer.edit"), edit, { icon: "edit", look: "small", key: "code" }),
      ),
    );
  };
  const edit = () => {
    let code = recall(edited, script ?? "");
    const run = button(t("answer.runEdited"), () => askAgain({ code }).then(offer), {
      icon: "play",
      look: "primary",
    });
    const onChange = (/** @type {string} */ text) => remember(edited, (code = text));
    fill(
      place,
      editor(code, "python", { onChange, onRun: () => run.click() }),
      h("p", "caption", ticked(t("answer.editHint")), " ", h("span", "keys", t("code.keys"))),
      h("div", "row", run, button(t("cancel"), offer, { key: "code" })),
    );
  };
  if (recall(edited, "")) edit();
  else offer();
  return place;
}
