// How answers were rated: in all, over time, and by group. Each row leads to its ratings.

import { link } from "../address.js";
import { daemon, withFeedback } from "../daemon.js";
import { choice, chosenIn, facet, filterForm, paramsOf } from "../filters.js";
import { button, groupName, number, percent, problem, quiet, showColumn } from "../format.js";
import { element } from "../lib/dom.js";
import { coalesced } from "../lib/live.js";
import { language, words } from "../text/words.js";
import { trend } from "./trend.js";

/** @import { Chosen } from "../filters.js" */
/** @import { Group } from "../lib/protocol.js" */

const said = words.stats;
const FIRST_ROWS = 100;
const SIGNED = new Intl.NumberFormat(language, { signDisplay: "exceptZero" });

/** @type {import("../address.js").View} */
export async function showStats(view, { query, shown, place }) {
  const { model, agent, project, category, day } = words.by;
  const groups = Object.entries({ model, agent, project, category, day });
  const facets = /** @type {const} */ (["project", "agent", "model", "period"]);
  const form = filterForm(
    [
      choice("groupBy", words.groupBy, groups, query.get("groupBy")),
      ...facets.map((kind) => facet(kind, query, shown)),
    ],
    coalesced(refresh),
  );
  const figures = element("div");
  let latest = 0;
  showColumn(view, said.title, form, figures);

  async function refresh() {
    const turn = ++latest;
    const content = await draw(chosenIn(form), place).catch((error) => [problem(error)]);
    if (turn === latest) figures.replaceChildren(...content);
  }

  await withFeedback(shown, refresh);
}

/**
 * @param {Chosen} chosen
 * @param {Record<string, any>} place
 */
async function draw({ groupBy, ...chosen }, place) {
  const params = paramsOf(chosen);
  const { since } = params;
  const before = since && { since: 2 * since - Date.now(), until: since };
  const [{ groups, indexing }, days, earlier] = await Promise.all([
    daemon.call("feedback.stats", { ...params, groupBy }),
    daemon.call("feedback.stats", { ...params, groupBy: "day" }),
    before && daemon.call("feedback.stats", { ...params, ...before, groupBy: "model" }),
  ]);
  const note = indexing ? quiet(words.indexing) : "";
  if (!groups.length) return [quiet(said.empty), note];
  const by = /** @type {keyof typeof words.none} */ (groupBy);
  return [
    note,
    totals(sum(groups), sum(earlier?.groups ?? [])),
    days.groups.length ? trend(days.groups) : "",
    table(by === "day" ? groups.reverse() : groups, by, chosen, place),
  ];
}

/** @param {Pick<Group, "positive" | "negative">[]} groups */
function sum(groups) {
  const positive = groups.reduce((count, group) => count + group.positive, 0);
  const negative = groups.reduce((count, group) => count + group.negative, 0);
  return {
    positive,
    negative,
    total: positive + negative,
    share: positive / (positive + negative),
  };
}

/**
 * @param {ReturnType<typeof sum>} now
 * @param {ReturnType<typeof sum>} before
 */
function totals({ positive, negative, total, share }, before) {
  const points = SIGNED.format(Math.round(100 * (share - before.share)));
  const tiles = [
    [said.good, percent(share), before.total ? said.change(points) : ""],
    [said.total, number(total)],
    [words.ratings.positive, number(positive)],
    [words.ratings.negative, number(negative)],
  ].map(([label, figure, more]) =>
    element(
      "div",
      {},
      element("dt", {}, label),
      element("dd", {}, figure, more && element("small", {}, more)),
    ),
  );
  return element("dl", { class: "totals" }, ...tiles);
}

/**
 * @param {Group[]} groups
 * @param {keyof typeof words.none} by
 * @param {Chosen} chosen
 * @param {Record<string, any>} place
 */
function table(groups, by, chosen, place) {
  const labels = {
    name: words.facets[by],
    share: said.good,
    positive: said.up,
    negative: said.down,
  };
  /** @type {Record<string, (one: Group, other: Group) => number>} */
  const orders = {
    name: (one, other) => groupName(by, one.key).localeCompare(groupName(by, other.key)),
    share: (one, other) => sum([one]).share - sum([other]).share,
    positive: (one, other) => one.positive - other.positive,
    negative: (one, other) => one.negative - other.negative,
  };
  const heads = Object.entries(labels).map(([column, label]) => {
    const onclick = () => {
      const first = column === "name" ? 1 : -1;
      place.sort = {
        column,
        direction: place.sort?.column === column ? -place.sort.direction : first,
      };
      fill(place.rows ?? FIRST_ROWS);
    };
    const control = element("button", { type: "button", onclick }, label);
    return element("th", { scope: "col", "data-column": column }, control);
  });
  const body = element("tbody");
  const more = button(words.more, () => fill((place.rows = Infinity)));
  /** @param {number} count */
  const fill = (count) => {
    const { column, direction } = place.sort ?? {};
    if (column) groups.sort((one, other) => direction * orders[column](one, other));
    for (const head of heads) {
      const order = direction > 0 ? "ascending" : "descending";
      head.ariaSort = head.dataset.column === column ? order : null;
    }
    body.replaceChildren(...groups.slice(0, count).map((group) => row(group, by, chosen)));
    more.hidden = count >= groups.length;
  };
  fill(place.rows ?? FIRST_ROWS);
  const head = element("tr", {}, ...heads);
  return element(
    "div",
    {},
    element("table", { class: "chart" }, element("thead", {}, head), body),
    more,
  );
}

/**
 * @param {Group} group
 * @param {keyof typeof words.none} by
 * @param {Chosen} chosen
 */
function row(group, by, chosen) {
  const { share } = sum([group]);
  /** @type {(text: string, rating?: string) => HTMLElement} */
  const lead = (text, rating) =>
    element(
      "a",
      { href: link("search", { ...chosen, kind: "rating", rating, by, key: group.key }) },
      text,
    );
  const bar = element("span", { class: "share" });
  bar.style.setProperty("--share", String(share));
  const counts = /** @type {const} */ (["positive", "negative"]).map((rating) =>
    element("td", {}, group[rating] ? lead(number(group[rating]), rating) : "0"),
  );
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, lead(groupName(by, group.key))),
    element("td", {}, element("span", { class: "rate" }, percent(share), bar)),
    ...counts,
  );
}
