// Formats values for display.

/** @import { Mailbox } from "./api.js" */

const MAX_LINE_LENGTH = 300;

/**
 * Replaces control and bidi characters, which can disguise a file name, with `<U+202E>`.
 * @param {string} text
 * @returns {string}
 */
export function escapeControls(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    return `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/**
 * As `escapeControls`, on one line.
 * @param {string} text
 * @returns {string}
 */
export function formatLine(text) {
  return escapeControls(text).replace(/\s+/g, " ");
}

/**
 * As `formatLine`, without the middle of a long text: the end has the domain or file extension.
 * @param {string} text
 * @returns {string}
 */
export function truncateLine(text) {
  if (text.length <= MAX_LINE_LENGTH) return formatLine(text);
  return formatLine(`${text.slice(0, MAX_LINE_LENGTH - 100)}…${text.slice(-100)}`.toWellFormed());
}

/**
 * Formats `probability` as an integer percentage, and never as 0% or 100%.
 * @param {number} probability
 * @returns {string}
 */
export function formatPercent(probability) {
  if (probability < 0.01) return "<1%";
  return probability >= 0.99 ? ">99%" : `${Math.round(100 * probability)}%`;
}

/**
 * @param {number} byteCount
 * @returns {string}
 */
export function formatSize(byteCount) {
  if (byteCount < 2 ** 10) return `${byteCount} B`;
  if (byteCount < 2 ** 20) return `${(byteCount / 2 ** 10).toFixed(1)} KiB`;
  return `${(byteCount / 2 ** 20).toFixed(1)} MiB`;
}

/**
 * @param {string} text
 * @returns {string}
 */
export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The name is truncated separately, so that a long one cannot hide the address.
 * @param {Mailbox | null} mailbox
 * @returns {string}
 */
export function formatMailbox(mailbox) {
  const name = truncateLine(mailbox?.name ?? "");
  const address = truncateLine(mailbox?.address ?? "");
  return name && address ? `${name} <${address}>` : name || address;
}

/**
 * Formats `error` as a sentence. If `uploadName` is given, the sentence names that upload.
 * @param {unknown} error
 * @param {string} [uploadName]
 * @returns {string}
 */
export function formatError(error, uploadName) {
  const message = (error instanceof Error ? error.message : String(error)).replace(/\.$/, "");
  if (uploadName === undefined || message.startsWith(uploadName)) return `${formatLine(message)}.`;
  return formatLine(`${uploadName} was not checked. ${capitalize(message)}.`);
}
