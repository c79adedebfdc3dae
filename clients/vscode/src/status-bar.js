// The two thumbs, which say which answer they would rate, or else why there are none.

import * as vscode from "vscode";

import { ago, gist, titleOf, verdictOf, whoAnswered } from "./words.js";

/** @import { Conversations } from "./conversations.js" */
/** @import { Daemon } from "./daemon.js" */

const THUMBS = [
  { rating: "positive", icon: "thumbsup", way: "up", command: "afterword.rateUp" },
  { rating: "negative", icon: "thumbsdown", way: "down", command: "afterword.rateDown" },
];

export class StatusBar {
  #daemon;
  #conversations;
  #thumbs = THUMBS.map(({ way }, index) => statusItem(way, `Afterword: Rate ${way}`, -index));
  #trouble = statusItem("trouble", "Afterword: Set-up", 0);

  /**
   * @param {Daemon} daemon
   * @param {Conversations} conversations
   */
  constructor(daemon, conversations) {
    this.#daemon = daemon;
    this.#conversations = conversations;
    this.#trouble.text = "$(warning) Afterword";
    this.#trouble.command = "afterword.conversations.focus";
  }

  update() {
    const { state, problem } = this.#daemon;
    this.#trouble.tooltip = problem;
    this.#trouble[state === "missing" || state === "failed" ? "show" : "hide"]();
    const { recent } = this.#conversations;
    const current = recent.length === 1 ? this.#conversations.ratingOf(recent[0]) : undefined;
    THUMBS.forEach(({ rating, icon, way, command }, index) => {
      const thumb = this.#thumbs[index];
      thumb.text = `$(${icon}${current?.rating === rating ? "-filled" : ""})`;
      thumb.command = command;
      thumb.tooltip = this.#tooltip(way);
      thumb.accessibilityInformation = { label: thumb.tooltip, role: "button" };
      thumb[state === "connected" ? "show" : "hide"]();
    });
  }

  dispose() {
    for (const each of [...this.#thumbs, this.#trouble]) each.dispose();
  }

  /**
   * A plain string, so that an answer is never taken for Markdown.
   * @param {string} way
   */
  #tooltip(way) {
    const { recent } = this.#conversations;
    if (!recent.length) return "Afterword: this workspace has no answer to rate yet";
    const described = recent.map((answer) => {
      const rated = this.#conversations.ratingOf(answer);
      return [
        `${whoAnswered(answer.summary)}, ${ago(answer.time)}, in “${titleOf(answer.summary)}”`,
        gist(answer.text, 200),
        ...(rated ? [`Rated ${verdictOf(rated)}`] : []),
      ].join("\n");
    });
    const which = recent.length === 1 ? "this answer" : "one of these answers";
    return [`Rate ${which} ${way}:`, ...described].join("\n\n");
  }
}

/**
 * Creates an item at the right of the status bar. A higher `order` is further left.
 * @param {string} id
 * @param {string} name
 * @param {number} order
 */
export function statusItem(id, name, order) {
  // Fractions keep other extensions' items from coming between the two thumbs.
  const made = vscode.window.createStatusBarItem(
    id,
    vscode.StatusBarAlignment.Right,
    99.5 + order / 100,
  );
  made.name = name;
  return made;
}
