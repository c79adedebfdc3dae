// The shared view of lessons, with its project and tab in the page's address.

import { openCall, setQuery } from "../address.js";
import { daemon } from "../daemon.js";
import { facet, projects } from "../filters.js";
import { showColumn } from "../format.js";
import { element } from "../lib/dom.js";
import { Lessons } from "../lib/lessons.js";
import { words } from "../text/words.js";

/** @type {import("../address.js").View} */
export async function showLessons(view, { query, shown, place }) {
  const project = facet("project", query, shown);
  const body = element("div");
  const state = (place.lessons ??= {});
  state.tab = ["suggestions", "retired"].find((tab) => tab === query.get("tab"));
  const remember = () => setQuery({ cwd: project.value, tab: state.tab ?? "" });
  let listing = new AbortController();

  function list() {
    listing.abort();
    listing = new AbortController();
    const lessons = new Lessons({
      client: daemon,
      open: openCall,
      projects,
      cwd: project.value || undefined,
      state,
      onTab: remember,
      signal: AbortSignal.any([shown, listing.signal]),
    });
    body.replaceChildren(lessons.element);
    return lessons.start();
  }

  project.addEventListener("change", () => {
    remember();
    // Opening the view again shows the failure, and tries again after a reconnect.
    list().catch(() => dispatchEvent(new Event("hashchange")));
  });
  showColumn(view, words.lessons.title, project, body);
  view.className = "lessons-view";
  await list();
}
