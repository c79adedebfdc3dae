export class LessonCard {
    /**
     * @param {Host} host
     * @param {Lesson} lesson
     * @param {Record<string, Detail | undefined>} details What is unfolded, by lesson id.
     */
    constructor(host: Host, lesson: Lesson, details: Record<string, Detail | undefined>);
    element: HTMLElement;
    get lesson(): Lesson;
    get retired(): boolean;
    /** Whether it belongs in the list of retired lessons. A draft stays in sight. */
    get listedAsRetired(): boolean;
    /** @param {Lesson} lesson */
    update(lesson: Lesson): void;
    /** Removes the last message and its Undo. */
    clearStatus(): void;
    /** @param {OneLesson} saved */
    showSaved(saved: OneLesson): void;
    #private;
}
/**
 * What is unfolded under a card. A period is a bar of the chart.
 */
export type Figure = "before" | "since" | "stopped" | "retried";
/**
 * What is unfolded under a card. A period is a bar of the chart.
 */
export type Detail = Figure | "ratings" | "similar" | "history" | Period;
import type { Lesson } from "./protocol.js";
import type { OneLesson } from "./protocol.js";
import type { Host } from "./lessons.js";
import type { Period } from "./lessons-chart.js";
