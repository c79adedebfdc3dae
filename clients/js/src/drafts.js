// What a person has typed and not yet saved. It outlives a reload wherever the browser lets a page
// store things, and otherwise lasts as long as the page.

/** @type {Map<string, string | null>} What the browser refused to store. */
const unstored = new Map();

/** @template T */
export class StoredDraft {
  #key;

  /** @param {...string} names What the draft is of. */
  constructor(...names) {
    this.#key = `afterword-draft:${JSON.stringify(names)}`;
  }

  /** @returns {T | undefined} */
  get value() {
    try {
      const text = unstored.has(this.#key) ? unstored.get(this.#key) : localStorage[this.#key];
      return text ? JSON.parse(text) : undefined;
    } catch {
      return undefined;
    }
  }

  set value(draft) {
    const text = draft === undefined ? null : JSON.stringify(draft);
    try {
      if (text) localStorage.setItem(this.#key, text);
      else localStorage.removeItem(this.#key);
      unstored.delete(this.#key);
    } catch {
      unstored.set(this.#key, text);
    }
  }
}
