export class Inbox {
    /** @param {InboxHost} host */
    constructor(host: InboxHost);
    element: HTMLDivElement;
    /** @param {Suggestion[]} suggestions */
    update(suggestions: Suggestion[]): void;
    /**
     * Runs the shortcut for a key, and returns whether there is one.
     * @param {KeyboardEvent} event
     */
    press({ key, repeat }: KeyboardEvent): boolean;
    #private;
}
export type InboxHost = Host & {
    lesson(id?: string): Lesson | undefined;
};
import type { Suggestion } from "./protocol.js";
import type { Host } from "./lessons.js";
import type { Lesson } from "./protocol.js";
