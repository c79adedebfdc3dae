// Shows the view that the address names.

import "./lib/rating.js";
import { daemon } from "./daemon.js";
import { problem, sessionLink } from "./format.js";
import { element } from "./lib/dom.js";
import { showSearch } from "./search.js";
import { showSession } from "./session.js";
import { showSidebar } from "./sidebar.js";
import { showStats } from "./stats.js";

/** @typedef {(view: HTMLElement, query: URLSearchParams, shown: AbortSignal) => Promise<void>} View */

/** @type {Map<string, View>} */
const views = new Map([
  ["session", showSession],
  ["search", showSearch],
  ["stats", showStats],
]);
const offline = /** @type {HTMLElement} */ (document.getElementById("offline"));
let current = new AbortController();
let failed = false;

/** @type {View} */
async function showLatest(view, _, shown) {
  const { sessions } = await daemon.call("session.list", { limit: 1, subagents: false });
  if (shown.aborted) return;
  if (sessions.length) return location.replace(sessionLink(sessions[0].header.id));
  view.append(
    element("h1", {}, "No sessions yet"),
    element("p", {}, "They appear in the list as soon as a host records one. To read DSH's, run"),
    element("pre", {}, "afterword attach"),
  );
}

function route() {
  current.abort();
  current = new AbortController();
  const [name, query] = location.hash.slice(2).split("?");
  const view = element("main", { class: views.has(name) ? name : "welcome" });
  document.querySelector("main")?.replaceWith(view);
  document.title = "Afterword";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  }
  failed = false;
  (views.get(name) ?? showLatest)(view, new URLSearchParams(query), current.signal).catch(
    (error) => {
      failed = view.isConnected;
      view.prepend(problem(error));
    },
  );
}

daemon.addEventListener("disconnect", () => (offline.hidden = false));
daemon.addEventListener("connect", () => {
  offline.hidden = true;
  if (failed) route();
});
addEventListener("hashchange", route);
showSidebar(/** @type {HTMLElement} */ (document.getElementById("sidebar")));
route();
