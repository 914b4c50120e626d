// The state behind the list: the uploads, and the records of their messages.

import { classifyBatch, createFileUpload, ServerError } from "./api.js";
import { getElement } from "./dom.js";
import { formatError } from "./text.js";

/** @import { DetailedRecord, Failure, Limits, Upload } from "./api.js" */

/**
 * @typedef {object} BatchItem One file, or a pasted mailbox.
 * @property {string} key Identifies a file that is added twice.
 * @property {Upload} upload
 * @property {boolean} [isDirectory]
 * @property {boolean} [needsRetry] Whether `records` holds a failure of the server.
 * @property {(DetailedRecord | Failure)[] | undefined} [records] Unset until checked, or if stale.
 *
 * @typedef {object} Entry One message of an item.
 * @property {string} id
 * @property {string} location
 * @property {Upload} upload
 * @property {DetailedRecord | Failure} record
 */

/** @type {Map<string, BatchItem>} */
export const batch = new Map();

/**
 * @param {File} file
 * @param {{ isDirectory: boolean }} options
 * @returns {BatchItem}
 */
export function createFileItem(file, { isDirectory }) {
  const key = JSON.stringify([file.name, file.size, file.lastModified]);
  return { key, upload: createFileUpload(file.name, file), isDirectory };
}

/**
 * Marks every record as stale, since a correction can change the result of any message.
 * @returns {void}
 */
export function invalidateRecords() {
  for (const item of batch.values()) item.records = undefined;
}

/**
 * Fetches the records of the items that have none, or that the server failed on.
 * @param {Limits} limits
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export async function checkPendingItems(limits, signal) {
  const pending = [...batch.values()].filter((item) => !item.records || item.needsRetry);
  /** @type {ServerError | undefined} */
  let serverError;
  for (const [index, item] of pending.entries()) {
    if (index > 0) {
      getElement("progress").textContent = `Checking file ${index + 1} of ${pending.length}…`;
    }
    try {
      // Otherwise each remaining file would wait for its own timeout.
      if (serverError) throw serverError;
      item.records = await checkItem(item, limits, signal);
      item.needsRetry = false;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ServerError) serverError = error;
      item.needsRetry = error instanceof ServerError;
      item.records = [{ error: formatError(error, item.upload.name) }];
    }
  }
}

/**
 * @param {BatchItem} item
 * @param {Limits} limits
 * @param {AbortSignal} signal
 * @returns {Promise<(DetailedRecord | Failure)[]>}
 */
async function checkItem({ upload, isDirectory }, limits, signal) {
  if (isDirectory) throw new Error("It is a folder. Open it, and drop the mail files inside");
  // A browser reports a 413 during a long upload as a network error.
  if (upload.content.size > limits.file_bytes) {
    const limit = `${limits.file_bytes / 2 ** 20} MiB`;
    throw new Error(`It is over the limit of ${limit}. Check it with phishcheck scan`);
  }
  return classifyBatch(upload, signal);
}

/** @returns {Entry[]} */
export function listEntries() {
  return [...batch.values()].flatMap(({ key, upload, records = [] }) => {
    return records.map((record, index) => {
      const isArchiveMember = "source" in record && record.source !== upload.name;
      const numbered = records.length > 1 ? `${upload.name}, mail ${index + 1}` : upload.name;
      const location = isArchiveMember ? record.source : numbered;
      return { id: `${key}#${index}`, location, upload: { ...upload, index }, record };
    });
  });
}
