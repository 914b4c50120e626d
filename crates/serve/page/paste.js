// Builds an upload from the form. A textarea drops formatting, and with it the true target of each
// link, so the HTML of the clipboard is kept next to it.

import { classifyBatch, createFileUpload, PASTED_NAME } from "./api.js";
import { getInput } from "./dom.js";

/** @import { DetailedRecord, Failure, Link, Upload } from "./api.js" */
/** @typedef {{ text: string, html: string }} Fragment Formatted text that was pasted or dropped. */

const HTML_SOURCE_PATTERN = /^\s*<(?:!doctype|html|head|meta|style|body|div|table|p|a)[\s>]/i;

/** @type {Fragment[]} */
let fragments = [];

/**
 * Records the HTML of text that is about to be inserted into the message field.
 * @param {DataTransfer | null} data
 * @returns {void}
 */
export function recordFragment(data) {
  const { value, selectionStart, selectionEnd } = getInput("body");
  const remaining = value.slice(0, selectionStart ?? 0) + value.slice(selectionEnd ?? 0);
  if (!remaining.trim()) clearFragments();
  const html = data?.getData("text/html") ?? "";
  if (/\bhref\s*=/i.test(html)) fragments.push({ text: data?.getData("text/plain") ?? "", html });
}

/** @returns {void} */
export function clearFragments() {
  fragments = [];
}

/**
 * Returns the upload that preserves the most of what was pasted. `records` is set if the text is a
 * mailbox.
 * @param {AbortSignal} signal
 * @returns {Promise<{ upload: Upload, records?: (DetailedRecord | Failure)[] }>}
 */
export async function buildPastedUpload(signal) {
  const typedSubject = getInput("subject").value.trim();
  const body = getInput("body").value;
  if (!body.trim()) return { upload: createJsonUpload(typedSubject, body) };

  // Only the server can tell whether the text is a message source or a mailbox.
  const fileUpload = createFileUpload(PASTED_NAME, body);
  const records = await classifyBatch(fileUpload, signal);
  const [record] = records;
  if (!record || records.length > 1) return { upload: fileUpload, records };
  if ("error" in record) throw new Error(record.error);
  if (record.details.is_source) return { upload: fileUpload };

  // If the text has its own header lines, the subject field is left over from another message.
  const subject = record.subject || record.outer_sender ? "" : typedSubject;
  const html = HTML_SOURCE_PATTERN.test(body) ? body : await restoreHtml(body, signal);
  if (html) return { upload: createHtmlUpload(subject, html) };
  return { upload: subject ? createJsonUpload(subject, body) : fileUpload };
}

/**
 * Returns `body` as HTML with the links of its fragments, or `undefined` if it has no fragment.
 * @param {string} body
 * @param {AbortSignal} signal
 * @returns {Promise<string | undefined>}
 */
async function restoreHtml(body, signal) {
  const words = splitWords(body);
  const present = fragments.filter((fragment) => hasMostWords(words, splitWords(fragment.text)));
  const [first] = present;
  if (!first) return undefined;
  if (present.length === 1 && splitWords(first.text).join(" ") === words.join(" ")) {
    return first.html;
  }
  // The text was edited. The page may not parse HTML, so the server extracts the links.
  const combined = createHtmlUpload("", present.map((fragment) => fragment.html).join("\n"));
  const [record] = await classifyBatch(combined, signal);
  if (!record || "error" in record) throw new Error(record?.error);
  return insertLinks(body, record.details.links);
}

/**
 * @param {string} text
 * @returns {string[]}
 */
function splitWords(text) {
  return text.match(/\S+/g) ?? [];
}

/**
 * Whether at least half of the distinct words of the shorter list are in the other.
 * @param {string[]} left
 * @param {string[]} right
 * @returns {boolean}
 */
function hasMostWords(left, right) {
  const leftSet = new Set(left);
  const rightSet = new Set(right);
  const sharedCount = [...leftSet].filter((word) => rightSet.has(word)).length;
  return 2 * sharedCount >= Math.min(leftSet.size, rightSet.size);
}

/**
 * Returns `text` as HTML, with each link on the next occurrence of its text, or else at the end.
 * @param {string} text
 * @param {Link[]} links In document order.
 * @returns {string}
 */
function insertLinks(text, links) {
  let html = "";
  let unmatched = "";
  let offset = 0;
  for (const link of links) {
    const label = link.text ?? link.target;
    const anchor = `<a href="${escapeHtml(link.target)}">${escapeHtml(label)}</a>`;
    const start = text.indexOf(label, offset);
    if (start < 0) {
      unmatched += `<br>${anchor}`;
    } else {
      html += escapeHtml(text.slice(offset, start)) + anchor;
      offset = start + label.length;
    }
  }
  return html + escapeHtml(text.slice(offset)) + unmatched;
}

/**
 * @param {string} text
 * @returns {string}
 */
function escapeHtml(text) {
  const escaped = text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
  return escaped.replaceAll("\n", "<br>");
}

/**
 * @param {string} subject
 * @param {string} html
 * @returns {Upload}
 */
function createHtmlUpload(subject, html) {
  const headers = `MIME-Version: 1.0\nSubject: ${subject}\nContent-Type: text/html; charset=utf-8`;
  return createFileUpload(PASTED_NAME, `${headers}\n\n${html}`);
}

/**
 * @param {string} subject
 * @param {string} body
 * @returns {Upload}
 */
function createJsonUpload(subject, body) {
  const json = JSON.stringify({ subject: subject.toWellFormed(), body: body.toWellFormed() });
  return { name: PASTED_NAME, content: new Blob([json], { type: "application/json" }) };
}
