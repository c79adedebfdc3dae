// What the component says, in English and Chinese.

import { element } from "./dom.js";
import { withCode } from "./format.js";
import { CATEGORY_LABELS } from "./protocol.js";

// The messages of these errors are written for programmers, and name methods and ids.
const FOR_PROGRAMMERS = /-(not-found|conflict)$/;

const en = {
  group: "Rate this answer",
  positive: "Good answer",
  negative: "Bad answer",
  toastPositive: "Thanks, glad it helped",
  toastNegative: "Thanks, that is noted",
  withdrawn: "Rating withdrawn",
  restored: "Rating restored",
  addNote: "Add a note",
  editNote: "Edit note",
  resumeNote: "Finish your draft",
  erased: "Its note and category went with the old rating.",
  undo: "Undo",
  titlePositive: "What was good about this answer?",
  titleNegative: "What was wrong with this answer?",
  category: "Category (optional)",
  note: "Note (optional)",
  addBetter: "Add a corrected answer",
  better: "Corrected answer",
  bytes: "bytes",
  tooLong: "The note is too long.",
  draft: "This is a draft that you had not saved.",
  discard: "Discard it",
  save: "Save",
  cancel: "Cancel",
  withdraw: "Withdraw rating",
  saving: "Saving…",
  slow: "Still waiting for an answer. What you type is kept.",
  typedSince: "Saved, except for what you typed meanwhile. Save again to add that.",
  conflict: "This rating was changed elsewhere. Try again to replace it.",
  alreadyRated: "This answer already had a rating, so nothing was changed.",
  notLoaded: "The rating could not be loaded.",
  notCopied: "Saved, but its conversation could not be copied yet.",
  retry: "Try again",
  nothingToUndo: "There is no change to undo.",
  showAll: "Show all",
  showLess: "Show less",
  now: "It is now:",
  unrated: "Not rated",
  failed: "Not saved.",
  unsure: "It may not have been saved.",
  details: "Details",
  causes: {
    "session-not-found": "This conversation is no longer here.",
    "target-not-found": "This answer is no longer stored.",
    "lesson-not-found": "This lesson is no longer here.",
    "lesson-conflict": "This lesson was changed elsewhere. Look at it, then try again.",
    "suggestion-not-found": "This suggestion is no longer here.",
    "method-not-found": "This version of Afterword cannot do that.",
    "note-too-large": "The note is too long.",
    "note-blank": "The note is blank.",
    "too-large": "The text is too long.",
    "storage-failed": "The disk refused. Check that it has space.",
    "daemon-unavailable": "Afterword cannot be reached.",
    "connection-lost": "The connection to Afterword was lost.",
    "shutting-down": "Afterword is stopping. Try again.",
  },
};

/** @type {typeof en} */
const zh = {
  group: "评价这条回答",
  positive: "好的回答",
  negative: "有问题的回答",
  toastPositive: "谢谢，很高兴能帮上忙",
  toastNegative: "谢谢，已记下",
  withdrawn: "已撤回评价",
  restored: "已恢复评价",
  addNote: "添加备注",
  editNote: "编辑备注",
  resumeNote: "继续写草稿",
  erased: "备注和分类已随原评价一起移除。",
  undo: "撤销",
  titlePositive: "这条回答好在哪里？",
  titleNegative: "这条回答有什么问题？",
  category: "分类（可选）",
  note: "备注（可选）",
  addBetter: "添加修正后的回答",
  better: "修正后的回答",
  bytes: "字节",
  tooLong: "备注太长了。",
  draft: "这是你尚未保存的草稿。",
  discard: "丢弃",
  save: "保存",
  cancel: "取消",
  withdraw: "撤回评价",
  saving: "正在保存…",
  slow: "仍在等待响应。你输入的内容会保留。",
  typedSince: "已保存，但不含这期间新输入的内容。请再保存一次。",
  conflict: "这条评价已在别处更改。再试一次即可覆盖。",
  alreadyRated: "这条回答已有评价，因此没有做任何更改。",
  notLoaded: "未能加载评价。",
  notCopied: "评价已保存，但对话尚未能复制保留。",
  retry: "重试",
  nothingToUndo: "没有可撤销的更改。",
  showAll: "显示全部",
  showLess: "收起",
  now: "当前为：",
  unrated: "未评价",
  failed: "未能保存。",
  unsure: "可能没有保存成功。",
  details: "详情",
  causes: {
    "session-not-found": "这段对话已不在这里。",
    "target-not-found": "这条回答已不存在。",
    "lesson-not-found": "这条经验已不存在。",
    "lesson-conflict": "这条经验已在别处更改。请先查看，再试一次。",
    "suggestion-not-found": "这条建议已不存在。",
    "method-not-found": "这个版本的 Afterword 不支持此操作。",
    "note-too-large": "备注太长了。",
    "note-blank": "备注是空白的。",
    "too-large": "内容太长了。",
    "storage-failed": "无法写入磁盘，请检查剩余空间。",
    "daemon-unavailable": "无法连接后台服务。",
    "connection-lost": "与后台服务的连接已断开。",
    "shutting-down": "后台服务正在停止，请重试。",
  },
};

/** @typedef {typeof en & {categories: Record<string, string>, language: "en" | "zh"}} Words */

/** @type {Record<"en" | "zh", Words>} */
export const RATING_WORDS = { en: withLabels(en, "en"), zh: withLabels(zh, "zh") };

/**
 * @param {typeof en} words
 * @param {"en" | "zh"} language
 */
function withLabels(words, language) {
  const labels = Object.entries(CATEGORY_LABELS).map(([key, label]) => [key, label[language]]);
  return { ...words, categories: Object.fromEntries(labels), language };
}

/**
 * @param {import("./rating-value.js").Reasons | null | undefined} reasons
 * @param {Words} words
 */
export function summaryOf(reasons, words) {
  const { category, note, better } = reasons ?? {};
  const parts = [category && words.categories[category], note];
  return [...parts, better && `${words.better}: ${better}`].filter(Boolean).join(" · ");
}

/**
 * Describes why something failed. Messages are in English, so in Chinese a button reveals them.
 * @param {any} error An `Error`, or a refusal of the daemon's.
 * @param {Words} words
 * @param {string} [otherwise] The cause in these words, if the error has no known code.
 * @returns {(Node | string)[]}
 */
export function causeOf(error, words, otherwise = "") {
  const known = new Map(Object.entries(words.causes)).get(error?.code) ?? otherwise;
  const message = String(error?.message ?? (known ? "" : (error?.code ?? error)));
  if (known && (!message || FOR_PROGRAMMERS.test(error.code))) return [known];
  if (words.language === "en") return withCode(message);
  const reveal = () => button.replaceWith(element("span", { lang: "en" }, ...withCode(message)));
  const button = element("button", { type: "button", class: "link" }, words.details);
  button.addEventListener("click", reveal);
  return [known, " ", button];
}
