// The HTTP client. The types follow openapi.json.

import { promptForToken } from "./token.js";

/**
 * @typedef {"looks_safe" | "unsure" | "junk" | "dangerous"} Advice
 * @typedef {{ legitimate: number, phishing: number, spam: number }} Probabilities
 * @typedef {{ name: string, subject: string, sender: string | null }} Layer
 * @typedef {"subject" | "body"} Field
 * @typedef {{ field: Field, start: number, end: number, text: string, weight: number }} Highlight
 * @typedef {{ name: string | null, address: string | null }} Mailbox
 * @typedef {{ text: string | null, target: string }} Link
 * @typedef {{ kind: string, value: string }} Indicator
 * @typedef {Record<"spf" | "dkim" | "dmarc" | "verified_domain", string | null>} Authentication
 *
 * @typedef {object} Reason
 * @property {string} message
 * @property {boolean} is_against
 * @property {"note" | "warning" | "alarm" | null} severity
 *
 * @typedef {object} Attachment
 * @property {string} name
 * @property {number | null} size
 * @property {string | null} sha256
 * @property {boolean} read
 * @property {string | null} unread_reason
 *
 * @typedef {object} Assessment
 * @property {string} model
 * @property {string} subject
 * @property {string} verdict
 * @property {Probabilities} probabilities
 * @property {Probabilities} text_probabilities
 * @property {number} unwanted
 * @property {Advice} advice
 * @property {string} action
 * @property {string} summary
 * @property {{ message: string, check: string } | null} reason
 * @property {boolean} corrected
 * @property {string | null} stored_label
 * @property {string | null} sender
 * @property {string | null} sender_name
 * @property {boolean} sender_is_typed
 * @property {string | null} outer_sender
 * @property {string | null} reporter
 * @property {string[]} recipients
 * @property {string | null} date
 * @property {string | null} message_id
 * @property {Authentication} authentication
 * @property {Attachment[]} attachments
 * @property {Indicator[]} indicators
 * @property {number} layer
 * @property {Layer[]} layers
 * @property {Assessment[]} reported
 *
 * @typedef {object} Details
 * @property {number} milliseconds
 * @property {boolean} is_source
 * @property {Reason[]} reasons
 * @property {Mailbox | null} reply_to
 * @property {Link[]} links
 *
 * @typedef {Assessment & { source: string, index: number }} ScanRecord
 * @typedef {ScanRecord & { details: Details }} DetailedRecord
 * @typedef {{ text: Record<Field, string>, highlights: Highlight[] }} Explanation
 * @typedef {DetailedRecord & Explanation} ExplainedRecord
 * @typedef {{ error: string }} Failure
 * @typedef {{ file_bytes: number }} Limits
 * @typedef {{ model: string, corrections: boolean, public: boolean, limits: Limits }} ServerInfo
 *
 * @typedef {object} Upload The server is stateless, so each request sends this again.
 * @property {string} name The file name, or `PASTED_NAME`.
 * @property {Blob} content A file or JSON, according to its `type`.
 * @property {number} [index] The index of one message in a mailbox.
 */

/** The `name` of an upload that does not come from a file. */
export const PASTED_NAME = "The pasted text";

/** The app may be mounted under any path. */
const BASE_URL = new URL("..", import.meta.url);
const BASE_TIMEOUT_MS = 15_000;
const TIMEOUT_MS_PER_MIB = 15_000;

let token = "";

/** A failure of the server or the network, which is not specific to one upload. */
export class ServerError extends Error {}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<ServerInfo>}
 */
export function fetchServerInfo(signal) {
  return requestJson("v1/model", { signal });
}

/**
 * @param {Upload} upload
 * @param {AbortSignal} signal
 * @returns {Promise<ExplainedRecord>}
 */
export function explainMessage(upload, signal) {
  const params = { explain: "true", details: "true", source: upload.name };
  return requestJson("v1/classify", { params, upload, signal });
}

/**
 * @param {Upload} upload
 * @param {AbortSignal} signal
 * @returns {Promise<(DetailedRecord | Failure)[]>}
 */
export function classifyBatch(upload, signal) {
  const params = { details: "true", source: upload.name };
  return requestJson("v1/classify/batch", { params, upload, signal });
}

/**
 * @param {Upload} upload
 * @param {string} label The empty string removes the correction.
 * @param {AbortSignal} signal
 * @returns {Promise<{ change: string }>}
 */
export function saveCorrection(upload, label, signal) {
  return label
    ? requestJson("v1/learn", { params: { label }, upload, signal })
    : requestJson("v1/forget", { upload, signal });
}

/**
 * @param {string} stem
 * @param {AbortSignal} signal
 * @returns {Promise<Upload>}
 */
export async function fetchExample(stem, signal) {
  const { text } = await sendRequest(`page/examples/${stem}.eml`, { signal });
  return createFileUpload(`${stem}.eml`, text);
}

/**
 * The server detects the format from the bytes, so the browser's media type is replaced.
 * @param {string} name
 * @param {Blob | string} content
 * @returns {Upload}
 */
export function createFileUpload(name, content) {
  return { name, content: new Blob([content], { type: "application/octet-stream" }) };
}

/**
 * Sends a request, and prompts for the token for as long as the status is 401.
 * @template T
 * @param {string} path
 * @param {{ params?: Record<string, string>, upload?: Upload, signal: AbortSignal }} options
 * @returns {Promise<T>}
 */
async function requestJson(path, { params, upload, signal }) {
  const query = new URLSearchParams(params);
  if (upload?.index !== undefined) query.set("index", String(upload.index));
  for (;;) {
    const { status, text } = await sendRequest(`${path}?${query}`, {
      ...(upload && { method: "POST", body: upload.content }),
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal,
    });
    if (status === 200) return JSON.parse(text);
    if (status !== 401) throw createStatusError(status, text);
    const entered = await promptForToken({ wasRejected: token !== "" });
    if (!entered) throw new ServerError("This checker needs a token. Try again to enter it");
    token = entered;
  }
}

/**
 * @param {number} status
 * @param {string} body
 * @returns {Error}
 */
function createStatusError(status, body) {
  try {
    return new Error(JSON.parse(body).error ?? `The checker responded with status ${status}`);
  } catch {
    // The error page of a proxy is not JSON.
    return new ServerError(`The checker responded with status ${status}. Try again in a moment`);
  }
}

/**
 * Fetches `path` with a timeout that grows with the size of the request body.
 * @param {string} path
 * @param {RequestInit & { body?: Blob, signal: AbortSignal }} request
 * @returns {Promise<{ status: number, text: string }>}
 */
async function sendRequest(path, request) {
  const timeoutMs = BASE_TIMEOUT_MS + (TIMEOUT_MS_PER_MIB * (request.body?.size ?? 0)) / 2 ** 20;
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  try {
    const signal = AbortSignal.any([request.signal, timeout.signal]);
    const response = await fetch(new URL(path, BASE_URL), { ...request, signal });
    return { status: response.status, text: await response.text() };
  } catch (cause) {
    request.signal.throwIfAborted();
    if (timeout.signal.aborted) {
      const seconds = Math.round(timeoutMs / 1000);
      throw new ServerError(`The checker did not respond in ${seconds} seconds. Try again`);
    }
    // fetch() reports an unreadable file and a refused connection as the same TypeError.
    await request.body?.arrayBuffer().catch(() => {
      throw new Error("This file cannot be read. If it was moved or changed, choose it again");
    });
    const message = "The checker cannot be reached. Make sure that it is running, then try again";
    throw new ServerError(message, { cause });
  } finally {
    clearTimeout(timer);
  }
}
