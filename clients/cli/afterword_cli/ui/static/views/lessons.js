// The shared view of lessons, with its project and tab in the page's address.

import { openCall, setQuery } from "../address.js";
import { daemon } from "../daemon.js";
import { facet, projects } from "../filters.js";
import { showColumn } from "../format.js";
import { Lessons } from "../lib/lessons.js";
import { words } from "../text/words.js";

/** @type {import("../address.js").View} */
export async function showLessons(view, { query, shown, place }) {
  const cwd = query.get("cwd") ?? undefined;
  const project = facet("project", query, shown);
  const state = (place.lessons ??= {});
  state.tab = ["suggestions", "retired"].find((tab) => tab === query.get("tab"));
  const remember = () => setQuery({ cwd: project.value, tab: state.tab ?? "" });
  project.addEventListener("change", () => {
    remember();
    dispatchEvent(new Event("hashchange"));
  });
  const lessons = new Lessons({
    client: daemon,
    open: openCall,
    projects,
    cwd,
    state,
    onTab: remember,
    signal: shown,
  });
  showColumn(view, words.lessons.title, project, lessons.element);
  view.className = "lessons-view";
  await lessons.start();
}
