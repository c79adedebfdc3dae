// Lays out the page, and shows the view that the address names.

import { currentAddress, currentPlace, link } from "./address.js";
import { catalog } from "./catalog.js";
import { daemon, unreachable } from "./daemon.js";
import { button, problem } from "./format.js";
import { listenToKeys, showKeys } from "./keys.js";
import { element, showAlert } from "./lib/dom.js";
import { causeOf } from "./lib/rating-text.js";
import { sessionList } from "./sidebar/sidebar.js";
import { language, ratingWords, switchLanguage, words } from "./text/words.js";
import { showLessons } from "./views/lessons.js";
import { showQueue } from "./views/queue.js";
import { showSearch } from "./views/search.js";
import { showSession } from "./views/session.js";
import { showStats } from "./views/stats.js";
import { showLatest } from "./views/welcome.js";

/** @type {Map<string, {show: import("./address.js").View, label?: string}>} */
const VIEWS = new Map([
  // On a narrow screen the list is a view, and on a wide one it is always there.
  ["sessions", { show: showLatest, label: words.list.title }],
  ["review", { show: showQueue, label: words.queue.title }],
  ["search", { show: showSearch, label: words.search.title }],
  ["stats", { show: showStats, label: words.stats.title }],
  ["lessons", { show: showLessons, label: words.lessons.title }],
  ["session", { show: showSession }],
]);

const offline = element("p", { id: "offline", role: "status", hidden: true });
const tabs = [...VIEWS].flatMap(([name, { label }]) =>
  label ? element("a", { href: link(name), "data-view": name }, label) : [],
);
let view = element("main");
let visit = new AbortController();
let failed = false;

async function route() {
  visit.abort();
  visit = new AbortController();
  const { signal: shown } = visit;
  const { name, query } = currentAddress();
  const place = currentPlace();
  const mine = element("main", { tabindex: -1 });
  view.replaceWith(mine);
  view = mine;
  mine.focus();
  document.title = "Afterword";
  document.body.dataset.view = name;
  for (const tab of tabs) tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
  failed = false;
  try {
    await (VIEWS.get(name)?.show ?? showLatest)(mine, { query, shown, place });
  } catch (error) {
    if (shown.aborted) return;
    failed = true;
    if (error !== unreachable) mine.prepend(problem(error));
  }
  if (place.scrollTop) mine.scrollTop = place.scrollTop;
  shown.addEventListener("abort", () => (place.scrollTop = mine.scrollTop));
}

function header() {
  const icon = element("img", { src: "icon.svg", alt: "", width: 20, height: 20 });
  const help = { type: "button", "aria-label": words.keys.title, title: words.keys.title };
  const other = { type: "button", lang: language === "en" ? "zh" : "en", onclick: switchLanguage };
  return element(
    "header",
    { id: "top" },
    button(words.skip, () => (view.querySelector("section") ?? view).focus(), "skip"),
    element(
      "a",
      { class: "brand", href: "#/", "aria-label": "Afterword" },
      icon,
      element("b", {}, "Afterword"),
    ),
    element("nav", { "aria-label": words.views }, ...tabs),
    element("button", other, words.otherLanguage),
    element("button", { ...help, class: "help", onclick: showKeys }, "?"),
    offline,
  );
}

daemon.addEventListener("disconnect", () => {
  offline.hidden = false;
  showAlert(offline, [
    words.offline,
    " ",
    ...(unreachable ? causeOf(unreachable, ratingWords) : []),
  ]);
});
daemon.addEventListener("connect", () => {
  offline.hidden = true;
  if (failed) route();
});
addEventListener("hashchange", route);
document.body.append(header(), sessionList(), view);
listenToKeys();
route();
catalog.follow();
