/** @param {import("./protocol.js").Rating} rating */
export function thumbIcon(rating: import("./protocol.js").Rating): SVGSVGElement;
/**
 * @param {import("./protocol.js").Rating} rating
 * @param {{onClick(): void, onHold(): void, canHold(): boolean}} handlers Shift+Enter and the
 *   context menu, which is a long press on a touch screen, count as holding.
 */
export function thumb(rating: import("./protocol.js").Rating, { onClick, onHold, canHold }: {
    onClick(): void;
    onHold(): void;
    canHold(): boolean;
}): HTMLButtonElement;
