// Switches between the views, and runs the one task whose result may be shown.

import { batch } from "./batch.js";
import { getElement } from "./dom.js";
import { formatError } from "./text.js";

/** @typedef {"welcome" | "list" | "result"} ViewName */

let currentTask = new AbortController();

/**
 * Aborts the running task, and runs `task`. An error is shown above the current view.
 * @param {(signal: AbortSignal) => Promise<void> | void} task
 * @param {{ keepsResult?: boolean }} [options] Whether the task is about the visible result.
 * @returns {Promise<void>}
 */
export async function runTask(task, { keepsResult = false } = {}) {
  currentTask.abort();
  currentTask = new AbortController();
  const { signal } = currentTask;
  const problem = getElement("problem");
  problem.hidden = true;
  getElement("progress").textContent = "One moment…";
  // The advice for the previous message must never be read as that for the next.
  if (!keepsResult) markResultStale();
  try {
    await task(signal);
  } catch (error) {
    if (signal.aborted) return;
    problem.textContent = formatError(error);
    problem.hidden = false;
    problem.focus();
  }
  if (signal.aborted) return;
  getElement("progress").textContent = "";
  if (getElement("result").matches(".stale:not([hidden])")) showView("welcome");
}

/**
 * Hides the result but keeps its space, so that the page does not jump while a task runs.
 * @returns {void}
 */
export function markResultStale() {
  getElement("result").classList.add("stale");
}

/**
 * @param {ViewName} name
 * @returns {void}
 */
export function showView(name) {
  for (const id of ["welcome", "list", "result"]) getElement(id).hidden = id !== name;
  getElement("result").classList.remove("stale");
  getElement("back").hidden = name === "list" || batch.size === 0;
}

/**
 * Focuses heading `id`, and scrolls its view into sight.
 * @param {string} id
 * @returns {void}
 */
export function focusHeading(id) {
  getElement(id).focus({ preventScroll: true });
  const { top } = getElement("answer").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) getElement("answer").scrollIntoView();
}

/**
 * While there is a list, keeps one extra history entry, so that the browser's Back button fires
 * `popstate` instead of leaving the page.
 * @returns {void}
 */
export function pushHistoryEntry() {
  if (batch.size > 0 && !history.state) history.pushState({ hasList: true }, "");
}
