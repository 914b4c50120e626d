// Renders the subject or body with its most influential words marked.

import { createElement } from "./dom.js";
import { escapeControls, truncateLine } from "./text.js";

/** @import { Explanation, Field } from "./api.js" */

/** A word whose weight is below this fraction of the largest is not marked. */
const MIN_RELATIVE_WEIGHT = 0.2;
const MAX_MARKS = 16;
const ADDRESS_PATTERN = /:\/\/|[\p{L}\d][.@][\p{L}\d]/u;
/** A browser stalls on megabytes of text, so a longer unmarked span loses its middle. */
const MAX_SPAN_LENGTH = 20000;

/**
 * @param {Explanation} explanation
 * @param {Field} field
 * @returns {(Node | string)[]}
 */
export function renderHighlights({ text, highlights }, field) {
  if (!text[field]) return [createElement("span", "quiet", "(none)")];
  // A link or address marked as legitimate would be read as safe to use, which nothing has checked.
  const eligible = highlights.filter((word) => word.weight > 0 || !ADDRESS_PATTERN.test(word.text));
  const maxWeight = Math.abs(eligible[0]?.weight ?? 1);
  const words = eligible
    .slice(0, MAX_MARKS)
    .filter((word) => word.field === field)
    .filter((word) => Math.abs(word.weight) >= MIN_RELATIVE_WEIGHT * maxWeight)
    .sort((left, right) => left.start - right.start);
  const readUntil = createCodePointReader(text[field]);
  const nodes = words.flatMap(({ start, end, weight }) => {
    const preceding = renderSpan(readUntil(start));
    const mark = createElement(
      "mark",
      weight > 0 ? "against" : "for",
      truncateLine(readUntil(end)),
    );
    mark.title = `Points to ${weight > 0 ? "unwanted" : "legitimate"}`;
    mark.style.setProperty("--strength", String(Math.abs(weight) / maxWeight));
    return [...preceding, mark];
  });
  return [...nodes, ...renderSpan(readUntil(Infinity))];
}

/**
 * Returns a function that consumes `text` up to a code point index. The server counts code points,
 * and JavaScript counts UTF-16 units.
 * @param {string} text
 * @returns {(end: number) => string}
 */
function createCodePointReader(text) {
  let codePointIndex = 0;
  let unitIndex = 0;
  return (end) => {
    const start = unitIndex;
    for (; codePointIndex < end && unitIndex < text.length; codePointIndex += 1) {
      unitIndex += (text.codePointAt(unitIndex) ?? 0) > 0xffff ? 2 : 1;
    }
    return text.slice(start, unitIndex);
  };
}

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
function renderSpan(text) {
  const excess = text.length - MAX_SPAN_LENGTH;
  if (excess <= 0) return [escapeControls(text)];
  const half = MAX_SPAN_LENGTH / 2;
  const gap = createElement("span", "badge", `${excess.toLocaleString("en")} characters not shown`);
  return [escapeControls(text.slice(0, half)), gap, escapeControls(text.slice(-half))];
}
