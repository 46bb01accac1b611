// Each profile and template in plain words, and the host's report.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { fromNow, moment } from "../lib/format.js";
import { identity, may } from "../lib/identity.js";
import { listed, said, t, word } from "../lib/language.js";
import { codeBlock } from "../parts/code.js";
import { fold, sections } from "../parts/controls.js";
import { card, chips, facts, pageHeading, records } from "../parts/layout.js";
import { badge, empty, loaded, notice, ticked } from "../parts/notices.js";

/** @import { MessageRef } from "../lib/messages.js" */
/** @import { List, Profile, Template, Visit } from "../types.js" */

/** @param {Visit} visit */
export function policyPage({ path }) {
  const [section = "profiles", name] = path;
  const names = ["profiles", "templates", "host"];
  return [
    pageHeading(t("page.policy"), t("policy.lead")),
    sections(
      "policy",
      names.map((name) => [name, word("policy", name)]),
      section,
    ),
    section === "host"
      ? host()
      : loaded(section === "templates" ? templates : () => profiles(name)),
  ];
}

/** @param {string[]} statements */
function bullets(statements) {
  return h(
    "ul",
    "statements",
    statements.map((text) => h("li", null, ticked(text))),
  );
}

/** @param {string} [name] */
async function profiles(name = "standard") {
  /** @type {List<Profile>} */
  const { items } = await get("profiles");
  const chosen = items.find((profile) => profile.name === name) ?? items[0];
  if (!chosen) return empty("policy", t("policy.noProfiles"), t("policy.noProfilesText"));
  const links = items.map((profile) => {
    const href = `#/policy/profiles/${encodeURIComponent(profile.name)}`;
    const attributes = { href, "aria-current": profile === chosen && "true", "data-key": href };
    return h(
      "a",
      attributes,
      h("bdi", null, profile.name),
      h("span", "caption", said(profile.description, profile.description_ref)),
    );
  });
  const topics = chosen.topics.map((topic) =>
    h(
      "section",
      "topic",
      h("h3", null, word("topic", topic.name)),
      bullets(topic.statements.map((text, index) => said(text, topic.statement_refs[index]))),
    ),
  );
  const description = said(chosen.description, chosen.description_ref);
  const title = [chosen.name, " ", h("span", "muted", description)];
  const choices = h("nav", { class: "list-panel", "aria-label": t("policy.profiles") }, links);
  return h("div", "with-panel leading", choices, card(title, h("div", null, topics)));
}

async function templates() {
  /** @type {List<Template>} */
  const { items } = await get("templates");
  if (items.length === 0)
    return empty("policy", t("policy.noTemplates"), t("policy.noTemplatesText"));
  return items.map((template) => {
    const { name, description, preload, env_names, startup, built_at } = template;
    const statements = [
      t("template.python", { version: template.python_version }),
      t(template.typescript ? "template.typescript" : "template.noTypescript"),
      t(template.rootfs ? "template.ownRoot" : "template.hostRoot"),
      preload.length > 0 && t("template.preload", { names: listed(preload) }),
      env_names.length > 0 && t("template.variables", { names: listed(env_names) }),
      built_at && t("template.built", { time: moment(built_at) }),
    ];
    const packages = Object.entries(template.packages).map(([manager, versions]) => {
      const all = Object.entries(versions).map(([name, version]) => [
        name,
        " ",
        h("span", "muted", version),
      ]);
      const summary = t("template.packages", {
        count: all.length,
        manager: word("manager", manager),
      });
      return all.length > 0 && fold(summary, () => chips(all));
    });
    return card(
      [
        name,
        " ",
        h(
          "span",
          "muted",
          description ? said(description) : template.built_in && t("template.builtIn"),
        ),
      ],
      bullets(statements.filter((text) => typeof text === "string")),
      h(
        "div",
        "folds",
        packages,
        startup &&
          fold(t("template.startup"), () => codeBlock(startup.code, startup.language ?? "bash")),
      ),
    );
  });
}

function host() {
  if (!may("administer") || identity?.user)
    return empty("lock", t("host.closed"), t("host.closedText"));
  return loaded(async () => {
    /** @type {{ok: boolean, checked_at: string, checks: {name: string, status: string, detail: string, detail_ref?: MessageRef, fix: string | null, fix_ref?: MessageRef}[]}} */
    const report = await get("doctor");
    const rows = report.checks.map(({ name, status, detail, detail_ref, fix, fix_ref }) => [
      h("strong", null, word("check", name)),
      badge(status),
      [
        ticked(said(detail, detail_ref)),
        fix && facts([t("host.fix"), h("span", "lines", ticked(said(fix, fix_ref)))]),
      ],
    ]);
    const verdict = h("strong", null, t(report.ok ? "host.ok" : "host.notOk"));
    return [
      notice(
        report.ok ? "info" : "error",
        verdict,
        h("p", null, t("host.checked", { when: fromNow(report.checked_at) })),
      ),
      h(
        "div",
        "card flush",
        records([t("host.check"), t("status"), t("host.found")], rows, "checks"),
      ),
    ];
  }, t("host.checking"));
}
