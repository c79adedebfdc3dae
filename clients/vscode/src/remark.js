// A remark on a whole conversation. It is stored only under the sharing mode that the user was told.

import * as vscode from "vscode";

import { askAndSave } from "./asking.js";
import { inert, titleOf } from "./words.js";

/** @import { Client } from "afterword" */

const STAYS = "It stays on this machine.";
/** @type {Record<string, string>} */
const UPLOADS = {
  full: "Sharing is on: it is sent to your collector, as the conversation is.",
  "feedback-only": "Sharing is on: it is sent to your collector, with the conversation so far.",
};

/**
 * @param {Client} client
 * @param {string} sessionId
 */
export async function leaveRemark(client, sessionId) {
  const summary = await client.call("session.get", { sessionId });
  let { sharing } = await client.call("daemon.info");
  // Another agent's conversation is never shared, whatever the mode.
  const sentence = () => (!summary.readOnly && UPLOADS[sharing]) || STAYS;
  const prompt = () => `No model sees a remark. ${sentence()}`;
  const title = inert(`A remark on “${titleOf(summary)}”`);
  const saved = await askAndSave({ title, prompt: prompt() }, async (text, box) => {
    if (!text) throw new Error("Write the remark, or press Escape.");
    try {
      return await client.call("feedback.record", { sessionId, text, ifSharing: sharing });
    } catch (error) {
      const { code, data } = /** @type {import("afterword").AfterwordError} */ (error);
      if (code !== "sharing-changed") throw error;
      sharing = data.mode;
      box.prompt = prompt();
      const changed = `The sharing setting has changed. ${sentence()} Press Enter to go on.`;
      throw new Error(changed, { cause: error });
    }
  });
  if (saved) vscode.window.showInformationMessage(`The remark is saved. ${sentence()}`);
}
