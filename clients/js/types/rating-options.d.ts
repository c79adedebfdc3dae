export const OPTION_NAMES: string[];
export const WithOptions: new () => HTMLElement & typeof DEFAULTS;
declare namespace DEFAULTS {
    let sessionId: string;
    let messageId: string;
    let toastEnabled: boolean;
    let toastDurationMs: number;
    let toastPositiveText: string;
    let toastNegativeText: string;
    let longPressDialogEnabled: boolean;
    let duplicateClickStrategy: "open-dialog" | "cancel";
}
export {};
