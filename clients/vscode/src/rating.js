// Rating the latest answer, and taking that back. No change replaces one that the user has not seen.

import { CATEGORY_LABELS } from "afterword/protocol";
import * as vscode from "vscode";

import { askAndSave } from "./asking.js";
import { ago, gist, inert, THUMBS, titleOf, verdictOf, whoAnswered } from "./words.js";

/** @import { Client } from "afterword" */
/** @import { Category, Item, Rating } from "afterword/protocol" */
/** @import { Answer, Conversations } from "./conversations.js" */

/** One answer's rating, from what it was to what it is now. */
class Change {
  #client;
  #ids;

  /**
   * @param {Client} client
   * @param {Answer} answer
   * @param {Item | undefined} old
   */
  constructor(client, answer, old) {
    this.#client = client;
    this.#ids = /** @type {const} */ ([answer.summary.header.id, answer.messageId]);
    this.subject = inert(`“${gist(answer.text)}” (${whoAnswered(answer.summary)})`);
    this.old = this.now = old;
  }

  /**
   * If the rating was changed elsewhere, this says how, and a second try replaces that one.
   * @param {{note?: string, category?: Category}} reason For a thumbs-down.
   * @param {string} advice
   */
  async amend(reason, advice) {
    const kept = this.now?.rating === "negative" ? this.now : undefined;
    try {
      await this.set({ ...kept, rating: "negative", ...reason });
    } catch (error) {
      const { code, data } = /** @type {import("afterword").AfterwordError} */ (error);
      if (code !== "version-conflict") throw error;
      this.old = this.now = data.current ?? undefined;
      const how = this.now ? `changed elsewhere to ${verdictOf(this.now)}` : "withdrawn elsewhere";
      throw new Error(`The rating was ${how}. ${advice}`, { cause: error });
    }
  }

  /** @param {Pick<Item, "rating" | "note" | "category" | "better"> | undefined} value */
  async set(value) {
    const ifVersion = this.now?.version;
    if (value) {
      const { rating, note, category, better } = value;
      const options = { note, category, better, ifVersion: ifVersion ?? null };
      this.now = await this.#client.rate(...this.#ids, rating, options);
    } else if (ifVersion) {
      await this.#client.unrate(...this.#ids, { ifVersion });
      this.now = undefined;
    }
  }
}

export class Rater {
  #conversations;
  /** @type {Change | undefined} */
  #last;

  /** @param {Conversations} conversations */
  constructor(conversations) {
    this.#conversations = conversations;
  }

  /**
   * The thumb is saved first, so that leaving the questions that follow loses nothing.
   * @param {Client} client
   * @param {Rating} rating
   */
  async rate(client, rating) {
    const answer = await chooseAnswer(
      this.#conversations,
      `Which answer gets the ${THUMBS[rating]}?`,
    );
    if (!answer) return;
    const items = await client.ratings(answer.summary.header.id);
    const old = items.find((item) => item.messageId === answer.messageId);
    const change = new Change(client, answer, old);
    if (old?.rating !== rating) await change.set({ rating });
    if (change.now !== old) this.#last = change;
    if (rating === "negative") await askWhy(change);
    if (change.now?.version === change.old?.version) {
      const state = change.now ? `already has a ${THUMBS[change.now.rating]}` : "is not rated";
      return tell(`${change.subject} ${state}.`);
    }
    this.#last = change;
    const replaced = change.old ? ` It replaces ${inert(verdictOf(change.old))}` : "";
    const saved = `Saved ${THUMBS[rating]} for ${change.subject}.${replaced}`;
    if (await vscode.window.showInformationMessage(saved, "Undo")) await this.undo(change);
  }

  async undo(change = this.#last) {
    if (!change) return tell("There is no rating to take back.");
    try {
      await change.set(change.old);
    } catch (error) {
      if (/** @type {{code?: string}} */ (error).code !== "version-conflict") throw error;
      return tell("That rating has been changed since, so it stays.");
    }
    if (change === this.#last) this.#last = undefined;
    const state = change.now ? `has ${inert(verdictOf(change.now))} again` : "is no longer rated";
    tell(`${change.subject} ${state}.`);
  }
}

/**
 * The latest answer, or the user's choice if several are as recent.
 * @param {Conversations} conversations
 * @param {string} title
 */
export async function chooseAnswer(conversations, title) {
  const answers = await conversations.latest();
  if (!answers.length) {
    const attach = await vscode.window.showInformationMessage(
      "No agent has answered in this workspace yet, or its conversations are not attached.",
      "Attach Agents",
    );
    if (attach) vscode.commands.executeCommand("afterword.attach");
  }
  if (answers.length < 2) return answers.at(0);
  const items = answers.map((answer) => ({
    label: inert(gist(answer.text)),
    detail: inert(
      `${whoAnswered(answer.summary)} · ${ago(answer.time)} · ${titleOf(answer.summary)}`,
    ),
    answer,
  }));
  return (await vscode.window.showQuickPick(items, { title, matchOnDetail: true }))?.answer;
}

/** @param {Change} change */
async function askWhy(change) {
  const note = {
    title: `👎 ${change.subject}`,
    placeHolder: "What was wrong?",
    prompt: "The thumbs-down is saved. A note is optional.",
    value: change.now?.note,
  };
  const goesOn = await askAndSave(note, async (text) => {
    if (change.now?.rating !== "negative" || text !== (change.now.note ?? "")) {
      await change.amend({ note: text || undefined }, "Press Enter to replace it with yours.");
    }
    return true;
  });
  if (!goesOn) return;
  const kept = change.now?.category;
  const categories = /** @type {Category[]} */ (Object.keys(CATEGORY_LABELS));
  const items = [undefined, ...categories]
    .sort((a, b) => Number(b === kept) - Number(a === kept))
    .map((category) => ({
      label: category ? CATEGORY_LABELS[category].en : "No category",
      category,
    }));
  const options = { title: note.title, placeHolder: "What kind of problem was it?" };
  const picked = await vscode.window.showQuickPick(items, options);
  if (!picked || picked.category === kept) return;
  await change.amend({ category: picked.category }, "The category is not saved.");
}

/** @param {string} message */
function tell(message) {
  vscode.window.showInformationMessage(message);
}
