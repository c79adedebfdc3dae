// The first view: the latest session, or how to get one.

import { sessionLink } from "../address.js";
import { catalog } from "../catalog.js";
import { ask, daemon } from "../daemon.js";
import { agentName, quiet, showColumn } from "../format.js";
import { element } from "../lib/dom.js";
import { codeBlock } from "../lib/tree.js";
import { transcriptWords, words } from "../text/words.js";

/** @type {import("../address.js").View} */
export async function showLatest(view, { shown }) {
  const { sessions } = await daemon.call("session.list", { limit: 1, subagents: false });

  /** Opens the latest session, unless a narrow screen is showing the list instead. */
  function open(latest = catalog.sessions[0]) {
    view.classList.toggle("welcome", !latest);
    if (!latest || shown.aborted) return false;
    if (view.offsetWidth) location.replace(sessionLink(latest.header.id));
    return true;
  }

  addEventListener("resize", () => open(), { signal: shown });
  catalog.addEventListener("change", () => open(), { signal: shown });
  if (open(sessions[0]) || shown.aborted) return;
  showColumn(view, words.welcome.title);
  view.firstElementChild?.append(...advice(await ask("agents")), quiet(words.welcome.wait));
}

/**
 * @param {object} machine
 * @param {{agent: string, path: string, attached: boolean}[]} machine.agents
 * @param {string} machine.command
 */
function advice({ agents, command }) {
  const said = words.welcome;
  const each = agents.map(({ agent, path, attached }) =>
    element(
      "li",
      {},
      element("b", {}, agentName(agent)),
      element("code", {}, path),
      attached && element("span", { class: "tag" }, said.attached),
    ),
  );
  const waiting = agents.some(({ attached }) => !attached);
  return [
    element("p", {}, agents.length ? said.found : said.notFound),
    element("ul", { class: "agents", hidden: !agents.length }, ...each),
    element("p", {}, waiting ? said.attach : said.attachPath),
    element(
      "div",
      { class: "transcript" },
      codeBlock(waiting ? command : `${command} FOLDER`, transcriptWords),
    ),
  ];
}
