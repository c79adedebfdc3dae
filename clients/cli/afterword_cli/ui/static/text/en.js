// What the page says in English. `zh.js` has the same shape.

import { plural } from "../lib/format.js";

export const en = {
  otherLanguage: "中文",
  skip: "Skip to the content",
  views: "Views",
  offline: "Connecting to Afterword…",
  serverGone: "`afterword ui` has stopped. Start it again, and open its new address.",
  more: "Show more",
  indexing: "Still reading conversations, so more may come.",
  close: "Close",
  saving: "Saving…",
  remove: "Remove this filter",

  facets: {
    project: "Project",
    agent: "Agent",
    model: "Model",
    category: "Category",
    day: "Day",
    period: "Period",
    kind: "Kind",
    rating: "Rating",
  },
  any: {
    project: "All projects",
    agent: "All agents",
    model: "All models",
    category: "All categories",
    period: "Any time",
    kind: "Everything",
    rating: "Either thumb",
  },
  none: {
    project: "No project",
    agent: "No agent",
    model: "No model",
    category: "No category",
    day: "No day",
  },
  by: {
    day: "By date",
    project: "By project",
    agent: "By agent",
    model: "By model",
    category: "By category",
  },
  groupBy: "Group",
  periods: {
    "1d": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
  },
  ratings: { positive: "Thumbs up", negative: "Thumbs down" },

  list: {
    title: "Sessions",
    today: "Today",
    yesterday: "Yesterday",
    week: "Previous 7 days",
    noMatch: "No session matches these filters.",
    subagents: (/** @type {number} */ count) => plural(count, "subagent"),
    unreadable: (/** @type {number} */ count) => `${plural(count, "file")} could not be read`,
  },

  welcome: {
    title: "No sessions yet",
    found: "These agents keep conversations on this machine:",
    notFound: "No agent's conversations were found in the usual folders.",
    attached: "already attached",
    attach: "To read them here, run this. Nothing in those folders is changed.",
    attachPath: "If yours are elsewhere, put their folder in place of FOLDER:",
    wait: "This page fills as soon as a session arrives.",
  },

  session: {
    parent: "Parent session",
    kept: "Kept copy",
    keptHint: "Its agent no longer has this conversation. Afterword kept it for its ratings.",
    panel: "Remarks and digest",
    absent: "This session is not here",
    absentHint: "Its folder may have been detached, or the session removed. The list has the rest.",
  },

  remarks: {
    title: "Remarks",
    label: "Remark on this session",
    hint: "For people. No model sees it.",
    submit: "Save remark",
    submitShared: "Save and upload",
    saved: "Remark saved.",
    wasShared: "Shared",
    notShared: "Not shared",
    local: "A remark stays on this machine.",
    released: (/** @type {string} */ to) =>
      `Saving a remark uploads it, and this whole conversation so far, to ${to}.`,
    shared: (/** @type {string} */ to) =>
      `Everything added to this conversation is uploaded to ${to}, a remark too.`,
    changed: "Not saved: sharing has changed since that line was shown. Read it, then save again.",
  },

  digest: {
    title: "Digest",
    hint: "What the hook gives the model with the next prompt.",
    empty: "Nothing waits.",
    off: "The digest is off. `enabled = true` under `[digest]` in config.toml turns it on.",
  },

  queue: {
    title: "Review",
    hint: "The last answer of each conversation, where it has no rating yet.",
    open: "Open the conversation",
    looking: "Looking for answers…",
    progress: (/** @type {number} */ rated, /** @type {number} */ all) =>
      `${rated} of ${all} rated`,
    done: (/** @type {number} */ rated) =>
      `${rated ? `All done: ${plural(rated, "answer")} rated. ` : ""}Nothing more to review.`,
  },

  search: {
    title: "Search",
    label: "Search conversations and notes",
    notes: "Ratings and notes",
    conversations: "Conversations",
    withRating: "Only conversations that have such a rating.",
    kinds: {
      conversation: "Conversations",
      rating: "Ratings",
      remark: "Remarks",
      observation: "Observations",
    },
    remark: "Remark",
    observation: "Observation",
    asked: "Asked",
    answered: "Answered",
    nothing: "Nothing matches. Try fewer words or filters.",
    needsWords: "Type words to search the conversations.",
  },

  stats: {
    title: "Stats",
    total: "Ratings",
    good: "Good answers",
    change: (/** @type {string} */ points) => `${points} points on the period before`,
    trend: (/** @type {number} */ days) =>
      `Share of good answers, and number of ratings, ${days > 1 ? `every ${days} days` : "each day"}`,
    up: "Up",
    down: "Down",
    empty: "No ratings in this period.",
  },

  lessons: { title: "Lessons" },

  keys: {
    title: "Keyboard shortcuts",
    next: "Next answer",
    previous: "Previous answer",
    up: "Thumbs up",
    down: "Thumbs down",
    note: "Add or edit the note",
    undo: "Undo the latest change to this rating",
    remark: "Write a remark",
    nextSession: "Next session",
    previousSession: "Previous session",
    search: "Search",
    queue: "Review unrated answers",
    help: "This list",
    submit: "Save a note or a remark",
  },
};
