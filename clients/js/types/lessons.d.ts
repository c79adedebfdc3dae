export class Lessons {
    /** @param {Host & LessonsOptions} options */
    constructor(options: Host & LessonsOptions);
    element: HTMLDivElement;
    /** Resolves once the lessons and suggestions are shown. Throws if the daemon cannot be reached. */
    start(): Promise<void>;
    /** @param {Tab} tab */
    show(tab: Tab): void;
    #private;
}
/**
 * A place in a conversation. `Transcript` takes `seq` as `at`, and `callId` as it is.
 */
export type CallPlace = {
    sessionId: string;
    seq?: number;
    callId?: string;
};
export type Host = {
    client: Client;
    /**
     * Shows a call or a message in its conversation.
     */
    open: (place: CallPlace) => void;
    /**
     * Those that a lesson can be for.
     */
    projects?: (() => [path: string, name: string][]) | undefined;
};
export type Tab = "active" | "suggestions" | "retired";
export type LessonsState = {
    tab?: Tab;
    details?: Record<string, Detail | undefined>;
};
export type LessonsOptions = {
    /**
     * Shows only what applies in this project.
     */
    cwd?: string | undefined;
    /**
     * The view writes its tab and unfolded lists here. Pass the same
     * object again to restore them.
     */
    state?: LessonsState | undefined;
    onTab?: ((tab: Tab) => void) | undefined;
    /**
     * Stops the updates and the keyboard shortcuts.
     */
    signal?: AbortSignal | undefined;
};
import type { Client } from "./client.js";
import type { Detail } from "./lessons-card.js";
