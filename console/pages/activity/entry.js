// One run, or one entry of the audit log.

import { get, hasStatus, post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { actor, moment } from "../../lib/format.js";
import { may } from "../../lib/identity.js";
import { listed, said, t, word } from "../../lib/language.js";
import { codeBlock, jsonBlock } from "../../parts/code.js";
import { button, dialog, fold } from "../../parts/controls.js";
import { chips, facts } from "../../parts/layout.js";
import { badge, loaded } from "../../parts/notices.js";
import { runOutput, runSummary } from "../../parts/output.js";
import { openInPlayground } from "../playground/state.js";

/** @import { AuditEntry, Run } from "../../types.js" */

const MAX_GIST_CHARACTERS = 160;
/** Nearly every script begins with such lines, so they tell none apart. */
const PREAMBLE = /^\s*($|#|\/\/|import\s|from\s+\S+\s+import\s)/;

/** @param {AuditEntry} entry */
export function gist({
  code,
  file,
  call,
  approval,
  tool,
  network,
  paths,
  requested,
  roles,
  ...entry
}) {
  const lines = code?.split("\n", 100) ?? [];
  const found = [
    file?.path,
    call?.tool,
    approval && (approval.kind === "tool_call" ? approval.tool : word("kind", approval.tool)),
    tool?.name,
    network && `${network.method} ${network.host ?? ""}`,
    lines
      .filter((line) => !PREAMBLE.test(line))
      .map((line) => line.trim())
      .join(" ⏎ ") || lines[0],
    paths && listed(paths),
    requested && listed([...(requested.pip ?? []), ...(requested.npm ?? [])]),
    roles && listed(roles.map((role) => word("role", role))),
    entry.subject_key_id,
    entry.session_id,
  ].find(Boolean);
  return found?.trim().slice(0, MAX_GIST_CHARACTERS) ?? "";
}

/** @param {string | null | undefined} id */
function searchFor(id, name = id) {
  const href = `#/activity/${may("administer") ? "audit" : "runs"}?${new URLSearchParams({ search: id ?? "" })}`;
  return id && h("a", { href }, name === id ? h("code", null, id) : name);
}

/** @param {AuditEntry} entry */
export function openEntry(entry) {
  const { code, language: given, profile, ...rest } = entry;
  const language = given ?? "json";
  const isRun = entry.action === "run" && may("run");
  const tryIt = () =>
    openInPlayground({ code: code ?? "", language, profile: profile ?? "standard" });
  const drawer = dialog(
    word("action", entry.action),
    "drawer",
    facts(
      [t("status"), !isRun && entry.status && badge(entry.status)],
      [t("activity.about"), !code && gist(entry)],
      [t("time"), moment(entry.time)],
      [t("user"), entry.user],
      [t("key"), searchFor(entry.key_id, actor(entry.key_id))],
      [t("profile"), entry.profile],
      [t("action.run"), searchFor(entry.run_id)],
      [t("session"), searchFor(entry.session_id)],
      [t("conversation"), searchFor(entry.conversation)],
      [t("approval.reason"), entry.reason && said(entry.reason, entry.reason_ref)],
      [t("activity.inputs"), chips(entry.inputs?.map((file) => file.name) ?? [])],
      [t("activity.outputs"), !isRun && chips(entry.outputs?.map((file) => file.path) ?? [])],
    ),
    code && [
      h(
        "div",
        "row spread",
        h("h3", "label", t(entry.call ? "subject.arguments" : "code")),
        isRun && button(t("playground.open"), tryIt, { look: "small" }),
      ),
      codeBlock(code, language),
    ],
    isRun && [h("h3", "label", t("output")), loaded(() => result(entry, () => drawer.close()))],
    fold(t("activity.whole"), () =>
      jsonBlock({ ...rest, language: entry.language, profile: entry.profile }),
    ),
  );
}

/**
 * @param {AuditEntry} entry
 * @param {() => void} close
 */
async function result(entry, close) {
  const [path, query] = [`runs/${entry.run_id}`, { user: entry.user }];
  /** @type {Run | null} */
  const run = await get(path, query).catch((error) =>
    hasStatus(error, 404) ? null : Promise.reject(error),
  );
  if (!run)
    return [
      entry.status && h("p", null, badge(entry.status)),
      h("p", "muted", t("output.expired")),
    ];
  if (!["queued", "running", "awaiting_approval"].includes(run.status)) {
    return [runSummary(run), await runOutput(run, entry.user)];
  }
  const stop = async () => {
    await post(`${path}/cancel`, undefined, query);
    close();
    openEntry(entry);
  };
  return h(
    "p",
    "row",
    badge(run.status),
    button(t("stop"), stop, { icon: "stop", look: "small caution" }),
  );
}
