// Adds lessons to a transcript's commands and edits: a mark on each call that a lesson's check
// matched, and a button that makes a lesson from the call.

import { button, element, redraw } from "./dom.js";
import { newLessonForm, relatedLessons } from "./lessons-form.js";
import { lessonWords } from "./lessons-text.js";
import { coalesced, followLessons } from "./live.js";

/** @import { Check } from "./lessons-check.js" */
/** @import { Host } from "./lessons.js" */
/** @import { SessionAction } from "./protocol.js" */

export class CallLessons {
  #host;
  #sessionId;
  #cwd;
  #root;
  #keepScroll;
  /** @type {Map<string, SessionAction[]>} By call id. One call may edit several files. */
  #actions = new Map();
  /** @type {WeakMap<Element, string>} What each call's element shows. */
  #drawn = new WeakMap();

  /** Fetches the session's actions again, shortly. */
  reload = coalesced(() => this.#load());

  /**
   * @param {Host} host
   * @param {{id: string, cwd?: string}} session
   * @param {HTMLElement} root It holds the calls, each with a `data-call`.
   * @param {(change: () => void) => void} keepScroll Runs a change of the transcript's height.
   */
  constructor(host, { id, cwd }, root, keepScroll) {
    this.#host = host;
    this.#sessionId = id;
    this.#cwd = cwd;
    this.#root = root;
    this.#keepScroll = keepScroll;
  }

  /**
   * Marks the calls now and whenever lessons change. A host that does not relay the lesson methods
   * gets a transcript without marks.
   * @param {AbortSignal} signal
   */
  async follow(signal) {
    const { client } = this.#host;
    await followLessons(client, ["lessons", "stopped"], this.reload, signal).catch(() => {});
    await this.#load();
  }

  /** Marks the calls that were added to the transcript since the last time. */
  draw() {
    for (const call of this.#root.querySelectorAll("details[data-call]")) {
      const actions = this.#actionsOf(/** @type {HTMLElement} */ (call));
      const content = JSON.stringify(actions.map(({ lessons }) => lessons));
      if (!actions.length || this.#drawn.get(call) === content) continue;
      if (!this.#drawn.has(call)) call.firstElementChild?.after(this.#maker(actions));
      this.#drawn.set(call, content);
      this.#mark(call, actions);
    }
  }

  async #load() {
    const params = { sessionId: this.#sessionId };
    const reply = await this.#host.client.call("session.actions", params).catch(() => undefined);
    if (!reply) return;
    this.#actions = new Map();
    for (const action of reply.actions) {
      this.#actions.set(action.callId, [...(this.#actions.get(action.callId) ?? []), action]);
    }
    this.#keepScroll(() => this.draw());
  }

  /**
   * Finds a call's actions. Some models use a call id again, so the nearest ones are taken.
   * @param {HTMLElement} call
   */
  #actionsOf(call) {
    const seq = Number(call.closest("article")?.dataset.seq);
    const later = this.#actions.get(call.dataset.call ?? "")?.filter((each) => each.seq >= seq);
    return later?.filter((each) => each.seq === later[0].seq) ?? [];
  }

  /**
   * @param {Element} call
   * @param {SessionAction[]} actions
   */
  #mark(call, actions) {
    const words = lessonWords();
    const matches = new Map(
      actions.flatMap(({ lessons }) => lessons).map((match) => [match.lessonId, match]),
    );
    call.querySelector(".lesson-marks")?.remove();
    const marks = [...matches.values()].map(({ outcome, text }) =>
      element(
        "span",
        { class: `lesson-mark ${outcome}` },
        element("b", {}, words.marks[outcome]),
        " ",
        text,
      ),
    );
    const line = element("span", { class: "lesson-marks" }, ...marks);
    if (marks.length) call.firstElementChild?.append(line);
  }

  /** @param {SessionAction[]} actions */
  #maker([{ check, callId }]) {
    const words = lessonWords();
    const status = element("span", { role: "status" });
    const openDialog = () => {
      const form = newLessonForm(this.#host, {
        name: `${this.#sessionId} ${callId}`,
        initial: { .../** @type {Check} */ (check), text: "", cwd: this.#cwd },
        onClose: (saved) => {
          dialog.close();
          if (saved) redraw(status, words.lessonAdded, ...relatedLessons(saved));
        },
      });
      /** @type {HTMLDialogElement} */
      const dialog = element(
        "dialog",
        { class: "lessons", "aria-label": words.newLesson, onclose: () => dialog.remove() },
        element("h2", {}, words.newLesson),
        form.element,
      );
      // Opening a replayed call shows another conversation. The draft is kept.
      dialog.addEventListener("click", ({ target }) => {
        if (/** @type {Element} */ (target).closest("button.row")) dialog.close();
      });
      document.body.appendChild(dialog).showModal();
    };
    return element("div", { class: "make-lesson" }, button(words.fromCall, openDialog), status);
  }
}
