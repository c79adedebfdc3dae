// Builds the trees that `afterword render` makes. Only what is listed here can reach the page,
// whatever a tree holds.

import { element } from "./dom.js";

/** @import { TranscriptWords } from "./transcript-text.js" */
/** @typedef {string | [tag: string, attributes: Record<string, string>, ...children: any[]]} Tree */

const TAGS = new Set(
  "p div span em strong s code blockquote ul ol li br hr thead tbody tr th td".split(" "),
);
const WEB_ADDRESS = /^(https?:\/\/|mailto:)/i;
const INLINE_IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/i;
const COPIED_MS = 1500;

/**
 * @param {Tree} tree
 * @param {TranscriptWords} words
 * @returns {Node | string}
 */
export function build(tree, words) {
  if (typeof tree === "string") return tree;
  const [tag, { kind, language, href, src, alt, title, start }, ...rest] = tree;
  const children = document.createDocumentFragment();
  for (const child of rest) children.append(build(child, words));
  if (tag === "pre") return codeBlock(children, words, { kind, language });
  if (tag === "img") return image(src, alt, words);
  if (tag === "a" && WEB_ADDRESS.test(href)) {
    return element("a", { href, title: href, target: "_blank", rel: "noreferrer" }, children);
  }
  if (tag === "table") {
    return element("div", { class: "table", tabindex: 0 }, element("table", {}, children));
  }
  // An answer's headings rank below the page's own.
  if (/^h[1-6]$/.test(tag)) return element("h3", { class: tag }, children);
  const name = /** @type {"span"} */ (TAGS.has(tag) ? tag : "span");
  return element(name, { class: kind, title, start }, children);
}

/**
 * Creates a block of code with a Copy button. Long lines wrap, so it needs no scroll bar.
 * @param {Node | string} content
 * @param {TranscriptWords} words
 * @param {{kind?: string, language?: string}} [options]
 */
export function codeBlock(content, words, { kind, language } = {}) {
  const code = element("pre", { class: kind }, content);
  const button = element("button", { type: "button", class: "copy", onclick: copy }, words.copy);

  async function copy() {
    button.textContent = await navigator.clipboard.writeText(code.textContent ?? "").then(
      () => words.copied,
      () => words.notCopied,
    );
    setTimeout(() => (button.textContent = words.copy), COPIED_MS);
  }

  return element("div", { class: "code", "data-language": language }, code, button);
}

/**
 * Shows only an image whose bytes are at hand.
 * @param {string | undefined} source
 * @param {string | undefined} description
 * @param {TranscriptWords} words
 */
export function image(source, description, words) {
  if (!INLINE_IMAGE.test(source ?? "")) return element("span", { class: "absent" }, words.noImage);
  return element("img", { src: source, alt: description || words.image });
}
