// What a model would be told of this session's thumbs-downs. Looking consumes nothing.

import { entryLink } from "../address.js";
import { daemon, entriesOf, withFeedback } from "../daemon.js";
import { choice } from "../filters.js";
import { problem, quiet, withoutMarks } from "../format.js";
import { element } from "../lib/dom.js";
import { words } from "../text/words.js";

/** @import { DigestParams } from "../lib/protocol.js" */

const said = words.digest;

/**
 * @param {HTMLElement} part
 * @param {string} sessionId
 * @param {AbortSignal} shown
 */
export function showDigest(part, sessionId, shown) {
  const scopes = choice("scope", said.scope, Object.entries(said.scopes));
  const digest = element("div", { class: "digest" });
  const title = element("div", { class: "spread" }, element("h2", {}, said.title), scopes);
  part.append(title, quiet(said.hint), digest);

  async function refresh() {
    const scope = /** @type {DigestParams["scope"]} */ (scopes.value);
    const content = await preview({ sessionId, scope }).catch((error) => [problem(error)]);
    if (scope === scopes.value) digest.replaceChildren(...content);
  }

  scopes.addEventListener("change", refresh);
  return withFeedback(shown, refresh);
}

/** @param {DigestParams} params */
async function preview(params) {
  const { text, items, more, enabled } = await daemon.call("feedback.digest", {
    ...params,
    lessons: true,
  });
  if (!enabled) return [quiet(said.off)];
  if (!text) return [quiet(said.empty)];
  const links = (await entriesOf(items)).map((entry) =>
    element(
      "li",
      {},
      element("a", { href: entryLink(entry) }, withoutMarks(entry.answer ?? "") || entry.messageId),
    ),
  );
  return [
    element("pre", {}, text),
    more ? element("p", { class: "waiting" }, said.more(more)) : "",
    links.length ? element("ul", { "aria-label": said.answers }, ...links) : "",
  ];
}
