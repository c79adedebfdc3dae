/** @param {unknown} [cause] Why the call could not be sent again. */
export function connectionLost(cause?: unknown): AfterwordError;
/**
 * A connection that carries whole messages as JSON text.
 * @typedef {{send(text: string): void, close(): void}} Link
 */
/**
 * Makes a new connection, which calls `onClose` once however it ends.
 * @typedef {(handlers: {onMessage(text: string): void, onClose(): void}) => Promise<Link>} Open
 */
export class Channel {
    /** @param {Open} open */
    static over(open: Open): Promise<Channel>;
    /** @type {Map<string, (method: string, params: any) => void>} By subscription id. */
    listeners: Map<string, (method: string, params: any) => void>;
    /** @type {(method: string, params: any) => void} For notifications outside subscriptions. */
    onOther: (method: string, params: any) => void;
    /** @type {Promise<void>} */
    closed: Promise<void>;
    isOpen: boolean;
    /**
     * @param {string} method
     * @param {string} params As JSON.
     * @param {(result: any) => void} [onResult] Runs before the next message is looked at, which
     *   the promise's handlers may not.
     * @returns {Promise<any>}
     */
    request(method: string, params: string, onResult?: (result: any) => void): Promise<any>;
    close(): Promise<void>;
    #private;
}
/**
 * A connection that carries whole messages as JSON text.
 */
export type Link = {
    send(text: string): void;
    close(): void;
};
/**
 * Makes a new connection, which calls `onClose` once however it ends.
 */
export type Open = (handlers: {
    onMessage(text: string): void;
    onClose(): void;
}) => Promise<Link>;
import { AfterwordError } from "./errors.js";
