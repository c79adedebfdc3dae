// A list of any length that has elements only for the rows in view. Rows are of one height, and
// the whole list is one stop of the Tab key, within which the arrows move.
//
// A row keeps its element while it is in view, so a change to the list loses no click and no focus.

import { element } from "../lib/dom.js";

const ROW_PIXELS = 52;
const SPARE_ROWS = 8;

/** @template {{key: string}} Row */
export class LongList {
  #draw;
  /** @type {Row[]} */
  #rows = [];
  /** @type {Map<string, HTMLElement>} */
  #items = new Map();
  #list = element("ul");
  /** @type {string | undefined} The key of the row that Tab stops at. */
  #active;

  element = element("div", { class: "long-list", onscroll: () => this.#show() }, this.#list);

  /** @param {(row: Row, item: HTMLElement) => void} draw The item's first child takes the focus. */
  constructor(draw) {
    this.#draw = draw;
    this.#list.style.setProperty("--row", `${ROW_PIXELS}px`);
    this.#list.addEventListener("keydown", (event) => this.#onKey(event));
    this.#list.addEventListener("focusin", ({ target }) => {
      this.#active = /** @type {Element} */ (target).closest("li")?.dataset.key;
    });
    new ResizeObserver(() => this.#show()).observe(this.element);
  }

  get rows() {
    return this.#rows;
  }

  set rows(rows) {
    this.#rows = rows;
    this.#list.style.height = `${rows.length * ROW_PIXELS}px`;
    this.#show();
  }

  /** @param {string} key */
  reveal(key) {
    if (this.#indexOf(key) < 0) return;
    this.#active = key;
    this.#show();
    this.#items.get(key)?.scrollIntoView({ block: "nearest" });
  }

  #show() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const count = Math.ceil(clientHeight / ROW_PIXELS) + 2 * SPARE_ROWS;
    const active = Math.max(0, this.#indexOf(this.#active));
    const indexes = [...new Set([active, ...Array.from({ length: count }, (_, at) => first + at)])]
      .filter((index) => index < this.#rows.length)
      .sort((one, other) => one - other);
    const items = new Map(indexes.map((at) => [this.#rows[at].key, this.#item(at, at === active)]));
    for (const [key, item] of this.#items) if (!items.has(key)) item.remove();
    this.#items = items;
    this.#order([...items.values()]);
  }

  /**
   * @param {number} index
   * @param {boolean} active
   */
  #item(index, active) {
    const row = this.#rows[index];
    const item = this.#items.get(row.key) ?? element("li", { "data-key": row.key });
    this.#draw(row, item);
    item.style.top = `${index * ROW_PIXELS}px`;
    item.ariaPosInSet = String(index + 1);
    item.ariaSetSize = String(this.#rows.length);
    item.firstElementChild?.setAttribute("tabindex", active ? "0" : "-1");
    return item;
  }

  /**
   * Moves as few as it can, and never the one with the focus, which would lose it.
   * @param {HTMLElement[]} items
   */
  #order(items) {
    let next = this.#list.firstElementChild;
    for (const item of items) {
      if (item === next || item.contains(document.activeElement)) next = item.nextElementSibling;
      else this.#list.insertBefore(item, next);
    }
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const at = this.#indexOf(this.#active);
    const targets = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: this.#rows.length - 1 };
    const row = this.#rows[new Map(Object.entries(targets)).get(event.key) ?? -1];
    if (!row) return;
    event.preventDefault();
    this.reveal(row.key);
    /** @type {HTMLElement | undefined} */ (this.#items.get(row.key)?.firstChild)?.focus();
  }

  /** @param {string | undefined} key */
  #indexOf(key) {
    return this.#rows.findIndex((row) => row.key === key);
  }
}
