/** @import { Channel } from "./channel.js" */
/**
 * `wasLost` says that an earlier try may have reached a daemon.
 * @template [T=any]
 * @typedef {(channel: Channel, wasLost: boolean) => Promise<T>} Send
 */
/**
 * @typedef {object} Call
 * @property {Send} send
 * @property {boolean} repeatable
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {number} tries
 * @property {boolean} lost
 */
/** A request that is followed by the daemon's end this often is not sent again. */
export const MAX_TRIES: 4;
export class Calls {
    /** @param {() => void} connect Leads to `sendOn` or `fail`, unless a channel is on its way. */
    constructor(connect: () => void);
    /**
     * @template T
     * @param {Send<T>} send
     * @param {boolean} repeatable Otherwise a lost reply is an error.
     * @returns {Promise<T>}
     */
    make<T>(send: Send<T>, repeatable: boolean): Promise<T>;
    /** @param {Channel} channel A new one. */
    sendOn(channel: Channel): void;
    /** @param {unknown} error Why there is no channel. */
    fail(error: unknown): void;
    #private;
}
/**
 * `wasLost` says that an earlier try may have reached a daemon.
 */
export type Send<T = any> = (channel: Channel, wasLost: boolean) => Promise<T>;
export type Call = {
    send: Send;
    repeatable: boolean;
    resolve: (result: any) => void;
    reject: (error: unknown) => void;
    tries: number;
    lost: boolean;
};
import type { Channel } from "./channel.js";
