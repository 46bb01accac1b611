// Searching runs and audit entries. The filters are in the address, so a search can be shared.

import { address } from "../../lib/api.js";
import { debounced, fill, h } from "../../lib/dom.js";
import { actor, duration, when } from "../../lib/format.js";
import { identity, may } from "../../lib/identity.js";
import { t, valuesOf, word } from "../../lib/language.js";
import { button, select, textInput } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { badge, empty } from "../../parts/notices.js";
import { pagedRecords } from "../../parts/paging.js";
import { gist, openEntry } from "./entry.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { AuditEntry } from "../../types.js" */

const TYPING_MILLISECONDS = 250;
const STATUSES =
  "success error timeout out_of_memory limit_exceeded crashed rejected cancelled interrupted running queued awaiting_approval".split(
    " ",
  );
const HOURS = ["1", "24", "168"];

/** @type {(query: URLSearchParams, signal: AbortSignal) => Child} */
export function runSearch(query, signal) {
  return search(query, signal, {
    section: "runs",
    path: "activity/runs",
    filter: ["status", t("activity.anyStatus"), STATUSES],
    headings: [t("code"), t("status"), t("user"), t("profile"), t("duration"), t("time")],
    cells: (entry) => [
      h(
        "button",
        { class: "button link mono", onclick: () => openEntry(entry) },
        h("span", "gist", gist(entry) || entry.run_id),
      ),
      entry.status && badge(entry.status),
      entry.user,
      entry.profile,
      typeof entry.duration_ms === "number" && duration(entry.duration_ms),
      when(entry.time),
    ],
  });
}

/** @type {(query: URLSearchParams, signal: AbortSignal) => Child} */
export function auditSearch(query, signal) {
  return search(query, signal, {
    section: "audit",
    path: "audit",
    filter: ["action", t("activity.anyAction"), valuesOf("action")],
    headings: [
      t("activity.action"),
      t("activity.about"),
      t("status"),
      t("user"),
      t("key"),
      t("time"),
    ],
    cells: (entry) => {
      const status =
        entry.status ?? (entry.approval?.status !== "pending" && entry.approval?.status);
      return [
        button(word("action", entry.action), () => openEntry(entry), { look: "link unbroken" }),
        gist(entry) && h("bdi", "gist", gist(entry)),
        status && badge(status),
        entry.user,
        h("span", "gist short", actor(entry.key_id)),
        when(entry.time),
      ];
    },
  });
}

/**
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @param {{section: string, path: string, filter: [string, string, string[]], headings: string[], cells: (entry: AuditEntry) => Child[]}} kind
 */
function search(query, signal, { section, path, filter: [filter, any, values], headings, cells }) {
  const results = h("div");
  const exported = h(
    "a",
    { class: "button", download: "audit.jsonl" },
    icon("download"),
    t("activity.export"),
  );
  const refresh = () => {
    if (signal.aborted) return;
    history.replaceState(null, "", `#/activity/${section}${query.size > 0 ? `?${query}` : ""}`);
    const hours = HOURS.find((hours) => hours === query.get("hours"));
    const since = hours && new Date(Date.now() - Number(hours) * 3_600_000).toISOString();
    const wanted = {
      search: query.get("search"),
      user: query.get("user"),
      [filter]: query.get(filter),
      since,
    };
    const nothing = Object.values(wanted).some(Boolean)
      ? empty("search", t("activity.noMatch"), t("activity.noMatchText"))
      : empty(
          "activity",
          t("activity.none"),
          t("activity.noneText"),
          may("run") && h("a", { class: "button", href: "#/playground" }, t("playground.open")),
        );
    exported.href = address("audit/export", wanted);
    fill(results, pagedRecords({ path, query: wanted, headings, cells, nothing }));
  };
  const refreshSoon = debounced(TYPING_MILLISECONDS, refresh);
  /** @type {(name: string) => (value: string) => void} */
  const setter = (name) => (value) => {
    if (value.trim()) query.set(name, value.trim());
    else query.delete(name);
    refreshSoon();
  };
  /** @type {(name: string, label: string) => HTMLElement} */
  const typed = (name, label) =>
    textInput(query.get(name) ?? "", setter(name), {
      type: "search",
      class: name,
      maxlength: 256,
      placeholder: label,
      "aria-label": label,
    });
  /** @type {(name: string, label: string, values: string[]) => HTMLElement} */
  const chosen = (name, label, values) =>
    select(
      [
        ["", label],
        ...values.map((value) => /** @type {[string, string]} */ ([value, word(name, value)])),
      ],
      query.get(name) ?? "",
      setter(name),
      { "aria-label": label },
    );
  refresh();
  const filters = h(
    "div",
    { class: "row filters", role: "search" },
    typed("search", t("activity.search")),
    may("administer") && !identity?.user && typed("user", t("user")),
    chosen(filter, any, values),
    chosen("hours", t("activity.anyTime"), HOURS),
    button(t("refresh"), refresh, { icon: "again", look: "bare" }),
    section === "audit" && exported,
  );
  return [filters, results];
}
