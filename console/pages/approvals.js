// One request at a time, beside the queue; then past decisions, and the remembered ones.

import { every, get, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { actor, dotted, fromNow, when } from "../lib/format.js";
import { t, word } from "../lib/language.js";
import { pending, refreshPending } from "../lib/pending.js";
import { approvalCard } from "../parts/approval.js";
import { button, dialog, sections } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { pageHeading } from "../parts/layout.js";
import { badge, empty, failure, loaded, notice, toast } from "../parts/notices.js";
import { pagedRecords } from "../parts/paging.js";
import { subjectTitle } from "../parts/subject.js";

/** @import { Approval, Visit } from "../types.js" */

/** @param {Visit} visit */
export function approvalsPage({ path, query, signal }) {
  const [section = "waiting"] = path;
  const names = ["waiting", "history", "remembered"];
  const content = section === "history" ? history : section === "remembered" ? remembered : null;
  return [
    pageHeading(t("page.approvals"), t("approvals.lead")),
    sections(
      "approvals",
      names.map((name) => [name, word("approvals", name)]),
      section,
    ),
    content ? content() : loaded(() => inbox(query, signal)),
  ];
}

/**
 * @param {URLSearchParams} query Its `file` and `run` name a held file to begin with.
 * @param {AbortSignal} signal
 */
async function inbox(query, signal) {
  const [place, after, queue] = [h("div", "stack"), h("div"), h("aside", "list-panel")];
  /** @type {ReturnType<typeof approvalCard> | null} */
  let shown = null;
  let drawn = "";

  /** @param {Approval | null} request */
  const show = (request) => {
    const hadFocus =
      place.contains(document.activeElement) || queue.contains(document.activeElement);
    // A request is never swapped for another while someone may be about to click on it.
    const onEnded = () => shown?.id === request?.id && offerNext();
    shown = request && approvalCard(request, { onDecided: decided, onEnded });
    fill(after);
    if (request && request.status !== "pending") offerNext();
    fill(
      place,
      shown?.element ?? empty("approvals", t("approvals.none"), t("approvals.noneText")),
      after,
    );
    if (hadFocus) shown?.title.focus();
    drawQueue();
  };
  const showNext = async () => show(await get("approvals/next"));
  const offerNext = () => fill(after, button(t("approvals.next"), showNext, { look: "primary" }));
  /** @param {Approval} request */
  const decided = async (request) => {
    toast(icon("check"), `${word("status", request.status)} · ${subjectTitle(request.subject)}`);
    await showNext();
  };

  const drawQueue = () => {
    const current = shown?.id;
    const state = [current, ...pending.items.map(({ id }) => id)].join();
    if (state === drawn) return;
    drawn = state;
    const items = pending.items.toReversed().map((request) => {
      const attributes = {
        "aria-current": request.id === current && "true",
        onclick: () => show(request),
      };
      const about = h("span", "caption", dotted(request.user, fromNow(request.created_at)));
      return h(
        "button",
        { ...attributes, "data-key": request.id },
        h("bdi", null, subjectTitle(request.subject)),
        about,
      );
    });
    fill(queue, items.length > 0 && [h("h2", "label", t("approvals.queue")), items]);
  };

  const follow = async () => {
    drawQueue();
    if (shown || pending.items.length === 0) return;
    const next = await get("approvals/next");
    if (next && !shown) show(next);
  };

  await refreshPending();
  const file = query.get("file");
  const first = await (file ? requestAbout(file, query.get("run")) : get("approvals/next"));
  if (file && !first) {
    // Another request must not appear where this one is expected.
    const others = h("a", { class: "button", href: "#/approvals" }, t("approvals.next"));
    return notice("info", h("p", null, t("approvals.noFile")), others);
  }
  show(first);
  addEventListener("pending", () => follow().catch((error) => fill(after, failure(error))), {
    signal,
  });
  return h("div", "with-panel", place, queue);
}

/**
 * It may be far down the queue, or decided already.
 * @param {string} file
 * @param {string | null} run
 */
async function requestAbout(file, run) {
  /** @type {Approval[]} */
  const all = await every("approvals", run ? { run_id: run } : { status: "pending" });
  return all.find(({ subject }) => subject.kind === "artifact" && subject.file.id === file);
}

/** @param {Approval} request */
function open(request) {
  dialog(t("approvals.request"), "drawer", approvalCard(request).element);
}

function history() {
  const headings = [
    t("approvals.request"),
    t("status"),
    t("user"),
    t("approval.decidedBy"),
    t("time"),
  ];
  /** @param {Approval} request */
  const cells = (request) => [
    button(subjectTitle(request.subject), () => open(request), { look: "link" }),
    badge(request.status),
    request.user,
    request.decided_by && actor(request.decided_by),
    when(request.created_at),
  ];
  const nothing = empty("clock", t("approvals.noHistory"), t("approvals.noneText"));
  return pagedRecords({ path: "approvals", query: {}, headings, cells, nothing });
}

function remembered() {
  const headings = [t("approvals.covers"), t("user"), t("conversation"), t("time"), t("actions")];
  /** @param {{id: string, tool: string, scope: string, approval_id: string, user: string | null, conversation: string, created_at: string}} decision */
  const cells = (decision) => {
    const revoke = async () => {
      await remove(`remembered-approvals/${decision.id}`);
      toast(icon("check"), t("approvals.revoked"));
      fill(place, remembered());
    };
    const scope = decision.scope === "tool" ? "any" : "same";
    const ofTool = t(`approvals.${scope}Arguments`, { tool: decision.tool });
    const covered = word(`remembered.${scope}`, decision.tool, ofTool);
    return [
      button(covered, async () => open(await get(`approvals/${decision.approval_id}`)), {
        look: "link",
      }),
      decision.user,
      decision.conversation,
      when(decision.created_at),
      button(t("approvals.revoke"), revoke, { look: "small caution" }),
    ];
  };
  const nothing = empty("clock", t("approvals.noRemembered"), t("approvals.noRememberedText"));
  const place = h(
    "div",
    null,
    pagedRecords({ path: "remembered-approvals", query: {}, headings, cells, nothing }),
  );
  return place;
}
