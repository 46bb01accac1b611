// Live sessions, and what each uses.

import { get, remove } from "../../lib/api.js";
import { fill, h, repeat } from "../../lib/dom.js";
import { dotted, duration, size, when } from "../../lib/format.js";
import { t } from "../../lib/language.js";
import { button, confirmed } from "../../parts/controls.js";
import { records } from "../../parts/layout.js";
import { badge, empty, loaded } from "../../parts/notices.js";

/** @import { List, Session } from "../../types.js" */

const REFRESH_MILLISECONDS = 3000;
const MIB = 1024 * 1024;

/** @param {AbortSignal} signal */
export function liveSessions(signal) {
  const place = h("div");
  const refresh = async () => {
    /** @type {List<Session>} */
    const { items } = await get("activity/sessions");
    const headings = [
      t("session"),
      t("status"),
      t("sessions.memory"),
      "CPU",
      t("sessions.started"),
      t("actions"),
    ];
    const table = h(
      "div",
      "card flush",
      records(
        headings,
        items.map((session) => cells(session, refresh)),
      ),
    );
    fill(
      place,
      items.length > 0 ? table : empty("playground", t("sessions.none"), t("sessions.noneText")),
    );
    return place;
  };
  void repeat(REFRESH_MILLISECONDS, signal, refresh);
  return loaded(refresh);
}

/**
 * @param {Session} session
 * @param {() => Promise<unknown>} refresh
 */
function cells({ id, user, profile, state, usage, limits, created_at, runs_under_way }, refresh) {
  const stop = async () => {
    if (!(await confirmed(t("sessions.stopTitle"), t("sessions.stopText"), t("sessions.stop"))))
      return;
    await remove(`activity/sessions/${id}`);
    await refresh();
  };
  const limit = limits.memory_mib * MIB;
  return [
    h("div", null, h("code", null, id), h("p", "caption", dotted(user, profile))),
    badge(runs_under_way > 0 ? "running" : state),
    usage
      ? h(
          "div",
          null,
          h("progress", {
            max: limit,
            value: usage.memory_bytes,
            "aria-label": t("sessions.memory"),
          }),
          h("p", "caption", `${size(usage.memory_bytes)} / ${size(limit)}`),
        )
      : h("span", "muted", t("sessions.asleep")),
    usage &&
      h(
        "div",
        null,
        duration(usage.cpu_ms),
        h("p", "caption", t("sessions.processes", { count: usage.processes })),
      ),
    when(created_at),
    button(t("stop"), stop, { icon: "stop", look: "small caution", key: id }),
  ];
}
