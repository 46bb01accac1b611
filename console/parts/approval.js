// One request for approval, and the decision on it.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dotted, fromNow } from "../lib/format.js";
import { may } from "../lib/identity.js";
import { t } from "../lib/language.js";
import { refreshPending } from "../lib/pending.js";
import { revealed } from "./code.js";
import { button, field } from "./controls.js";
import { facts } from "./layout.js";
import { badge, failure, loaded, notice } from "./notices.js";
import { subjectDetails, subjectTitle } from "./subject.js";

/** @import { Approval } from "../types.js" */

/** The second half of a double click must not approve what has only just appeared. */
const ARMING_MILLISECONDS = 600;

/** @param {string} id */
export function awaitedApproval(id) {
  return loaded(async () => approvalCard(await get(`approvals/${id}`)).element);
}

/**
 * @param {Approval} request
 * @param {(decided: Approval) => unknown} [onDecided]
 */
export function approvalCard(request, onDecided) {
  const [state, problem, footer] = [h("span"), h("div"), h("footer", "stack tight")];

  /** @type {(decision: string, more?: object) => Promise<void>} */
  const decide = async (decision, more) => {
    const body = { decision, digest: request.digest, ...more };
    fill(problem);
    try {
      update(await post(`approvals/${request.id}/decision`, body));
      if (request.status !== "pending") await onDecided?.(request);
    } catch (error) {
      fill(problem, failure(error));
      update(await get(`approvals/${request.id}`));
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
    const back = button(t("cancel"), draw, { key: "deny" });
    fill(footer, field(t("approval.reason"), reason), h("div", "row", confirm, back));
    reason.focus();
  };

  const draw = () => {
    fill(state, badge(request.status));
    if (request.status !== "pending") {
      fill(
        footer,
        facts(
          [t("approval.decidedBy"), request.decided_by],
          [t("approval.reason"), request.reason],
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
    const isSame =
      now.status === request.status && now.needs_confirmation === request.needs_confirmation;
    request = now;
    if (!isSame) draw();
  };

  draw();
  const about = dotted(
    request.user && t("approval.for", { user: request.user }),
    t("approval.asked", { when: fromNow(request.created_at) }),
    request.status === "pending" && t("approval.expires", { when: fromNow(request.expires_at) }),
    request.conversation && t("approval.in", { conversation: request.conversation }),
  );
  const title = h("h2", { tabindex: -1 }, revealed(subjectTitle(request.subject)));
  const header = h(
    "header",
    "row spread",
    h("div", "grow", title, h("p", "caption", revealed(about))),
    state,
  );
  const element = h(
    "article",
    "card approval stack",
    header,
    subjectDetails(request.subject),
    problem,
    footer,
  );
  return { element, title, update, request: () => request };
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
          key: "deny",
        }),
      ];
  if (canRemember) {
    const exactly = t(isCall ? "approval.alwaysArguments" : "approval.alwaysExactly");
    approving.push(
      button(t("approval.always"), () => decide("always")),
      button(exactly, () => decide("always_with_arguments")),
    );
  }
  approving.forEach((choice) => (choice.disabled = true));
  setTimeout(() => approving.forEach((choice) => (choice.disabled = false)), ARMING_MILLISECONDS);
  const deny = button(t(isFile ? "approval.deleteAsk" : "approval.denyAsk"), askWhy, {
    look: "caution",
    key: "deny",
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
