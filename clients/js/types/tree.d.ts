/**
 * @param {Tree} tree
 * @param {TranscriptWords} words
 * @returns {Node | string}
 */
export function build(tree: Tree, words: TranscriptWords): Node | string;
/**
 * Long lines wrap, so that the block needs no scroll bar and no stop of the Tab key.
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
