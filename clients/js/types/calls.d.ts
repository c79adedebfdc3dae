/** @import { Channel } from "./channel.js" */
/**
 * @template [T=any]
 * @typedef {(channel: Channel) => Promise<T>} Send
 */
/**
 * @typedef {object} Call
 * @property {Send} send
 * @property {Send | undefined} afterLoss
 * @property {(result: any) => void} resolve
 * @property {(error: unknown) => void} reject
 * @property {number} tries
 * @property {boolean} lost It may have reached a daemon.
 */
/** A request that is followed by the daemon's end this often is not sent again. */
export const MAX_TRIES: 4;
export class Calls {
    /** @param {() => void} connect Leads to `sendOn` or `fail`, unless a channel is on its way. */
    constructor(connect: () => void);
    /**
     * @template T
     * @param {Send<T>} send
     * @param {Send<T>} [afterLoss] Takes its place if the reply is lost. Without it, that is an error.
     * @returns {Promise<T>}
     */
    make<T>(send: Send<T>, afterLoss?: Send<T>): Promise<T>;
    /** @param {Channel} channel A new one. */
    sendOn(channel: Channel): Promise<undefined>;
    /** @param {unknown} error Why there is no channel. */
    fail(error: unknown): void;
    #private;
}
export type Send<T = any> = (channel: Channel) => Promise<T>;
export type Call = {
    send: Send;
    afterLoss: Send | undefined;
    resolve: (result: any) => void;
    reject: (error: unknown) => void;
    tries: number;
    /**
     * It may have reached a daemon.
     */
    lost: boolean;
};
import type { Channel } from "./channel.js";
