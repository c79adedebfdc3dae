// A status bar item that says when a lesson has stopped an agent's call in this workspace.

import * as vscode from "vscode";

import { statusItem } from "./status-bar.js";
import { excerpt, inert } from "./words.js";
import { isInWorkspace } from "./workspace.js";

/** @import { Client } from "afterword" */
/** @import { LessonChanged } from "afterword/protocol" */
/** @import { Conversations } from "./conversations.js" */

const SHOWN_MS = 5 * 60_000;

export class StopNotice {
  #conversations;
  #item = statusItem("stopped", "Afterword: Stopped Call", 1);
  /** @type {LessonChanged | undefined} */
  #last;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;

  /** @param {Conversations} conversations */
  constructor(conversations) {
    this.#conversations = conversations;
    this.#item.command = "afterword.showStopped";
  }

  /**
   * Subscribes until the client is closed.
   * @param {Client} client
   */
  async follow(client) {
    await client.subscribeLessons(async (change) => {
      const { kind, text, sessionId = "", cwd } = change;
      if (kind !== "stopped" || !text) return;
      // The workspace's conversations include those in its repository's other worktrees.
      const isHere = this.#conversations.has(sessionId) || (cwd && (await isInWorkspace(cwd)));
      if (isHere) this.#show(change, text);
    });
  }

  /**
   * Hides the notice and finds its call. There is none if the conversation is not attached.
   * @param {Client} client
   * @returns {Promise<import("./panels.js").Place | undefined>}
   */
  async takeCall(client) {
    this.#item.hide();
    if (!this.#last) return undefined;
    const { lessonId, sessionId, cwd } = this.#last;
    // The lesson may have lost its check since, and then cannot be replayed.
    const replay = await client.call("lesson.try", { lessonId, cwd }).catch(() => undefined);
    const hit = replay?.hits.find((each) => each.sessionId === sessionId && each.outcome !== "ran");
    if (hit?.seq === undefined) return undefined;
    return { sessionId: hit.sessionId, at: hit.seq, callId: hit.callId };
  }

  dispose() {
    clearTimeout(this.#timer);
    this.#item.dispose();
  }

  /**
   * @param {LessonChanged} change
   * @param {string} text The lesson's.
   */
  #show(change, text) {
    this.#last = change;
    this.#item.text = `$(shield) Stopped: ${inert(excerpt(text, 40))}`;
    this.#item.tooltip = `A lesson stopped an agent's call. Click to see it.\n\n${text}`;
    this.#item.show();
    vscode.commands.executeCommand("setContext", "afterword.hasStopped", true);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#item.hide(), SHOWN_MS);
  }
}
