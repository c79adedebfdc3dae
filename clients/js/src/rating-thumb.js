// One thumb: a button that tells a click from a long press.

import { element } from "./dom.js";

const LONG_PRESS_MS = 500;
const SVG = "http://www.w3.org/2000/svg";
const CUFF = "M3 11h3.2v9H3z";
const HAND =
  "M9 20v-9.3l3.4-7.2c1.7 0 2.6 1.3 2.3 2.8L14 9.8h5c1.4 0 2.3 1.2 2 2.5" +
  "l-1.3 6c-.2 1-1 1.7-2 1.7z";

/** @param {import("./protocol.js").Rating} rating */
export function thumbIcon(rating) {
  const icon = document.createElementNS(SVG, "svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.setAttribute("aria-hidden", "true");
  const path = icon.appendChild(document.createElementNS(SVG, "path"));
  path.setAttribute("d", CUFF + HAND);
  if (rating === "negative") path.setAttribute("transform", "rotate(180 12 12)");
  return icon;
}

/**
 * @param {import("./protocol.js").Rating} rating
 * @param {{onClick(): void, onHold(): void, canHold(): boolean}} handlers Shift+Enter and the
 *   context menu, which is a long press on a touch screen, count as holding.
 */
export function thumb(rating, { onClick, onHold, canHold }) {
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let held = false;
  const release = () => clearTimeout(timer);
  /** @param {Event} event */
  const hold = (event) => {
    if (!canHold()) return;
    event.preventDefault();
    release();
    held = true;
    onHold();
  };
  const button = element("button", { class: `thumb ${rating}`, part: "thumb" }, thumbIcon(rating));
  button.addEventListener("pointerdown", (event) => {
    held = false;
    release();
    if (event.button === 0) timer = setTimeout(hold, LONG_PRESS_MS, event);
  });
  for (const type of ["pointerup", "pointerleave", "pointercancel"]) {
    button.addEventListener(type, release);
  }
  button.addEventListener("contextmenu", hold);
  button.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.shiftKey) hold(event);
  });
  // A click from a keyboard or a screen reader has no `detail`, and never ends a long press.
  button.addEventListener("click", (event) => (held && event.detail) || onClick());
  return button;
}
