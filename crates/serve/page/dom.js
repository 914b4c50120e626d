// DOM helpers. They create elements and text nodes only, and never parse a string as HTML.

/** @import { Advice } from "./api.js" */

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function getElement(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no element #${id}`);
  return element;
}

/**
 * @param {string} id
 * @returns {HTMLInputElement}
 */
export function getInput(id) {
  return /** @type {HTMLInputElement} */ (getElement(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * Calls `handleClick` with the `value` of any clicked button in element `id`.
 * @param {string} id
 * @param {(value: string) => void} handleClick
 * @returns {void}
 */
export function addButtonListeners(id, handleClick) {
  for (const button of getElement(id).querySelectorAll("button")) {
    button.addEventListener("click", () => handleClick(button.value));
  }
}

/**
 * Clones the icon and name of `advice` from the welcome view.
 * @param {Advice} advice
 * @returns {Node[]}
 */
export function cloneAdviceLabel(advice) {
  const term = getElement("welcome").querySelector(`[data-advice="${advice}"] dt`);
  return [...(term?.childNodes ?? [])].map((node) => node.cloneNode(true));
}

/**
 * @param {Advice} advice
 * @param {string} [suffix]
 * @returns {HTMLElement}
 */
export function createAdviceBadge(advice, suffix = "") {
  const badge = createElement("span", "badge", ...cloneAdviceLabel(advice), suffix);
  badge.dataset.advice = advice;
  return badge;
}
