// Runs, audit entries and live sessions.

import { may } from "../../lib/identity.js";
import { t, word } from "../../lib/language.js";
import { sections } from "../../parts/controls.js";
import { pageHeading } from "../../parts/layout.js";
import { auditSearch, runSearch } from "./search.js";
import { liveSessions } from "./sessions.js";

/** @param {import("../../types.js").Visit} visit */
export function activityPage({ path, query, signal }) {
  const names = may("administer") ? ["runs", "audit", "sessions"] : ["runs", "sessions"];
  const section = names.find((name) => name === path[0]) ?? "runs";
  return [
    pageHeading(t("page.activity"), t("activity.lead")),
    sections(
      "activity",
      names.map((name) => [name, word("activity", name)]),
      section,
    ),
    section === "sessions"
      ? liveSessions(signal)
      : (section === "audit" ? auditSearch : runSearch)(query, signal),
  ];
}
