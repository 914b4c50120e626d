// Formats a result as plain text for a ticket. The message body is left out.

import { PASTED_NAME } from "./api.js";
import {
  describeAttachment,
  formatSender,
  getReportedSubject,
  listHeaders,
  listScoreNotes,
  sortLinks,
} from "./facts.js";
import { formatLine, formatPercent, truncateLine } from "./text.js";

/** @import { Advice, Assessment, DetailedRecord, Indicator, Reason } from "./api.js" */

const MAX_LIST_ITEMS = 100;

/**
 * @param {DetailedRecord} record
 * @returns {string}
 */
export function formatTicket(record) {
  const { reasons } = record.details;
  const probabilities = Object.entries(record.probabilities)
    .map(([name, probability]) => `${name} ${formatPercent(probability)}`)
    .join(", ");
  // A truncated URL cannot be blocked or searched for.
  const links = sortLinks(record).map(({ text, target }) => {
    return formatLine(target) + (text ? ` (shown as "${truncateLine(text)}")` : "");
  });
  const attachments = record.attachments.map((attachment) => {
    const hash = attachment.sha256 ? `, SHA-256 ${attachment.sha256}` : "";
    return `${truncateLine(attachment.name)} (${describeAttachment(attachment)})${hash}`;
  });
  const listedValues = new Set([
    ...record.details.links.map((link) => link.target),
    ...record.attachments.map((attachment) => attachment.sha256),
  ]);
  const indicators = record.indicators.filter(({ value }) => !listedValues.has(value));
  const position = record.index > 0 ? `, mail ${record.index + 1}` : "";
  const lines = [
    `phishcheck: ${formatAdvice(record.advice)}`,
    formatLine(record.summary),
    record.reason?.check,
    record.action,
    record.source !== PASTED_NAME && `File: ${truncateLine(record.source)}${position}`,
    `Subject: ${truncateLine(getReportedSubject(record))}`,
    ...listHeaders(record).map(({ name, value }) => `${name}: ${value}`),
    `Verdict: ${record.verdict}, ${formatPercent(record.unwanted)} unwanted (${probabilities})`,
    listScoreNotes(record).join(" "),
    ...formatList("Against it", reasons.filter((reason) => reason.is_against).map(formatReason)),
    ...formatList("For it", reasons.filter((reason) => !reason.is_against).map(formatReason)),
    ...formatList("Links", links),
    ...formatList("Attachments", attachments),
    ...formatList("Other indicators", indicators.map(formatIndicator)),
    ...record.reported.flatMap(formatAttachedMessage),
    `Model: ${record.model}`,
  ];
  return defangText(lines.filter(Boolean).join("\n"));
}

/**
 * @param {Advice} advice
 * @returns {string}
 */
function formatAdvice(advice) {
  return advice.replace("_", " ").toUpperCase();
}

/**
 * @param {Reason} reason
 * @returns {string}
 */
function formatReason({ severity, message }) {
  return (severity ? `${severity}: ` : "") + formatLine(message);
}

/**
 * @param {Indicator} indicator
 * @returns {string}
 */
function formatIndicator({ kind, value }) {
  return `${kind}: ${formatLine(value)}`;
}

/**
 * @param {Assessment} attached
 * @param {number} index
 * @returns {string[]}
 */
function formatAttachedMessage(attached, index) {
  return formatList(`Attached mail ${index + 1}`, [
    `${formatAdvice(attached.advice)}: ${formatLine(attached.summary)}`,
    `Subject: ${truncateLine(getReportedSubject(attached))}`,
    `From: ${formatSender(attached)}`,
    ...(attached.advice === "looks_safe" ? [] : attached.indicators.map(formatIndicator)),
  ]);
}

/**
 * @param {string} title
 * @param {string[]} items
 * @returns {string[]}
 */
function formatList(title, items) {
  const lines = items.slice(0, MAX_LIST_ITEMS);
  if (items.length > lines.length) lines.push(`and ${items.length - lines.length} more`);
  return lines.length ? [`${title}:`, ...lines.map((line) => `- ${line}`)] : [];
}

/**
 * Defangs every scheme and host in `text`, since ticket systems turn them into links.
 * @param {string} text
 * @returns {string}
 */
function defangText(text) {
  return text
    .replace(/(?<!xxps?):\/\//g, "[://]")
    .replace(/http(s?)\[:\/\/\]/gi, "hxxp$1://")
    .replace(/(?<=[\p{L}\p{N}_-])\.(?=\p{L}|\d+[.\p{L}-])/gu, "[.]");
}
