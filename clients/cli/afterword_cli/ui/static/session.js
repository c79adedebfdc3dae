// One session: its transcript, the box for remarks, and what its feedback amounts to.

import { daemon, withFeedback } from "./daemon.js";
import { choice, problem, quiet, sessionLink, when } from "./format.js";
import { element } from "./lib/dom.js";
import { showTranscript } from "./transcript.js";

/** @type {Map<string, string>} Unsent remarks, by session. */
const drafts = new Map();

/** @type {import("./main.js").View} */
export async function showSession(view, query, shown) {
  const sessionId = query.get("id") ?? "";
  const [{ header, title = sessionId, readOnly }, sharing] = await Promise.all([
    daemon.call("session.get", { sessionId }),
    daemon.call("sharing.status"),
  ]);
  if (shown.aborted) return;
  document.title = `${title} · Afterword`;
  const { parentSession } = header;
  const facts = element(
    "p",
    { class: "facts" },
    header.cwd && element("span", {}, header.cwd),
    element("span", {}, sessionId),
    parentSession && element("a", { href: sessionLink(parentSession) }, "Parent session"),
    readOnly && element("span", { class: "tag" }, "read-only log"),
  );
  const scroller = element("section", {
    class: "transcript",
    "aria-label": "Transcript",
    tabindex: 0,
  });
  const panel = element("aside", { class: "panel" });
  view.append(
    element("header", {}, element("h1", {}, title), facts),
    scroller,
    remarkBox(
      sessionId,
      readOnly ? "Remarks on this session stay on this machine." : sharing.disclosure,
    ),
    panel,
  );
  await showPanel(panel, sessionId, shown);
  await showTranscript(scroller, sessionId, Number(query.get("at")) || undefined, shown);
}

/**
 * @param {string} sessionId
 * @param {string} disclosure
 */
function remarkBox(sessionId, disclosure) {
  const box = element("textarea", {
    rows: 1,
    placeholder: "/feedback  A remark for people. No model sees it.",
    "aria-label": "Remark",
    oninput: () => drafts.set(sessionId, box.value),
    /** @param {KeyboardEvent} event */
    onkeydown: (event) =>
      event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event),
  });
  box.value = drafts.get(sessionId) ?? "";
  const outcome = element("div", { role: "status" }, quiet(disclosure));

  /** @param {Event} event */
  async function send(event) {
    event.preventDefault();
    if (box.readOnly) return;
    box.readOnly = true;
    const line = `/feedback ${box.value.replace(/^\s*\/feedback(\s|$)/, "")}`;
    try {
      const { result } = await daemon.call("command.execute", { sessionId, line });
      if (result.kind === "error") throw new Error(result.text);
      outcome.replaceChildren(quiet(result.text));
      box.value = "";
      drafts.delete(sessionId);
    } catch (error) {
      outcome.replaceChildren(problem(error));
    }
    box.readOnly = false;
  }

  const row = element("div", { class: "row" }, box, element("button", {}, "Send"));
  return element(
    "form",
    { class: "remark", onsubmit: send },
    element("div", { class: "column" }, row, outcome),
  );
}

/**
 * @param {HTMLElement} panel
 * @param {string} sessionId
 * @param {AbortSignal} shown
 */
function showPanel(panel, sessionId, shown) {
  const scopes = { session: "This session", task: "The whole task", project: "The project" };
  const scope = choice("scope", "Digest scope", scopes);
  const digest = element("div", { class: "digest" });
  const remarks = element("div", { class: "remarks" });
  panel.append(
    element("div", { class: "row" }, element("h2", {}, "Digest"), scope),
    quiet("What the model would be told on its next turn, if its host asks."),
    digest,
    element("h2", {}, "Remarks"),
    remarks,
  );

  async function refresh() {
    const chosen = /** @type {keyof typeof scopes} */ (scope.value);
    const [preview, notes] = await Promise.all([
      daemon
        .call("feedback.digest", { sessionId, scope: chosen })
        .then(({ text }) => (text ? element("pre", {}, text) : quiet("Nothing waits.")), problem),
      daemon.call("feedback.search", { sessionId, kind: "remark" }).then(
        ({ entries }) => entries.map(({ note, ts }) => element("blockquote", {}, note, when(ts))),
        (error) => [problem(error)],
      ),
    ]);
    digest.replaceChildren(preview);
    remarks.replaceChildren(...(notes.length ? notes : [quiet("None yet.")]));
  }

  scope.addEventListener("change", refresh);
  return withFeedback(shown, {}, refresh);
}
