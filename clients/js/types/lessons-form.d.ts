/**
 * Returns the stored draft of a form.
 * @param {string} name
 * @returns {Stored<Draft>}
 */
export function draftOf(name: string): Stored<Draft>;
/**
 * Creates a form that adds a lesson.
 * @param {Host} host
 * @param {Pick<FormOptions, "name" | "initial" | "onClose">} options
 */
export function newLessonForm(host: Host, options: Pick<FormOptions, "name" | "initial" | "onClose">): LessonForm;
/**
 * Describes the lessons that a saved one seems to repeat or contradict.
 * @param {OneLesson | undefined} saved
 */
export function relatedLessons(saved: OneLesson | undefined): HTMLParagraphElement[];
export class LessonForm {
    /**
     * @param {Host} host
     * @param {FormOptions} options
     */
    constructor(host: Host, options: FormOptions);
    element: HTMLFormElement;
    focus(): void;
    /**
     * Shows a conflict if the stored lesson is no longer the version that is being edited.
     * @param {Lesson} current
     */
    compareWith(current: Lesson): void;
    #private;
}
export type Fields = Check & {
    text: string;
    cwd?: string;
};
/**
 * As `lesson.add` and `.edit` take.
 */
export type Params = Partial<Fields> & {
    scope?: Lesson["scope"];
};
/**
 * `base` is what was edited.
 */
export type Draft = {
    typed: Fields;
    base: Fields;
    version?: number;
};
export type FormOptions = {
    /**
     * Names the draft.
     */
    name: string;
    initial: Fields & {
        version?: number;
    };
    /**
     * The text of the button.
     */
    submit: string;
    save: (edit: {
        all: Params;
        changed: Params;
        ifVersion?: number;
    }) => Promise<OneLesson>;
    onClose: (saved?: OneLesson) => void;
};
import { Stored } from "./stored.js";
import type { Host } from "./lessons.js";
import type { OneLesson } from "./protocol.js";
import type { Lesson } from "./protocol.js";
import type { Check } from "./lessons-check.js";
