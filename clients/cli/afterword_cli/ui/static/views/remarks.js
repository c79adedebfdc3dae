// A session's remarks, and the form for another. A remark is saved only under the terms of sharing
// that are shown beside the button.

import { daemon, withFeedback } from "../daemon.js";
import { facts, problem, quiet, when } from "../format.js";
import { element, setText } from "../lib/dom.js";
import { allEntries } from "../lib/lessons-evidence.js";
import { Stored } from "../lib/stored.js";
import { hasCode } from "../lib/errors.js";
import { textForm } from "../text-form.js";
import { ratingWords, words } from "../text/words.js";

/** @import { Entry, SharingStatus, Summary } from "../lib/protocol.js" */

const said = words.remarks;

/**
 * @param {HTMLElement} part
 * @param {Summary} summary
 * @param {AbortSignal} shown
 */
export async function showRemarks(part, { header: { id: sessionId }, readOnly }, shown) {
  const terms = element("p", { class: "sharing", "aria-live": "polite" });
  const list = element("ul", { class: "remarks" });
  const { form, send } = textForm({
    label: said.label,
    submit: said.submit,
    draft: new Stored("remark", sessionId),
    above: [terms],
    save,
  });
  form.classList.add("remark");
  part.append(element("h2", {}, said.title), quiet(said.hint), form, list);

  async function showTerms() {
    const status = await daemon.call("sharing.status");
    // A read-only session is never shared.
    const upload = readOnly ? undefined : uploadUnder(status);
    setText(terms, upload ?? said.local);
    terms.classList.toggle("uploads", Boolean(upload));
    setText(send, upload ? said.submitShared : said.submit);
    return status;
  }

  /** @param {string} typed */
  async function save(typed) {
    const changed = { saved: false, say: element("p", { class: "problem" }, said.changed) };
    const read = terms.textContent;
    const { mode } = await showTerms();
    if (terms.textContent !== read) return changed;
    const text = typed.replace(/^\s*\/feedback\s+(?=\S)/, "");
    try {
      // The daemon may yet be replaced by one with other settings, so it checks too.
      await daemon.call("feedback.record", { sessionId, text, ifSharing: mode });
    } catch (error) {
      if (!hasCode(error, "sharing-changed")) throw error;
      await showTerms();
      return changed;
    }
    return { saved: true, say: quiet(said.saved) };
  }

  const refresh = () =>
    allEntries(daemon, { sessionId, kind: "remark" }).then(
      (entries) => list.replaceChildren(...entries.map(remarkItem)),
      (error) => list.replaceChildren(element("li", {}, problem(error))),
    );

  // Settings change only with the daemon. If this fails, `save` asks again.
  daemon.addEventListener("connect", () => showTerms().catch(() => {}), { signal: shown });
  await Promise.all([showTerms(), withFeedback(shown, refresh)]);
}

/** @param {SharingStatus} status */
function uploadUnder({ mode, endpoint = "" }) {
  if (mode === "feedback-only") return said.released(endpoint);
  return mode === "full" ? said.shared(endpoint) : undefined;
}

/** @param {Entry} remark */
function remarkItem({ note, category, ts, shared }) {
  const label = category && element("span", { class: "tag" }, ratingWords.categories[category]);
  return element(
    "li",
    {},
    note && element("p", { class: "note" }, note),
    facts(label, shared ? said.wasShared : said.notShared, when(ts)),
  );
}
