// One search over notes and conversations. Each count is the daemon's, as on the command line.

import { daemon, withFeedback } from "../daemon.js";
import { chosenIn, facet, filterForm, paramsOf } from "../filters.js";
import { button, groupName, number, problem, quiet, showColumn } from "../format.js";
import { giveKeys } from "../keys.js";
import { element } from "../lib/dom.js";
import { coalesced } from "../lib/live.js";
import { words } from "../text/words.js";
import { entryCard, hitCard } from "./cards.js";

/** @import { Chosen } from "../filters.js" */

/** @typedef {{cards: Node[], total: number, nextCursor?: string, indexing?: boolean,
 *   hint?: string}} Page */
/** @typedef {(paging: {limit: number, cursor?: string}) => Promise<Page>} Finder */

const said = words.search;
const FACETS = /** @type {const} */ ([
  "kind",
  "project",
  "agent",
  "model",
  "rating",
  "category",
  "period",
]);
// With words to look for, few notes come first, so that the conversations are in sight.
const FEW = 3;
const PAGE = 30;
const MAX_PAGE = 500;

/** @type {import("../address.js").View} */
export async function showSearch(view, { query, shown, place }) {
  const box = element("input", {
    type: "search",
    name: "query",
    value: query.get("query"),
    placeholder: said.label,
    "aria-label": said.label,
  });
  const status = element("div", { role: "status" });
  const notes = results("notes", place);
  const conversations = results("conversations", place);
  const soon = coalesced(() => shown.aborted || refresh());
  const fields = [box, ...FACETS.map((kind) => facet(kind, query, shown)), ...groupChip(query)];
  const form = filterForm(fields, () => {
    Object.assign(place, { notes: undefined, conversations: undefined });
    soon();
  });
  form.role = "search";
  showColumn(view, said.title, form, status, notes.element, conversations.element);

  async function refresh() {
    const chosen = chosenIn(form);
    const inConversations = conversationFinder(chosen);
    const found = await Promise.all([
      notes.show(noteFinder(chosen), inConversations ? FEW : PAGE),
      conversations.show(inConversations, PAGE),
    ]);
    const wordless = chosen.kind === "conversation" && !chosen.query;
    status.replaceChildren(
      found.some(Boolean) ? "" : quiet(wordless ? said.needsWords : said.nothing),
    );
  }

  /** @param {1 | -1} step */
  function move(step) {
    const cards = [...view.querySelectorAll("a")];
    const at = cards.findIndex((card) => card === document.activeElement);
    cards[Math.max(0, at + step)]?.focus();
  }

  giveKeys({ move, search: () => box.select() }, shown);
  box.addEventListener("keydown", async (event) => {
    if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
    // The results that are shown may be those of fewer words.
    await soon();
    if (box.matches(":focus")) move(1);
  });
  const { followed } = place;
  if (!followed) box.focus();
  view.addEventListener("click", ({ target }) => {
    place.followed = /** @type {Element} */ (target).closest("a")?.hash;
  });
  await withFeedback(shown, refresh);
  [...view.querySelectorAll("a")].find(({ hash }) => hash === followed)?.focus();
}

/**
 * Shows the row of the stats that led here as a filter that can be removed.
 * @param {URLSearchParams} query
 */
function groupChip(query) {
  const by = /** @type {keyof typeof words.none} */ (query.get("by"));
  if (!Object.hasOwn(words.none, by)) return [];
  const remove = button("×", () => {
    const form = remove.form;
    chip.remove();
    form?.dispatchEvent(new Event("input"));
  });
  remove.ariaLabel = words.remove;
  const chip = element(
    "span",
    { class: "chip" },
    `${words.facets[by]}: ${groupName(by, query.get("key"))}`,
    ...["by", "key"].map((name) =>
      element("input", { type: "hidden", name, value: query.get(name) }),
    ),
    remove,
  );
  return [chip];
}

/**
 * @param {Chosen} chosen
 * @returns {Finder | undefined}
 */
function noteFinder({ by, key, ...chosen }) {
  if (chosen.kind === "conversation") return undefined;
  const params = { ...paramsOf(chosen), group: by && { by, key: key ?? null } };
  return async (paging) => {
    const {
      entries,
      total = 0,
      ...page
    } = await daemon.call("feedback.search", { ...params, ...paging });
    return { ...page, total, cards: entries.map((entry) => entryCard(entry, chosen.query)) };
  };
}

/**
 * Returns the search of conversations. A thumb or a category keeps those that have such a rating.
 * @param {Chosen} chosen
 * @returns {Finder | undefined}
 */
function conversationFinder({ kind = "conversation", rating, category, by, ...chosen }) {
  if (!chosen.query || kind !== "conversation" || by) return undefined;
  const params = paramsOf(chosen);
  const rated = paramsOf({ rating, category, groupBy: "session" });
  return async (paging) => {
    const stats = rating || category ? await daemon.call("feedback.stats", rated) : undefined;
    const sessionIds = stats?.groups.map(({ key }) => key);
    const { hits, ...page } = await daemon.call("session.search", {
      ...params,
      ...paging,
      sessionIds,
    });
    const cards = hits.map((hit) => hitCard(hit, chosen.query));
    return { ...page, cards, hint: stats && said.withRating };
  };
}

/**
 * Creates a section of results. `place` remembers how many it showed.
 * @param {"notes" | "conversations"} name
 * @param {Record<string, any>} place
 */
function results(name, place) {
  const section = element("section", { class: `results ${name}`, hidden: true });
  let latest = 0;

  /**
   * Resolves to whether there is anything to see.
   * @param {Finder | undefined} find
   * @param {number} atFirst
   */
  async function show(find, atFirst) {
    const turn = ++latest;
    const page = find && (await upTo(place[name] ?? atFirst, find).catch(problem));
    if (turn !== latest) return true;
    if (page instanceof Element) section.replaceChildren(page);
    else if (page) fill(page, () => show(find, atFirst));
    section.hidden = !(page instanceof Element || page?.total || page?.indexing);
    return !section.hidden;
  }

  /**
   * @param {Page} page
   * @param {() => Promise<unknown>} again
   */
  function fill({ cards, total, nextCursor, indexing, hint }, again) {
    const more = async () => {
      place[name] = cards.length + Math.max(PAGE, cards.length);
      await again();
      section.querySelectorAll("a")[cards.length]?.focus({ preventScroll: true });
    };
    section.replaceChildren(
      element("h2", {}, said[name], " ", element("span", { class: "count" }, number(total))),
      hint ? quiet(hint) : "",
      ...cards,
      nextCursor ? button(words.more, more) : "",
      indexing ? quiet(words.indexing) : "",
    );
  }

  return { element: section, show };
}

/**
 * @param {number} count
 * @param {Finder} find
 */
async function upTo(count, find) {
  let page = await find({ limit: Math.min(count, MAX_PAGE) });
  while (page.nextCursor && page.cards.length < count) {
    const limit = Math.min(count - page.cards.length, MAX_PAGE);
    const next = await find({ limit, cursor: page.nextCursor });
    page = { ...page, nextCursor: next.nextCursor, cards: [...page.cards, ...next.cards] };
  }
  return page;
}
