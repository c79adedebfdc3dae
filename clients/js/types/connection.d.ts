/**
 * Connects on first use. It dispatches `connect`, `disconnect`, and `progress` with the params of
 * `daemon.progress` as its `detail`.
 */
export class Connection extends EventTarget {
    /** @param {import("./channel.js").Open} open */
    constructor(open: import("./channel.js").Open);
    /**
     * Any method, with params and result as they are on the wire.
     * @template {keyof p.Methods} M
     * @param {M} method
     * @param {{} extends p.Methods[M]["params"]
     *   ? [params?: p.Methods[M]["params"]] : [params: p.Methods[M]["params"]]} params
     * @returns {Promise<p.Methods[M]["result"]>}
     */
    call<M extends keyof p.Methods>(method: M, ...params: {} extends p.Methods[M]["params"] ? [params?: p.Methods[M]["params"]] : [params: p.Methods[M]["params"]]): Promise<p.Methods[M]["result"]>;
    /**
     * Appends all of the events or none, exactly once even if the daemon dies meanwhile. A stream
     * need not await each one, but must handle its rejection.
     * @param {string} sessionId
     * @param {p.NewEvent[]} events
     * @param {{flush?: boolean}} [options]
     * @returns {Promise<p.Appended>}
     */
    append(sessionId: string, events: p.NewEvent[], { flush }?: {
        flush?: boolean;
    }): Promise<p.Appended>;
    /**
     * Waits until all earlier appends are on disk, and returns the log's length.
     * @param {string} sessionId
     */
    flush(sessionId: string): Promise<number>;
    /**
     * Every event from `fromSeq`, once and in order, as it becomes durable. With `revisions: true`,
     * an agent's answer that has grown comes again as `notice.revised`.
     * @param {p.SubscribeParams} params
     * @param {(notice: p.SessionEvents) => void} onEvents
     * @param {SubscriptionOptions} [options]
     */
    subscribe(params: p.SubscribeParams, onEvents: (notice: p.SessionEvents) => void, options?: SubscriptionOptions): Promise<Subscription>;
    /**
     * Each session's new summary. A watch has no cursor, so list again in `onResume`.
     * @param {p.WatchParams} params
     * @param {(notice: p.SessionChanged) => void} onChange
     * @param {SubscriptionOptions} [options]
     */
    watch(params: p.WatchParams, onChange: (notice: p.SessionChanged) => void, options?: SubscriptionOptions): Promise<Subscription>;
    /**
     * Each journal row after `afterCursor`, or from now, once and in order.
     * @param {p.FollowParams} params
     * @param {(notice: p.FeedbackChanged) => void} onRow
     * @param {SubscriptionOptions} [options]
     */
    subscribeFeedback(params: p.FollowParams, onRow: (notice: p.FeedbackChanged) => void, options?: SubscriptionOptions): Promise<Subscription>;
    /**
     * Reports changes to lessons and suggestions, and calls that a check matched. There is no
     * cursor, so load again in `onResume`.
     * @param {(notice: p.LessonChanged) => void} onChange
     * @param {SubscriptionOptions} [options]
     */
    subscribeLessons(onChange: (notice: p.LessonChanged) => void, options?: SubscriptionOptions): Promise<Subscription>;
    /** Ends the subscriptions, makes this client's appends durable, and disconnects for good. */
    close(): Promise<void>;
    #private;
}
import type * as p from "./protocol.js";
import type { SubscriptionOptions } from "./subscription.js";
import { Subscription } from "./subscription.js";
