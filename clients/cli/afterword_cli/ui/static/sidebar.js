// The live list of sessions.

import { daemon } from "./daemon.js";
import { problem, project, quiet, sessionLink, when } from "./format.js";
import { element } from "./lib/dom.js";

const PAGE = 100;

/** @param {HTMLElement} sidebar */
export async function showSidebar(sidebar) {
  let limit = PAGE;
  let timer = 0;
  let pressed = false;
  const list = element("ul", { "aria-label": "Sessions" });
  const notes = element("div");
  const subagents = element("input", { type: "checkbox", onchange: soon });
  const more = element("button", { hidden: true, onclick: showMore }, "Show more");
  sidebar.append(
    element("div", { class: "sessions" }, list, more, notes),
    element("label", { class: "quiet" }, subagents, " Include subagents"),
  );

  function showMore() {
    limit = Math.min(limit * 2, 10_000);
    soon();
  }

  function soon() {
    timer ||= setTimeout(() => {
      timer = 0;
      refresh().catch((error) => notes.replaceChildren(problem(error)));
    }, 150);
  }

  async function refresh() {
    const page = await daemon.call("session.list", { limit, subagents: subagents.checked });
    // A click is lost if its link is replaced between the press and the release.
    if (pressed) return soon();
    const focused = list.querySelector(":focus")?.getAttribute("href");
    list.replaceChildren(...page.sessions.map(row));
    for (const link of list.querySelectorAll("a")) if (link.hash === focused) link.focus();
    markOpen();
    more.hidden = !page.nextCursor;
    notes.replaceChildren();
    if (page.indexing) {
      notes.append(quiet("Still reading logs…"));
      setTimeout(soon, 1000);
    }
    if (page.problems.length) {
      const each = page.problems.map(({ path, message }) => quiet(`${path}: ${message}`));
      const summary = element("summary", {}, `Unreadable files: ${each.length}`);
      notes.append(element("details", {}, summary, ...each));
    }
  }

  function markOpen() {
    for (const link of list.querySelectorAll("a")) {
      link.ariaCurrent = link.hash === location.hash.split("&")[0] ? "page" : null;
    }
  }

  addEventListener("hashchange", markOpen);
  list.addEventListener("pointerdown", ({ button }) => (pressed = button === 0));
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pressed = false));
  for (;;) {
    try {
      await daemon.watch({}, soon, { onResume: soon });
      return soon();
    } catch (error) {
      notes.replaceChildren(problem(error));
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

/** @param {import("./lib/protocol.js").Summary} summary */
function row({ header, title, updatedAt }) {
  const kind = header.origin ?? (header.parentSession && "fork");
  const link = element(
    "a",
    { href: sessionLink(header.id) },
    element("span", { class: "title" }, title ?? header.id),
    element(
      "span",
      { class: "facts" },
      element("span", { title: header.cwd }, project(header.cwd)),
      kind && element("span", { class: "tag" }, kind),
      when(updatedAt),
    ),
  );
  return element("li", {}, link);
}
