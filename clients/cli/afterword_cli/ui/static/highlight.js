// Marks the words of a search. The daemon decides what matches; this only shows where.

import { element } from "./lib/dom.js";

/** @typedef {[start: number, end: number][]} Ranges */

const TERM = /["“]([^"“”]*)["”]|([^\s,;、。，；]+)/g;
const QUOTES = new Map([..."‘’“”"].map((quote, at) => [quote, at < 2 ? "'" : '"']));

/**
 * Finds the words and quoted phrases of `query` in `text`, in any case, width or accent.
 * @param {string} text
 * @param {string} query
 * @returns {Ranges} Of UTF-16 units, in order and apart.
 */
export function rangesOf(text, query) {
  const terms = [...query.matchAll(TERM)].map(([, phrase, word]) => fold(phrase ?? word).folded);
  const { folded, starts } = fold(text);
  /** @type {Ranges} */
  const found = [];
  for (const term of terms.map((each) => each.trim().replace(/[.:!?"]+$/, "")).filter(Boolean)) {
    for (let at = 0; (at = folded.indexOf(term, at)) >= 0; at += term.length) {
      found.push([starts[at], starts[at + term.length]]);
    }
  }
  found.sort(([one], [other]) => one - other);
  let reached = 0;
  return found.flatMap(([start, end]) => {
    const rest = /** @type {Ranges} */ (end > reached ? [[Math.max(start, reached), end]] : []);
    reached = Math.max(reached, end);
    return rest;
  });
}

/**
 * @param {string | string[]} text A string, or its code points if the ranges count those.
 * @param {Ranges} ranges
 */
export function marked(text, ranges) {
  /** @type {(start: number, end?: number) => string} */
  const part = (start, end) => [text.slice(start, end)].flat().join("");
  const pieces = ranges.flatMap(([start, end], at) => [
    part(ranges[at - 1]?.[1] ?? 0, start),
    element("mark", {}, part(start, end)),
  ]);
  return [...pieces, part(ranges.at(-1)?.[1] ?? 0)];
}

/**
 * Marks the words in something that is already shown, and returns the first mark.
 * @param {Element} shown
 * @param {string} query
 */
export function markWithin(shown, query) {
  const walker = document.createTreeWalker(shown, NodeFilter.SHOW_TEXT);
  /** @type {Text[]} */
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  for (const text of texts) text.replaceWith(...marked(text.data, rangesOf(text.data, query)));
  return shown.querySelector("mark");
}

/**
 * Folds case, width and accents. `starts` maps each unit of `folded`, and its end, back to `text`.
 * @param {string} text
 */
function fold(text) {
  let folded = "";
  let place = 0;
  const starts = [];
  for (const char of text) {
    const plain = QUOTES.get(char) ?? char.normalize("NFKD").toLowerCase();
    folded += plain.replace(/[\u0300-\u036f]/g, "").replace(/\s/g, " ");
    while (starts.length < folded.length) starts.push(place);
    place += char.length;
  }
  return { folded, starts: [...starts, place] };
}
