// Connects the controls to the server and the views.

import * as api from "./api.js";
import {
  batch,
  checkPendingItems,
  createFileItem,
  invalidateRecords,
  listEntries,
} from "./batch.js";
import { addButtonListeners, getElement, getInput } from "./dom.js";
import { renderList, toggleSortOrder } from "./list.js";
import { buildPastedUpload, clearFragments, recordFragment } from "./paste.js";
import { copyTicket, renderResult } from "./result.js";
import { formatError } from "./text.js";
import { focusHeading, markResultStale, pushHistoryEntry, runTask, showView } from "./view.js";

/** @import { ServerInfo, Upload } from "./api.js" */
/** @import { BatchItem, Entry } from "./batch.js" */

/** @type {ServerInfo | undefined} */
let serverInfo;
/** @type {Upload | undefined} The message of the result view. */
let currentUpload;
/** @type {string | undefined} The list entry that was opened last. */
let openedEntryId;

/**
 * Fetches the server's settings once. If it has a token, this is the request that prompts for it.
 * @param {AbortSignal} signal
 * @returns {Promise<ServerInfo>}
 */
async function loadServerInfo(signal) {
  serverInfo ??= await api.fetchServerInfo(signal);
  getElement("model").textContent = `Model ${serverInfo.model} ·`;
  getElement("correct").hidden = !serverInfo.corrections;
  getElement("demo").hidden = !serverInfo.public;
  getElement("promise").hidden = serverInfo.public;
  return serverInfo;
}

/**
 * @param {Upload} upload
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
async function showResult(upload, signal) {
  await loadServerInfo(signal);
  const record = await api.explainMessage(upload, signal).catch((error) => {
    throw new Error(formatError(error, upload.name));
  });
  currentUpload = upload;
  renderResult(record);
  showView("result");
  pushHistoryEntry();
  getElement("text").scrollTop = 0;
  focusHeading("advice");
}

/**
 * @param {Entry} entry
 * @returns {void}
 */
function openEntry(entry) {
  openedEntryId = entry.id;
  runTask((signal) => showResult(entry.upload, signal));
}

/**
 * Checks the pending items, and shows the list. A list of one message is shown as its result.
 * @param {AbortSignal} signal
 * @param {string} [focusedId] The entry to focus instead of the heading.
 * @returns {Promise<void>}
 */
async function showList(signal, focusedId) {
  await checkPendingItems((await loadServerInfo(signal)).limits, signal);
  const entries = listEntries();
  const [first] = entries;
  if (first && entries.length === 1) {
    batch.clear();
    getElement("back").hidden = true;
    if ("error" in first.record) throw new Error(first.record.error);
    return showResult(first.upload, signal);
  }
  showView("list");
  focusHeading("list-title");
  renderList(entries, { openEntry, focusedId });
}

/**
 * Appends `items` to the list, and shows it.
 * @param {BatchItem[]} items
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
async function addToList(items, signal) {
  for (const item of items) batch.set(item.key, item);
  await showList(signal);
  pushHistoryEntry();
}

/**
 * @param {BatchItem[]} items
 * @returns {void}
 */
function checkFiles(items) {
  if (items.length > 0) runTask((signal) => addToList(items, signal));
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
async function checkForm(signal) {
  if (!(getInput("subject").value + getInput("body").value).trim()) {
    throw new Error("Paste a message first, or choose a file");
  }
  const { upload, records } = await buildPastedUpload(signal);
  if (!records) return showResult(upload, signal);
  return addToList([{ key: getInput("body").value, upload, records }], signal);
}

/**
 * @param {string} label The empty string removes the correction.
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
async function correctResult(label, signal) {
  const upload = currentUpload;
  if (!upload) return;
  // The server may save the correction even if its response is lost.
  invalidateRecords();
  const { change } = await api.saveCorrection(upload, label, signal);
  markResultStale();
  await showResult(upload, signal);
  const removal = change === "removed" ? "Correction removed." : "This mail had no correction.";
  const saving = `Saved as ${label}. Later checks take this into account.`;
  getElement("notice").textContent = label ? saving : removal;
}

/** @returns {void} */
function returnToList() {
  if (batch.size > 0) runTask((signal) => showList(signal, openedEntryId));
}

/**
 * Aborts the running check and hides the result, which no longer matches the form.
 * @returns {void}
 */
function discardResult() {
  runTask(() => {
    if (getElement("list").hidden) showView("welcome");
  });
}

const form = /** @type {HTMLFormElement} */ (getElement("paste"));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  runTask(checkForm);
});
form.addEventListener("input", discardResult);
form.addEventListener("reset", () => {
  clearFragments();
  discardResult();
});
getElement("body").addEventListener("paste", (event) => recordFragment(event.clipboardData));
getElement("body").addEventListener("drop", (event) => recordFragment(event.dataTransfer));
getElement("body").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
getElement("files").addEventListener("change", () => {
  const files = [...(getInput("files").files ?? [])];
  checkFiles(files.map((file) => createFileItem(file, { isDirectory: false })));
  getInput("files").value = "";
});

addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer?.types.includes("Files")) return;
  // By default the browser would navigate to the file.
  event.preventDefault();
  const items = [...event.dataTransfer.items].flatMap((item) => {
    const file = item.getAsFile();
    const isDirectory = item.webkitGetAsEntry()?.isDirectory ?? false;
    return file ? createFileItem(file, { isDirectory }) : [];
  });
  checkFiles(items);
});
addEventListener("popstate", returnToList);
addEventListener("beforeunload", (event) => {
  if (batch.size > 0) event.preventDefault();
});

addButtonListeners("examples", (stem) => {
  runTask(async (signal) => showResult(await api.fetchExample(stem, signal), signal));
});
addButtonListeners("columns", (column) => {
  toggleSortOrder(column);
  renderList(listEntries(), { openEntry });
});
addButtonListeners("labels", (label) => {
  runTask((signal) => correctResult(label, signal), { keepsResult: true });
});
getElement("copy").addEventListener("click", copyTicket);
getElement("back").addEventListener("click", returnToList);
getElement("clear-list").addEventListener("click", () => {
  batch.clear();
  runTask(() => showView("welcome"));
  getElement("files").focus();
});

// A reload keeps the history state, but not the list.
history.replaceState(null, "");
runTask(async (signal) => {
  await loadServerInfo(signal);
});
