// A draft or a preference. It outlives a reload wherever the browser lets a page store things, and
// otherwise lasts as long as the page.

/** @type {Map<string, string | null>} What the browser refused to store. */
const unstored = new Map();

/** @template T */
export class Stored {
  #key;

  /** @param {...string} names Together they tell it from any other. */
  constructor(...names) {
    this.#key = `afterword:${JSON.stringify(names)}`;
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

  set value(value) {
    const text = value === undefined ? null : JSON.stringify(value);
    try {
      if (text) localStorage.setItem(this.#key, text);
      else localStorage.removeItem(this.#key);
      unstored.delete(this.#key);
    } catch {
      unstored.set(this.#key, text);
    }
  }
}
