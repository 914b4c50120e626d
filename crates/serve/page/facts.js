// The facts of a record as text, shared by the result view and the ticket so that they agree.

import { formatMailbox, formatPercent, formatSize, truncateLine } from "./text.js";

/** @import { Assessment, Attachment, Authentication, DetailedRecord, Link } from "./api.js" */

const MAX_RECIPIENTS = 10;

/**
 * @param {Assessment} record
 * @returns {string}
 */
export function formatSender({ sender, sender_name }) {
  return formatMailbox({ name: sender_name, address: sender });
}

/**
 * @param {Assessment} record
 * @returns {string}
 */
export function getReportedSubject({ layers, layer, subject }) {
  return layers[layer]?.subject ?? subject;
}

/**
 * Returns the non-empty header rows of the reported message, without the subject.
 * @param {DetailedRecord} record
 * @returns {{ name: string, value: string }[]}
 */
export function listHeaders(record) {
  const { recipients, reporter } = record;
  const sender = formatSender(record);
  const note = record.sender_is_typed ? " (as typed in the text, which proves nothing)" : "";
  const outerSender = record.layer === 0 ? null : (record.outer_sender ?? reporter);
  const omittedCount = recipients.length - MAX_RECIPIENTS;
  const omitted = omittedCount > 0 ? ` and ${omittedCount} more` : "";
  const rows = [
    { name: "From", value: sender && sender + note },
    { name: reporter ? "Reported by" : "Sent by", value: truncateLine(outerSender ?? "") },
    { name: "Replies to", value: formatMailbox(record.details.reply_to) },
    {
      name: "To",
      value: recipients.slice(0, MAX_RECIPIENTS).map(truncateLine).join(", ") + omitted,
    },
    { name: "Date", value: truncateLine(record.date ?? "") },
    { name: "Message-ID", value: truncateLine(record.message_id ?? "") },
    { name: "Checks", value: formatAuthentication(record.authentication) },
  ];
  return rows.filter(({ value }) => value);
}

/**
 * @param {Authentication} authentication
 * @returns {string}
 */
function formatAuthentication({ spf, dkim, dmarc, verified_domain }) {
  const results = Object.entries({ SPF: spf, DKIM: dkim, DMARC: dmarc })
    .filter(([, result]) => result)
    .map(([name, result]) => `${name} ${result}`);
  const status = verified_domain ? `verified as ${truncateLine(verified_domain)}` : "not verified";
  return `${results.join(", ") || "No results"}; sender ${status}`;
}

/**
 * Returns sentences on which layer was scored, and on what moved the score.
 * @param {Assessment} record
 * @returns {string[]}
 */
export function listScoreNotes({ layers, layer, text_probabilities, stored_label, corrected }) {
  const notes = [
    layers.length > 1 && `It holds ${layers.length} messages; this is the ${layers[layer]?.name}.`,
    `The wording alone is ${formatPercent(1 - text_probabilities.legitimate)} unwanted.`,
    stored_label && `This mail is saved as ${stored_label}.`,
    corrected && "Earlier corrections changed this verdict.",
  ];
  return notes.filter((note) => typeof note === "string");
}

/**
 * Returns the size of `attachment`, and whether its content was read.
 * @param {Attachment} attachment
 * @returns {string}
 */
export function describeAttachment({ size, read, unread_reason }) {
  const reason = unread_reason ? `: ${truncateLine(unread_reason)}` : "";
  const status = read ? "read" : `not read${reason}`;
  return size === null ? status : `${formatSize(size)}, ${status}`;
}

/**
 * Returns the links in the order of the indicators, which start with the suspicious ones.
 * @param {DetailedRecord} record
 * @returns {Link[]}
 */
export function sortLinks({ indicators, details }) {
  const ranks = new Map(indicators.map(({ value }, index) => [value, index]));
  /** @type {(link: Link) => number} */
  const getRank = (link) => ranks.get(link.target) ?? indicators.length;
  return details.links.toSorted((left, right) => getRank(left) - getRank(right));
}
