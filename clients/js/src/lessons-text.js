// What the lessons' views say, in English and Chinese.

import { element } from "./dom.js";
import { plural } from "./format.js";
import { languageOf } from "./language.js";
import { RATING_WORDS, causeOf } from "./rating-text.js";

/** @typedef {(count: number) => string} Counted */

const en = {
  tabs: { active: "In use", suggestions: "Suggestions", retired: "Retired" },
  lists: "Lists of lessons",
  noLessons: "No lessons yet",
  noLessonsHint:
    "A lesson is a short rule that your agents get in every conversation. " +
    "Write one, accept a suggestion, or open a command or an edit in a conversation.",
  noRetired: "No lesson has been retired.",
  noSuggestions: "No suggestions",
  noSuggestionsHint:
    "Run `afterword learn` in a project. It has a model read the prompts that you typed and " +
    "find the rules in them. Nothing becomes a lesson until you accept it here.",
  indexing: "Still reading conversations, so more may come.",
  failed: "That did not work.",
  retry: "Try again",

  newLesson: "New lesson",
  fromCall: "Make a lesson from this",
  edit: "Edit",
  retire: "Retire",
  restore: "Restore",
  accept: "Accept",
  reword: "Write as a rule",
  dismiss: "Dismiss",
  undo: "Undo",
  move: "Next, previous",
  done: {
    retired: "Retired.",
    restored: "Restored.",
    accepted: "Accepted.",
    dismissed: "Dismissed.",
  },
  related: { duplicate: "This seems to repeat:", opposite: "This seems to contradict:" },

  text: "Lesson",
  textHint: "What should the agent do, or not do?",
  scope: "Applies to",
  everywhere: "All projects",
  check: "Check",
  checkHint: "Optional. A call that meets any condition breaks the lesson.",
  addCondition: "Add a condition",
  removeCondition: "Remove this condition",
  condition: "Condition",
  pattern: "Pattern",
  conditions: {
    command: "Runs",
    adds: "Adds text",
    removes: "Removes text",
    edits: "Edits a file",
    finishWith: "Finishes without",
  },
  examples: {
    command: "git push --force*",
    adds: "A regular expression, such as console\\.log",
    removes: "A regular expression, such as assert",
    edits: "",
    finishWith: "npm test",
  },
  paths: "Only in these files",
  pathsHint: "Optional. One .gitignore pattern a line, such as src/**",
  inPaths: "in",
  mode: "On a match",
  modes: { watch: "Watch", remind: "Remind", block: "Block" },
  modeHints: {
    watch: "Counts the call, and lets it run.",
    remind: "Stops the call and gives the agent the lesson. A second try goes through.",
    block: "Always stops the call.",
  },
  add: "Add lesson",
  save: "Save",
  cancel: "Cancel",
  blank: "Write the lesson first.",
  conflict: "This lesson was changed elsewhere, so yours is not saved. It is now:",
  overwrite: "Save my changes anyway",
  replay: "Past calls that this matches",
  noMatches: /** @type {Counted} */ ((of) => `No past call matches, in ${plural(of, "session")}.`),
  /** @type {(calls: number, sessions: number, of: number) => string} */
  matches: (calls, sessions, of) =>
    `${plural(calls, "call")}, in ${sessions.toLocaleString("en")} of ${plural(of, "session")}`,
  more: "Show more",

  notChecked: "Not checked",
  figures: { before: "before", since: "since", stopped: "stopped", retried: "retried" },
  figureHints: {
    before: "Matching calls before the lesson was added",
    since: "Matching calls since the lesson was added",
    stopped: "Calls that were stopped and not tried again",
    retried: "Calls that were stopped, and went through on a second try",
  },
  /** @type {(sessions: number, of: number) => string} */
  inSessions: (sessions, of) => (of ? `in ${sessions} of ${plural(of, "session")}` : "no sessions"),
  chart: "Matching calls over time",
  /** @type {(matches: number, stopped: number) => string} */
  bar: (matches, stopped) => `${plural(matches, "call")}, ${stopped} stopped`,
  added: "Lesson added",
  today: "Today",
  outcomes: { ran: "Ran", stopped: "Stopped", retried: "Retried" },
  finished: "Finished without",
  /** @type {(before: number, since: number) => string} */
  complaints: (before, since) => `${plural(before, "thumbs-down")} before, ${since} since`,
  similar: /** @type {Counted} */ ((count) => plural(count, "similar thumbs-down")),
  link: "Count it",
  noNote: "A thumbs-down without a note",
  history: "History",
  actions: { added: "Added", edited: "Edited", retired: "Retired", restored: "Restored" },

  sources: {
    ratings: "Your thumbs-downs",
    observations: "A model's notes",
    learn: "Your prompts",
    repository: "The repository",
  },
  changes: { edit: "Changes a lesson", retire: "Retires a lesson" },
  replaces: "It now reads:",
  /** @type {(count: number, sessions: number) => string} */
  said: (count, sessions) =>
    count > 1 ? `said ${count} times in ${plural(sessions, "session")}` : "said once",
  /** @type {(matches: number, since?: number) => string} */
  pastMatches: (matches, since) =>
    plural(matches, "past call") + (since ? `, ${since} after you said so` : ""),

  marks: {
    ran: "Matches a lesson",
    stopped: "Stopped by a lesson",
    retried: "Retried despite a lesson",
  },
  lessonAdded: "Lesson added.",
};

/** @type {typeof en} */
const zh = {
  tabs: { active: "使用中", suggestions: "建议", retired: "已停用" },
  lists: "经验列表",
  noLessons: "还没有经验",
  noLessonsHint:
    "经验是一条简短的规则，智能体在每段对话中都会收到。你可以自己写一条、采纳建议，或在对话中展开一条命令或修改。",
  noRetired: "没有已停用的经验。",
  noSuggestions: "没有建议",
  noSuggestionsHint:
    "在项目中运行 `afterword learn`，它会让模型阅读你输入过的提示词，找出其中的规则。只有你在这里采纳后，建议才会成为经验。",
  indexing: "仍在读取对话，稍后可能会有更多内容。",
  failed: "操作没有成功。",
  retry: "重试",

  newLesson: "新建经验",
  fromCall: "据此新建经验",
  edit: "编辑",
  retire: "停用",
  restore: "恢复",
  accept: "采纳",
  reword: "写成规则",
  dismiss: "忽略",
  undo: "撤销",
  move: "下一条、上一条",
  done: { retired: "已停用。", restored: "已恢复。", accepted: "已采纳。", dismissed: "已忽略。" },
  related: { duplicate: "似乎与这条重复：", opposite: "似乎与这条矛盾：" },

  text: "经验内容",
  textHint: "智能体应该做什么，或不该做什么？",
  scope: "适用范围",
  everywhere: "全部项目",
  check: "检查",
  checkHint: "可选。满足任一条件的调用即视为违反。",
  addCondition: "添加条件",
  removeCondition: "移除这个条件",
  condition: "条件",
  pattern: "匹配模式",
  conditions: {
    command: "运行",
    adds: "添加文本",
    removes: "删除文本",
    edits: "修改文件",
    finishWith: "结束前未运行",
  },
  examples: {
    command: "git push --force*",
    adds: "正则表达式，例如 console\\.log",
    removes: "正则表达式，例如 assert",
    edits: "",
    finishWith: "npm test",
  },
  paths: "仅限这些文件",
  pathsHint: "可选。每行一条 .gitignore 模式，例如 src/**",
  inPaths: "范围",
  mode: "匹配时",
  modes: { watch: "观察", remind: "提醒", block: "阻止" },
  modeHints: {
    watch: "只计数，调用照常执行。",
    remind: "拦下调用并把经验告诉智能体。再试一次即可通过。",
    block: "总是拦下调用。",
  },
  add: "添加经验",
  save: "保存",
  cancel: "取消",
  blank: "请先写下经验内容。",
  conflict: "这条经验已在别处更改，你的修改尚未保存。当前为：",
  overwrite: "仍然保存我的修改",
  replay: "历史上匹配的调用",
  noMatches: (of) => `${of} 个会话中没有匹配的调用。`,
  matches: (calls, sessions, of) => `${calls} 次调用，出现在 ${of} 个会话中的 ${sessions} 个`,
  more: "显示更多",

  notChecked: "未设检查",
  figures: { before: "添加前", since: "添加后", stopped: "已拦下", retried: "已重试" },
  figureHints: {
    before: "添加这条经验之前匹配的调用",
    since: "添加这条经验之后匹配的调用",
    stopped: "被拦下且没有再试的调用",
    retried: "被拦下后再试并通过的调用",
  },
  inSessions: (sessions, of) => (of ? `${sessions}/${of} 个会话` : "没有会话"),
  chart: "匹配的调用随时间的变化",
  bar: (matches, stopped) => `${matches} 次调用，拦下 ${stopped} 次`,
  added: "添加经验",
  today: "今天",
  outcomes: { ran: "已执行", stopped: "已拦下", retried: "已重试" },
  finished: "结束前未运行",
  complaints: (before, since) => `此前 ${before} 条差评，此后 ${since} 条`,
  similar: (count) => `${count} 条相似的差评`,
  link: "计入",
  noNote: "没有备注的差评",
  history: "历史",
  actions: { added: "添加", edited: "编辑", retired: "停用", restored: "恢复" },

  sources: {
    ratings: "你的差评",
    observations: "模型的记录",
    learn: "你的提示词",
    repository: "代码仓库",
  },
  changes: { edit: "修改一条经验", retire: "停用一条经验" },
  replaces: "当前内容：",
  said: (count, sessions) => `${sessions} 个会话中共 ${count} 次`,
  pastMatches: (matches, since) =>
    `${matches} 次历史调用` + (since ? `，其中 ${since} 次在你提出之后` : ""),

  marks: { ran: "匹配一条经验", stopped: "被经验拦下", retried: "经提醒后仍然重试" },
  lessonAdded: "经验已添加。",
};

/** Returns the words in the language of the document. */
export function lessonWords() {
  return { en, zh }[languageOf(document.documentElement)];
}

/**
 * Creates an alert that says why a call failed.
 * @param {unknown} error
 * @param {string} [lead] The sentence before the cause.
 */
export function problem(error, lead = lessonWords().failed) {
  const cause = causeOf(error, RATING_WORDS[languageOf(document.documentElement)]);
  return element("p", { class: "problem", role: "alert" }, lead, " ", ...cause);
}
