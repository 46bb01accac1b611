// All that a request for approval would allow.

import { ApiError, address } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { may } from "../lib/identity.js";
import { said, t, word } from "../lib/language.js";
import { codeBlock, jsonBlock, revealed } from "./code.js";
import { fold } from "./controls.js";
import { icon } from "./icons.js";
import { chips, facts } from "./layout.js";
import { badge, loaded, notice } from "./notices.js";
import { findings } from "./output.js";

/** @import { Approval, AuditedFile, Packages, Plan, RunSubject, Subject } from "../types.js" */

const MAX_VIEWED_BYTES = 256 * 1024;

/** @param {string | null} risk */
const riskBadge = (risk) => badge(risk ?? "undeclared", "risk");
/** @param {string[]} names */
const named = (names) => chips(names.map(revealed));

/** @param {Subject} subject */
export function subjectTitle(subject) {
  switch (subject.kind) {
    case "tool_call":
      return t("subject.call", { tool: subject.tool });
    case "run":
      return subject.origin === "run"
        ? t("subject.run", { language: word("language", subject.language) })
        : word("subject", subject.origin);
    case "artifact":
      return t("subject.artifact", { name: subject.file.path });
    default:
      return word("subject", subject.kind);
  }
}

/** @param {Approval} request */
export function subjectDetails({ subject, session_id }) {
  switch (subject.kind) {
    case "tool_call":
      return [
        facts(
          [
            t("subject.tool"),
            h("span", "row", h("code", null, subject.tool), riskBadge(subject.risk)),
          ],
          [t("subject.description"), subject.description && revealed(subject.description)],
        ),
        h("h3", "label", t("subject.arguments")),
        jsonBlock(subject.arguments),
      ];
    case "run":
      return run(subject, session_id !== null);
    case "install":
      return facts(
        [t("subject.packages"), packages(subject.packages)],
        [t("profile"), subject.profile],
      );
    case "plan": {
      const { question, files, profile } = subject.plan;
      const names = files.map(({ name, sheet }) => (sheet ? `${name} · ${sheet}` : name));
      const asked = facts(
        [t("subject.question"), revealed(question)],
        [t("subject.files"), named(names)],
        [t("profile"), profile],
      );
      return [asked, planDetails(subject.plan)];
    }
    case "artifact":
      return heldFile(subject.file, said(subject.reason, subject.reason_ref));
    default:
      return jsonBlock(subject);
  }
}

/** @param {Plan} plan */
export function planDetails(plan) {
  return facts(
    [
      t("plan.steps"),
      h(
        "ol",
        "steps",
        plan.steps.map((step) => h("li", null, revealed(step))),
      ),
    ],
    [t("plan.columns"), named(plan.columns)],
    [t("plan.charts"), named(plan.charts)],
    [t("plan.files"), named(plan.output_files)],
  );
}

/** @param {Packages} wanted */
function packages({ pip = [], npm = [], reason }) {
  const names = [...pip.map((name) => `${name} (pip)`), ...npm.map((name) => `${name} (npm)`)];
  return names.length > 0 && [named(names), reason && h("p", "muted", revealed(reason))];
}

/**
 * @param {RunSubject} subject
 * @param {boolean} isInSession
 */
function run(subject, isInSession) {
  const none = () => h("span", "muted", t("none"));
  const mounts = subject.mounts.map(({ path, writable, source }) =>
    t(writable ? "subject.writable" : "subject.readOnly", { path: source ? `${path} ← ${source}` : path }),
  );
  const tools = subject.tools.map(({ name, risk }) => [name, " ", riskBadge(risk)]);
  const asksAgain = !subject.covers_calls && h("p", "caption", t("subject.asksAgain"));
  const marked = subject.findings.map((finding) => finding.line);
  const reach = subject.network.map((text, index) => said(text, subject.network_refs?.[index]));
  return [
    codeBlock(subject.code, subject.language, { marked }),
    marked.length > 0 && notice("warning", findings(subject.findings, false)),
    subject.takes_input && notice("warning", t("subject.takesInput")),
    subject.covers_calls &&
      notice("warning", t(isInSession ? "subject.coversSessionCalls" : "subject.coversCalls")),
    h("h3", "label", t("subject.reach")),
    facts(
      [
        t("profile"),
        h(
          "a",
          { href: `#/policy/profiles/${encodeURIComponent(subject.profile)}` },
          subject.profile,
        ),
      ],
      [t("template"), subject.template],
      [t("session"), isInSession ? t("subject.inSession") : none()],
      [
        t("subject.files"),
        named(subject.files.map((file) => `${file.path} · ${size(file.size_bytes)}`)) || none(),
      ],
      [t("subject.network"), named(reach) || none()],
      [t("subject.tools"), tools.length > 0 ? [chips(tools), asksAgain] : none()],
      [t("subject.mounts"), named(mounts) || none()],
      [t("subject.variables"), named(subject.env_names) || none()],
      [t("subject.packages"), (subject.packages && packages(subject.packages)) || none()],
    ),
  ];
}

/**
 * @param {AuditedFile} file
 * @param {string} reason
 */
function heldFile(file, reason) {
  const href = address(`files/${file.id}/review`);
  const asText = async () => {
    const response = await fetch(href);
    if (!response.ok) throw new ApiError(response.status, await response.json());
    return h("pre", { class: "log", tabindex: 0 }, revealed(await response.text()));
  };
  return [
    facts(
      [t("subject.heldBecause"), reason],
      [t("subject.type"), `${file.type} · ${size(file.size_bytes)}`],
      ["SHA-256", h("code", null, file.sha256)],
    ),
    may("approve") && [
      file.size_bytes <= MAX_VIEWED_BYTES && fold(t("subject.view"), () => loaded(asText)),
      h(
        "p",
        null,
        h(
          "a",
          { class: "button small", href, download: true },
          icon("download"),
          t("subject.download"),
        ),
      ),
    ],
  ];
}
