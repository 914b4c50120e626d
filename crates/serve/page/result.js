// The result view for one message.

import { PASTED_NAME } from "./api.js";
import { cloneAdviceLabel, createAdviceBadge, createElement, getElement, getInput } from "./dom.js";
import {
  describeAttachment,
  formatSender,
  getReportedSubject,
  listHeaders,
  listScoreNotes,
  sortLinks,
} from "./facts.js";
import { renderHighlights } from "./highlights.js";
import { capitalize, escapeControls, formatPercent, truncateLine } from "./text.js";
import { formatTicket } from "./ticket.js";

/** @import { Assessment, Attachment, ExplainedRecord, Indicator, Link, Reason } from "./api.js" */

const MAX_ROWS = 200;

/**
 * @param {ExplainedRecord} record
 * @returns {void}
 */
export function renderResult(record) {
  const { details } = record;
  getElement("banner").dataset.advice = record.advice;
  getElement("advice").replaceChildren(...cloneAdviceLabel(record.advice));
  getElement("reason").textContent = formatSentence(record.summary);
  getElement("check").textContent = record.reason?.check ?? "";
  getElement("action").textContent = record.action;
  getElement("notice").textContent = "";
  getElement("ticket").hidden = true;
  getInput("ticket").value = formatTicket(record);

  getElement("unwanted").textContent = formatPercent(record.unwanted);
  getElement("bars").replaceChildren(...Object.entries(record.probabilities).flatMap(renderBar));
  const timing = `Checked in ${Math.ceil(details.milliseconds)}\u00a0ms.`;
  getElement("remarks").textContent = [...listScoreNotes(record), timing].join(" ");

  const { against, favour } = Object.groupBy(details.reasons, (reason) => {
    return reason.is_against ? "against" : "favour";
  });
  renderSection("reasons-against", against ?? [], renderReason);
  renderSection("reasons-for", favour ?? [], renderReason);
  renderSection("reported", record.reported, renderAttachedMessage);

  const subject = createElement("strong", "", ...renderHighlights(record, "subject"));
  const headers = [{ name: "Subject", value: subject }, ...listHeaders(record)];
  getElement("envelope").replaceChildren(
    ...headers.flatMap(({ name, value }) => {
      return [createElement("dt", "", name), createElement("dd", "", value)];
    }),
  );
  getElement("text").replaceChildren(...renderHighlights(record, "body"));

  renderSection("links", sortLinks(record), renderLinkRow);
  getElement("plain-text-note").hidden = record.source !== PASTED_NAME || details.is_source;
  renderSection("attachments", record.attachments, renderAttachmentRow);
  const indicators = record.indicators.filter(({ kind }) => kind !== "url" && kind !== "sha256");
  renderSection("indicators", indicators, renderIndicator);

  for (const button of getElement("labels").querySelectorAll("button")) {
    if (button.value) button.ariaPressed = String(button.value === record.stored_label);
  }
}

/**
 * Copies the ticket. The Clipboard API is unavailable on plain HTTP and in some frames, so the
 * fallback selects the text.
 * @returns {Promise<void>}
 */
export async function copyTicket() {
  const textarea = getInput("ticket");
  const notice = getElement("notice");
  try {
    await navigator.clipboard.writeText(textarea.value);
    notice.textContent = "Copied, with the links made harmless.";
  } catch {
    notice.textContent = "This browser keeps its clipboard closed. Copy the text below.";
    textarea.hidden = false;
    textarea.focus();
    textarea.select();
  }
}

/**
 * Fills element `id` with `items`, and hides its parent `#id-section` if there are none.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} renderItem
 * @returns {void}
 */
function renderSection(id, items, renderItem) {
  const section = getElement(`${id}-section`);
  section.hidden = items.length === 0;
  getElement(id).replaceChildren(...items.slice(0, MAX_ROWS).map(renderItem));
  section.querySelector(".omitted")?.remove();
  if (items.length > MAX_ROWS) {
    const note = `${items.length - MAX_ROWS} more are not shown.`;
    section.append(createElement("p", "quiet omitted", note));
  }
}

/**
 * Nothing in the view is clickable, so the brackets that defang an address are removed.
 * @param {string} message
 * @returns {string}
 */
function formatSentence(message) {
  return escapeControls(message.replace(/\[([.:])\]/g, "$1"));
}

/**
 * @param {[string, number]} entry A class and its probability.
 * @returns {HTMLElement[]}
 */
function renderBar([name, probability]) {
  const bar = createElement("span", `bar ${name}`);
  bar.style.setProperty("--fraction", `${100 * probability}%`);
  const percent = createElement("strong", "", formatPercent(probability));
  return [createElement("span", "", capitalize(name)), bar, percent];
}

/**
 * @param {Reason} reason
 * @returns {HTMLElement}
 */
function renderReason({ severity, is_against, message }) {
  const kind = severity ?? (is_against ? "against" : "for");
  const badge = createElement("span", `badge ${kind}`, capitalize(kind));
  return createElement("li", "", badge, formatSentence(message));
}

/**
 * @param {Assessment} attached
 * @returns {HTMLElement}
 */
function renderAttachedMessage(attached) {
  const description = createElement(
    "div",
    "",
    createElement("strong", "", truncateLine(getReportedSubject(attached)) || "(no subject)"),
    createElement("div", "quiet", formatSender(attached)),
    formatSentence(attached.summary),
  );
  return createElement("li", "", createAdviceBadge(attached.advice), description);
}

/**
 * The host comes first, as a browser parses it: after any `user@`, and in its `xn--` form.
 * @param {Link} link
 * @returns {HTMLElement}
 */
function renderLinkRow({ text, target }) {
  const host = URL.canParse(target) ? new URL(target).hostname : "";
  const placeholder = createElement("span", "quiet", "Its own address, or a picture");
  const url = createElement("div", host ? "quiet" : "", truncateLine(target));
  return createElement(
    "tr",
    "",
    createElement("td", "", text ? truncateLine(text) : placeholder),
    createElement("td", "", createElement("strong", "", host), url),
  );
}

/**
 * @param {Attachment} attachment
 * @returns {HTMLElement}
 */
function renderAttachmentRow(attachment) {
  const name = createElement("strong", "", truncateLine(attachment.name));
  const status = createElement(
    "div",
    attachment.read ? "" : "unread",
    describeAttachment(attachment),
  );
  const hash = createElement("td", "quiet", attachment.sha256 ?? "");
  return createElement("tr", "", createElement("td", "", name, status), hash);
}

/**
 * @param {Indicator} indicator
 * @returns {HTMLElement}
 */
function renderIndicator({ kind, value }) {
  const badge = createElement("span", "badge", kind.replaceAll("_", " "));
  return createElement("li", "", badge, truncateLine(value));
}
