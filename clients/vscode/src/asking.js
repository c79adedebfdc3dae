// Asking for a line of text, and reporting a failure.

import * as vscode from "vscode";

import { reasonOf } from "./words.js";

/** @param {unknown} error */
export function complain(error) {
  vscode.window.showErrorMessage(`Afterword: ${reasonOf(error)}`);
}

/**
 * Asks for text. The box closes only once the text is saved, so a failure loses none.
 * @template T
 * @param {Pick<vscode.InputBoxOptions, "title" | "prompt" | "value" | "placeHolder">} options
 * @param {(text: string, box: vscode.InputBox) => Promise<T>} save
 * @returns {Promise<T | undefined>} What `save` gave, or undefined if the box was dismissed.
 */
export function askAndSave({ title, prompt, value = "", placeHolder }, save) {
  const box = vscode.window.createInputBox();
  Object.assign(box, { title, prompt, value, placeholder: placeHolder, ignoreFocusOut: true });
  return new Promise((resolve) => {
    let isOpen = true;
    box.onDidChangeValue(() => (box.validationMessage = undefined));
    box.onDidAccept(async () => {
      if (box.busy) return;
      box.busy = true;
      try {
        resolve(await save(box.value.trim(), box));
        box.dispose();
      } catch (error) {
        box.validationMessage = `Not saved. ${reasonOf(error)}`;
        if (!isOpen) box.show();
        isOpen = true;
      } finally {
        box.busy = false;
      }
    });
    box.onDidHide(() => {
      isOpen = false;
      if (box.busy) return;
      resolve(undefined);
      box.dispose();
    });
    box.show();
  });
}
