// The extension's connection: found, made and made again as the settings change.

import { isAbsolute } from "node:path";

import { connect } from "afterword";
import * as vscode from "vscode";

import { expanded, findProgram, NotInstalled } from "./program.js";

/** @import { Client } from "afterword" */

/** @typedef {{client: Client, options: {command: string, home: string}}} Reached */

export class Daemon {
  /** @type {Promise<Reached> | undefined} */
  #reaching;
  #changed = new vscode.EventEmitter();

  /** @type {"connecting" | "connected" | "missing" | "failed"} The views' `afterword.state`. */
  state = "connecting";
  /** Why it is missing or has failed. */
  problem = "";
  /** @type {Client | undefined} It outlives daemons, and is replaced only by `reconnect`. */
  client;
  onDidChange = this.#changed.event;

  /** After a failure, the next caller tries again. */
  reached() {
    if (!this.#reaching) {
      const reaching = (this.#reaching = reach());
      reaching.then(
        ({ client }) => this.#reaching === reaching && this.#settle("connected", client),
        (error) => {
          if (this.#reaching !== reaching) return;
          this.#reaching = undefined;
          this.problem = error.message;
          this.#settle(error instanceof NotInstalled ? "missing" : "failed", undefined);
        },
      );
    }
    return this.#reaching;
  }

  reconnect() {
    this.dispose();
    return this.reached();
  }

  dispose() {
    this.#reaching?.then(({ client }) => client.close()).catch(() => {});
    this.#reaching = undefined;
  }

  /**
   * @param {Daemon["state"]} state
   * @param {Client | undefined} client
   */
  #settle(state, client) {
    Object.assign(this, { state, client });
    vscode.commands.executeCommand("setContext", "afterword.state", state);
    this.#changed.fire(undefined);
  }
}

/** Both settings have the scope `machine`, so a workspace's own values are never read. */
async function reach() {
  const settings = vscode.workspace.getConfiguration("afterword");
  const home = expanded(settings.get("home", ""));
  if (home && !isAbsolute(home)) {
    throw new Error(`The setting afterword.home is not a full path: ${home}`);
  }
  const options = { command: findProgram(settings.get("path", "")), home };
  return { client: await connect(options), options };
}
