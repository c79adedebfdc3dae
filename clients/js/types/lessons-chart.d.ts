/**
 * Draws the days from the first match until today. A bar covers as many days as that needs.
 * @param {Day[]} days
 * @param {number} addedAt
 * @param {(period: Period) => void} onClick
 */
export function matchChart(days: Day[], addedAt: number, onClick: (period: Period) => void): HTMLElement;
export type Period = {
    since: number;
    until: number;
};
import type { Day } from "./protocol.js";
