// Ratings counted by group, as a table that is also a bar chart.

import { daemon, withFeedback } from "./daemon.js";
import { filterForm } from "./filters.js";
import { CATEGORIES, choice, problem, quiet } from "./format.js";
import { element } from "./lib/dom.js";

const GROUPS = { model: "By model", category: "By category", project: "By project", day: "By day" };
const MAX_ROWS = 400;

/** @type {import("./main.js").View} */
export async function showStats(view, query, shown) {
  let latest = 0;
  const groupBy = choice("groupBy", "Group", GROUPS, query.get("groupBy"));
  const { form, params } = filterForm(query, [groupBy], refresh);
  const chart = element("div");
  view.append(element("div", { class: "column" }, element("h1", {}, "Stats"), form, chart));

  async function refresh() {
    const turn = ++latest;
    const drawn = await daemon
      .call("feedback.stats", params())
      .then(({ groups }) => draw(groups, groupBy.value), problem);
    if (turn === latest) chart.replaceChildren(drawn);
  }

  await withFeedback(shown, {}, refresh);
}

/**
 * @param {import("./lib/protocol.js").Group[]} groups
 * @param {string} groupBy
 */
function draw(groups, groupBy) {
  if (!groups.length) return quiet("No ratings in this period.");
  if (groupBy === "day") groups.reverse();
  const widest = groups.reduce((most, g) => Math.max(most, g.positive + g.negative), 0);
  /** @param {"positive" | "negative"} rating */
  const total = (rating) => groups.reduce((sum, group) => sum + group[rating], 0).toLocaleString();
  const rows = groups.slice(0, MAX_ROWS).map((group) => {
    const { key, positive, negative } = group;
    const bars = /** @type {const} */ (["positive", "negative"]).map((rating) => {
      const bar = element("span", { class: rating });
      bar.style.width = `${(100 * group[rating]) / widest}%`;
      return bar;
    });
    const label =
      key === null ? `No ${groupBy}` : (groupBy === "category" && CATEGORIES[key]) || key;
    const share = `${Math.round((100 * negative) / (positive + negative))}%`;
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, label),
      element("td", { class: "bars" }, ...bars),
      ...[positive, negative, share].map((cell) => element("td", {}, cell.toLocaleString())),
    );
  });
  const cut = groups.length > MAX_ROWS ? ` The first ${MAX_ROWS} groups are shown.` : "";
  const heads = ["", "", "Up", "Down", "Down %"].map((text) =>
    element("th", { scope: "col" }, text),
  );
  return element(
    "table",
    { class: "chart" },
    element("caption", {}, `${total("positive")} up and ${total("negative")} down.${cut}`),
    element("thead", {}, element("tr", {}, ...heads)),
    element("tbody", {}, ...rows),
  );
}
