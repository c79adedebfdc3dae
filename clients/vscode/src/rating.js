// Rating the latest answer, and taking that back. The daemon decides which reasons stay.

import { CATEGORY_LABELS } from "afterword/protocol";
import * as vscode from "vscode";

import { askAndSave } from "./asking.js";
import { ago, gist, inert, THUMBS, titleOf, verdictOf, whoAnswered } from "./words.js";

/** @import { Client } from "afterword" */
/** @import { Category, Item, RateParams, Rating, RatingChange } from "afterword/protocol" */
/** @import { Answer, Conversations } from "./conversations.js" */

/** One use of a thumb. Its note and category are saved separately, and Undo takes back all three. */
class Edit {
  #client;
  #ids;

  /** How many changes the daemon has stored. */
  steps = 0;
  /** @type {Item | undefined} The rating before the first of them. */
  replaced;
  /** @type {Item | undefined} */
  now;

  /**
   * @param {Client} client
   * @param {Answer} answer
   */
  constructor(client, { summary, messageId, text }) {
    this.#client = client;
    this.#ids = { sessionId: summary.header.id, messageId };
    this.subject = inert(`“${gist(text)}” (${whoAnswered(summary)})`);
  }

  /** @param {Omit<RateParams, "sessionId">} fields */
  async save(fields) {
    const change = await this.#client.call("feedback.rate", { ...this.#ids, ...fields });
    // Without `replaced`, the rating is either new or unchanged.
    const isChanged = change.replaced || (fields.ifVersion === "" && change.item);
    if (isChanged && !this.steps++) this.replaced = change.replaced;
    this.now = change.item;
    warn(change);
  }

  /**
   * Saves a reason for a thumbs-down. If the rating was changed elsewhere, this throws an error
   * that says how, and a second try replaces that rating.
   * @param {Pick<RateParams, "note" | "category">} reason
   * @param {string} advice
   */
  async explain(reason, advice) {
    try {
      await this.save({ rating: "negative", ...reason, ifVersion: this.now?.version ?? "" });
    } catch (error) {
      const { code, data } = /** @type {import("afterword").AfterwordError} */ (error);
      if (code !== "version-conflict") throw error;
      this.now = data.current ?? undefined;
      this.steps = 0;
      const how = this.now ? `changed elsewhere to ${verdictOf(this.now)}` : "withdrawn elsewhere";
      throw new Error(`The rating was ${how}. ${advice}`, { cause: error });
    }
  }

  /** Fetches the answer's stored rating. */
  async stored() {
    const items = await this.#client.ratings(this.#ids.sessionId);
    return items.find(({ messageId }) => messageId === this.#ids.messageId);
  }

  async undo() {
    if ((await this.stored())?.version !== this.now?.version) {
      return tell("That rating has been changed since, so it stays.");
    }
    for (; this.steps; this.steps--) {
      this.now = (await this.#client.call("feedback.undo", this.#ids)).item;
    }
    tell(`${this.subject} ${restoredTo(this.now)}.`);
  }
}

/**
 * Rates the latest answer. The thumb is saved first, so leaving the questions loses nothing.
 * @param {Client} client
 * @param {Conversations} conversations
 * @param {Rating} rating
 */
export async function rateLatest(client, conversations, rating) {
  const answer = await chooseAnswer(conversations, `Which answer gets the ${THUMBS[rating]}?`);
  if (!answer) return;
  const edit = new Edit(client, answer);
  await edit.save({ rating, ifVersion: (await edit.stored())?.version ?? "" });
  if (rating === "negative") await askWhy(edit);
  if (!edit.steps) {
    const state = edit.now ? `already has a ${THUMBS[edit.now.rating]}` : "is not rated";
    return tell(`${edit.subject} ${state}.`);
  }
  const replaced = edit.replaced ? ` It replaces ${inert(verdictOf(edit.replaced))}` : "";
  const saved = `Saved ${THUMBS[rating]} for ${edit.subject}.${replaced}`;
  if (await vscode.window.showInformationMessage(saved, "Undo")) await edit.undo();
}

/**
 * Takes back the latest change of any rating, whichever program made it.
 * @param {Client} client
 */
export async function undoLatest(client) {
  const change = await client.call("feedback.undo", {});
  const undone = change.replaced ? ` It had ${inert(verdictOf(change.replaced))}` : "";
  tell(`“${inert(gist(change.answer ?? ""))}” ${restoredTo(change.item)}.${undone}`);
  warn(change);
}

/**
 * Returns the latest answer, or the user's choice if several are as recent.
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

/** @param {Edit} edit */
async function askWhy(edit) {
  const note = {
    title: `👎 ${edit.subject}`,
    placeHolder: "What was wrong?",
    prompt: "The thumbs-down is saved. A note is optional.",
    value: edit.now?.note,
  };
  const goesOn = await askAndSave(note, async (text) => {
    // The box has one line, so a note that was left alone must not be saved from it.
    const isUntouched = text === note.value?.replace(/[\r\n]/g, "").trim();
    const reason = isUntouched ? { note: note.value } : { note: text };
    await edit.explain(reason, "Press Enter to replace it with yours.");
    return true;
  });
  if (!goesOn) return;
  const kept = edit.now?.category;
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
  await edit.explain({ category: picked.category ?? "" }, "The category is not saved.");
}

/** @param {Item | undefined} item */
function restoredTo(item) {
  return item ? `has ${inert(verdictOf(item))} again` : "is no longer rated";
}

/** @param {RatingChange} change */
function warn({ warning }) {
  if (warning) vscode.window.showWarningMessage(`Afterword: ${inert(warning)}`);
}

/** @param {string} message */
function tell(message) {
  vscode.window.showInformationMessage(message);
}
