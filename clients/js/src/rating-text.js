// What the component says, in English and Chinese.

import { CATEGORY_LABELS } from "./protocol.js";

const en = {
  group: "Rate this answer",
  positive: "Good answer",
  negative: "Bad answer",
  hint: "Hold, or press Shift+Enter, to add a note",
  toastPositive: "Thanks, glad it helped",
  toastNegative: "Thanks, that is noted",
  withdrawn: "Rating withdrawn",
  titlePositive: "What was good about this answer?",
  titleNegative: "What was wrong with this answer?",
  category: "Category (optional)",
  note: "Note (optional)",
  bytes: "bytes",
  tooLong: "The note is too long.",
  save: "Save",
  cancel: "Cancel",
  withdraw: "Withdraw rating",
  conflict: "This rating was changed elsewhere. Try again to replace it.",
  now: "It is now:",
  unrated: "Not rated",
  failed: "Not saved.",
  gone: "This answer is no longer stored.",
};

/** @type {typeof en} */
const zh = {
  group: "评价这条回答",
  positive: "好的回答",
  negative: "有问题的回答",
  hint: "长按或按 Shift+Enter 可添加备注",
  toastPositive: "谢谢，很高兴能帮上忙",
  toastNegative: "谢谢，已记下",
  withdrawn: "已撤回评价",
  titlePositive: "这条回答好在哪里？",
  titleNegative: "这条回答有什么问题？",
  category: "分类（可选）",
  note: "备注（可选）",
  bytes: "字节",
  tooLong: "备注太长了。",
  save: "保存",
  cancel: "取消",
  withdraw: "撤回评价",
  conflict: "这条评价已在别处更改。再试一次即可覆盖。",
  now: "当前为：",
  unrated: "未评价",
  failed: "未能保存。",
  gone: "这条回答已不存在。",
};

/** @typedef {ReturnType<typeof wordsFor>} Words */

/** @param {"en" | "zh"} language */
export function wordsFor(language) {
  const labels = Object.entries(CATEGORY_LABELS).map(([key, label]) => [key, label[language]]);
  /** @type {Record<string, string>} */
  const categories = Object.fromEntries(labels);
  return { ...{ en, zh }[language], categories };
}
