// The list view: several messages in a sortable table.

import { createAdviceBadge, createElement, getElement } from "./dom.js";
import { formatError, formatPercent, truncateLine } from "./text.js";

/** @import { Advice, Assessment } from "./api.js" */
/** @import { Entry } from "./batch.js" */

/** @type {Advice[]} */
const ADVICE_BY_PRIORITY = ["dangerous", "unsure", "junk", "looks_safe"];
const compareText = new Intl.Collator(undefined, { numeric: true }).compare;

/** @type {Record<string, (left: Assessment, right: Assessment) => number>} */
const COMPARATORS = {
  advice: (left, right) =>
    ADVICE_BY_PRIORITY.indexOf(right.advice) - ADVICE_BY_PRIORITY.indexOf(left.advice) ||
    left.unwanted - right.unwanted,
  subject: (left, right) => compareText(left.subject, right.subject),
  sender: (left, right) => compareText(getSender(left), getSender(right)),
  unwanted: (left, right) => left.unwanted - right.unwanted,
};

let sortOrder = { column: "advice", isDescending: true };

/**
 * Sorts by `column`, or reverses the order if the list is sorted by it already.
 * @param {string} column
 * @returns {void}
 */
export function toggleSortOrder(column) {
  const isDescending =
    column === sortOrder.column
      ? !sortOrder.isDescending
      : column === "advice" || column === "unwanted";
  sortOrder = { column, isDescending };
}

/**
 * @param {Entry[]} entries
 * @param {{ openEntry: (entry: Entry) => void, focusedId?: string | undefined }} options
 * @returns {void}
 */
export function renderList(entries, { openEntry, focusedId }) {
  const sorted = entries.toSorted(({ record: left }, { record: right }) => {
    // Failures stay on top, so that nobody takes them for safe.
    if ("error" in left || "error" in right) return +("error" in right) - +("error" in left);
    return (sortOrder.isDescending ? -1 : 1) * (COMPARATORS[sortOrder.column]?.(left, right) ?? 0);
  });
  const rows = document.createDocumentFragment();
  for (const entry of sorted) rows.append(renderRow(entry, openEntry));
  const focusedRow = rows.children[sorted.findIndex((entry) => entry.id === focusedId)];
  getElement("rows").replaceChildren(rows);
  focusedRow?.querySelector("button")?.focus();

  const direction = sortOrder.isDescending ? "descending" : "ascending";
  for (const heading of getElement("columns").children) {
    const isSorted = heading.querySelector("button")?.value === sortOrder.column;
    heading.ariaSort = isSorted ? direction : null;
  }
  const advices = entries.flatMap(({ record }) => ("error" in record ? [] : record.advice));
  const total = advices.length < entries.length ? ` of ${entries.length}` : "";
  getElement("list-title").textContent = `${advices.length}${total} mails checked`;
  const badges = ADVICE_BY_PRIORITY.flatMap((advice) => {
    const count = advices.filter((actual) => actual === advice).length;
    return count ? createAdviceBadge(advice, `: ${count}`) : [];
  });
  getElement("tally").replaceChildren(...badges);
}

/**
 * @param {Entry} entry
 * @param {(entry: Entry) => void} openEntry
 * @returns {HTMLElement}
 */
function renderRow(entry, openEntry) {
  const { record } = entry;
  const location = createElement("div", "quiet", truncateLine(entry.location));
  if ("error" in record) {
    const error = createElement("div", "", formatError(record.error), location);
    return createRow(createElement("span", "badge", "Not checked"), error, "", "");
  }
  const button = createElement("button", "", truncateLine(record.subject) || "(no subject)");
  button.addEventListener("click", () => openEntry(entry));
  const sender = createElement("div", "", truncateLine(getSender(record)));
  if (record.outer_sender && record.outer_sender !== record.sender) {
    const role = record.reporter ? "reported" : "sent";
    sender.append(createElement("div", "", `${role} by ${truncateLine(record.outer_sender)}`));
  }
  const subject = createElement("div", "", button, location);
  const unwanted = formatPercent(record.unwanted);
  return createRow(createAdviceBadge(record.advice), subject, sender, unwanted);
}

/**
 * @param {...(Node | string)} cells
 * @returns {HTMLElement}
 */
function createRow(...cells) {
  return createElement("tr", "", ...cells.map((cell) => createElement("td", "", cell)));
}

/**
 * @param {Assessment} record
 * @returns {string}
 */
function getSender(record) {
  return record.sender ?? record.sender_name ?? "";
}
