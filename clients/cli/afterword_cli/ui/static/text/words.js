// The page's language: the one last chosen here, or else the browser's.

import { RATING_WORDS } from "../lib/rating-text.js";
import { Stored } from "../lib/stored.js";
import { TRANSCRIPT_WORDS } from "../lib/transcript-text.js";
import { en } from "./en.js";
import { zh } from "./zh.js";

/** @type {Stored<string>} */
const chosen = new Stored("language");

export const language = (chosen.value ?? navigator.language).startsWith("zh") ? "zh" : "en";
export const words = { en, zh }[language];
export const ratingWords = RATING_WORDS[language];
export const transcriptWords = TRANSCRIPT_WORDS[language];

// The shared components read it from there.
document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";

/** Reloads in the other language. The view is in the address, and drafts are stored. */
export function switchLanguage() {
  chosen.value = language === "en" ? "zh" : "en";
  location.reload();
}
