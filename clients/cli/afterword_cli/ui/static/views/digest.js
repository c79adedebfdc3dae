// What the hook will give the model with this conversation's next prompt. Looking changes nothing.

import { catalog } from "../catalog.js";
import { daemon, withFeedback } from "../daemon.js";
import { problem, quiet } from "../format.js";
import { element, showAlert } from "../lib/dom.js";
import { coalesced, followLessons } from "../lib/live.js";
import { words } from "../text/words.js";

const said = words.digest;

/**
 * @param {HTMLElement} part
 * @param {string} sessionId
 * @param {AbortSignal} shown
 */
export async function showDigest(part, sessionId, shown) {
  const digest = element("div", { class: "digest" });
  part.append(element("h2", {}, said.title), quiet(said.hint), digest);

  const refresh = coalesced(async () => {
    if (!shown.aborted) showAlert(digest, await preview(sessionId).catch((e) => [problem(e)]));
  });

  // After a compaction or a rewind, the lessons are given again.
  let summary = catalog.get(sessionId);
  const followSession = () => summary !== (summary = catalog.get(sessionId)) && refresh();
  catalog.addEventListener("change", followSession, { signal: shown });
  await followLessons(daemon, ["lessons", "delivered"], refresh, shown);
  await withFeedback(shown, refresh);
}

/** @param {string} sessionId */
async function preview(sessionId) {
  const { context, message } = await daemon.call("hook.preview", { sessionId });
  if (context || message) {
    return [context ? element("pre", {}, context) : "", message ? quiet(message) : ""];
  }
  const { enabled } = await daemon.call("feedback.digest", { sessionId, lessons: false });
  return [quiet(enabled ? said.empty : said.off)];
}
