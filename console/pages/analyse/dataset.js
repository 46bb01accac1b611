// One table: how it is read, what was found in it, and what the model may see of it.

import { post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { cellText, dotted, percent, size } from "../../lib/format.js";
import { listed, t, word } from "../../lib/language.js";
import { button, checkbox, field, fold, select, tabs, textInput } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { dataTable, records } from "../../parts/layout.js";
import { failure, notice, waiting, warnings } from "../../parts/notices.js";
import { columnChoice, displaced, noteHidden } from "./draft.js";

/** @import { Column, Inspection, ReadOptions } from "../../types.js" */
/** @import { Draft, DraftTable } from "./draft.js" */

const PREVIEWED_ROWS = 10;
const ENCODINGS = [
  "UTF-8",
  "UTF-16LE",
  "UTF-16BE",
  "GB18030",
  "Big5",
  "Shift_JIS",
  "EUC-KR",
  "windows-1252",
  "windows-1251",
];
const DELIMITERS = { ",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space" };

/**
 * @param {DraftTable} table
 * @param {Draft} draft
 * @param {{onChange: () => void, onRemove: () => void, onAdd: (table: DraftTable) => void}} listeners
 */
export function datasetCard(table, draft, { onChange, onRemove, onAdd }) {
  const [about, settings, findings] = [
    h("p", "caption"),
    h("div", "stack tight"),
    h("div", "stack"),
  ];
  // Kept through a failed reading, so that another sheet can still be chosen.
  let known = table.schema;
  let [tab, readings] = [0, 0];

  /** @param {ReadOptions} options */
  const read = async (options) => {
    const reading = ++readings;
    noteHidden(table, draft);
    [table.options, table.schema] = [options, null];
    onChange();
    fill(findings, waiting(t("dataset.reading")));
    try {
      const wanted = { ...options, sample_rows: PREVIEWED_ROWS };
      const schema = await post(`files/${table.file.id}/inspection`, wanted, {
        clean_copy: "false",
      });
      if (reading !== readings) return;
      known = table.schema = schema;
      onChange();
      draw();
    } catch (error) {
      if (reading !== readings) return;
      draw();
      fill(
        findings,
        failure(error, () => read(options)),
      );
    }
  };

  const unusedSheets = () => {
    const siblings = draft.tables.filter(({ file }) => file.id === table.file.id);
    const used = siblings.map(({ options, schema }) => options.sheet ?? schema?.sheet);
    return known?.sheets?.filter(({ name, is_empty }) => !is_empty && !used.includes(name)) ?? [];
  };
  const addNext = () => {
    const [next] = unusedSheets();
    if (next) onAdd({ file: table.file, options: { sheet: next.name }, schema: null });
    draw();
  };

  const privacyCheck = () => {
    const names = displaced(table);
    const confirm = () => {
      table.earlier = [];
      onChange();
      draw();
    };
    const text = t("dataset.displaced", { names: listed(names) });
    const checked = button(t("dataset.checked"), confirm, { look: "small" });
    return names.length > 0 && notice("error", h("p", null, text), checked);
  };

  const draw = () => {
    const { schema } = table;
    const shape =
      schema &&
      `${t("dataset.rows", { count: schema.rows })} × ${t("dataset.columns", { count: schema.columns.length })}`;
    fill(
      about,
      dotted(
        shape,
        size(table.file.size_bytes),
        schema?.unit && t("dataset.unit", { unit: schema.unit }),
      ),
    );
    const addSheet =
      schema &&
      unusedSheets().length > 0 &&
      button(t("dataset.addSheet"), addNext, { icon: "add" });
    fill(settings, h("div", "fields reading", readingFields(table.options, known, read), addSheet));
    if (!schema) return;
    /** @type {[string, () => HTMLElement][]} */
    const views = [
      [t("dataset.schema"), () => columnList(schema.columns, draft, onChange)],
      [
        t("dataset.preview"),
        () =>
          dataTable({
            columns: schema.columns.map(({ name }) => name),
            rows: schema.sample_rows,
            total_rows: schema.rows,
          }),
      ],
    ];
    const [few, more] = [schema.warnings.slice(0, 5), schema.warnings.slice(5)];
    const others =
      more.length > 0 &&
      fold(t("dataset.moreWarnings", { count: more.length }), () => warnings(more));
    fill(
      findings,
      warnings(few),
      others,
      privacyCheck(),
      tabs(views, { first: tab, onChange: (index) => (tab = index) }),
    );
  };

  draw();
  if (!table.schema) void read(table.options);
  const title = h("div", "grow", h("h2", null, h("bdi", "name", table.file.name)), about);
  const remove = button(t("remove"), onRemove, { icon: "close", look: "bare" });
  return h(
    "section",
    "card stack dataset",
    h("header", "row unbroken", h("span", "tile", icon("table")), title, remove),
    settings,
    findings,
  );
}

/**
 * @param {ReadOptions} options
 * @param {Inspection | null} schema
 * @param {(options: ReadOptions) => void} read
 */
function readingFields(options, schema, read) {
  /** @type {(name: "encoding" | "delimiter" | "date_order" | "decimal_mark", found: string | null | undefined, choices: [string, string][]) => HTMLElement} */
  const choice = (name, found, choices) => {
    const automatic =
      found && !options[name] ? t("dataset.detected", { value: found }) : t("dataset.automatic");
    const onChange = (/** @type {string} */ value) =>
      read({ ...options, [name]: value || undefined });
    return field(
      word("dataset", name),
      select([["", automatic], ...choices], options[name] ?? "", onChange, { "data-key": name }),
    );
  };
  /** @type {[string, string][]} */
  const sheets = (schema?.sheets ?? []).map(({ name, is_empty, is_hidden }) => [
    name,
    dotted(name, is_hidden && t("dataset.hidden"), is_empty && t("dataset.empty")),
  ]);
  /** @type {[string, string][]} */
  const delimiters = Object.entries(DELIMITERS).map(([sign, name]) => [
    sign,
    word("delimiter", name),
  ]);
  const header = h("input", {
    type: "number",
    min: 0,
    max: 1_000_000,
    title: t("dataset.headerHint"),
    "data-key": "header",
    value: options.header_row ?? schema?.header_row ?? "",
    onchange: () =>
      header.reportValidity() &&
      read({ ...options, header_row: header.value ? header.valueAsNumber : undefined }),
  });
  const isText = !schema || schema.delimiter !== null;
  // The rarer options are offered once a warning names them.
  const hasWarning = (/** @type {string} */ option) =>
    schema?.warnings.some(({ message }) => message.includes(`\`${option}\``));
  const pickSheet = (/** @type {string} */ sheet) =>
    read({ ...options, sheet, header_row: undefined });
  return [
    sheets.length > 0 &&
      field(
        t("dataset.sheet"),
        select(sheets, options.sheet ?? schema?.sheet ?? "", pickSheet, { "data-key": "sheet" }),
      ),
    (isText || sheets.length > 0) && field(t("dataset.header_row"), header),
    isText &&
      choice(
        "encoding",
        schema?.encoding,
        ENCODINGS.map((name) => [name, name]),
      ),
    isText &&
      choice(
        "delimiter",
        delimiters.find(([sign]) => sign === schema?.delimiter)?.[1] ?? schema?.delimiter,
        delimiters,
      ),
    (!schema || options.date_order || hasWarning("date_order")) &&
      choice("date_order", null, [
        ["day_first", t("dataset.dayFirst")],
        ["month_first", t("dataset.monthFirst")],
      ]),
    (options.decimal_mark || hasWarning("decimal_mark")) &&
      choice("decimal_mark", null, [
        ["point", "1,234.5"],
        ["comma", "1.234,5"],
      ]),
    (options.keep_totals || hasWarning("keep_totals")) &&
      checkbox(
        t("dataset.keep_totals"),
        options.keep_totals ?? false,
        (keep) => read({ ...options, keep_totals: keep || undefined }),
        { "data-key": "totals" },
      ),
  ];
}

/**
 * @param {Column[]} columns
 * @param {Draft} draft
 * @param {() => void} onChange
 */
function columnList(columns, draft, onChange) {
  /** @type {[string, string][]} */
  const levels = ["values", "masked", "excluded"].map((level) => [level, word("access", level)]);
  const rows = columns.map(({ name, type, unit, null_rate, sample_values }) => {
    const choice = columnChoice(draft, name);
    /** @type {(part: "access" | "description") => (value: string) => void} */
    const setter = (part) => (value) => {
      choice[part] = value;
      // The choice holds for that name in every table.
      for (const twin of document.querySelectorAll(
        `[data-key="${CSS.escape(`${part} ${name}`)}"]`,
      )) {
        if (twin !== document.activeElement) Object.assign(twin, { value });
      }
      onChange();
    };
    const kind = dotted(
      word("type", type),
      unit,
      null_rate > 0 && t("dataset.missing", { share: percent(null_rate) }),
    );
    return [
      h("div", null, h("bdi", "name", name), h("p", "caption", kind)),
      h("bdi", "gist", listed(sample_values.slice(0, 3).map(cellText))),
      textInput(choice.description, setter("description"), {
        placeholder: t("optional"),
        maxlength: 500,
        "aria-label": t("dataset.describe", { name }),
        "data-key": `description ${name}`,
      }),
      select(levels, choice.access, setter("access"), {
        class: "access",
        "aria-label": t("dataset.accessTo", { name }),
        "data-key": `access ${name}`,
      }),
    ];
  });
  const headings = [
    t("dataset.column"),
    t("dataset.examples"),
    t("dataset.meaning"),
    t("dataset.access"),
  ];
  return h("div", "columns", records(headings, rows));
}
