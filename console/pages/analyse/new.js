// From dropped files to the first question.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { may } from "../../lib/identity.js";
import { t, word } from "../../lib/language.js";
import { button, checkbox, field, fold, select } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { notice, ticked } from "../../parts/notices.js";
import { uploader } from "../../parts/uploads.js";
import { ask, composer } from "./composer.js";
import { datasetCard } from "./dataset.js";
import { displaced, recallDraft, rememberDraft, requestFor } from "./draft.js";
import { sampleTable } from "./sample.js";

/** @import { List, Profile } from "../../types.js" */
/** @import { Draft, DraftTable } from "./draft.js" */

/** @param {AbortSignal} signal */
export async function newAnalysis(signal) {
  /** @type {[{model: string | null}, List<Profile>]} */
  const [{ model }, profiles] = await Promise.all([get("analyst"), get("profiles")]);
  const draft = recallDraft();
  const [page, tables, privacy] = [
    h("div", "stack new-analysis"),
    h("div", "stack"),
    h("p", "caption"),
  ];

  const changed = () => {
    // A reading that ends after the page was left must not overwrite a newer draft.
    if (signal.aborted) return;
    rememberDraft(draft);
    const isRead = draft.tables.every(({ schema }) => schema);
    page.classList.toggle("has-tables", draft.tables.length > 0);
    question.block(
      (!model && t("analyse.needsModel")) ||
        (draft.tables.length === 0 && t("analyse.needsFile")) ||
        (!isRead && t("analyse.needsReading")) ||
        (draft.tables.some((table) => displaced(table).length > 0) && t("analyse.needsCheck")),
    );
    fill(privacy, icon("eye"), " ", privacyInWords(draft));
  };
  /** @param {DraftTable} table */
  const show = (table) => {
    const onRemove = () => {
      draft.tables = draft.tables.filter((other) => other !== table);
      card.remove();
      changed();
    };
    const card = tables.appendChild(
      datasetCard(table, draft, { onChange: changed, onRemove, onAdd: add }),
    );
  };
  /** @param {DraftTable} table */
  const add = (table) => {
    if (signal.aborted) {
      const later = recallDraft();
      return rememberDraft({ ...later, tables: [...later.tables, table] });
    }
    draft.tables.push(table);
    show(table);
  };
  const question = composer({
    label: t("analyse.question"),
    hint: t("analyse.questionHint"),
    text: draft.question,
    onInput: (text) => rememberDraft(Object.assign(draft, { question: text })),
    onAsk: async () => {
      const { conversation } = await ask(requestFor(draft));
      rememberDraft(null);
      location.hash = `#/analyse/${encodeURIComponent(conversation)}`;
    },
  });

  const uploads = uploader(page, (file) => add({ file, options: {}, schema: null }));
  const zone = h(
    "div",
    "drop-zone",
    h("span", "tile", icon("upload")),
    h("div", "words", h("p", "title", t("analyse.drop")), h("p", "caption", t("analyse.formats"))),
    h(
      "div",
      "row center",
      button(t("analyse.choose"), uploads.choose),
      button(t("analyse.sample"), () => uploads.send(sampleTable()), { look: "quiet sample" }),
    ),
  );
  const noModel =
    !model &&
    notice(
      "info",
      h("strong", null, t("problem.no_model")),
      h("p", null, ticked(t("analyse.noModel"))),
    );
  const settings = h("div", "stack tight", privacy, options(draft, profiles.items, changed));
  draft.tables.forEach(show);
  changed();
  fill(page, noModel, tables, zone, uploads.elements, question.element, settings);
  return page;
}

/** @param {Draft} draft */
function privacyInWords(draft) {
  const { sample_rows, schema_only, masked_columns, excluded_columns } = requestFor(draft).privacy;
  const sentences = [
    schema_only
      ? t("privacy.schema")
      : sample_rows > 0
        ? t("privacy.rows", { count: sample_rows })
        : t("privacy.noRows"),
    masked_columns.length > 0 && t("privacy.masked", { count: masked_columns.length }),
    excluded_columns.length > 0 && t("privacy.excluded", { count: excluded_columns.length }),
  ];
  return sentences.filter(Boolean).join(" ");
}

/**
 * @param {Draft} draft
 * @param {Profile[]} profiles
 * @param {() => void} changed
 */
function options(draft, profiles, changed) {
  /** @param {Partial<Draft>} choices */
  const choose = (choices) => {
    Object.assign(draft, choices);
    changed();
  };
  const usable = profiles
    .filter(({ allows_inputs, languages }) => allows_inputs && languages.includes("python"))
    .map(({ name }) => name);
  if (!usable.includes(draft.profile)) draft.profile = usable[0] ?? draft.profile;
  return fold(t("analyse.options"), () => {
    /** @type {[string, string][]} */
    const amounts = ["schema", "0", "3", "10", "20"].map((amount) => [
      amount,
      word("samples", amount, t("samples.some", { amount })),
    ]);
    const oninput = () => choose({ instructions: instructions.value });
    const instructions = h("textarea", {
      rows: 2,
      maxlength: 5000,
      placeholder: t("analyse.instructionsHint"),
      value: draft.instructions,
      oninput,
    });
    return [
      h(
        "div",
        "fields",
        field(
          t("analyse.samples"),
          select(amounts, draft.samples, (samples) => choose({ samples })),
        ),
        field(
          t("profile"),
          select(
            usable.map((name) => [name, name]),
            draft.profile,
            (profile) => choose({ profile }),
          ),
        ),
      ),
      field(t("analyse.instructions"), instructions),
      may("approve") &&
        checkbox(t("analyse.approvePlan"), draft.approvesPlan, (approvesPlan) =>
          choose({ approvesPlan }),
        ),
    ];
  });
}
