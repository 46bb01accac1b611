// One request for approval, and the decision on it.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { actor, dotted, fromNow } from "../lib/format.js";
import { may } from "../lib/identity.js";
import { said, t } from "../lib/language.js";
import { pending, refreshPending } from "../lib/pending.js";
import { revealed } from "./code.js";
import { button, field } from "./controls.js";
import { facts } from "./layout.js";
import { badge, failure, loaded, notice } from "./notices.js";
import { subjectDetails, subjectTitle } from "./subject.js";

/** @import { Approval } from "../types.js" */

/** The second half of a double click must not approve what has only just appeared. */
const ARMING_MILLISECONDS = 600;

/** @type {WeakMap<Element, () => Promise<void>>} */
const refreshers = new WeakMap();

// Wherever a card is, someone else may decide it, and it may expire.
addEventListener("pending", () => {
  for (const card of document.querySelectorAll(".approval")) {
    refreshers
      .get(card)?.()
      .catch(() => {});
  }
});

/** @param {string} id */
export function awaitedApproval(id) {
  return loaded(async () => approvalCard(await get(`approvals/${id}`)).element);
}

/**
 * @param {Approval} request
 * @param {{onDecided?: (decided: Approval) => unknown, onEnded?: () => void}} [listeners]
 *   `onDecided` is for a decision on this card, and `onEnded` for any end, that one included.
 */
export function approvalCard(request, { onDecided, onEnded } = {}) {
  const [state, problem, footer] = [h("span"), h("div"), h("footer", "stack tight")];
  const about = h("p", "caption");

  /** @type {(decision: string, more?: object) => Promise<void>} */
  const decide = async (decision, more) => {
    const body = { decision, digest: request.digest, ...more };
    fill(problem);
    try {
      update(await post(`approvals/${request.id}/decision`, body));
      if (request.status !== "pending") await onDecided?.(request);
    } catch (error) {
      fill(problem, failure(error));
    }
    await refreshPending();
  };

  const askWhy = () => {
    const reason = h("textarea", {
      rows: 2,
      maxlength: 600,
      placeholder: t("approval.reasonHint"),
    });
    const deny = () => decide("deny", { reason: reason.value.trim() || undefined });
    const isFile = request.subject.kind === "artifact";
    const confirm = button(t(isFile ? "approval.delete" : "approval.deny"), deny, {
      look: "danger",
    });
    const back = button(t("cancel"), draw);
    fill(footer, field(t("approval.reason"), reason), h("div", "row", confirm, back));
    reason.focus();
  };

  const draw = () => {
    // The focus never moves to a button that approves, where one more key press would decide.
    if (footer.contains(document.activeElement)) title.focus({ preventScroll: true });
    fill(state, badge(request.status));
    if (request.status !== "pending") {
      fill(
        footer,
        facts(
          [t("approval.decidedBy"), request.decided_by && actor(request.decided_by)],
          [t("approval.reason"), request.reason && said(request.reason, request.reason_ref)],
        ),
      );
    } else if (may("approve")) {
      fill(footer, choices(request, decide, askWhy));
    } else {
      fill(footer, notice("info", t("approval.othersDecide")));
    }
  };

  /** @param {Approval} now */
  const update = (now) => {
    // A reply may have been overtaken, so a request only ever moves on.
    const hasEnded = request.status === "pending" && now.status !== "pending";
    const hasMoved =
      request.status === "pending" && now.needs_confirmation > request.needs_confirmation;
    if (hasEnded || hasMoved) {
      request = now;
      draw();
    }
    describe();
    if (hasEnded) onEnded?.();
  };
  const refresh = async () => {
    const { id, status } = request;
    if (status !== "pending") return;
    update(pending.items.find((other) => other.id === id) ?? (await get(`approvals/${id}`)));
  };
  let described = "";
  const describe = () => {
    const text = circumstances(request);
    if (text !== described) fill(about, revealed((described = text)));
  };

  const title = h("h2", { tabindex: -1 }, revealed(subjectTitle(request.subject)));
  const header = h("header", "row spread", h("div", "grow", title, about), state);
  const element = h(
    "article",
    "card approval stack",
    header,
    subjectDetails(request),
    problem,
    footer,
  );
  draw();
  describe();
  refreshers.set(element, refresh);
  return { element, title, id: request.id };
}

/** @param {Approval} request */
function circumstances({ user, created_at, status, expires_at, conversation, session_id }) {
  return dotted(
    user && t("approval.for", { user }),
    t("approval.asked", { when: fromNow(created_at) }),
    status === "pending" && t("approval.expires", { when: fromNow(expires_at) }),
    conversation && t("approval.in", { conversation }),
    session_id && t("approval.session", { id: session_id }),
  );
}

/**
 * @param {Approval} request
 * @param {(decision: string, more?: object) => Promise<void>} decide
 * @param {() => void} askWhy
 */
function choices({ subject, conversation, needs_confirmation }, decide, askWhy) {
  const isFile = subject.kind === "artifact";
  const isCall = subject.kind === "tool_call";
  const isIrreversible = isCall && subject.risk === "irreversible";
  const canRemember = conversation && !isFile && !isIrreversible;
  const approving = needs_confirmation
    ? [
        button(t("approval.confirm"), () => decide("approve", { confirm: true }), {
          look: "danger",
        }),
      ]
    : [
        button(t(isFile ? "approval.release" : "approval.once"), () => decide("approve"), {
          icon: "check",
          look: "primary",
        }),
      ];
  if (canRemember) {
    const exactly = t(isCall ? "approval.alwaysArguments" : "approval.alwaysExactly");
    approving.push(
      button(t("approval.always"), () => decide("always")),
      button(exactly, () => decide("always_with_arguments")),
    );
  }
  for (const choice of approving) {
    choice.disabled = true;
    // A key that is still held down from something else decides nothing.
    choice.onkeydown = (event) => !event.repeat || event.key === "Tab";
  }
  setTimeout(() => approving.forEach((choice) => (choice.disabled = false)), ARMING_MILLISECONDS);
  const deny = button(t(isFile ? "approval.deleteAsk" : "approval.denyAsk"), askWhy, {
    look: "caution",
  });
  return [
    isIrreversible &&
      (needs_confirmation
        ? notice("error", t("approval.second"))
        : notice("warning", t("approval.first"))),
    h("div", "row", approving, h("span", "grow"), deny),
    canRemember && h("p", "caption", t(isCall ? "approval.alwaysCall" : "approval.alwaysOther")),
  ];
}
