/**
 * @param {Tree} tree
 * @param {TranscriptWords} words
 * @returns {Node | string}
 */
export function build(tree: Tree, words: TranscriptWords): Node | string;
/**
 * Creates a block of code with a Copy button. Long lines wrap, so it needs no scroll bar.
 * @param {Node | string} content
 * @param {TranscriptWords} words
 * @param {{kind?: string, language?: string}} [options]
 */
export function codeBlock(content: Node | string, words: TranscriptWords, { kind, language }?: {
    kind?: string;
    language?: string;
}): HTMLDivElement;
/**
 * Shows only an image whose bytes are at hand.
 * @param {string | undefined} source
 * @param {string | undefined} description
 * @param {TranscriptWords} words
 */
export function image(source: string | undefined, description: string | undefined, words: TranscriptWords): HTMLSpanElement;
export type Tree = string | [tag: string, attributes: Record<string, string>, ...children: any[]];
import type { TranscriptWords } from "./transcript-text.js";
