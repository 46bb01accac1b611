// One request at a time, beside the queue; then past decisions, and the remembered ones.

import { get, remove, request as send } from "../lib/api.js";
import { fill, h, pause } from "../lib/dom.js";
import { dotted, fromNow, when } from "../lib/format.js";
import { t, word } from "../lib/language.js";
import { pending, refreshPending } from "../lib/pending.js";
import { approvalCard } from "../parts/approval.js";
import { button, dialog, sections } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { pageHeading } from "../parts/layout.js";
import { badge, empty, failure, loaded, toast } from "../parts/notices.js";
import { pagedRecords } from "../parts/paging.js";
import { subjectTitle } from "../parts/subject.js";

/** @import { Approval, Visit } from "../types.js" */

const WAIT_SECONDS = 30;
const RETRY_MILLISECONDS = 3000;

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
    content ? content() : loaded(() => desk(query.get("file"), signal)),
  ];
}

/**
 * @param {string | null} file The held file to begin with.
 * @param {AbortSignal} signal
 */
async function desk(file, signal) {
  const [place, after, queue] = [h("div", "stack"), h("div"), h("aside", "list-panel")];
  /** @type {ReturnType<typeof approvalCard> | null} */
  let shown = null;
  let drawn = "";

  /** @param {Approval | null} request */
  const show = (request) => {
    const hadFocus =
      place.contains(document.activeElement) || queue.contains(document.activeElement);
    shown = request && approvalCard(request, decided);
    fill(after);
    fill(
      place,
      shown?.element ?? empty("approvals", t("approvals.none"), t("approvals.noneText")),
      after,
    );
    if (hadFocus) shown?.title.focus();
    drawQueue();
    if (!request) void awaitNext();
  };
  const awaitNext = async () => {
    const options = { query: { wait_seconds: WAIT_SECONDS }, signal };
    while (!shown && !signal.aborted) {
      const next = await send("GET", "approvals/next", options).catch(() =>
        pause(RETRY_MILLISECONDS),
      );
      if (next && !shown) show(next);
    }
    await refreshPending().catch(() => {});
  };
  const showNext = async () => show(await get("approvals/next"));
  /** @param {Approval} request */
  const decided = async (request) => {
    toast(icon("check"), `${word("status", request.status)} · ${subjectTitle(request.subject)}`);
    await showNext();
  };

  const drawQueue = () => {
    const current = shown?.request().id;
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

  // A request is never swapped for another while someone may be about to click on it.
  const notice = async () => {
    const card = shown;
    drawQueue();
    if (card && (card.request().status === "pending" || !after.hasChildNodes())) {
      const { id } = card.request();
      const now =
        pending.items.find((request) => request.id === id) ?? (await get(`approvals/${id}`));
      if (card !== shown) return;
      if (now.needs_confirmation || now.status !== "pending") card.update(now);
      if (now.status !== "pending")
        fill(after, button(t("approvals.next"), showNext, { look: "primary" }));
    }
  };

  await refreshPending();
  const asked = pending.items.find(
    ({ subject }) => subject.kind === "artifact" && subject.file.id === file,
  );
  show(asked ?? (await get("approvals/next")));
  addEventListener("pending", () => notice().catch((error) => fill(after, failure(error))), {
    signal,
  });
  return h("div", "with-panel", place, queue);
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
    request.decided_by,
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
    const covered = t(
      decision.scope === "tool" ? "approvals.anyArguments" : "approvals.sameArguments",
      { tool: decision.tool },
    );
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
