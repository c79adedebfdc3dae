// Finding ratings, remarks and observations.

import { daemon, withFeedback } from "./daemon.js";
import { filterForm } from "./filters.js";
import { CATEGORIES, choice, problem, project, quiet, sessionLink, when } from "./format.js";
import { element } from "./lib/dom.js";

const PAGE = 50;
const KINDS = { "": "Any kind", rating: "Ratings", remark: "Remarks", observation: "Observations" };
const RATINGS = { "": "Either thumb", negative: "Thumbs down", positive: "Thumbs up" };

/** @type {import("./main.js").View} */
export async function showSearch(view, query, shown) {
  let limit = PAGE;
  let latest = 0;
  const label = "Search notes";
  const text = element("input", {
    type: "search",
    name: "query",
    placeholder: label,
    "aria-label": label,
  });
  text.value = query.get("query") ?? "";
  const fields = [
    text,
    choice("kind", "Kind", KINDS, query.get("kind")),
    choice("rating", "Rating", RATINGS, query.get("rating")),
    choice("category", "Category", { "": "Any category", ...CATEGORIES }, query.get("category")),
  ];
  const { form, params } = filterForm(query, fields, () => refresh(PAGE));
  const results = element("div", { class: "results" });
  const more = element("button", { hidden: true, onclick: () => refresh(limit * 2) }, "Show more");
  view.append(
    element("div", { class: "column" }, element("h1", {}, "Search"), form, results, more),
  );
  text.focus();

  async function refresh(wanted = limit) {
    limit = Math.min(wanted, 10_000);
    const turn = ++latest;
    try {
      const { entries, nextCursor } = await daemon.call("feedback.search", { ...params(), limit });
      if (turn !== latest) return;
      results.replaceChildren(
        ...(entries.length ? entries.map(card) : [quiet("Nothing matches.")]),
      );
      more.hidden = !nextCursor;
    } catch (error) {
      results.replaceChildren(problem(error));
    }
  }

  await withFeedback(shown, {}, refresh);
}

/** @param {import("./lib/protocol.js").Entry} entry */
function card({ kind, sessionId, seq, rating, category, note, model, prompt, answer, cwd, ts }) {
  const verdict = rating && { positive: "Thumbs up", negative: "Thumbs down" }[rating];
  return element(
    "a",
    { class: "card", href: sessionLink(sessionId, kind === "rating" ? seq : undefined) },
    element(
      "span",
      { class: "facts" },
      kind !== "rating" && element("span", { class: "tag" }, kind),
      verdict && element("span", { class: `tag ${rating}` }, verdict),
      ...[category && CATEGORIES[category], model, project(cwd)].map(
        (fact) => fact && element("span", {}, fact),
      ),
      when(ts),
    ),
    note && element("span", { class: "text" }, note),
    prompt && element("span", { class: "excerpt" }, element("b", {}, "Asked "), prompt),
    answer && element("span", { class: "excerpt" }, element("b", {}, "Answered "), answer),
  );
}
