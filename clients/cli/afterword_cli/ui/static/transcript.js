// A session's messages: the last page at first, earlier ones on demand, and new ones as they come.

import { daemon, keep } from "./daemon.js";
import { problem, quiet, sessionLink } from "./format.js";
import { element } from "./lib/dom.js";
import { messageView } from "./message.js";

const PAGE = 40;

/**
 * @param {HTMLElement} scroller
 * @param {string} sessionId
 * @param {number | undefined} at The seq of the last message to show. Without it, all, and live.
 * @param {AbortSignal} shown
 */
export async function showTranscript(scroller, sessionId, at, shown) {
  /** @type {import("./lib/protocol.js").MessagesParams} */
  const params = { sessionId, order: "desc", limit: PAGE, beforeSeq: at && at + 1 };
  const messages = element("div");
  const streaming = element("div", { class: "text streaming" });
  const earlier = element("button", { hidden: true, onclick: loadEarlier }, "Earlier messages");
  const column = element("div", { class: "column" }, earlier, messages, streaming);
  const top = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && loadEarlier());
  scroller.append(column);

  async function loadPage() {
    const page = await daemon.call("session.messages", params);
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    messages.prepend(...page.messages.reverse().map((entry) => messageView(sessionId, entry)));
    params.cursor = page.nextCursor;
    earlier.hidden = !page.nextCursor;
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
    return page;
  }

  async function loadEarlier() {
    if (earlier.disabled) return;
    earlier.disabled = true;
    await loadPage().then(watchTop, (error) => earlier.after(problem(error)));
    earlier.disabled = false;
  }

  /** Observing afresh also reports a top that never left the view, as while Home is held. */
  function watchTop() {
    top.disconnect();
    top.observe(earlier);
  }

  /** @param {import("./lib/protocol.js").SessionEvents} notice */
  function onEvents({ events }) {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    for (const { type, seq, time, data, surfaceOp } of events) {
      if (data?.chunk?.type === "text-delta") streaming.append(String(data.chunk.text));
      if (type === "assistant/message" || type === "step/end") streaming.replaceChildren();
      const message = (type !== "user/message" && data?.message) || data;
      if (surfaceOp !== "append" || !message?.content?.length) continue;
      empty.remove();
      messages.append(messageView(sessionId, { seq, time, message }));
    }
    if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  /** @param {string} code */
  function onEnd(code) {
    if (code === "log-replaced") return dispatchEvent(new HashChangeEvent("hashchange"));
    const deleted = code === "session-deleted";
    if (deleted) column.replaceChildren();
    column.append(problem(deleted ? "This session has been deleted." : `No longer live: ${code}.`));
  }

  const empty = quiet("No messages yet.");
  const last = await loadPage();
  if (!last.messages.length) column.append(empty);
  if (at) {
    messages.lastElementChild?.classList.add("found");
    column.append(element("a", { href: sessionLink(sessionId) }, "Go to the end of the session"));
  }
  scroller.scrollTop = scroller.scrollHeight;
  watchTop();
  if (at) return;
  // From the last message on, so that an answer which is being streamed shows from its start.
  const fromSeq = (last.messages.at(-1)?.seq ?? -1) + 1;
  await keep(shown, daemon.subscribe({ sessionId, fromSeq }, onEvents, { onEnd })).catch(
    (error) => {
      if (error.code !== "session-not-found") throw error;
      onEnd("session-deleted");
    },
  );
}
