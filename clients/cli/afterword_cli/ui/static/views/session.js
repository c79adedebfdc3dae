// One session: its transcript, and beside it the remarks and the digest.

import { openCall, sessionLink } from "../address.js";
import { catalog } from "../catalog.js";
import { daemon, render } from "../daemon.js";
import { projects } from "../filters.js";
import { button, facts, otherAgent, projectName, quiet, showColumn } from "../format.js";
import { markWithin } from "../highlight.js";
import { giveKeys } from "../keys.js";
import { element, setText } from "../lib/dom.js";
import { hasCode } from "../lib/errors.js";
import { knownModel } from "../lib/messages.js";
import { Transcript } from "../lib/transcript.js";
import { words } from "../text/words.js";
import { showDigest } from "./digest.js";
import { showRemarks } from "./remarks.js";

/** @import { Visit } from "../address.js" */
/** @import { Summary } from "../lib/protocol.js" */

/** @type {import("../address.js").View} */
export async function showSession(view, visit) {
  const { query, shown } = visit;
  const sessionId = query.get("id") ?? "";
  const summary = await daemon.call("session.get", { sessionId }).catch((error) => {
    if (!hasCode(error, "session-not-found", "invalid-params")) throw error;
  });
  if (shown.aborted) return;
  if (!summary) {
    // It may be attached again, or not have been read yet.
    const reopen = () => catalog.get(sessionId) && dispatchEvent(new Event("hashchange"));
    catalog.addEventListener("change", reopen, { signal: shown });
    return showColumn(view, words.session.absent, quiet(words.session.absentHint));
  }

  const remarks = element("div");
  const digest = element("div");
  const panel = element("aside", { class: "panel", "aria-label": words.session.panel });
  const toggle = button(words.session.panel, () => openPanel(toggle.ariaExpanded !== "true"));
  /** @param {boolean} open On a wide screen the panel shows either way. */
  const openPanel = (open) => (toggle.ariaExpanded = String(open));
  const remark = () => {
    openPanel(true);
    remarks.querySelector("textarea")?.focus();
  };
  openPanel(false);
  panel.append(remarks, digest);
  view.className = "session";
  view.append(element("header", {}, heading(summary, shown), toggle), panel);
  giveKeys({ remark }, shown);
  await Promise.all([
    showTranscript(panel, sessionId, visit),
    showRemarks(remarks, summary, shown),
    showDigest(digest, sessionId, shown),
  ]);
}

/**
 * @param {Summary} summary
 * @param {AbortSignal} shown
 */
function heading(summary, shown) {
  const { header, agent, model, kept } = summary;
  const { session } = words;
  const title = element("h1");
  const showTitle = () => {
    const text = (catalog.get(header.id) ?? summary).title || header.id;
    setText(title, (title.title = text));
    document.title = `${text} · Afterword`;
  };
  showTitle();
  catalog.addEventListener("change", showTitle, { signal: shown });
  const about = facts(
    header.cwd && element("span", { title: header.cwd }, projectName(header.cwd)),
    otherAgent(agent),
    knownModel(model),
    header.parentSession &&
      element("a", { href: sessionLink(header.parentSession) }, session.parent),
    kept && element("span", { class: "tag", title: session.keptHint }, session.kept),
    element("span", { class: "id" }, header.id),
  );
  return element("div", {}, title, about);
}

/**
 * @param {HTMLElement} panel It comes after the transcript.
 * @param {string} sessionId
 * @param {Visit} visit
 */
async function showTranscript(panel, sessionId, { query, shown, place }) {
  const at = /^\d{1,15}$/.test(query.get("at") ?? "") ? Number(query.get("at")) : undefined;
  const transcript = new Transcript({
    client: daemon,
    render,
    sessionId,
    at,
    callId: query.get("call") ?? undefined,
    open: openCall,
    projects,
    signal: shown,
  });
  const scroller = transcript.element;
  panel.before(scroller);
  scroller.focus();
  giveKeys(transcript, shown);
  await transcript.start(place.reading);
  const [found, find] = [scroller.querySelector(".found"), query.get("find")];
  if (found && find) markWithin(found, find)?.scrollIntoView({ block: "nearest" });
  shown.addEventListener("abort", () => (place.reading = transcript.place));
}
