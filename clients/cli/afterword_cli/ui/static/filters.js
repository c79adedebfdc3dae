// The form above search and stats. Its state is kept in the address.

import { choice } from "./format.js";
import { element } from "./lib/dom.js";

const DAY_MS = 86_400_000;

/**
 * Returns the form, and a function that gives its values as the daemon's params.
 * @param {URLSearchParams} query
 * @param {HTMLElement[]} fields
 * @param {() => void} onChange
 */
export function filterForm(query, fields, onChange) {
  const periods = {
    "": "Any time",
    "1d": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
  };
  const form = element(
    "form",
    { class: "row", role: "search" },
    ...fields,
    choice("days", "Period", periods, query.get("days")),
  );
  const values = () =>
    /** @type {[string, string][]} */ ([...new FormData(form)]).filter(([, v]) => v);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    history.replaceState(
      null,
      "",
      `${location.hash.split("?")[0]}?${new URLSearchParams(values())}`,
    );
    onChange();
  });

  /** @returns {any} */
  function params() {
    const { days, ...rest } = Object.fromEntries(values());
    return days ? { ...rest, since: Date.now() - parseInt(days) * DAY_MS } : rest;
  }

  return { form, params };
}
