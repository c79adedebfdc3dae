// The side view: the workspace's conversations, and under each one its ratings.

import * as vscode from "vscode";

import { ago, gist, inert, THUMBS, titleOf, verdictOf, whoAnswered } from "./words.js";

/** @import { Entry, Summary } from "afterword/protocol" */
/** @import { Conversations } from "./conversations.js" */

/** @typedef {Summary | Entry} Node */

/** @implements {vscode.TreeDataProvider<Node>} */
export class Tree {
  #conversations;
  #changed = new vscode.EventEmitter();
  onDidChangeTreeData = this.#changed.event;

  /** @param {Conversations} conversations */
  constructor(conversations) {
    this.#conversations = conversations;
  }

  update() {
    this.#changed.fire(undefined);
  }

  /** @param {Node} [node] */
  getChildren(node) {
    if (!node) return this.#conversations.summaries;
    const ratings = "header" in node ? this.#conversations.ratingsOf(node.header.id) : [];
    return ratings.toSorted((a, b) => (a.seq ?? 0) - (b.seq ?? 0));
  }

  /** @param {Node} node */
  getTreeItem(node) {
    return "header" in node ? this.#conversationItem(node) : ratingItem(node);
  }

  /**
   * @param {Summary} summary
   * @returns {vscode.TreeItem}
   */
  #conversationItem(summary) {
    const ratings = this.#conversations.ratingsOf(summary.header.id);
    const counts = Object.entries(THUMBS).flatMap(([rating, thumb]) => {
      const count = ratings.filter((entry) => entry.rating === rating).length;
      return count ? [count > 1 ? `${thumb}${count}` : thumb] : [];
    });
    const about = `${whoAnswered(summary)} · ${ago(summary.updatedAt)}`;
    const { Collapsed, None } = vscode.TreeItemCollapsibleState;
    return {
      id: JSON.stringify([summary.header.id]),
      // The ratings come first, since a narrow view cuts off the end.
      label: inert([...counts, titleOf(summary)].join(" ")),
      description: inert(about),
      tooltip: [titleOf(summary), about, summary.header.cwd].filter(Boolean).join("\n"),
      contextValue: "conversation",
      collapsibleState: ratings.length ? Collapsed : None,
      command: opening({ sessionId: summary.header.id }),
    };
  }
}

/**
 * @param {Entry} entry
 * @returns {vscode.TreeItem}
 */
function ratingItem(entry) {
  const { sessionId, messageId, rating, note, answer = "" } = entry;
  return {
    id: JSON.stringify([sessionId, messageId]),
    label: inert(verdictOf({ rating, note: note ?? gist(answer) })),
    tooltip: `${verdictOf(entry)}\n\n${gist(answer, 200)}`,
    command: opening({ sessionId: entry.branch ?? sessionId, at: entry.seq }),
  };
}

/** @param {import("./panels.js").Place} place */
function opening(place) {
  return { command: "afterword.open", title: "Open", arguments: [place] };
}
